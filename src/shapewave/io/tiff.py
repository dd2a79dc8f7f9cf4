from shapewave.io.images import read_image as read_tiff

__all__ = ["read_tiff"]
