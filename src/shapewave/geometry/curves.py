"""Exact curves in the plane."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Floats, Ints, as_floats, as_non_negative, frozen, lengths
from shapewave.errors import InputError, warn
from shapewave.geometry.attributes import frozen_columns
from shapewave.geometry.boundary import Assignment, Boundary, offset_distance, simplification_goal
from shapewave.geometry.frame import Frame
from shapewave.geometry.outlines.polylines import perimeter, signed_area
from shapewave.geometry.outlines.rings import directed
from shapewave.runtime.settings import with_workers
from shapewave.spatial.containment import nesting, ring_windings

ARC_SEGMENTS = 32  # in a quarter of a circle, which then lies within 0.03 % of the true one


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Curves(Boundary):
    """Immutable closed rings, then open arcs, with the inside on their left.

    So outer rings run counter-clockwise and holes clockwise. A ring does not repeat its first vertex.
    The constructor takes them as they run; `from_rings` works their directions out.

    Parameters
    ----------
    vertices : array_like (n, 2)
        Coordinates, in any unit.
    offsets : array_like of int (c + 1,)
        Curve i is `vertices[offsets[i]:offsets[i + 1]]`.
    n_rings : int
        How many curves, from the first, are closed.
    support : array_like (n,), optional
        From 0 in a gap to 1 on the data, which is the default.
    uncertainty : array_like (n,), optional
        One standard deviation along each vertex's normal, in the data's units. By default 0, as if exact.
    attributes : mapping of str to array_like (n, ...), optional
        Anything known of each vertex, such as `color`.
    frame : Frame, optional
        The image or volume that it was traced in.
    invented : float
        The share of it that closes gaps in the data.
    missed : float
        The share of the data, outliers aside, that it does not pass through.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> curves = sw.reconstruct(examples.circle())
    >>> len(curves.rings), round(curves.area, 2)
    (1, 3.14)
    """

    offsets: Ints
    n_rings: int

    def __init__(
        self,
        vertices: ArrayLike,
        offsets: ArrayLike,
        n_rings: int,
        *,
        support: ArrayLike | None = None,
        uncertainty: ArrayLike | None = None,
        attributes: Mapping[str, ArrayLike] | None = None,
        frame: Frame | None = None,
        invented: float = 0.0,
        missed: float = 0.0,
    ) -> None:
        points, starts = as_floats(vertices, "vertices"), frozen(offsets)
        if points.ndim != 2 or points.shape[1] != 2:
            raise InputError(f"vertices need shape (n, 2), not {points.shape}")
        whole = starts.ndim == 1 and starts.dtype.kind in "iu"
        if not whole or [*starts[:1], *starts[-1:]] != [0, len(points)] or (starts[1:] <= starts[:-1]).any():
            raise InputError(f"offsets must rise from 0 to the {len(points):,} vertices")
        if n_rings not in range(len(starts)):
            raise InputError(f"n_rings must be from 0 to the {len(starts) - 1:,} curves")
        closed = bool(n_rings == len(starts) - 1)
        self._keep(
            points,
            support,
            uncertainty,
            attributes,
            offsets=starts,
            n_rings=int(n_rings),
            closed=closed,
            frame=frame,
            invented=invented,
            missed=as_non_negative(missed, "missed", 1),
        )

    def _arguments(self) -> dict[str, Any]:
        return {name: value for name, value in super()._arguments().items() if name != "closed"}

    @classmethod
    def from_rings(
        cls, rings: Iterable[ArrayLike], *, attributes: Mapping[str, ArrayLike] | None = None
    ) -> Self:
        """The exact polygons through ordered vertices. A ring inside a ring is a hole.

        Parameters
        ----------
        rings : iterable of array_like (k, 2)
            The vertices of each closed outline, in either direction.
        attributes : mapping of str to array_like, optional
            With a row for each vertex, ring after ring.

        Examples
        --------
        >>> import shapewave as sw
        >>> sw.Curves.from_rings([[(0, 0), (4, 0), (4, 4), (0, 4)], [(1, 1), (2, 1), (2, 2)]]).area
        15.5
        """
        given = [as_floats(ring, "a ring") for ring in rings]
        outlines, rows = directed(given)
        columns = frozen_columns(attributes, sum(ring.size for ring in given) // 2, "vertices")
        return cls._of(outlines, attributes={key: values[rows] for key, values in columns.items()})

    @classmethod
    def _of(cls, rings: Sequence[Floats], arcs: Sequence[Floats] = (), **details: Any) -> Self:
        curves = [np.empty((0, 2)), *rings, *arcs]
        return cls(np.concatenate(curves), np.cumsum([len(curve) for curve in curves]), len(rings), **details)

    def _redrawn(self, rings: Sequence[Floats], arcs: Sequence[Floats] = ()) -> Self:
        """Other curves, with the attributes of the nearest places on these."""
        return self._of(rings, arcs, **self._carried_to(np.concatenate([self.vertices[:0], *rings, *arcs])))

    @property
    def rings(self) -> list[Floats]:
        return np.split(self.vertices, self.offsets[1:])[: self.n_rings]

    @property
    def arcs(self) -> list[Floats]:
        return np.split(self.vertices, self.offsets[1:])[self.n_rings : -1]

    @property
    def area(self) -> float:
        """What the rings enclose, counting overlaps once."""
        if not self.closed:
            raise InputError("open curves have no area; reconstruct with closed=True")
        return sum((signed_area(ring) for ring in self.solid.rings), 0.0)

    @property
    def length(self) -> float:
        """Of all the curves, less what lies inside an overlap."""
        return self.solid._measure

    @property
    def parts(self) -> list[Self]:
        """Each curve on its own, in the order that `assign` numbers them."""
        return [
            self.replace(
                **self._rows(np.arange(start, end)),
                offsets=[0, end - start],
                n_rings=int(curve < self.n_rings),
            )
            for curve, (start, end) in enumerate(zip(self.offsets[:-1], self.offsets[1:], strict=True))
        ]

    @property
    def euler_number(self) -> int:
        """The outer rings less the holes."""
        return sum(1 if signed_area(ring) > 0 else -1 for ring in self.solid.rings)

    @property
    def simplices(self) -> Ints:
        """The segments (m, 2), as rows of `vertices`."""
        heads = np.arange(1, len(self.vertices) + 1)
        heads[self.offsets[1:] - 1] = self.offsets[:-1]
        segments = np.column_stack([np.arange(len(heads)), heads])
        return np.delete(segments, self.offsets[self.n_rings + 1 :] - 1, axis=0)

    @cached_property
    def _area_vectors(self) -> Floats:
        tails, heads = self.vertices[self.simplices.T]
        return np.asarray((heads - tails)[:, ::-1] * [1, -1])

    @with_workers
    def assign(self, points: object, *, workers: int | None = None) -> Assignment:
        """Each point's curve and its place along it."""
        closest = self._closest(points)
        tails = self.simplices[closest.simplices, 0]
        curves = np.searchsorted(self.offsets, tails, side="right") - 1
        travelled = np.append(0, lengths(np.diff(self.vertices, axis=0)).cumsum())
        along = travelled[tails] - travelled[self.offsets[curves]]
        along += lengths(closest.points - self.vertices[tails])
        return Assignment(curves, along, np.abs(closest.distances))

    def simplified(self, tolerance: float | None = None, n_faces: int | None = None) -> Self:
        """Fewer of the same vertices, by Douglas and Peucker's method. No curves come to cross.

        Parameters
        ----------
        tolerance : float, optional
            How far the curves may move, in the data's units.
        n_faces : int, optional
            The most segments to keep. Given both, it stops at whichever it meets first.

        Examples
        --------
        >>> import shapewave as sw
        >>> sw.Curves.from_rings([[(0, 0), (1, 0.01), (2, 0), (2, 2), (0, 2)]]).simplified(0.1)
        Curves(1 rings, 0 arcs, 4 vertices)
        """
        from shapewave.geometry.outlines.simplification import simplified

        tolerance, count = simplification_goal(tolerance, n_faces)
        if len(self.simplices) <= count:
            return self
        fewer = self._redrawn(*simplified(self.rings, self.arcs, tolerance, count))
        if tolerance is None and len(fewer.simplices) > count:
            warn(UserWarning(f"these curves need {len(fewer.simplices):,} segments to keep their topology"))
        return fewer

    def offset(self, distance: float) -> Self:
        """The closed curves at a signed distance, with round corners.

        Parameters
        ----------
        distance : float
            Outward, or inward if it is negative, in the data's units.

        Examples
        --------
        >>> import shapewave as sw
        >>> sw.Curves.from_rings([[(0, 0), (4, 0), (4, 4), (0, 4)]]).offset(-1).area
        4.0
        """
        from shapewave.geometry.outlines.regions import rings_of

        distance = offset_distance(self, distance)
        if not (rings := rings_of(self.solid.to_shapely().buffer(distance, ARC_SEGMENTS))):
            raise InputError(f"an offset of {distance:g} leaves nothing")
        return self._redrawn(rings)._as_solid()

    def _united(self) -> Self | None:
        import shapely

        from shapewave.geometry.outlines.regions import enclosed, rings_of

        rings = [ring for ring in self.rings if len(ring) > 2]
        if shapely.multilinestrings([shapely.linearrings(ring) for ring in rings]).is_simple:
            return None
        region = enclosed(rings)
        area, length = sum(map(signed_area, rings)), sum(map(perimeter, rings))
        same = np.allclose([region.area, region.length], [area, length], rtol=1e-12, atol=0)
        return None if same or region.is_empty else self._redrawn(rings_of(region))._as_solid()

    def _reversed(self) -> Self:
        mirrors = np.repeat(self.offsets[:-1] + self.offsets[1:] - 1, np.diff(self.offsets))
        return self.replace(**self._rows(mirrors - np.arange(len(mirrors))))

    def _subdivided(self, longest: float) -> Self:
        import shapely

        def finer(line: Floats) -> Floats:
            return np.asarray(shapely.get_coordinates(shapely.segmentize(shapely.linestrings(line), longest)))

        return self._redrawn(
            [finer(np.vstack([ring, ring[0]]))[:-1] for ring in self.rings], [*map(finer, self.arcs)]
        )

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        """A GeoJSON MultiPolygon, or a MultiLineString if any curve is open."""
        rings = self.rings
        loops = [[*ring.tolist(), ring[0].tolist()] for ring in rings]
        if not self.closed:
            return {"type": "MultiLineString", "coordinates": loops + [arc.tolist() for arc in self.arcs]}
        areas = np.array([signed_area(ring) for ring in rings])
        # A hole may touch the ring around it, so it is probed just inside its first segment.
        firsts = self.offsets[:-1]
        probes = self.vertices[self.simplices[firsts]].mean(axis=1) + 1e-6 * self._area_vectors[firsts]
        parents = nesting(rings, lambda ring, others: ring_windings(rings[ring], probes[others]) > 0)[1]
        polygons = {int(i): [loops[i]] for i in np.argsort(-areas, kind="stable") if areas[i] > 0}
        for hole in np.flatnonzero(areas < 0):
            if parents[hole] < 0:
                polygons[int(hole)] = [loops[hole][::-1]]
            else:
                polygons[parents[hole]].append(loops[hole])
        return {"type": "MultiPolygon", "coordinates": list(polygons.values())}

    def to_shapely(self) -> Any:
        """A `shapely.MultiPolygon`, or a `MultiLineString` if any curve is open."""
        import shapely.geometry

        return shapely.geometry.shape(self.__geo_interface__)

    def __repr__(self) -> str:
        return f"Curves({self.n_rings} rings, {len(self.arcs)} arcs, {len(self.vertices)} vertices)"
