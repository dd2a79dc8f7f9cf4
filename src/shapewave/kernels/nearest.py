"""The k nearest points in a tree."""

import numpy as np

from shapewave.arrays import Array, Floats
from shapewave.kernels.compiling import kernel
from shapewave.kernels.tree import LEAF, STACK, box_gap, vector


@kernel
def find_nearest(
    points: Floats, boxes: Floats, queries: Floats, rows: Array, distances: Floats, start: int, stop: int
) -> None:
    """Write each query's nearest rows (m, k), nearest first, and their distances."""
    k, first_leaf = rows.shape[1], len(boxes) // 2
    stack, gaps = np.empty(STACK, np.int64), np.empty(STACK)
    for query in range(start, stop):
        point, best, squares = vector(queries, query), rows[query], distances[query]
        count, limit = 0, np.inf
        stack[0], gaps[0], size = 1, 0.0, 1
        while size:
            size -= 1
            node, gap = stack[size], gaps[size]
            while gap < limit and node < first_leaf:
                left, right = (
                    box_gap(boxes, 2 * node, point, point),
                    box_gap(boxes, 2 * node + 1, point, point),
                )
                node, gap = 2 * node + (right < left), min(left, right)
                stack[size], gaps[size] = node ^ 1, max(left, right)
                size += max(left, right) < limit
            if gap < limit:
                first = (node - first_leaf) * LEAF
                for row in range(first, min(first + LEAF, len(points))):
                    x, y, z = points[row, 0] - point[0], points[row, 1] - point[1], points[row, 2] - point[2]
                    square = x * x + y * y + z * z
                    if square < limit:
                        place = min(count, k - 1)
                        while place and squares[place - 1] > square:
                            squares[place], best[place] = squares[place - 1], best[place - 1]
                            place -= 1
                        squares[place], best[place] = square, row
                        count += 1
                        if count >= k:
                            limit = squares[k - 1]
        for place in range(k):
            squares[place] = np.sqrt(squares[place])
