"""A deformation that cannot fold: an affine map, and then many small invertible steps.

A step is x ↦ x + u(x), where u is a quadratic B-spline on a lattice. Its derivative is an average of the differences
between neighbouring nodes. While those are under the lattice's spacing, u is a contraction, so the step has a
positive Jacobian, and an inverse that fixed-point iteration finds.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from shapewave.arrays import Floats, as_floats, as_positive, frozen, in_3d
from shapewave.errors import InputError
from shapewave.geometry.transform import Affine, Transform
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.threads import in_chunks
from shapewave.runtime.vectors import Point, along, dot, minus, vector

BORDER = 2  # layers of nodes that stay at zero, so that a step fades into the identity
MOST_REPEATS, MOST_ITERATIONS = 64, 2000


@dataclass(frozen=True, eq=False)
class FlowStep:
    """A step that is taken `repeats` times. In 2D the lattice has one layer, and nothing moves along z."""

    corner: Floats  # (3,) of the lattice
    spacing: float
    shifts: Floats  # (nx, ny, nz, 3) at the nodes
    repeats: int

    def __post_init__(self) -> None:
        corner, shifts = as_floats(self.corner, "a step's corner"), as_floats(self.shifts, "a step's shifts")
        if (
            corner.shape != (3,)
            or shifts.shape[3:] != (3,)
            or not shifts.size
            or not np.isfinite(corner).all()
        ):
            raise InputError("a flow's step needs a corner (3,) and shifts (nx, ny, nz, 3)")
        if not (
            steepest(shifts) < as_positive(self.spacing, "a step's spacing")
            and 0 < self.repeats <= MOST_REPEATS
        ):
            raise InputError("a flow's step must be small enough not to fold")
        vars(self).update(corner=frozen(corner), shifts=frozen(shifts))

    def advance(self, points: Floats, jacobians: Floats) -> None:
        """Move points (n, 3) in place, and their Jacobians (n, 3, 3) unless there are none."""
        task = partial(_advance, self.corner, self.spacing, self.shifts, self.repeats, points, jacobians)
        in_chunks(task, len(points), label="warping", first=4096)

    def retreat(self, points: Floats) -> None:
        task = partial(_retreat, self.corner, self.spacing, self.shifts, self.repeats, points)
        in_chunks(task, len(points), label="warping", first=1024)


@dataclass(frozen=True, eq=False)
class Flow(Transform):
    affine: Affine
    steps: Sequence[FlowStep]

    @property
    def dim(self) -> int:
        return self.affine.dim

    def apply(self, points: Floats) -> Floats:
        moved = in_3d(self.affine.apply(points))
        for step in self.steps:
            step.advance(moved, np.empty((0, 3, 3)))
        return moved[:, : self.dim]

    def jacobian(self, points: Floats) -> Floats:
        moved, jacobians = in_3d(self.affine.apply(points)), np.tile(np.eye(3), (len(points), 1, 1))
        for step in self.steps:
            step.advance(moved, jacobians)
        return jacobians[:, : self.dim, : self.dim] @ self.affine.linear

    def rough_inverse(self, points: Floats) -> Floats:
        """Exact, but for rounding."""
        moved = in_3d(points)
        for step in reversed(self.steps):
            step.retreat(moved)
        return self.affine.inverse().apply(moved[:, : self.dim])


@kernel
def steepest(shifts: Floats) -> float:
    """A bound on the spline's derivative, times the spacing. It is NaN if a shift is."""
    (nx, ny, nz, _), total = shifts.shape, 0.0
    for a, b, c in (1, 0, 0), (0, 1, 0), (0, 0, 1):
        largest = 0.0
        for i in range(nx - a):
            for j in range(ny - b):
                for k in range(nz - c):
                    gap = minus(_node(shifts, i + a, j + b, k + c), _node(shifts, i, j, k))
                    largest = max(largest, dot(gap, gap))
        total += largest
    return float(np.sqrt(total) + 0 * shifts.sum())


@inline
def _node(shifts: Floats, i: int, j: int, k: int) -> Point:
    return shifts[i, j, k, 0], shifts[i, j, k, 1], shifts[i, j, k, 2]


@inline
def taps(place: float, nodes: int) -> tuple[int, Point, Point]:
    """At a place along one axis, in spacings: the first of three nodes, or −1 outside; their weights; and slopes."""
    if nodes == 1:
        return 0, (1.0, 0.0, 0.0), (0.0, 0.0, 0.0)
    first = int(place - 0.5) if 0.5 <= place < nodes - 1.5 else -1
    off = place - first - 1
    return (
        first,
        ((0.5 - off) ** 2 / 2, 0.75 - off * off, (0.5 + off) ** 2 / 2),
        (off - 0.5, -2 * off, off + 0.5),
    )


@inline
def _spline(corner: Floats, spacing: float, shifts: Floats, x: Point, sloped: bool) -> tuple[Point, ...]:
    """u at a place and, if `sloped`, its derivatives along the three axes, times the spacing."""
    i, wx, sx = taps((x[0] - corner[0]) / spacing, shifts.shape[0])
    j, wy, sy = taps((x[1] - corner[1]) / spacing, shifts.shape[1])
    k, wz, sz = taps((x[2] - corner[2]) / spacing, shifts.shape[2])
    u = ux = uy = uz = (0.0, 0.0, 0.0)
    if min(i, j, k) >= 0:
        for c in range(min(3, shifts.shape[2])):
            for a in range(min(3, shifts.shape[0])):
                for b in range(min(3, shifts.shape[1])):
                    node = _node(shifts, i + a, j + b, k + c)
                    u = along(u, wx[a] * wy[b] * wz[c], node)
                    if sloped:
                        ux, uy = (
                            along(ux, sx[a] * wy[b] * wz[c], node),
                            along(uy, wx[a] * sy[b] * wz[c], node),
                        )
                        uz = along(uz, wx[a] * wy[b] * sz[c], node)
    return u, ux, uy, uz


@kernel
def _advance(
    corner: Floats,
    spacing: float,
    shifts: Floats,
    repeats: int,
    points: Floats,
    jacobians: Floats,
    start: int,
    stop: int,
) -> None:
    for row in range(start, stop):
        for _ in range(repeats):
            u, ux, uy, uz = _spline(corner, spacing, shifts, vector(points, row), len(jacobians) > 0)
            for axis in range(3):
                points[row, axis] += u[axis]
            for column in range(3 if len(jacobians) else 0):
                x, y, z = jacobians[row, 0, column], jacobians[row, 1, column], jacobians[row, 2, column]
                for axis in range(3):
                    jacobians[row, axis, column] += (ux[axis] * x + uy[axis] * y + uz[axis] * z) / spacing


@kernel
def _retreat(
    corner: Floats, spacing: float, shifts: Floats, repeats: int, points: Floats, start: int, stop: int
) -> None:
    for row in range(start, stop):
        x = vector(points, row)
        for _ in range(repeats):
            image, last = x, np.inf
            for _ in range(MOST_ITERATIONS):
                before, x = x, minus(image, _spline(corner, spacing, shifts, x, False)[0])
                change = dot(minus(x, before), minus(x, before))
                if not 0 < change < last:  # a contraction gets closer each time, until rounding stops it
                    break
                last = change
        for axis in range(3):
            points[row, axis] = x[axis]
