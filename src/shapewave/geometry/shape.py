"""A set of points on a boundary, with normals if they are known."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Array, Floats, as_floats, in_3d
from shapewave.errors import InputError
from shapewave.geometry.attributes import stacked
from shapewave.geometry.colors import rgb_of
from shapewave.geometry.curves import Curves
from shapewave.geometry.displayed import Displayed
from shapewave.geometry.exports import open3d_cloud
from shapewave.geometry.frame import Frame
from shapewave.geometry.immutable import Immutable
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.sampling import check_count
from shapewave.geometry.sampling.depths import unprojected
from shapewave.geometry.sampling.rings import POINTS_PER_PIXEL
from shapewave.geometry.sampling.rows import Rows, sampled
from shapewave.geometry.sampling.staircases import pixel_size, smooth_staircase
from shapewave.geometry.viewpoints import fits, stacked_viewpoints


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Shape(Immutable, Displayed):
    """Immutable points on a boundary, in 2D or 3D, with outward normals if they are known.

    Rows are kept exactly as given, and every array is a read-only copy. A shape from a mesh, rings, a drawing or
    a mask keeps that exact `boundary`, and samples its points only when they are needed.

    Parameters
    ----------
    points : array_like (n, d)
        Coordinates, with d = 2 or 3, in any unit. Lengths elsewhere are in the same unit.
    normals : array_like (n, d), optional
        Directions out of the solid.
    viewpoint : array_like (d,) or (n, d), optional
        The sensor's position, which says which side of a scan is outside: one, or one for each point, with
        a row of NaN where it is unknown. Transforms move it with the points.
    attributes : mapping of str to array_like (n, ...), optional
        Anything known of each point, such as `color`.
    name, label : str, optional
        The specimen's name, and its class.
    frame : Frame, optional
        The image or volume that it was traced in.
    boundary : Curves or Mesh, optional
        The exact geometry that the points lie on, to which distances are then measured.
    prefers_boundary : bool
        Write the boundary, not the points, to formats that hold both. So it is when no points were asked for.

    Examples
    --------
    >>> import shapewave as sw
    >>> square = sw.Shape([[0, 0], [1, 0], [1, 1], [0, 1]], name="square")
    >>> square.select(square.points[:, 0] > 0)
    Shape('square', 2 bare points, 2D)
    >>> scan = square.replace(viewpoint=[5, 0])
    >>> sw.Affine.from_parts([[1, 0], [0, 1]], [0, 2])(scan).viewpoint
    array([5., 2.])
    """

    name: str | None
    label: str | None
    frame: Frame | None
    boundary: Curves | Mesh | None
    prefers_boundary: bool
    _source: Rows | Callable[[], Rows]

    def __init__(
        self,
        points: ArrayLike,
        normals: ArrayLike | None = None,
        *,
        viewpoint: ArrayLike | None = None,
        attributes: Mapping[str, ArrayLike] | None = None,
        name: str | None = None,
        label: str | None = None,
        frame: Frame | None = None,
        boundary: Curves | Mesh | None = None,
        prefers_boundary: bool = False,
    ) -> None:
        rows = Rows(points, normals, attributes, viewpoint)
        if boundary is not None and not (
            isinstance(boundary, Curves | Mesh) and boundary.dim == rows.points.shape[1]
        ):
            raise InputError("a boundary is Curves for 2D points, or a Mesh for 3D points")
        prefers_boundary = prefers_boundary and boundary is not None
        vars(self).update(
            _source=rows,
            name=name,
            label=label,
            frame=frame,
            boundary=boundary,
            prefers_boundary=prefers_boundary,
        )

    @classmethod
    def _standing_for(
        cls, boundary: Curves | Mesh, sampler: Callable[[], Rows] | None = None, *, seen: bool = False
    ) -> Shape:
        """A shape whose points are sampled when first needed, or at once if they are `seen` from a viewpoint."""
        shape, sampler = cls.__new__(cls), sampler or partial(sampled, boundary)
        vars(shape).update(
            _source=sampler() if seen else sampler,
            name=None,
            label=None,
            frame=boundary.frame,
            boundary=boundary,
            prefers_boundary=True,
        )
        return shape

    @classmethod
    def _sampled_from(
        cls, boundary: Curves | Mesh, n_points: int | None, spacing: float | None = None
    ) -> Shape:
        check_count(n_points)
        shape = cls._standing_for(boundary, partial(sampled, boundary, n_points, spacing))
        return shape if n_points is None else shape.replace(prefers_boundary=False)

    @cached_property
    def _rows(self) -> Rows:
        return self._source if isinstance(self._source, Rows) else self._source()

    @property
    def points(self) -> Floats:
        return self._rows.points

    @property
    def normals(self) -> Floats | None:
        return self._rows.normals

    @property
    def viewpoint(self) -> Floats | None:
        """The sensor's position (d,), one for each point (n, d), or None if it is known for no point."""
        return self._source.viewpoint if isinstance(self._source, Rows) else None

    @property
    def attributes(self) -> Mapping[str, Array]:
        return self._rows.attributes

    @classmethod
    def from_rings(cls, rings: Iterable[ArrayLike], *, n_points: int | None = None) -> Shape:
        """The shape of ordered outlines, with points evenly spaced along them. A ring inside a ring is a hole.

        Direction and start vertex do not matter. Pixel staircases are smoothed and true corners kept.

        Parameters
        ----------
        rings : iterable of array_like (k, 2)
            The vertices of each closed outline, in order.
        n_points : int, optional
            By default 512, or more for many vertices or a thin shape.

        Examples
        --------
        >>> import shapewave as sw
        >>> sw.Shape.from_rings([[(0, 0), (2, 0), (2, 1), (0, 1)]], n_points=60)
        Shape(60 oriented points, 2D)
        """
        return cls._from_curves(Curves.from_rings(rings), n_points)

    @classmethod
    def _from_curves(cls, curves: Curves, n_points: int | None = None) -> Shape:
        if pixel := pixel_size(curves.rings):
            curves = curves._redrawn([smooth_staircase(ring, pixel) for ring in curves.rings])
        return cls._sampled_from(curves, n_points, pixel and pixel / POINTS_PER_PIXEL)

    @classmethod
    def from_mask(cls, mask: ArrayLike, *, spacing: ArrayLike | None = None) -> Shape:
        """The boundary of the non-zero cells of an image or a volume.

        Parameters
        ----------
        mask : array_like [row, col] or [plane, row, col]
            A pixel's centre is at x = col + ½, y = height − row − ½, times the spacing.
        spacing : float or array_like (d,), optional
            A cell's size, in the order of the mask's axes.

        Examples
        --------
        >>> import shapewave as sw
        >>> from shapewave import examples
        >>> sw.Shape.from_mask(examples.gear_mask(), spacing=0.5).frame.spacing
        (0.5, 0.5)
        """
        from shapewave.geometry.sampling.masks import trace_mask  # on use, as it loads contourpy

        return cls._standing_for(*trace_mask(mask, spacing))

    @classmethod
    def from_edges(cls, image: ArrayLike) -> Shape:
        """The edges of the objects in a photograph, as sub-pixel points with outward normals.

        Objects may be lighter or darker than the ground, and the light uneven. Their texture, dust and pinholes are
        left out. `reconstruct` joins the points into curves, across the places where an edge fades.

        Parameters
        ----------
        image : array_like [row, col] or [row, col, channel]
            Grey or colour, in any range. A pixel's centre is at x = col + ½, y = height − row − ½.

        Returns
        -------
        Shape
            With the attribute `strength`: the gradient's length, in shares of the image's range for each pixel.
            It is 0 along the picture's border, where that cuts an object.

        Examples
        --------
        >>> import numpy as np
        >>> import shapewave as sw
        >>> y, x = np.mgrid[-40:40, -60:60]
        >>> photograph = x / 200 + (np.hypot(x - 25, y) < 15) - (np.hypot(x + 25, y) < 20)
        >>> len(sw.reconstruct(sw.Shape.from_edges(photograph)).rings)
        2
        """
        from shapewave.geometry.photographs.edges import edge_rows  # on use, as they load SciPy
        from shapewave.geometry.photographs.figure import Figure

        figure = Figure.of(image)
        return cls(**vars(edge_rows(figure)), frame=Frame(figure.size[::-1], (1.0, 1.0)))

    @classmethod
    def from_depth(
        cls,
        depth: ArrayLike,
        intrinsics: ArrayLike,
        *,
        pose: ArrayLike | None = None,
        scale: float | None = None,
    ) -> Shape:
        """The points that a depth camera saw, with its position as their viewpoint.

        Parameters
        ----------
        depth : array_like [row, col]
            Along the camera's z, with x to the right and y down. 0, 65535 and NaN mean that nothing was seen.
        intrinsics : array_like (3, 3) or (4,)
            The camera matrix, or fx, fy, cx and cy, in pixels.
        pose : array_like (4, 4), optional
            From the camera to the world.
        scale : float, optional
            What the depths are divided by: 1000 for integers, so that millimetres give metres, and 1 for floats.

        Examples
        --------
        >>> import shapewave as sw
        >>> sw.Shape.from_depth([[0, 2000]], (500, 500, 0, 0)).points
        array([[0.004, 0.   , 2.   ]])
        """
        return cls(**vars(unprojected(depth, intrinsics, pose, scale)))

    @classmethod
    def from_mesh(
        cls,
        vertices: ArrayLike,
        faces: ArrayLike,
        *,
        n_points: int | None = None,
        attributes: Mapping[str, ArrayLike] | None = None,
    ) -> Shape:
        """The shape of triangles, with points evenly spread over them and outward normals.

        Parameters
        ----------
        vertices : array_like (n, 3)
            Coordinates.
        faces : array_like of int (m, 3)
            Rows of `vertices`, wound either way.
        n_points : int, optional
            By default one a face, from 20,000 to a million.
        attributes : mapping of str to array_like (n, ...), optional
            Each point takes those of a vertex beside it.

        Examples
        --------
        >>> import numpy as np
        >>> import shapewave as sw
        >>> faces = [[0, 1, 2], [0, 1, 3], [0, 2, 3], [1, 2, 3]]
        >>> sw.Shape.from_mesh(np.eye(4, 3), faces, n_points=500)
        Shape(500 oriented points, 3D)
        """
        return cls._sampled_from(Mesh(vertices, faces, attributes=attributes), n_points)

    @property
    def dim(self) -> int:
        return self.boundary.dim if self.boundary else int(self.points.shape[1])

    def __bool__(self) -> bool:
        return True  # there is always a point, and counting would sample them

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        name = f"{self.name!r}, " if self.name else ""
        if self.prefers_boundary:
            return f"Shape({name}{self.boundary!r})"
        return (
            f"Shape({name}{len(self)} {'bare' if self.normals is None else 'oriented'} points, {self.dim}D)"
        )

    def to_shapely(self) -> Any:
        """A `shapely.MultiPoint`."""
        import shapely

        return shapely.multipoints(self.points)

    def to_trimesh(self) -> Any:
        """A `trimesh.PointCloud`, which holds colours but no normals. 2D gets z = 0."""
        import trimesh

        return trimesh.PointCloud(in_3d(self.points), colors=rgb_of(self.attributes))  # type: ignore[no-untyped-call]

    def to_open3d(self) -> Any:
        """An `open3d.geometry.PointCloud`, with normals and colours. 2D gets z = 0."""
        return open3d_cloud(self.points, self.normals, self.attributes)

    def replace(self, **changes: Any) -> Shape:
        """A copy with some of the constructor's arguments changed. Other points or normals have no boundary.

        The viewpoint stays where it is, or is dropped if it does not fit the new points' dimension or number.
        To move both, use a transform.
        """
        same_rows = not changes.keys() & {"points", "normals", "attributes", "boundary"}
        boundary = None if changes.keys() & {"points", "normals", "boundary"} else self.boundary
        if boundary and "frame" in changes:
            boundary = boundary.replace(frame=changes["frame"])
        if changes.keys() <= {"name", "label", "frame"}:  # so the points need not be sampled
            copy = Shape.__new__(Shape)
            vars(copy).update(vars(self) | changes, boundary=boundary)
            return copy
        kept: dict[str, Any] = {
            "name": self.name,
            "label": self.label,
            "frame": self.frame,
            "boundary": boundary,
            "prefers_boundary": self.prefers_boundary and same_rows,
        }
        points = as_floats(changes.get("points", self.points), "points")
        if self.viewpoint is not None and not fits(self.viewpoint, points):
            kept["viewpoint"] = None
        return Shape(**(vars(self._rows) | kept | changes))

    def select(self, rows: Array) -> Shape:
        """The shape of some rows, given as indices or as a boolean mask."""
        viewpoint = self.viewpoint
        return self.replace(
            viewpoint=viewpoint if viewpoint is None or viewpoint.ndim == 1 else viewpoint[rows],
            points=self.points[rows],
            normals=None if self.normals is None else self.normals[rows],
            attributes={key: values[rows] for key, values in self.attributes.items()},
        )


def all_rows(shapes: Sequence[Shape]) -> Rows:
    """End to end, with the normals and attributes that every shape has, and the viewpoints that any has."""
    normals = [shape.normals for shape in shapes if shape.normals is not None]
    return Rows(
        np.vstack([shape.points for shape in shapes]),
        np.vstack(normals) if len(normals) == len(shapes) else None,
        stacked([shape.attributes for shape in shapes]),
        stacked_viewpoints([shape.viewpoint for shape in shapes], [shape.points for shape in shapes]),
    )
