"""Connectivity of segments and triangles."""

import numpy as np

from shapewave.arrays import Array, Floats, Ints, distinct, rows_by_label, unit
from shapewave.runtime.compiling import inline, kernel


@inline
def _find_root(parents: Ints, item: int) -> int:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@kernel
def label_parts(simplices: Array, members: Array) -> Ints:
    """Number the connected parts that the vertices marked in `members` form. The others get −1."""
    parents = np.empty(len(members), np.int64)
    for vertex in range(len(members)):
        parents[vertex] = vertex
    for row in range(len(simplices)):
        root = -1
        for corner in range(simplices.shape[1]):
            if members[simplices[row, corner]]:
                other = _find_root(parents, simplices[row, corner])
                root = other if root < 0 else root
                parents[max(root, other)] = root = min(root, other)
    count = 0
    for vertex in range(len(members)):  # a parent comes before its children, so it has its label already
        if not members[vertex]:
            parents[vertex] = -1
        elif parents[vertex] == vertex:
            parents[vertex], count = count, count + 1
        else:
            parents[vertex] = parents[parents[vertex]]
    return parents


@kernel
def follow_chains(following: Ints, starts: Ints) -> tuple[Ints, Ints]:
    """Walk from each start that is not yet visited. Returns the vertices in order, and each walk's offset."""
    order, offsets = np.empty(len(following), np.int64), np.zeros(len(starts) + 1, np.int64)
    seen = np.zeros(len(following), np.bool_)
    count = walks = 0
    for vertex in starts:
        while vertex >= 0 and not seen[vertex]:
            order[count], seen[vertex] = vertex, True
            vertex, count = following[vertex], count + 1
        if count > offsets[walks]:
            walks += 1
            offsets[walks] = count
    return order[:count], offsets[: walks + 1]


def chains_of(edges: Ints, positions: Floats) -> list[Ints]:
    """Directed edges (m, 2) joined head to tail, as lists of their vertices. A loop ends where it starts.

    Where chains meet, each takes the sharpest turn, so that the two sides of a crack become one loop.
    """
    if not len(edges):
        return []
    by_tail = np.argsort(edges[:, 0], kind="stable")
    tails, heads = edges[by_tail].T
    firsts, ends = np.searchsorted(tails, heads), np.searchsorted(tails, heads, side="right")
    following = np.where(ends > firsts, firsts, -1)
    directions, arrivals = unit(positions[heads] - positions[tails]), rows_by_label(firsts * (ends > firsts))
    for first in distinct(firsts[(ends - firsts > 1) | ((ends > firsts) & (np.bincount(heads)[heads] > 1))]):
        incoming = arrivals[first][ends[arrivals[first]] > firsts[arrivals[first]]]
        turns = directions[incoming] @ directions[first : ends[incoming[0]]].T
        following[incoming] = -1
        for _ in range(min(turns.shape)):
            row, column = np.unravel_index(turns.argmin(), turns.shape)
            following[incoming[row]], turns[row], turns[:, column] = first + column, np.inf, np.inf
    rows = np.arange(len(edges))
    order, offsets = follow_chains(following, np.append(np.setdiff1d(rows, following), rows))
    return [np.append(tails[walk], heads[walk[-1]]) for walk in np.split(order, offsets[1:-1])]
