"""What the readers and writers of images and volumes share."""

import json
from dataclasses import fields

import numpy as np

from shapewave.arrays import Array, as_positive
from shapewave.geometry.frame import Frame

PLACEMENT = "shapewave"  # the key under which a PNG or a TIFF keeps its frame


def as_rows(values: Array) -> Array:
    """Values [ix, iy(, iz)] as [(plane,) row, col], with the first row at the top."""
    return np.flip(values.T, axis=-2)


def placement(frame: Frame) -> str:
    return json.dumps({field.name: getattr(frame, field.name) for field in fields(Frame)})


def placed(text: str | None, frame: Frame) -> Frame:
    """The frame that `placement` stored, if there is one and the image still has its size; or else `frame`."""
    if not text or tuple((stored := json.loads(text))["size"]) != frame.size:
        return frame
    unit, space = stored["unit"] and str(stored["unit"]), int(stored["space"])
    if stored["affine"]:
        return Frame.from_affine(frame.size, np.array(stored["affine"], float).reshape(4, 4), unit, space)
    spacing = as_positive(stored["spacing"], "the pixel size").reshape(len(frame.size))
    return Frame(frame.size, tuple(spacing.tolist()), unit=unit)
