"""Shapes, boundaries and neighbourhoods: the values that every other layer passes around."""
