"""Choose each normal's sign so that neighbouring atoms interfere constructively: an Ising problem."""

import numpy as np

from shapewave.arrays import Array, Arrays, Ints
from shapewave.normals.local_geometry import reach
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.elementary import exponential
from shapewave.runtime.vectors import dot, minus, vector

NORMAL_DECAY = 2.0  # the overlap falls by exp(−NORMAL_DECAY·(1 − cos)) as normals diverge
CONE = 0.25  # and by e when the offset along their mean is this share of their distance


@kernel
def couple(graph: Arrays, noise: float, stack: float, out: Array, start: int, stop: int) -> None:
    """Write each pair's overlap as it is, less its overlap with one normal reversed.

    The overlap's cosine is replaced by a bell, which does not come round again, and whose width follows the
    `noise`, a share of the neighbourhood's radius.
    """
    points, normals, neighbours = graph
    for i in range(start, stop):
        limit, n = reach(points, normals, neighbours, i), vector(normals, i)
        for k in range(neighbours.shape[1]):
            j = neighbours[i, k]
            d, m = minus(vector(points, j), vector(points, i)), vector(normals, j)
            square, cosine, a, b = dot(d, d), dot(n, m), dot(d, n), dot(d, m)
            rate = 0.25 / (CONE**2 * square + (4 * noise**2 + 1e-4) * limit)
            kept = exponential(NORMAL_DECAY * (cosine - 1) - rate * (a + b) ** 2)
            reversed_ = exponential(-NORMAL_DECAY * (cosine + 1) - rate * (a - b) ** 2)
            # Sheets that lie one behind the other bound a wall or a gap, so they face opposite ways.
            behind = max(0.0, abs(a * b) - 16 * noise**2 * limit) / (square + 1e-300)
            stacked = stack * behind**2 * cosine**2 * np.sign(a * b)
            out[i, k] = (1 - square / limit) ** 2 * (kept - reversed_ - stacked) * (j != i)


@inline
def _root(parents: Ints, flips: Array, item: int) -> tuple[int, int]:
    """An item's root and its sign relative to that."""
    sign = 1
    while parents[item] != item:
        parent = parents[item]
        flips[item], parents[item] = flips[item] * flips[parent], parents[parent]
        sign, item = sign * flips[item], parents[item]
    return item, sign


@kernel
def merge_clusters(
    offsets: Ints, others: Array, couplings: Array, least: float
) -> tuple[Ints, Array, Ints, Array, Array]:
    """Join each cluster to the one that it is most strongly coupled to, if that exceeds `least`.

    Cluster i's couplings are at offsets[i]:offsets[i + 1]. Returns each cluster's new cluster and sign, and the
    summed couplings of the new clusters in the same form.
    """
    count = len(offsets) - 1
    parents, flips = np.empty(count, np.int64), np.empty(count, np.int8)
    for i in range(count):
        parents[i], flips[i] = i, 1
    for i in range(count):
        best, strength = -1, least
        for edge in range(offsets[i], offsets[i + 1]):
            if abs(couplings[edge]) > strength:
                best, strength = edge, abs(couplings[edge])
        if best >= 0:
            (a, a_sign), (b, b_sign) = _root(parents, flips, i), _root(parents, flips, others[best] + 0)
            if a != b:
                parents[max(a, b)] = min(a, b)
                flips[max(a, b)] = a_sign * b_sign * (1 if couplings[best] > 0 else -1)

    labels, signs = np.empty(count, np.int64), np.empty(count, np.int8)
    heads, following, made = np.empty(count, np.int64), np.empty(count, np.int64), 0
    for i in range(count):
        root, signs[i] = _root(parents, flips, i)
        if root == i:
            labels[i], heads[made], made = made, -1, made + 1
        labels[i] = labels[root]
        following[i], heads[labels[i]] = heads[labels[i]], i

    new_offsets, places = np.zeros(made + 1, np.int64), np.zeros(made, np.int64)
    new_others, sums, edges = np.empty(len(others), np.int32), np.empty(len(others), np.float32), 0
    for cluster in range(made):
        i = heads[cluster]
        while i >= 0:
            for edge in range(offsets[i], offsets[i + 1]):
                other = labels[others[edge]]
                if other != cluster:
                    if places[other] <= new_offsets[cluster]:  # its last edge belongs to an earlier cluster
                        new_others[edges], sums[edges] = other, 0.0
                        places[other] = edges = edges + 1
                    sums[places[other] - 1] += couplings[edge] * signs[i] * signs[others[edge]]
            i = following[i]
        new_offsets[cluster + 1] = edges
    return labels, signs, new_offsets, new_others[:edges], sums[:edges]
