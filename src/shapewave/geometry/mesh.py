"""An exact triangle mesh. Its algorithms are imported on use, as they load Numba."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import (
    Floats,
    Ints,
    as_floats,
    as_non_negative,
    bounds,
    check_faces,
    distinct,
    frozen,
    lengths,
    rows_by_label,
    unit,
)
from shapewave.errors import InputError, warn
from shapewave.geometry.boundary import Assignment, Boundary, offset_distance, simplification_goal
from shapewave.geometry.colors import rgb_of
from shapewave.geometry.curves import Curves
from shapewave.geometry.exports import open3d_mesh
from shapewave.geometry.frame import Frame
from shapewave.geometry.meshes.topology import (
    area_vectors,
    border_edges,
    compacted,
    cone_volumes,
    edge_keys,
    half_edges,
    seam_partners,
)
from shapewave.runtime.settings import with_workers

MINKOWSKI_FACES = 3000  # the most for an exact offset, which takes some 2 ms for each
SIMPLIFIED_FIRST = 50_000  # the most faces that are tried for so few, within 1 % of the distance
GRAZING = 0.1  # the sine of the least angle between a section and the surface that widens its uncertainty


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Mesh(Boundary):
    """Immutable triangles that run counter-clockwise when seen from outside.

    Seams are welded, repeated and collapsed faces and unused vertices are left out, and faces are turned
    outward. A shell inside a shell is a cavity. A vertex that is not finite costs its faces, with a warning.

    Parameters
    ----------
    vertices : array_like (n, 3)
        Coordinates, in any unit.
    faces : array_like of int (m, 3)
        Rows of `vertices`, wound either way.
    closed : bool, optional
        Whether it is watertight, which is worked out by default. Saying so takes the arrays as they are.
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
    >>> import numpy as np
    >>> import shapewave as sw
    >>> mesh = sw.Mesh(6 * np.eye(4, 3), [[0, 1, 2], [0, 1, 3], [0, 2, 3], [1, 2, 3]])
    >>> mesh.closed, mesh.genus, round(mesh.volume, 6)
    (True, 0, 36.0)
    """

    faces: Ints

    def __init__(
        self,
        vertices: ArrayLike,
        faces: ArrayLike,
        *,
        closed: bool | None = None,
        support: ArrayLike | None = None,
        uncertainty: ArrayLike | None = None,
        attributes: Mapping[str, ArrayLike] | None = None,
        frame: Frame | None = None,
        invented: float = 0.0,
        missed: float = 0.0,
    ) -> None:
        points, corners = as_floats(vertices, "vertices"), np.asarray(faces)
        if points.ndim != 2 or points.shape[1] != 3:
            raise InputError(f"vertices need shape (n, 3), not {points.shape}")
        if corners.ndim != 2 or corners.shape[1] != 3 or corners.dtype.kind not in "iu":
            raise InputError(
                f"faces need integers of shape (m, 3), not {corners.dtype} of shape {corners.shape}"
            )
        check_faces(corners, len(points))
        corners = corners.astype(np.int64)
        missed = as_non_negative(missed, "missed", 1)
        self._keep(points, support, uncertainty, attributes, frame=frame, invented=invented, missed=missed)
        if closed is None:
            from shapewave.geometry.meshes.repair import cleaned

            used, corners, closed = cleaned(points, corners, self.attributes)
            if len(used) < len(points):
                self._keep(**self._rows(used))
        vars(self).update(faces=frozen(corners), closed=bool(closed))

    def _redrawn(self, vertices: Floats, faces: Ints) -> Self:
        """Other faces, with the attributes of the nearest places on these."""
        return type(self)(vertices, faces, closed=self.closed, **self._carried_to(vertices))

    def _with_faces(self, faces: Ints, **changes: Any) -> Self:
        used, faces = compacted(faces)
        return self.replace(**self._rows(used), faces=faces, **changes)

    @property
    def simplices(self) -> Ints:
        return self.faces

    @cached_property
    def _welded(self) -> Ints:
        """The faces without the seams that were kept for their attributes."""
        return seam_partners(self.vertices, self.faces)[self.faces] if self.attributes else self.faces

    @cached_property
    def _area_vectors(self) -> Floats:
        return area_vectors(self.vertices.take(self.faces, axis=0))

    @property
    def face_normals(self) -> Floats:
        """The outward unit normal of each face (m, 3)."""
        return unit(self._area_vectors)

    @property
    def area(self) -> float:
        """Of the surface, less what lies inside an overlap."""
        return self.solid._measure

    @cached_property
    def volume(self) -> float:
        """What the surface encloses, counting overlaps once."""
        if not self.closed:
            raise InputError("an open mesh has no volume; reconstruct with closed=True")
        if not len(self.faces):
            return 0.0
        return float(cone_volumes(self.solid.vertices.take(self.solid.faces, axis=0)).sum())

    @cached_property
    def _labels(self) -> Ints:
        """Each face's connected part."""
        from shapewave.spatial.connectivity import label_parts

        used, faces = compacted(self._welded)
        return label_parts(faces.astype(np.int32), np.ones(len(used), bool))[faces[:, 0]]

    @cached_property
    def _n_parts(self) -> int:
        return int(self._labels.max()) + 1

    @property
    def parts(self) -> list[Self]:
        """Each connected surface on its own, in the order that `assign` numbers them. A cavity's faces inward."""
        return [
            self._with_faces(
                self.faces[rows], closed=self.closed or not len(border_edges(self._welded[rows]))
            )
            for rows in rows_by_label(self._labels)
        ]

    @property
    def euler_number(self) -> int:
        """Vertices less edges plus faces."""
        faces = self._welded
        return len(distinct(faces)) - len(distinct(edge_keys(*half_edges(faces)))) + len(faces)

    @property
    def borders(self) -> list[Floats]:
        """The vertices (k, 3) around each hole or open edge."""
        from shapewave.spatial.connectivity import chains_of

        return [self.vertices[chain[:-1]] for chain in chains_of(border_edges(self._welded), self.vertices)]

    @cached_property
    def genus(self) -> int:
        """The handles of all its parts, closed or open. Bodies that share only a vertex or an edge count apart."""
        from shapewave.geometry.meshes.shells import count_handles

        return count_handles(self.vertices, self._welded)

    @with_workers
    def assign(self, points: object, *, workers: int | None = None) -> Assignment:
        """Each point's connected part."""
        closest = self._closest(points)
        return Assignment(self._labels[closest.simplices], None, np.abs(closest.distances))

    @with_workers
    def simplified(
        self, tolerance: float | None = None, n_faces: int | None = None, *, workers: int | None = None
    ) -> Self:
        """Fewer faces, by quadric edge collapse, with the same topology, sharp edges and colours.

        Parameters
        ----------
        tolerance : float, optional
            How far either surface may be from the other, in the data's units.
        n_faces : int, optional
            The most faces to keep. Given both, it stops at whichever it meets first.
        workers : int, optional
            Cores to use; -1 means all, which is the default.

        Examples
        --------
        >>> import shapewave as sw
        >>> from shapewave import examples
        >>> sw.reconstruct(examples.torus()).simplified(n_faces=200)
        Mesh(100 vertices, 200 faces, closed)
        """
        from shapewave.geometry.meshes.simplification import simplified

        tolerance, count = simplification_goal(tolerance, n_faces)
        if len(self.faces) <= count:
            return self
        rgb = rgb_of(self.attributes)
        colors = np.empty((len(self.vertices), 0)) if rgb is None else rgb / 255
        fewer = self._redrawn(*simplified(self.vertices, np.array(self._welded), colors, tolerance, count))
        if tolerance is None and len(fewer.faces) > count:
            warn(
                UserWarning(f"this mesh needs {len(fewer.faces):,} faces to keep its topology without folds")
            )
        return fewer

    @with_workers
    def offset(self, distance: float, *, workers: int | None = None) -> Self:
        """The closed surface at a signed distance, with round edges.

        Parameters
        ----------
        distance : float
            Outward, or inward if it is negative, in the data's units.
        workers : int, optional
            Cores to use; -1 means all, which is the default.

        Examples
        --------
        >>> import shapewave as sw
        >>> from shapewave import examples
        >>> ball = sw.reconstruct(examples.sphere()).simplified(n_faces=200)
        >>> ball.offset(-0.5).vertices.max().round(1)
        np.float64(0.5)
        """
        from shapewave.geometry.meshes.level_sets import level_set
        from shapewave.geometry.meshes.union import minkowski_offset

        if not (distance := offset_distance(self, distance)):
            return self.solid
        plain = Mesh(self.solid.vertices, self.solid._welded, closed=True)
        if MINKOWSKI_FACES < len(plain.faces) <= SIMPLIFIED_FIRST:
            plain = plain.simplified(0.01 * abs(distance))
        if len(plain.faces) <= MINKOWSKI_FACES:
            vertices, faces = minkowski_offset(plain.vertices, plain.faces, distance)
        else:
            vertices, faces = level_set(self.solid._proximity, bounds(self.vertices), distance)
        if not len(faces):
            raise InputError(f"an offset of {distance:g} leaves nothing")
        return self._redrawn(vertices, faces)._as_solid()

    def section(self, origin: ArrayLike, normal: ArrayLike) -> Curves:
        """Where a plane cuts the mesh, seen from the side that the normal points to.

        The first axis of the curves is level, along z × normal, and the second points up. Across z they are
        x and y. They are measured from `origin`.

        Parameters
        ----------
        origin, normal : array_like (3,)
            A point in the plane, and a direction across it.

        Examples
        --------
        >>> import shapewave as sw
        >>> from shapewave import examples
        >>> len(sw.reconstruct(examples.torus()).section([0, 0, 0], [0, 0, 1]).rings)
        2
        """
        from shapewave.geometry.meshes.sections import cut, plane_axes

        point, across = as_floats(origin, "the origin"), as_floats(normal, "the normal")
        if not (point.shape == across.shape == (3,) and np.isfinite([point, across]).all() and across.any()):
            raise InputError("a plane needs an origin (x, y, z) and a normal (x, y, z) that is not zero")
        solid, across = self.solid, unit(across / np.abs(across).max())
        rings, arcs = cut(solid.vertices, solid._welded, (solid.vertices - point) @ across)
        places = np.concatenate([solid.vertices[:0], *rings, *arcs])
        details = solid._carried_to(places) | {"frame": None}
        if len(places) and solid.uncertainty.any():  # a slanted cut moves further than the surface does
            normals = unit(solid._area_vectors[solid._proximity(places).simplices])
            details["uncertainty"] /= np.maximum(lengths(np.cross(normals, across)), GRAZING)
        rings, arcs = ([(line - point) @ plane_axes(across).T for line in lines] for lines in (rings, arcs))
        return Curves._of(rings, arcs, **details)

    def _united(self) -> Self | None:
        from shapewave.geometry.meshes.union import united

        union = united(self.vertices, self._welded)
        return None if union is None else self._redrawn(*union)._as_solid()

    def _reversed(self) -> Self:
        return self.replace(faces=self.faces[:, ::-1])

    def _subdivided(self, longest: float) -> Self:
        from shapewave.geometry.meshes.refinement import refined

        vertices, faces = refined(
            self.vertices, self.faces, lambda a, b: (lengths(b - a) > longest, (a + b) / 2), 16
        )
        if len(faces) == len(self.faces):
            return self
        finer = self._redrawn(vertices, faces)
        # The old vertices keep their own values, which the two sides of a seam do not share.
        count, columns = len(self.vertices), finer.attributes
        return finer.replace(
            attributes={key: np.concatenate([self.attributes[key], columns[key][count:]]) for key in columns}
        )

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
