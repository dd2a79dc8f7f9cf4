"""Where the sensor was: one position (d,), or one for each point (n, d) with NaN where it is unknown."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import MAX_COORDINATE, Floats, as_floats, frozen
from shapewave.errors import InputError
from shapewave.spools import is_spooled


def as_viewpoint(viewpoint: ArrayLike | None, points: Floats) -> Floats | None:
    """A checked, read-only copy, or None if it is known for no point."""
    if viewpoint is None:
        return None
    positions = as_floats(viewpoint, "the viewpoint")
    if not fits(positions, points):
        dim = points.shape[1]
        raise InputError(
            f"the points are {dim}D, so the viewpoint needs {dim} numbers, or shape {points.shape} "
            f"for one at each point, not shape {positions.shape}"
        )
    if is_spooled(positions):  # it was checked in chunks
        return positions
    unknown = np.isnan(positions).all(axis=-1, keepdims=True) & (positions.ndim == 2)
    if not (unknown | (np.abs(positions) < MAX_COORDINATE)).all():
        hint = "; a whole row of NaN marks an unknown one" if positions.ndim == 2 else ""
        raise InputError(f"the viewpoint must be finite, and under {MAX_COORDINATE:g}{hint}")
    return None if unknown.all() else frozen(positions)


def fits(viewpoint: Floats, points: ArrayLike) -> bool:
    return viewpoint.shape in (np.shape(points), np.shape(points)[1:])


def stacked_viewpoints(viewpoints: Sequence[Floats | None], clouds: Sequence[Floats]) -> Floats | None:
    """That of the clouds end to end: the one position that they share, or else one for each point."""
    known = [one for one in viewpoints if one is not None]
    if not known:
        return None
    if len(known) == len(clouds) and all(one.ndim == 1 and (one == known[0]).all() for one in known):
        return known[0]
    pairs = zip(viewpoints, clouds, strict=True)
    return np.vstack([np.broadcast_to(np.nan if one is None else one, cloud.shape) for one, cloud in pairs])
