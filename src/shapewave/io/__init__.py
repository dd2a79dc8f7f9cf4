"""Files. `formats` lists them by extension, and each family of formats has a folder.

`many` reads whole collections, and `saved` keeps our own objects. The other modules are shared by the formats.
"""
