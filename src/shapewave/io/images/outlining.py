"""A picture's object, or each of its labels, as a Shape in the picture's frame."""

from collections.abc import Iterator

import numpy as np

from shapewave.arrays import Array, Bools
from shapewave.errors import InputError
from shapewave.geometry.frame import Frame
from shapewave.geometry.sampling import MAX_SAMPLES
from shapewave.geometry.shape import Shape
from shapewave.geometry.transform import Affine
from shapewave.io.images.segmenting import Picture, segment
from shapewave.io.options import ReadOptions

FEW_LABELS = 6  # that may be the parts of one specimen
MAX_LABELS = 100_000


def outline(picture: Picture, frame: Frame, options: ReadOptions) -> Shape | list[Shape]:
    notes = options.notes
    notes["size"] = " x ".join(map(str, frame.size)) + (" pixels" if len(frame.size) == 2 else " voxels")
    notes["pixel size"] = " x ".join(f"{step:g}" for step in frame.spacing) + f" {frame.unit or ''}".rstrip()
    if options.edges:
        return _edges(picture, frame, invert=options.invert)
    mask, description, labels = segment(picture)
    notes["object"] = f"all but {description}" if options.invert else description
    if labels is not None and not options.invert:
        levels = np.unique(labels[mask])
        split = options.split and not options.whole_images
        notes["labels"] = f"{len(levels):,}, " + ("a shape each" if split else "taken together")
        if options.whole_images:
            notes["levels"] = str(levels.tolist()) if len(levels) <= FEW_LABELS else ""
        if split:
            coloured = picture.pixels.shape[-1] == 3 and labels.dtype.kind == "f"
            names = [f"{int(level):06x}" if coloured else str(int(level)) for level in levels]
            shapes = _each_label(mask, labels, levels, frame)
            return [shape.replace(name=name) for shape, name in zip(shapes, names, strict=True)]
    return _traced(~mask if options.invert else mask, [0] * mask.ndim, frame)


def _each_label(mask: Bools, labels: Array, levels: Array, frame: Frame) -> Iterator[Shape]:
    from scipy.ndimage import find_objects

    if len(levels) > MAX_LABELS:
        raise InputError(f"it has {len(levels):,} labels, and the limit is {MAX_LABELS:,}")
    numbers = np.zeros(mask.shape, dtype=np.min_scalar_type(len(levels)))
    numbers[mask] = np.searchsorted(levels, labels[mask]) + 1
    n_points = 0
    for number, box in enumerate(find_objects(numbers), 1):
        corner = [side.start for side in box]
        corner[-2] = mask.shape[-2] - box[-2].stop  # y runs up
        shape = _traced(numbers[box] == number, corner[::-1], frame)
        if (n_points := n_points + len(shape.boundary.vertices if shape.boundary else shape)) > MAX_SAMPLES:
            raise InputError(f"its labels need more points than the limit of {MAX_SAMPLES:,}")
        yield shape


def _traced(mask: Bools, corner: list[int], frame: Frame) -> Shape:
    """The outline of a part of the picture that starts at the cell `corner` [ix, iy(, iz)]."""
    shape = _placing(frame, corner, frame.spacing)(Shape.from_mask(mask, spacing=frame.spacing[::-1]))
    assert shape.boundary
    shape.boundary._as_solid()
    return shape.replace(frame=frame)


def _edges(picture: Picture, frame: Frame, *, invert: bool) -> Shape:
    if len(frame.size) != 2:
        raise InputError("edges are found in 2D images, and this is a volume")
    channels = picture.pixels if picture.alpha is None else np.dstack([picture.pixels, picture.alpha])
    shape = _placing(frame, [0, 0], (1.0, 1.0))(Shape.from_edges(channels))
    assert shape.normals is not None
    return shape.replace(normals=-shape.normals if invert else shape.normals, frame=frame)


def _placing(frame: Frame, corner: list[int], cell: tuple[float, ...]) -> Affine:
    """To the frame's coordinates, from those that start at the cell `corner` and in which cells have this size."""
    dim = len(corner)
    return Affine.from_parts(frame.matrix[:dim, :dim] / cell, frame.centres(np.subtract(corner, 0.5)))
