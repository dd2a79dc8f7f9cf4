"""Files. `formats` lists them by extension, and each family of formats has a folder."""
