"""Distance to bare points as a soft minimum."""

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Floats, as_positive, as_queries
from shapewave.errors import InputError
from shapewave.geometry.foreign import Geometry, as_shape
from shapewave.runtime.settings import with_workers
from shapewave.spatial.neighbours import typical_spacing
from shapewave.spatial.tree import Tree, build_tree
from shapewave.wave.backends import Parameters, prepare
from shapewave.wave.values import sums_at


@with_workers
def smooth_distance(
    points: Geometry, x: ArrayLike, *, width: float | None = None, workers: int | None = None
) -> Floats:
    """The soft minimum −w log Σₖ exp(−|x − μₖ|/w) of the distances to some points (eq. 2).

    Parameters
    ----------
    points : Shape, array_like (n, d), Curves or Mesh
        The points μ. They need no normals.
    x : array_like (..., d)
        Queries.
    width : float, optional
        The length w, by default the points' spacing.
    workers : int, optional
        Cores to use; -1 means all, which is the default.

    Returns
    -------
    ndarray (...)
        In the data's units, and at most w·log n under the distance to the nearest point.

    Examples
    --------
    >>> import shapewave as sw
    >>> sw.smooth_distance([[0, 0], [10, 0]], [[0, 3]], width=0.1).round(3)
    array([3.])
    """
    shape = as_shape(points)
    if not np.isfinite(shape.points).all():
        raise InputError("points must be finite")
    tree = build_tree(shape.points)
    width = typical_spacing(tree, shape.dim) if width is None else float(as_positive(width, "width"))
    return soft_minimum(shape.points, tree, x, width, laplacian=True)


def soft_minimum(points: Floats, tree: Tree, x: ArrayLike, width: float, *, laplacian: bool) -> Floats:
    """−width·log Σ exp(−r²/width) over points and their tree, or if `laplacian` the same of r."""
    x, ones = as_queries(x, points.shape[1]), np.ones(len(points))
    atoms = prepare(
        Parameters(points, np.zeros_like(points), ones.astype(complex), width * ones, np.inf * ones), tree
    )
    queries = x.reshape(-1, points.shape[1])
    result = atoms.at_points(queries, laplacian=True) if laplacian else sums_at(atoms, queries)
    return np.reshape(-width * (np.log(result.value.real) + result.shift), x.shape[:-1])
