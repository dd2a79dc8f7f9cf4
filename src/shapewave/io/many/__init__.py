"""Collections: `folders` lists the files of a folder or a zip, and `reading` reads them."""

from shapewave.io.many.folders import Listed, listed
from shapewave.io.many.reading import read_each, read_many

__all__ = ["Listed", "listed", "read_each", "read_many"]
