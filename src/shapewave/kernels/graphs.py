"""Connectivity of segments and triangles."""

import numpy as np

from shapewave.arrays import Array, Floats, Ints
from shapewave.kernels.compiling import inline, kernel
from shapewave.kernels.tree import vector


@inline
def find_root(parents: Ints, item: int) -> int:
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
                other = find_root(parents, simplices[row, corner])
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


@kernel
def add_vertex_areas(vertices: Floats, simplices: Array, out: Floats) -> None:
    """Share each simplex's outward normal, times its length or area, among its vertices."""
    dim = simplices.shape[1]
    for row in range(len(simplices)):
        a, b = simplices[row, 0], simplices[row, 1]
        x, y = vertices[b, 0] - vertices[a, 0], vertices[b, 1] - vertices[a, 1]
        normal = (y / 2, -x / 2, 0.0)
        if dim == 3:
            p, q, z = (
                vector(vertices, a),
                vector(vertices, simplices[row, 2]),
                vertices[b, 2] - vertices[a, 2],
            )
            u, v, w = q[0] - p[0], q[1] - p[1], q[2] - p[2]
            normal = ((y * w - z * v) / 6, (z * u - x * w) / 6, (x * v - y * u) / 6)
        for corner in range(dim):
            for axis in range(dim):
                out[simplices[row, corner], axis] += normal[axis]
