"""Shapes, boundaries and transforms: the values that every other layer passes around."""
