"""Objects in a photograph: the scale of its edges, its ground, its figure, and the figure's edges."""
