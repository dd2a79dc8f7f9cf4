"""Searches and summaries of plain arrays of points. Rows go in and come out in the caller's order."""
