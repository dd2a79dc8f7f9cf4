"""Vector outlines: SVG, GeoJSON and ImageJ."""
