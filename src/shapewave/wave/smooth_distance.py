"""Distance to bare points as a soft minimum."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Floats, as_positive, as_queries
from shapewave.errors import InputError
from shapewave.geometry.neighbours import typical_spacing
from shapewave.geometry.shape import Shape, as_shape
from shapewave.kernels.atoms import pack_atoms
from shapewave.kernels.tree import Tree, build_tree
from shapewave.wave import sums
from shapewave.wave.values import sums_at


def smooth_distance(
    points: Shape | ArrayLike, x: ArrayLike, *, width: float | None = None, workers: int | None = None
) -> Floats:
    """−w log Σₖ exp(−|x − μₖ|/w) (eq. 2), at most w·log N under the distance to the nearest point.

    The `width` w is a length, by default the points' spacing.
    """
    shape = as_shape(points)
    if not np.isfinite(shape.points).all():
        raise InputError("points must be finite")
    tree = build_tree(shape.points, workers=workers)
    width = (
        typical_spacing(tree, shape.dim, workers=workers)
        if width is None
        else float(as_positive(width, "width"))
    )
    return soft_minimum(tree, x, shape.dim, width, True, workers)


def soft_minimum(
    tree: Tree, x: ArrayLike, dim: int, width: float, cones: bool, workers: int | None
) -> Floats:
    """−width·log Σ exp(−r²/width), or with `cones` the same of r."""
    x, ones = as_queries(x, dim), np.ones(len(tree.points))
    atoms = pack_atoms(tree, np.zeros_like(tree.points), ones.astype(np.complex128), width * ones, ones)
    evaluate = partial(sums.at_points, cones=True) if cones else sums_at
    result = evaluate(atoms, x.reshape(-1, dim), workers=workers)
    return np.reshape(-width * (np.log(result.value.real) + result.shift), x.shape[:-1])
