"""What reconstruction returns: curves in 2D, a triangle mesh in 3D."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Array, Floats, Ints, as_queries, check_faces, dots, lengths
from shapewave.errors import InputError
from shapewave.geometry.colors import rgb_of
from shapewave.geometry.displayed import Displayed
from shapewave.geometry.exports import open3d_mesh
from shapewave.geometry.foreign import from_foreign, part_of
from shapewave.geometry.frame import Frame
from shapewave.geometry.parts import on_border
from shapewave.geometry.sampling.polylines import signed_area
from shapewave.geometry.shape import Shape
from shapewave.runtime.settings import with_workers
from shapewave.spatial.containment import nesting, ring_windings

if TYPE_CHECKING:
    from shapewave.spatial.proximity import Closest


class Assignment(NamedTuple):
    """Where points belong on a boundary, as `Curves.assign` and `Mesh.assign` return it.

    Attributes
    ----------
    part : ndarray of int (m,)
        The nearest curve (rings, then arcs), or connected part of a mesh.
    position : ndarray (m,) or None
        In 2D, the length along that curve from its first vertex.
    distance : ndarray (m,)
        To the boundary, in the data's units.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> sw.reconstruct(examples.circle()).assign([[3, 0]]).distance.round(2)
    array([2.])
    """

    part: Ints
    position: Floats | None
    distance: Floats

    @property
    def order(self) -> Ints:
        """The rows sorted by part and, in 2D, along it."""
        return np.lexsort([self.part] if self.position is None else [self.position, self.part])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Boundary(Displayed):
    """Vertices (n, d), each with its `support` (0 to 1: how far the data vouches for it) and attributes.

    `invented` is the share of the length or area that closes gaps in the data.
    """

    vertices: Floats
    support: Floats
    attributes: Mapping[str, Array] = field(default_factory=dict)
    frame: Frame | None = None
    invented: float = 0.0

    def _closest(self, simplices: Ints, points: Shape | ArrayLike) -> Closest:
        from shapewave.spatial.proximity import Proximity  # reading and writing files need no Numba

        dim = self.vertices.shape[1]
        points = from_foreign(points) or points
        queries = as_queries(points.points if isinstance(points, Shape) else points, dim).reshape(-1, dim)
        return Proximity(self.vertices, simplices)(queries)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Curves(Boundary):
    """Closed rings, then open arcs, with the inside on their left.

    So outer rings run counter-clockwise and holes clockwise. A ring does not repeat its first vertex.

    Attributes
    ----------
    vertices : ndarray (n, 2)
        Curve i is `vertices[offsets[i]:offsets[i + 1]]`, and the first `n_rings` are the rings.
    support : ndarray (n,)
        From 0 in a gap to 1 on the data.
    invented : float
        The share of the length that closes gaps in the data.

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

    def __post_init__(self) -> None:
        ends = [0, len(self.vertices)]
        if [*self.offsets[:1], *self.offsets[-1:]] != ends or (np.diff(self.offsets) < 1).any():
            raise InputError(f"offsets must rise from 0 to the {len(self.vertices):,} vertices")

    @property
    def rings(self) -> list[Floats]:
        return np.split(self.vertices, self.offsets[1:])[: self.n_rings]

    @property
    def arcs(self) -> list[Floats]:
        return np.split(self.vertices, self.offsets[1:])[self.n_rings : -1]

    @property
    def closed(self) -> bool:
        return self.n_rings == len(self.offsets) - 1

    @property
    def area(self) -> float:
        if not self.closed:
            raise InputError("open curves have no area; reconstruct with closed=True")
        return sum(signed_area(ring) for ring in self.rings)

    @property
    def simplices(self) -> Ints:
        """The segments (m, 2), as rows of `vertices`."""
        heads = np.arange(1, len(self.vertices) + 1)
        heads[self.offsets[1:] - 1] = self.offsets[:-1]
        segments = np.column_stack([np.arange(len(heads)), heads])
        return np.delete(segments, self.offsets[self.n_rings + 1 :] - 1, axis=0)

    @with_workers
    def assign(self, points: Shape | ArrayLike, *, workers: int | None = None) -> Assignment:
        """Each point's curve and its place along it."""
        closest = self._closest(self.simplices, points)
        tails = self.simplices[closest.simplices, 0]
        curves = np.searchsorted(self.offsets, tails, side="right") - 1
        travelled = np.append(0, lengths(np.diff(self.vertices, axis=0)).cumsum())
        along = travelled[tails] - travelled[self.offsets[curves]]
        along += lengths(closest.points - self.vertices[tails])
        return Assignment(curves, along, np.abs(closest.distances))

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        """A GeoJSON MultiPolygon, or a MultiLineString if any curve is open."""
        rings = self.rings
        loops = [[*ring.tolist(), ring[0].tolist()] for ring in rings]
        if not self.closed:
            return {"type": "MultiLineString", "coordinates": loops + [arc.tolist() for arc in self.arcs]}
        areas = np.array([signed_area(ring) for ring in rings])
        starts = self.vertices[self.offsets[:-1]]
        parents = nesting(rings, lambda ring, others: ring_windings(rings[ring], starts[others]) > 0)[1]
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


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Mesh(Boundary):
    """Triangles that run counter-clockwise when seen from outside.

    Attributes
    ----------
    vertices : ndarray (n, 3)
        Coordinates, in the data's units.
    faces : ndarray of int (m, 3)
        Rows of `vertices`.
    support : ndarray (n,)
        From 0 in a gap to 1 on the data.
    invented : float
        The share of the area that closes gaps in the data.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> mesh = sw.reconstruct(examples.sphere())
    >>> mesh.closed, round(mesh.volume, 1)
    (True, 4.2)
    """

    faces: Ints
    closed: bool

    def __post_init__(self) -> None:
        check_faces(self.faces, len(self.vertices))

    @property
    def simplices(self) -> Ints:
        return self.faces

    @with_workers
    def assign(self, points: Shape | ArrayLike, *, workers: int | None = None) -> Assignment:
        """Each point's connected part."""
        from shapewave.spatial.connectivity import label_parts

        closest = self._closest(self.faces, points)
        parts = label_parts(self.faces.astype(np.int32), np.ones(len(self.vertices), bool))
        return Assignment(parts[self.faces[closest.simplices, 0]], None, np.abs(closest.distances))

    @property
    def volume(self) -> float:
        if not self.closed:
            raise InputError("an open mesh has no volume; reconstruct with closed=True")
        a, b, c = (self.vertices - self.vertices[:1])[self.faces.T]
        return float(dots(a, np.cross(b, c)).sum() / 6)

    def to_trimesh(self) -> Any:
        """A `trimesh.Trimesh` with the same vertices, faces and colours."""
        import trimesh

        colors = rgb_of(self.attributes)
        return trimesh.Trimesh(self.vertices.copy(), self.faces.copy(), vertex_colors=colors, process=False)

    def to_open3d(self) -> Any:
        """An `open3d.geometry.TriangleMesh` with the same vertices, faces and colours."""
        return open3d_mesh(self.vertices, self.faces, self.attributes)

    def __repr__(self) -> str:
        state = "closed" if self.closed else "open"
        return f"Mesh({len(self.vertices)} vertices, {len(self.faces)} faces, {state})"


def as_writable(item: Any) -> Any:
    """Another library's mesh as a Mesh, and its other objects as Shapes. Anything else is left as it is."""
    if isinstance(item, Shape | Boundary):
        return item
    if (part := part_of(item)) and len(part.faces):
        cloud, faces = part
        closed = not on_border(faces, len(cloud)).any()
        support = np.ones(len(cloud))
        return Mesh(
            vertices=cloud.points, faces=faces, support=support, attributes=cloud.attributes, closed=closed
        )
    return from_foreign(item) or item
