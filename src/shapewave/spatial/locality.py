"""Queries in an order that keeps a large tree's rows in the cache."""

import numpy as np

from shapewave.arrays import Array, Floats, Ints, bounds, inverse_permutation, lengths

WORTH_SORTING = 1 << 14  # queries, and as many rows to search
CELLS = {2: 255, 3: 40}  # along a side, so that a cell's number has 16 bits and is sorted by radix
PROBES = 64


class Nearby:
    """`points` are the queries with neighbours in space next to each other, where that pays."""

    def __init__(self, queries: Floats, rows: int) -> None:
        self.points, self._order = queries, None
        if min(len(queries), rows) > WORTH_SORTING and _scattered(queries):
            self._order = _by_cell(queries)
            self.points = queries.take(self._order, axis=0)

    def sort(self, values: Array) -> Array:
        """A row for each query, in the order of `points`."""
        return values if self._order is None else values.take(self._order, axis=0)

    def restore(self, results: Array) -> Array:
        """A row for each of `points`, in the order of the queries."""
        return results if self._order is None else results.take(inverse_permutation(self._order), axis=0)


def _scattered(queries: Floats) -> bool:
    rows = np.linspace(0, len(queries) - 2, PROBES).astype(int)
    steps, leaps = queries[rows + 1] - queries[rows], queries[rows] - queries[rows[::-1]]
    return bool(np.median(lengths(steps)) > 0.2 * np.median(lengths(leaps)))


def _by_cell(queries: Floats) -> Ints:
    low, high = bounds(queries)
    cells, keys = CELLS[queries.shape[1]], np.zeros(len(queries), np.uint16)
    for column, start in zip(queries.T, low, strict=True):
        keys = keys * cells + ((column - start) / (high - low).max() * (cells - 1e-3)).astype(np.uint16)
    return np.argsort(keys, kind="stable")
