"""The back end of compiled loops over a k-d tree of atoms."""
