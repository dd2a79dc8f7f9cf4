"""A wave's zero phase as curves or a mesh."""
