"""A set of points on a boundary, with normals if they are known."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Array, Floats, as_floats, frozen, in_3d
from shapewave.errors import InputError
from shapewave.geometry.colors import rgb_of
from shapewave.geometry.displayed import Displayed
from shapewave.geometry.exports import open3d_cloud
from shapewave.geometry.frame import Frame
from shapewave.geometry.immutable import FrozenDict, Immutable


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Shape(Immutable, Displayed):
    """Immutable points on a boundary, in 2D or 3D, with outward normals if they are known.

    Rows are kept exactly as given, and every array is a read-only copy.

    Parameters
    ----------
    points : array_like (n, d)
        Coordinates, with d = 2 or 3, in any unit. Lengths elsewhere are in the same unit.
    normals : array_like (n, d), optional
        Directions out of the solid.
    attributes : mapping of str to array_like (n, ...), optional
        Anything known of each point, such as `color`.
    name, label : str, optional
        The specimen's name, and its class.
    frame : Frame, optional
        The image or volume that it was traced in.

    Examples
    --------
    >>> import shapewave as sw
    >>> square = sw.Shape([[0, 0], [1, 0], [1, 1], [0, 1]], name="square")
    >>> square.select(square.points[:, 0] > 0)
    Shape('square', 2 bare points, 2D)
    """

    points: Floats
    normals: Floats | None
    attributes: Mapping[str, Array]
    name: str | None
    label: str | None
    frame: Frame | None

    def __init__(
        self,
        points: ArrayLike,
        normals: ArrayLike | None = None,
        *,
        attributes: Mapping[str, ArrayLike] | None = None,
        name: str | None = None,
        label: str | None = None,
        frame: Frame | None = None,
    ) -> None:
        points = frozen(as_floats(points, "points"))
        if points.size == 0:
            raise InputError("there are no points")
        if points.ndim != 2 or points.shape[1] not in (2, 3):
            raise InputError(f"points need shape (n, 2) or (n, 3), not {points.shape}")
        if normals is not None:
            normals = frozen(as_floats(normals, "normals"))
            if normals.shape != points.shape:
                raise InputError(f"normals have shape {normals.shape}, but points have {points.shape}")
        columns = FrozenDict({key: frozen(values) for key, values in (attributes or {}).items()})
        for key, values in columns.items():
            if values.shape[:1] != points.shape[:1]:
                raise InputError(f"attribute {key!r} needs one row for each of the {len(points)} points")
        vars(self).update(
            points=points, normals=normals, attributes=columns, name=name, label=label, frame=frame
        )

    # The samplers are imported on use, as some of them load SciPy and scikit-image.

    @classmethod
    def from_rings(cls, rings: Iterable[ArrayLike], *, n_points: int | None = None) -> Shape:
        """Points evenly spaced along ordered outlines. A ring inside a ring is a hole.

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
        from shapewave.geometry.sampling.rings import sample_rings

        return cls(*sample_rings(rings, n_points))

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
        from shapewave.geometry.sampling.masks import sample_mask

        points, normals, frame = sample_mask(mask, spacing)
        return cls(points, normals, frame=frame)

    @classmethod
    def from_mesh(
        cls,
        vertices: ArrayLike,
        faces: ArrayLike,
        *,
        n_points: int | None = None,
        attributes: Mapping[str, ArrayLike] | None = None,
    ) -> Shape:
        """Points evenly spread over triangles, with outward normals.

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
        from shapewave.geometry.sampling.meshes import sample_mesh

        points, normals, nearest = sample_mesh(vertices, faces, n_points)
        return cls(vertices, attributes=attributes).select(nearest).replace(points=points, normals=normals)

    @property
    def dim(self) -> int:
        return int(self.points.shape[1])

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        name = f"{self.name!r}, " if self.name else ""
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
        """A copy with some of the constructor's arguments changed."""
        return Shape(**(vars(self) | changes))

    def select(self, rows: Array) -> Shape:
        """The shape of some rows, given as indices or as a boolean mask."""
        return self.replace(
            points=self.points[rows],
            normals=None if self.normals is None else self.normals[rows],
            attributes={key: values[rows] for key, values in self.attributes.items()},
        )


def concatenate(shapes: Sequence[Shape]) -> Shape:
    """All the rows, with the normals, attributes and frame that every shape has."""
    first, normals = shapes[0], [shape.normals for shape in shapes if shape.normals is not None]
    shared = [
        key
        for key in first.attributes
        if all(_alike(first.attributes[key], s.attributes.get(key)) for s in shapes)
    ]
    return Shape(
        np.vstack([shape.points for shape in shapes]),
        np.vstack(normals) if len(normals) == len(shapes) else None,
        attributes={key: np.concatenate([shape.attributes[key] for shape in shapes]) for key in shared},
        frame=first.frame if all(shape.frame == first.frame for shape in shapes) else None,
    )


def _alike(first: Array, second: Array | None) -> bool:
    return (
        second is not None and first.shape[1:] == second.shape[1:] and first.dtype.kind == second.dtype.kind
    )
