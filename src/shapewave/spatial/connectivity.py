"""Connectivity of segments and triangles."""

import numpy as np

from shapewave.arrays import Array, Ints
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
