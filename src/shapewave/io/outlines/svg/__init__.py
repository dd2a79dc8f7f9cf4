"""SVG: a document is walked for its marks, which are painted into one region."""
