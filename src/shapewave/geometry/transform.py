"""Maps from one frame to another. They apply to points and Shapes, compose with `@`, and invert."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Floats, as_floats, dots, frozen, lengths, longest_side, unit
from shapewave.errors import InputError
from shapewave.geometry.curves import Curves
from shapewave.geometry.foreign import from_foreign
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.sampling.rows import Rows
from shapewave.geometry.shape import Shape

NEWTON_STEPS = 60
LONGEST_BENT = {2: 0.005, 3: 0.05}  # of the size: the longest edge that a warp leaves straight in a Shape


class Transform(ABC):
    """A map from one frame to another: affine, a smooth warp, or a composition or inverse of these.

    Call it on points (..., d), a Shape, Curves or a Mesh. `b @ a` applies `a` first.

    Attributes
    ----------
    dim : int
        2 or 3.

    Examples
    --------
    >>> import shapewave as sw
    >>> shift = sw.Affine.from_parts([[1, 0], [0, 1]], [3, 0])
    >>> isinstance(shift, sw.Transform), (shift @ shift).inverse()([7, 1])
    (True, array([1., 1.]))
    """

    @property
    @abstractmethod
    def dim(self) -> int: ...

    @abstractmethod
    def apply(self, points: Floats) -> Floats:
        """The images of points (n, d)."""

    @abstractmethod
    def jacobian(self, points: Floats) -> Floats:
        """The derivatives (n, d, d) at points (n, d): entry [i, j] is that of output i by input j."""

    @overload
    def __call__[Movable: (Shape, Curves, Mesh)](self, item: Movable) -> Movable: ...
    @overload
    def __call__(self, item: ArrayLike) -> Floats: ...
    def __call__(self, item: Any) -> Any:
        """Move points (..., d), or a Shape, Curves or a Mesh with its normals, viewpoint, faces and attributes.

        A shapely, trimesh or Open3D object is converted to a Shape first.
        """
        if isinstance(item, Curves | Mesh):
            moved = item.replace(
                vertices=self(item.vertices), uncertainty=self._moved_uncertainty(item), frame=None
            )
            mirrors = np.linalg.det(self.jacobian(item.vertices[:: 1 + len(item.vertices) // 99])) < 0
            return moved._reversed() if 2 * mirrors.sum() > len(mirrors) else moved
        if shape := item if isinstance(item, Shape) else from_foreign(item):
            return self._moved_shape(shape)
        points = as_floats(item, "points")
        if points.shape[-1:] != (self.dim,):
            raise InputError(f"a {self.dim}D transform cannot move points of shape {points.shape}")
        flat = points.reshape(-1, self.dim)
        finite = np.isfinite(lengths(flat))
        images = np.full(flat.shape, np.nan)
        images[finite] = self.apply(flat[finite])
        return images.reshape(points.shape)

    def _moved_shape(self, shape: Shape) -> Shape:
        boundary: Any = shape.boundary
        if boundary and not isinstance(self, Affine):  # long edges must bend as the points do
            boundary = boundary._subdivided(LONGEST_BENT[boundary.dim] * longest_side(boundary.vertices))
        boundary = boundary and self(boundary)
        if not shape.prefers_boundary:
            return shape.replace(**vars(self._moved_rows(shape)), frame=None, boundary=boundary)
        moved = Shape._standing_for(
            boundary, partial(self._moved_rows, shape), seen=shape.viewpoint is not None
        )
        return moved.replace(name=shape.name, label=shape.label)

    def _moved_rows(self, shape: Shape) -> Rows:
        points = self(shape.points)
        normals = None if shape.normals is None else unit(self._moved_normals(shape.points, shape.normals))
        viewpoint = None if shape.viewpoint is None else self._moved_viewpoint(shape.points, shape.viewpoint)
        return Rows(points, normals, shape.attributes, viewpoint)

    def _moved_normals(self, points: Floats, normals: Floats) -> Floats:
        """By the inverse transpose, so each is as much shorter as the map stretches across the boundary."""
        finite, moved = np.isfinite(lengths(points)), np.full(points.shape, np.nan)
        moved[finite] = np.linalg.solve(self.jacobian(points[finite]).mT, normals[finite, :, None])[..., 0]
        return moved

    def _moved_viewpoint(self, points: Floats, viewpoint: Floats) -> Floats:
        """One for each point, along its own moved line of sight, so that it is seen from the same side.

        A warp turns the boundary but hardly the space far from it, where the sensor is.
        """
        sights, moved = viewpoint - points, np.full(points.shape, np.nan)
        known = np.isfinite(lengths(sights))
        moved[known] = self.apply(points[known]) + dots(self.jacobian(points[known]), sights[known, None])
        return moved

    def _moved_uncertainty(self, boundary: Curves | Mesh) -> Floats:
        if not boundary.uncertainty.any():
            return boundary.uncertainty
        normals = boundary.normals
        normals[~(lengths(normals) > 0)] = boundary.dim**-0.5  # any direction, for a vertex that has none
        return np.nan_to_num(boundary.uncertainty / lengths(self._moved_normals(boundary.vertices, normals)))

    def __matmul__(self, first: Transform) -> Transform:
        """`(a @ b)(x)` is `a(b(x))`."""
        if not isinstance(first, Transform) or first.dim != self.dim:
            raise InputError(f"a {self.dim}D transform composes only with another {self.dim}D transform")
        return Composed(self, first)

    def inverse(self) -> Transform:
        """The map that undoes this one."""
        return Inverted(self)

    def rough_inverse(self, points: Floats) -> Floats:
        """Where Newton's method starts when this map is inverted."""
        return points


@dataclass(frozen=True, eq=False)
class Affine(Transform):
    """The map x ↦ Ax + t.

    Parameters
    ----------
    matrix : array_like (d + 1, d + 1)
        Homogeneous and invertible, with t, in the target's units, in its last column.

    Examples
    --------
    >>> import shapewave as sw
    >>> sw.Affine([[0, -1, 5], [1, 0, 0], [0, 0, 1]])([1, 0])
    array([5., 1.])
    """

    matrix: Floats

    def __post_init__(self) -> None:
        matrix = as_floats(self.matrix, "a transform's matrix")
        if matrix.shape not in ((3, 3), (4, 4)) or not np.isfinite(matrix).all():
            raise InputError("a transform's matrix must be finite, and 3 × 3 in 2D or 4 × 4 in 3D")
        if not np.allclose(matrix[-1], np.eye(len(matrix))[-1]) or np.linalg.cond(matrix[:-1, :-1]) > 1e14:
            raise InputError("a transform's matrix must be invertible, with a last row of zeros and a one")
        vars(self)["matrix"] = frozen(matrix)

    @classmethod
    def from_parts(cls, linear: ArrayLike, shift: ArrayLike = 0.0) -> Affine:
        """From A (d, d) and t (d,)."""
        linear = as_floats(linear, "the linear part")
        matrix = np.eye(len(linear) + 1)
        matrix[:-1, :-1], matrix[:-1, -1] = linear, shift
        return cls(matrix)

    @property
    def dim(self) -> int:
        return len(self.matrix) - 1

    @property
    def linear(self) -> Floats:
        return self.matrix[:-1, :-1]

    @property
    def shift(self) -> Floats:
        return self.matrix[:-1, -1]

    def apply(self, points: Floats) -> Floats:
        return points @ self.linear.T + self.shift

    def jacobian(self, points: Floats) -> Floats:
        return np.broadcast_to(self.linear, (len(points), self.dim, self.dim))

    def _moved_viewpoint(self, points: Floats, viewpoint: Floats) -> Floats:
        return self(viewpoint)

    @overload
    def __matmul__(self, first: Affine) -> Affine: ...
    @overload
    def __matmul__(self, first: Transform) -> Transform: ...
    def __matmul__(self, first: Transform) -> Transform:
        if isinstance(first, Affine) and first.dim == self.dim:
            return Affine(self.matrix @ first.matrix)
        return super().__matmul__(first)

    def inverse(self) -> Affine:
        linear = np.linalg.inv(self.linear)
        return Affine.from_parts(linear, -linear @ self.shift)

    def rough_inverse(self, points: Floats) -> Floats:
        return self.inverse().apply(points)


@dataclass(frozen=True, eq=False)
class Composed(Transform):
    second: Transform
    first: Transform

    @property
    def dim(self) -> int:
        return self.first.dim

    def apply(self, points: Floats) -> Floats:
        return self.second.apply(self.first.apply(points))

    def jacobian(self, points: Floats) -> Floats:
        return self.second.jacobian(self.first.apply(points)) @ self.first.jacobian(points)

    def inverse(self) -> Transform:
        return self.first.inverse() @ self.second.inverse()


@dataclass(frozen=True, eq=False)
class Inverted(Transform):
    """The inverse of a smooth map, by damped Newton steps. Where the map folds, it finds one of the originals."""

    forward: Transform

    @property
    def dim(self) -> int:
        return self.forward.dim

    def apply(self, points: Floats) -> Floats:
        guess = self.forward.rough_inverse(points).copy()
        errors, rates = self.forward.apply(guess) - points, np.ones(len(points))
        tolerance = 1e-14 * np.abs(points).max(initial=0) + 1e-12 * lengths(errors).max(initial=0)
        for _ in range(NEWTON_STEPS):
            if not len(rows := np.flatnonzero(lengths(errors) > tolerance)):
                break
            steps = np.linalg.solve(self.forward.jacobian(guess[rows]), errors[rows, :, None])[..., 0]
            trial = guess[rows] - rates[rows, None] * steps
            trial_errors = self.forward.apply(trial) - points[rows]
            better = lengths(trial_errors) < lengths(errors[rows])
            guess[rows[better]], errors[rows[better]] = trial[better], trial_errors[better]
            rates[rows] = np.where(better, np.minimum(1, 2 * rates[rows]), rates[rows] / 4)
        return guess

    def jacobian(self, points: Floats) -> Floats:
        return np.linalg.inv(self.forward.jacobian(self.apply(points))).astype(np.float64)

    def inverse(self) -> Transform:
        return self.forward
