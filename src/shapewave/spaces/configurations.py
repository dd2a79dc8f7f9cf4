"""Sets of landmarks, whose rows correspond as they are given."""

from collections.abc import Sequence

import numpy as np

from shapewave.errors import InputError
from shapewave.geometry.foreign import as_shape
from shapewave.geometry.shape import Shape
from shapewave.spaces.settings import DEFAULTS
from shapewave.spaces.specimens import Shapes, Specimens


class Configurations(Specimens):
    """Landmarks weigh alike, and their normals mean nothing."""


def are_landmarks(shapes: Shapes) -> bool:
    """Whether all come from files of landmarks, whose readers name or number each row."""
    return isinstance(shapes, Sequence) and bool(shapes) and all(is_landmarks(shape) for shape in shapes)


def is_landmarks(shape: object) -> bool:
    return isinstance(shape, Shape) and not shape.boundary and "landmark" in shape.attributes


def as_configurations(shapes: Shapes, count: int = 0) -> Configurations:
    given = [] if isinstance(shapes, Shape | Specimens) else [as_shape(shape) for shape in shapes]
    if not given:
        raise InputError("give a list with the landmarks of each specimen")
    count = count or max(map(len, given))
    for number, shape in enumerate(given):
        name, found = shape.name or f"shape {number}", int(np.isfinite(shape.points).all(axis=1).sum())
        if found != count or len(shape) != count or shape.dim != given[0].dim:
            raise InputError(
                f"{name} has {found} landmarks in {shape.dim}D, where {count} in {given[0].dim}D are needed"
            )
        if not np.ptp(shape.points, axis=0).any():
            raise InputError(f"{name} has all its landmarks in one place")
    points = np.array([shape.points for shape in given])
    normals = np.zeros_like(points) + np.eye(points.shape[2])[0]
    return Configurations(points, normals, np.full(points.shape[:2], 1 / count), DEFAULTS)
