"""An implicit k-d tree (Bentley 1975), shared by atoms, points and triangles.

Node 1 is the root and node i has children 2i and 2i + 1. With `len(boxes)` = 2L, leaf j is node L + j and
holds the sorted rows j·LEAF to (j + 1)·LEAF. Nodes past the last row are empty, with inverted boxes.
SciPy's tree cannot be walked from compiled code, which sums over atoms and winding numbers need.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from shapewave.arrays import Floats, Ints, in_3d, inverse_permutation
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.threads import in_chunks
from shapewave.runtime.vectors import Point

LEAF = 16
STACK = 64  # deeper than any tree that fits in memory


class Tree(NamedTuple):
    """`points` are in the tree's own order, which only `spatial` and a wave's back end work in."""

    points: Floats  # (n, 3)
    order: Ints  # (n,) the caller's row of each
    boxes: Floats  # (2L, 6) each node's lowest and highest corner

    def permuted(self, rows: Ints) -> Tree:
        """The same tree, for a caller whose points are now `points[rows]`."""
        return self._replace(order=inverse_permutation(rows)[self.order])


def build_tree(points: Floats) -> Tree:
    levels = ((len(points) - 1) // LEAF).bit_length()
    tree = Tree(in_3d(points), np.arange(len(points)), np.zeros((2 << levels, 6)))
    for level in range(levels + 1):
        rows = LEAF << (levels - level)
        split = partial(_split_nodes, *tree, 1 << level, rows)
        in_chunks(split, 1 << level, label="sorting", first=1 + 8192 // rows)
    return tree


@inline
def box_gap(boxes: Floats, node: int, low: Point, high: Point) -> float:
    """The squared distance between a node and the box from `low` to `high`."""
    x = max(boxes[node, 0] - high[0], low[0] - boxes[node, 3], 0.0)
    y = max(boxes[node, 1] - high[1], low[1] - boxes[node, 4], 0.0)
    z = max(boxes[node, 2] - high[2], low[2] - boxes[node, 5], 0.0)
    return float(x * x + y * y + z * z)


@inline
def leaf_range(node: int, first_leaf: int) -> tuple[int, int]:
    """The leaves under a node, empty ones included."""
    first, end = node, node + 1
    while first < first_leaf:
        first, end = 2 * first, 2 * end
    return first - first_leaf, end - first_leaf


@kernel
def _split_nodes(
    points: Floats, order: Ints, boxes: Floats, level: int, rows: int, start: int, stop: int
) -> None:
    for place in range(start, stop):
        first, end = place * rows, min(len(points), (place + 1) * rows)
        low, high = (np.inf, np.inf, np.inf), (-np.inf, -np.inf, -np.inf)
        for row in range(np.uint64(first), np.uint64(max(first, end))):
            x, y, z = points[row, 0], points[row, 1], points[row, 2]
            low, high = (
                (min(low[0], x), min(low[1], y), min(low[2], z)),
                (max(high[0], x), max(high[1], y), max(high[2], z)),
            )
        widest, width = 0, -1.0
        for axis in range(3):
            boxes[level + place, axis], boxes[level + place, 3 + axis] = low[axis], high[axis]
            if high[axis] - low[axis] > width:
                widest, width = axis, high[axis] - low[axis]
        if rows > LEAF and first + rows // 2 < end:
            _partition(points, order, widest, first, end - 1, first + rows // 2)


@inline
def _partition(points: Floats, order: Ints, axis: int, left: int, right: int, rank: int) -> None:
    """Quickselect: move the rows that are lowest along `axis` ahead of row `rank`."""
    seed = left + right
    while left < right and left <= rank:
        seed = (seed * 1103515245 + 12345) & 0x7FFFFFFF  # outlines arrive in orders that defeat a fixed pivot
        count = right - left + 1
        a, b, c = (
            points[left + seed % count, axis],
            points[rank, axis],
            points[left + (seed >> 7) % count, axis],
        )
        pivot = max(min(a, b), min(max(a, b), c))
        lower = _move_ahead(points, order, axis, left, right, pivot, False)
        if lower > rank:
            right = lower - 1
        else:  # a pivot that is the least value takes its ties along, or nothing would move
            left = lower if lower > left else _move_ahead(points, order, axis, left, right, pivot, True)


@inline
def _move_ahead(
    points: Floats, order: Ints, axis: int, left: int, right: int, pivot: float, ties: bool
) -> int:
    """Lomuto's partition, without branches. Returns the first row that is not under the pivot."""
    ahead = np.uint64(left)  # unsigned rows spare the check for a negative index
    for row in range(np.uint64(left), np.uint64(right + 1)):
        value = points[row, np.uint64(axis)]
        for k in range(3):
            points[row, k], points[ahead, k] = points[ahead, k], points[row, k]
        order[row], order[ahead] = order[ahead], order[row]
        ahead += np.uint64((value < pivot) | (ties & ~(value > pivot)))
    return np.int64(ahead)  # type: ignore[return-value]
