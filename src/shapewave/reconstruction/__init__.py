"""From a user's points to a boundary and a signed distance."""
