"""Algorithms on rings and arcs in the plane. Arrays and shapely geometries in and out."""
