"""Algorithms on triangle meshes. Arrays in, arrays out."""
