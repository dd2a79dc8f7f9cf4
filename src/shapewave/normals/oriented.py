"""From any points to distinct, finite points with outward unit normals."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Bools, Floats, Ints, dots, inverse_permutation, lengths, unit
from shapewave.errors import InputError
from shapewave.geometry.foreign import Geometry, as_shape
from shapewave.geometry.shape import Shape
from shapewave.normals.cleaning import clean
from shapewave.normals.estimation import estimate, facing, fills_region
from shapewave.normals.given import repaired_normals
from shapewave.normals.local_geometry import LocalGeometry
from shapewave.normals.outliers import bare_outliers, oriented_outliers
from shapewave.normals.scan_lines import crowded_on_lines
from shapewave.runtime.settings import with_workers
from shapewave.spatial.cloud import Cloud
from shapewave.spatial.neighbours import nearest_one

OUTLIER_ROUNDS = 2  # outliers that supported each other stand out once the rest are gone
MISSING, OUTLIER, CROWDED = -1, -2, -3


class Oriented(NamedTuple):
    """The usable points, in the order that `clean` sorted them into."""

    cloud: Cloud
    normals: Floats
    local: LocalGeometry
    source: Shape  # the cleaned input, with its attributes
    kept: Ints  # each point's row in `source`
    rows: Ints  # for each given row: its point, or why it has none

    def in_given_order(self) -> tuple[Shape, Ints]:
        """The points as a Shape in the order that they came in, and the row here of each."""
        places = np.full(len(self.source), -1)
        places[self.kept] = np.arange(len(self.kept))
        order, source = places[places >= 0], self.source
        shape = source if len(order) == len(source) else source.select(places >= 0)
        return shape.replace(normals=self.normals.take(order, axis=0)), order


def orient(shape: Shape, *, boundary_only: bool = False) -> Oriented:
    """Clean the points, leave out the outliers, and estimate or repair the normals."""
    viewpoint = _single_viewpoint(shape)
    exact = shape.boundary is not None and shape.boundary.closed and viewpoint is None
    shape, cloud, kept, rows = clean(shape)
    if exact and shape.normals is not None:  # thin walls and small parts would pass for faults
        normals = shape.normals.take(kept, axis=0)
        return Oriented(
            cloud, normals, LocalGeometry.of(cloud, normals), shape, kept, inverse_permutation(kept)[rows]
        )
    viewpoint = None if viewpoint is None else viewpoint[: shape.dim]
    places = np.full(len(shape), OUTLIER)

    def leave_out(unwanted: Bools) -> None:
        nonlocal cloud, kept
        cloud, kept = cloud.without(unwanted), kept[~unwanted]

    if (crowded := crowded_on_lines(cloud)).any():
        places[kept[crowded]] = CROWDED
        leave_out(crowded)
    given = (
        shape.normals if shape.normals is not None and lengths(shape.normals)[kept].mean() >= 0.5 else None
    )
    if boundary_only and fills_region(cloud) and (given is None or not _tells_surfaces(cloud, given[kept])):
        raise InputError(
            "the points fill a region instead of tracing its boundary; give an outline or a mask"
        )
    for _ in range(OUTLIER_ROUNDS):
        if not (outliers := bare_outliers(cloud)).any():
            break
        leave_out(outliers)
    if given is None:
        normals = estimate(cloud, viewpoint)
        local = LocalGeometry.of(cloud, normals)
    else:
        given = given.take(kept, axis=0)
        local = LocalGeometry.of(cloud, given)
        normals = repaired_normals(cloud, given, local)
        normals = normals if viewpoint is None else facing(normals, cloud, viewpoint)
        local = local if normals is given else LocalGeometry.of(cloud, normals)
    for _ in range(OUTLIER_ROUNDS):
        if not (outliers := oriented_outliers(cloud, normals, local)).any():
            break
        leave_out(outliers)
        normals = normals[~outliers]
        local = LocalGeometry.of(cloud, normals)
    places[kept] = np.arange(len(kept))
    return Oriented(cloud, normals, local, shape, kept, np.where(rows < 0, MISSING, places[rows]))


def _single_viewpoint(shape: Shape) -> Floats | None:
    return shape.viewpoint if shape.viewpoint is not None and shape.viewpoint.ndim == 1 else None


def _tells_surfaces(cloud: Cloud, normals: Floats) -> bool:
    """Whether given normals pick out sheets in what looks like a filled region. Random ones score about 0.13."""
    return bool(LocalGeometry.of(cloud, normals).agreement.mean() > 0.22)


@with_workers
def estimate_normals(
    points: Geometry, *, viewpoint: ArrayLike | None = None, workers: int | None = None
) -> Shape:
    """Outward unit normals for bare points. Given normals are kept, and flipped where they point inward.

    Parameters
    ----------
    points : Shape, array_like (n, d), Curves or Mesh
        In any order.
    viewpoint : array_like (d,), optional
        For a single scan, the scanner's position, which every normal then faces. By default the shape's own.
    workers : int, optional
        Cores to use; -1 means all, which is the default.

    Returns
    -------
    Shape
        The same rows, with the attributes `confidence` (0 to 1) and `stray`, which marks the outliers.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> sw.estimate_normals(examples.circle().points).normals[25].round(2)
    array([0.71, 0.71])
    """
    shape = as_shape(points)
    shape = shape if viewpoint is None else shape.replace(viewpoint=viewpoint)
    viewpoint = _single_viewpoint(shape)
    cloud, normals, local, _, _, rows = orient(shape)
    places, outlier = rows.clip(0), rows == OUTLIER
    borrowed = outlier | (rows == CROWDED)
    places[borrowed] = nearest_one(cloud.tree, shape.points[borrowed, : cloud.dim])[0]
    out = np.zeros_like(shape.points)
    out[:, : cloud.dim] = normals[places]
    out[rows == MISSING] = np.nan
    if shape.normals is not None:  # a row that only borrows a side keeps its own line
        own = (rows == CROWDED) & (np.abs(lengths(shape.normals) - 1) < 0.01)
        out[own] = unit(shape.normals[own]) * np.where(dots(shape.normals[own], out[own]) < 0, -1, 1)[:, None]
    if viewpoint is not None:
        out[borrowed] *= np.where(dots(out[borrowed], viewpoint - shape.points[borrowed]) < 0, -1, 1)[:, None]
    confidence = np.where(outlier | (rows == MISSING), 0.0, (local.agreement * (1 - local.opposed))[places])
    return shape.replace(
        normals=out, attributes={**shape.attributes, "confidence": confidence, "stray": outlier}
    )
