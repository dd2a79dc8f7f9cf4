"""Our own objects in files: schema.toml, the `records` that follow it, and the `archives` that hold them."""

from shapewave.io.saved.archives import VERSION, is_saved, load, save

__all__ = ["VERSION", "is_saved", "load", "save"]
