"""Compiled loops. They trust their input, and treat 2D as 3D with z = 0."""
