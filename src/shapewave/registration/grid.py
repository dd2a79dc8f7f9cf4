"""A dense grid around a sample, which tells at one look what is nearest to a place, and whether it is empty."""

import numpy as np

from shapewave.arrays import Array, Bools, Floats, bounds
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.vectors import Point, along, dot, minus, normalised, vector

REACH = 3  # steps from a point, within which it can be the nearest
MOST_NODES = 1 << 22
NONE = -1


class Grid:
    """Nodes along the given `axes` (3, 3), a `cell` apart unless that takes too many."""

    def __init__(self, points: Floats, axes: Floats, cell: float, dim: int) -> None:
        low, high = bounds(points @ axes)
        margins = np.where(np.arange(3) < dim, 2 * REACH, 0)
        while np.prod(sizes := np.ceil((high - low) / cell) + 2 * margins + 1) > MOST_NODES:
            cell *= 1.25
        self.axes = axes
        # (3, 4) from a place to its node's indices
        self.frame: Floats = np.column_stack([axes.T / cell, margins + 0.5 - low / cell])
        self.nearest: Array = np.full(sizes.astype(int), NONE, np.int32)
        _tabulate_nearest(points, self.frame, self.nearest)

    def covers(self, places: Floats) -> Bools:
        """Which places (m, 3) lie within reach of a point."""
        nodes = (places @ self.frame[:, :3].T + self.frame[:, 3]).clip(0, np.subtract(self.nearest.shape, 1))
        return np.asarray(self.nearest[*nodes.astype(np.int32).T] != NONE)

    def carved(self, points: Floats, sensors: Floats) -> Array:
        """Which nodes lie on the line of sight from a point to its sensor."""
        empty = np.zeros(self.nearest.shape, np.bool_)
        _carve(points, sensors, self.frame, empty)
        return empty


@inline
def _indices(frame: Floats, x: Point) -> Point:
    return (
        dot(vector(frame, 0), x) + frame[0, 3],
        dot(vector(frame, 1), x) + frame[1, 3],
        dot(vector(frame, 2), x) + frame[2, 3],
    )


@inline
def _is_inside(nodes: Array, at: Point) -> bool:
    return bool(
        (min(at[0], at[1], at[2]) >= 0)
        & (at[0] < nodes.shape[0])
        & (at[1] < nodes.shape[1])
        & (at[2] < nodes.shape[2])
    )


@inline
def look_up(nodes: Array, frame: Floats, x: Point, outside: int) -> int:
    """What the node nearest to a place holds."""
    at = _indices(frame, x)
    return (
        int(nodes[np.uint32(at[0]), np.uint32(at[1]), np.uint32(at[2])]) if _is_inside(nodes, at) else outside
    )


@kernel
def _tabulate_nearest(points: Floats, frame: Floats, nearest: Array) -> None:
    gaps, deep = np.full(nearest.shape, np.float32(REACH**2)), REACH if nearest.shape[2] > 1 else 0
    for row in range(len(points)):
        x, y, z = minus(_indices(frame, vector(points, row)), (0.5, 0.5, 0.5))
        for i in range(round(x) - REACH, round(x) + REACH + 1):
            for j in range(round(y) - REACH, round(y) + REACH + 1):
                across = (i - x) * (i - x) + (j - y) * (j - y)
                if across < REACH * REACH:
                    for k in range(round(z) - deep, round(z) + deep + 1):
                        gap = np.float32(across + (k - z) ** 2)
                        at = np.uint32(i), np.uint32(j), np.uint32(k)
                        nearest[at] = row if gap < gaps[at] else nearest[at]
                        gaps[at] = min(gap, gaps[at])


@kernel
def _carve(points: Floats, sensors: Floats, frame: Floats, empty: Array) -> None:
    for row in range(len(points)):
        at = _indices(frame, vector(points, row))
        sight = minus(_indices(frame, vector(sensors, row)), at)
        step, left = normalised(sight), np.sqrt(dot(sight, sight))
        while left > 0 and _is_inside(empty, at):
            empty[int(at[0]), int(at[1]), int(at[2])] = True
            at, left = along(at, 1.0, step), left - 1
