"""Bring shapes into one frame, with no starting guess."""
