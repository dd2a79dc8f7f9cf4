"""Files. `formats` lists them by extension, and each format has a module of its own."""
