"""The k nearest points in a tree."""

import numpy as np

from shapewave.arrays import Array, Arrays, Floats, Ints
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.vectors import Point, vector
from shapewave.spatial.tree import LEAF, STACK, box_gap

MANY = 8  # neighbours, over which ranking all the points in a ball beats keeping a sorted list
WIDER = 1.45  # than the last query's squared radius
TRIES = 3


@kernel
def find_nearest(
    tree: Arrays, queries: Floats, rows: Array, distances: Floats, start: int, stop: int
) -> None:
    """Write each query's nearest rows (m, k), nearest first, and their distances."""
    points, order, boxes = tree
    k = rows.shape[1]
    stack, gaps = np.empty(STACK, np.int64), np.empty(STACK)
    found, squares = np.empty(4 * k + LEAF, np.int32), np.empty(4 * k + LEAF)
    limit = 0.0
    for query in range(start, stop):
        point, count = vector(queries, query), 0
        for _ in range(TRIES if k > MANY and limit else 0):
            limit *= WIDER
            count = points_within(points, boxes, point, limit, stack, found, squares)
            if count >= k:
                break
        if not k <= count <= 4 * k:
            limit = nearest_by_insertion(points, boxes, point, stack, gaps, rows[query], distances[query])
            # Ranked all the same, so that ties fall alike whichever query came before.
            count = (
                points_within(points, boxes, point, limit * (1 + 1e-12), stack, found, squares)
                if k > MANY
                else 0
            )
        if k <= count <= 4 * k:
            for i in range(count):
                square, rank = squares[i], 0
                for j in range(count):
                    rank += (squares[j] < square) | ((squares[j] == square) & (j < i))
                if rank < k:
                    rows[query, rank], distances[query, rank] = found[i], square
        limit = distances[query, k - 1]
        for place in range(k):
            rows[query, place] = order[np.uint32(rows[query, place])]
            distances[query, place] = np.sqrt(distances[query, place])


@inline
def _square(points: Floats, row: int, point: Point) -> float:
    at = np.uint64(row)  # spares the check for a negative index
    x, y, z = points[at, 0] - point[0], points[at, 1] - point[1], points[at, 2] - point[2]
    return float(x * x + y * y + z * z)


@inline
def points_within(
    points: Floats, boxes: Floats, point: Point, limit: float, stack: Ints, found: Array, squares: Floats
) -> int:
    """List the rows within a squared distance, in order. It stops when the list is nearly full."""
    first_leaf = len(boxes) // 2
    stack[0], size, count = 1, 1, 0
    while size and count + LEAF <= len(found):
        size -= 1
        node = stack[size]
        while 0 < node < first_leaf:
            left = box_gap(boxes, 2 * node, point, point) <= limit
            right = box_gap(boxes, 2 * node + 1, point, point) <= limit
            stack[size] = 2 * node + 1
            size += left & right
            node = (2 * node + (not left)) * (left | right)
        if node:
            first = (node - first_leaf) * LEAF
            for row in range(first, min(first + LEAF, len(points))):
                square = _square(points, row, point)
                found[np.uint64(count)], squares[np.uint64(count)] = row, square
                count += square <= limit
    return count


@inline
def nearest_by_insertion(
    points: Floats, boxes: Floats, point: Point, stack: Ints, gaps: Floats, best: Array, squares: Floats
) -> float:
    """Search nearest first, keeping a sorted list. Returns the last squared distance."""
    k, first_leaf = len(best), len(boxes) // 2
    count, limit = 0, np.inf
    stack[0], gaps[0], size = 1, 0.0, 1
    while size:
        size -= 1
        node, gap = stack[size], gaps[size]
        while gap < limit and node < first_leaf:
            left, right = box_gap(boxes, 2 * node, point, point), box_gap(boxes, 2 * node + 1, point, point)
            node, gap = 2 * node + (right < left), min(left, right)
            stack[size], gaps[size] = node ^ 1, max(left, right)
            size += max(left, right) < limit
        if gap < limit:
            first = (node - first_leaf) * LEAF
            for row in range(first, min(first + LEAF, len(points))):
                square = _square(points, row, point)
                if square < limit:
                    place = min(count, k - 1)
                    while place and squares[place - 1] > square:
                        squares[place], best[place] = squares[place - 1], best[place - 1]
                        place -= 1
                    squares[place], best[place] = square, row
                    count += 1
                    if count >= k:
                        limit = squares[k - 1]
    return limit
