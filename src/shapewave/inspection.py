"""How far a scan lies from a reference."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import MAX_COORDINATE, Bools, Floats, Ints, as_floats, as_non_negative, dots, frozen
from shapewave.errors import InputError
from shapewave.geometry.curves import Curves
from shapewave.geometry.displayed import Displayed
from shapewave.geometry.foreign import Geometry, as_shape, rows_of
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.shape import Shape
from shapewave.runtime.settings import current
from shapewave.spatial.connectivity import label_parts
from shapewave.spatial.neighbours import nearest, nearest_one
from shapewave.spatial.tree import build_tree
from shapewave.spools import is_spooled, slices, spooled

TOUCHING = 12  # nearest points, which keep a random sample of a surface connected


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Displayed):
    """The deviations of a scan from a reference, as `compare` returns them, in the data's units.

    Attributes
    ----------
    scan, reference : Shape, Curves or Mesh
        What was compared.
    distances : ndarray (n,)
        For each point or vertex of the scan. NaN, and left out of every figure, where a coordinate is not finite.
    signed : bool
        Whether the reference has sides, so that a distance is negative inside it.

    Examples
    --------
    >>> import shapewave as sw
    >>> square = sw.Curves.from_rings([[(0, 0), (4, 0), (4, 4), (0, 4)]])
    >>> gap = sw.compare([[2, 0.5], [2, 4.1]], square)
    >>> gap.share_within(0.2), round(gap.mean, 3)
    (0.5, -0.2)
    """

    scan: Shape | Curves | Mesh
    reference: Shape | Curves | Mesh
    distances: Floats
    signed: bool

    @property
    def mean(self) -> float:
        """With their signs, so it is the bias."""
        return float(np.nanmean(self.distances))

    @property
    def mean_absolute(self) -> float:
        return float(np.nanmean(np.abs(self.distances)))

    @property
    def rms(self) -> float:
        return float(np.sqrt(np.nanmean(self.distances**2)))

    def quantile(self, q: ArrayLike) -> Floats:
        """Of the distances with their signs, for shares from 0 (the deepest) to 1 (the highest)."""
        shares = as_floats(q, "a quantile")
        if not ((shares >= 0) & (shares <= 1)).all():
            raise InputError("a quantile runs from 0 to 1")
        return np.nanquantile(self.distances, shares)

    def share_within(self, tolerance: float) -> float:
        """The share of the scan's points that are at most this far from the reference."""
        limit = as_non_negative(tolerance, "the tolerance", np.inf)
        return float((np.abs(self.distances) <= limit).sum() / np.isfinite(self.distances).sum())

    @property
    def chamfer(self) -> float:
        """The mean distance from each to the other, averaged over the two directions."""
        return (self._both_ways[0][0] + self._both_ways[1][0]) / 2

    @property
    def hausdorff(self) -> float:
        """The largest distance from either to the other. What a scan does not cover counts."""
        return max(self._both_ways[0][1], self._both_ways[1][1])

    @property
    def with_deviations(self) -> Shape | Curves | Mesh:
        """The scan with the attribute `deviation`, to write or to draw."""
        return self.scan.replace(attributes={**self.scan.attributes, "deviation": self.distances})

    @cached_property
    def _both_ways(self) -> list[tuple[float, float]]:
        """The mean and the largest distance in each direction."""
        scan, reference = as_shape(self.scan), as_shape(self.reference)
        return [
            mean_and_largest(
                scan, partial(distances_to, reference), self.distances if scan is self.scan else None
            ),
            mean_and_largest(reference, partial(distances_to, scan)),
        ]

    def __repr__(self) -> str:
        return f"Comparison({len(self.distances)} points, mean={self.mean:.3g}, rms={self.rms:.3g})"


def measurable(item: Geometry) -> Shape | Curves | Mesh:
    return item if isinstance(item, Curves | Mesh) else as_shape(item)


def compared(scan: Shape | Curves | Mesh, reference: Shape | Curves | Mesh) -> Comparison:
    if scan.dim != reference.dim:
        raise InputError(f"the scan is {scan.dim}D, but the reference is {reference.dim}D")
    target = as_shape(reference)
    distances, signed = distances_to(target, rows_of(scan)), has_sides(target)
    return Comparison(scan, reference, frozen(distances if signed else np.abs(distances)), signed)


def without_far(gap: Comparison, limit: float) -> Comparison:
    """With NaN for the points farther off than the limit, which leaves them out of the figures."""
    parts = (gap.distances[rows] for rows in slices(len(gap.distances)))
    chunks = ({"kept": np.where(np.abs(part) <= limit, part, np.nan)} for part in parts)
    if is_spooled(gap.distances):
        distances = spooled(chunks, current().scratch)["kept"]
    else:
        distances = frozen(np.concatenate([chunk["kept"] for chunk in chunks]))
    if np.isnan(distances).all():
        raise InputError(f"no point is within {limit:g} of the reference")
    near = replace(gap, distances=distances)
    forth = near.mean_absolute, float(np.nanmax(np.abs(distances)))
    vars(near)["_both_ways"] = [forth, gap._both_ways[1]]
    return near


def largest_regions(points: Floats, marked: Bools, most: int) -> list[Ints]:
    """The rows of each of the largest connected sets of marked points, largest first."""
    if not marked.any():
        return []
    rows = _finite_rows(points)
    points, marked = points[rows], marked[rows]
    # Unmarked points are among the neighbours, so that a sound surface keeps two regions apart.
    labels = label_parts(nearest(build_tree(points), points[marked], TOUCHING)[0], marked)
    largest = np.argsort(-np.bincount(labels[marked]), kind="stable")[:most]
    return [rows[labels == label] for label in largest]


def has_sides(shape: Shape) -> bool:
    if shape.boundary:
        return shape.dim == 3 or shape.boundary.closed
    return shape.normals is not None


def mean_and_largest(
    shape: Shape, measure: Callable[[Floats], Floats], known: Floats | None = None
) -> tuple[float, float]:
    """Of its points' distances, which may be `known`. A boundary counts with samples and its vertices."""
    gaps = np.abs(measure(shape.points) if known is None else known)
    corners = np.abs(measure(shape.boundary.solid.vertices)).max() if shape.boundary else 0.0
    return float(np.nanmean(gaps)), float(max(np.nanmax(gaps), corners))


def distances_to(reference: Shape, points: Floats) -> Floats:
    distances, rows = np.full(len(points), np.nan), _finite_rows(points)
    if reference.boundary:
        distances[rows] = reference.boundary.solid._proximity.distances(points[rows])
        return distances
    usable = _finite_rows(reference.points)
    closest, distances[rows] = nearest_one(build_tree(reference.points[usable]), points[rows])
    if reference.normals is not None:
        heights = dots(points[rows] - reference.points[usable[closest]], reference.normals[usable[closest]])
        distances[rows[heights < 0]] *= -1
    return distances


def _finite_rows(points: Floats) -> Ints:
    rows = np.flatnonzero(np.isfinite(points).all(axis=1))
    if not len(rows):
        raise InputError("no point has finite coordinates")
    if np.abs(points[rows]).max() > MAX_COORDINATE:
        raise InputError(f"coordinates must be under {MAX_COORDINATE:g}")
    return rows
