"""The fast winding number of oriented points (Barill et al. 2018): about 1 inside a closed shape and 0 outside.

Far clusters are replaced by their first two moments.
"""

from functools import partial

import numpy as np

from shapewave.arrays import Arrays, Floats, in_3d, unit
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.threads import in_chunks
from shapewave.runtime.vectors import along, dot, minus, times, vector
from shapewave.spatial.tree import LEAF, STACK, Tree, leaf_range

# Columns of a cluster: centre (3), dipole (3), the dipole's moment about the centre (9), squared radius.
DIPOLE, MOMENT, RADIUS = 3, 6, 15
EMPTY = -1.0  # the radius of a node with no points
FAR = 4.0  # squared radii


class WindingNumber:
    """Of a tree's points, with their normals (n, d) and areas (n,). `blurs` (n,) soften each pole: half a spacing."""

    def __init__(self, tree: Tree, normals: Floats, areas: Floats, *, blurs: Floats | None = None) -> None:
        dim, areas = normals.shape[1], areas.take(tree.order)
        dipoles = in_3d(normals.take(tree.order, axis=0) * areas[:, None])
        clusters = np.zeros((len(tree.boxes), 16))
        task = partial(_summarise, tree.points, dipoles, tree.boxes, clusters)
        in_chunks(task, len(clusters), label="clustering", first=2)
        blurs = (areas ** (1 / (dim - 1)) / 2 if blurs is None else blurs.take(tree.order)) ** 2
        self._sum = partial(_sum_windings, (tree.points, dipoles, blurs, clusters), dim)

    def __call__(self, points: Floats) -> Floats:
        return self._columns(points, 1)[:, 0]

    def outward(self, points: Floats) -> Floats:
        """The direction (m, 3) in which the winding number falls fastest."""
        return unit(self._columns(points, 4)[:, 1:])

    def _columns(self, points: Floats, count: int) -> Floats:
        out = np.empty((len(points), count))
        in_chunks(partial(self._sum, in_3d(points), out), len(out), label="winding")
        return out


@kernel
def _summarise(
    points: Floats, dipoles: Floats, boxes: Floats, clusters: Floats, start: int, stop: int
) -> None:
    """Fill zeroed `clusters` (2L, 16). `dipoles` (n, 3) are normals times their share of the boundary."""
    for node in range(max(start, 1), stop):
        first, end = leaf_range(node, len(boxes) // 2)
        first, end = first * LEAF, min(len(points), end * LEAF)
        cluster = clusters[node]
        if first >= end:
            cluster[RADIUS] = EMPTY
            continue
        for a in range(3):
            cluster[a] = (boxes[node, a] + boxes[node, 3 + a]) / 2
        for row in range(first, end):
            offset = points[row, 0] - cluster[0], points[row, 1] - cluster[1], points[row, 2] - cluster[2]
            cluster[RADIUS] = max(cluster[RADIUS], offset[0] ** 2 + offset[1] ** 2 + offset[2] ** 2)
            for a in range(3):
                cluster[DIPOLE + a] += dipoles[row, a]
                for b in range(3):
                    cluster[MOMENT + 3 * a + b] += dipoles[row, a] * offset[b]


@inline
def _falloff(square: float, dim: int) -> float:
    return float(1 / (square * np.sqrt(square)) if dim == 3 else 1 / square)


@kernel
def _sum_windings(sources: Arrays, dim: int, queries: Floats, out: Floats, start: int, stop: int) -> None:
    """Write the winding number at each query to out[:, 0] and, given four columns, its descent to the rest.

    `blurs` are squared lengths that soften each point's pole. A point adds nothing at its own position.
    """
    points, dipoles, blurs, clusters = sources
    stack, first_leaf, slopes = np.empty(STACK, np.int64), len(clusters) // 2, out.shape[1] > 1
    for query in range(start, stop):
        point = vector(queries, query)
        stack[0], size, total, descent = 1, 1, 0.0, (0.0, 0.0, 0.0)
        while size:
            size -= 1
            node = stack[size]
            c, r = clusters[node], minus(vector(clusters, node), point)
            square = dot(r, r)
            if square > FAR * c[RADIUS] and c[RADIUS] > 0:
                dipole, falloff = (c[DIPOLE], c[DIPOLE + 1], c[DIPOLE + 2]), _falloff(square, dim)
                moment = times(((c[6], c[7], c[8]), (c[9], c[10], c[11]), (c[12], c[13], c[14])), r)
                total += (dot(dipole, r) + c[6] + c[10] + c[14] - dim * dot(r, moment) / square) * falloff
                if slopes:
                    descent = along(descent, falloff, along(dipole, -dim * dot(dipole, r) / square, r))
            elif node < first_leaf:
                stack[size], stack[size + 1] = 2 * node, 2 * node + 1
                size += 1 + (clusters[2 * node + 1, RADIUS] != EMPTY)
            else:
                first = (node - first_leaf) * LEAF
                for row in range(first, min(first + LEAF, len(points))):
                    dipole, r = vector(dipoles, row), minus(vector(points, row), point)
                    square = dot(r, r) + blurs[row]
                    falloff = _falloff(square, dim) * (dot(r, r) > 0)
                    total += dot(dipole, r) * falloff
                    if slopes:
                        descent = along(descent, falloff, along(dipole, -dim * dot(dipole, r) / square, r))
        out[query, 0] = total / (2 * np.pi * (dim - 1))
        if slopes:
            out[query, 1], out[query, 2], out[query, 3] = descent
