"""Our own objects in files: `state` takes them apart into arrays, and `archives` keeps those."""

from shapewave.io.saved.archives import VERSION, is_saved, load, save

__all__ = ["VERSION", "is_saved", "load", "save"]
