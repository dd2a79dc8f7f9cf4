"""Clouds larger than memory: a file is cut into tiles on disk, which are worked on one by one."""
