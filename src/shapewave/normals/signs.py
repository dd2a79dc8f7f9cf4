"""Choose each normal's sign so that neighbouring atoms interfere constructively: an Ising problem."""

import numpy as np

from shapewave.arrays import Array, Arrays, Floats, Ints, in_3d
from shapewave.normals.local_geometry import reach
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.elementary import exponential
from shapewave.runtime.vectors import dot, minus, vector
from shapewave.spatial.cloud import Cloud

NORMAL_DECAY = 2.0  # the overlap falls by exp(−NORMAL_DECAY·(1 − cos)) as normals diverge
CONE = 0.25  # and by e when the offset along their mean is this share of their distance
STACKED = 0.5  # the weight of sheets behind one another, beside that of neighbours on one sheet
LEAST_COUPLING = 0.005


def couplings_of(cloud: Cloud, normals: Floats, noises: Floats, stacked: float = STACKED) -> Array:
    """For each point's neighbours (n, k): positive if the two normals agree as they are."""
    out = np.empty(cloud.neighbours.shape, np.float32)
    cloud.run(_couple, (cloud.xyz, in_3d(normals), cloud.neighbours), noises, stacked, out, label="coupling")
    return out


def solve_signs(cloud: Cloud, couplings: Array, field: Floats) -> tuple[Floats, Ints]:
    """Signs that satisfy the strongest couplings, and each point's part: −1 where the field decided.

    The external `field` (n,) is a coupling to one more spin, which is fixed. Clusters merge along their strongest
    summed coupling, as in Borůvka's spanning tree, so that an uncertain place is decided late, by the vote of
    everything around it. The field grows with a cluster's area and its seams only with their length.
    """
    count, others = len(cloud), cloud.neighbours.copy()
    others[:, 0], couplings[:, 0] = count, field  # a point needs no coupling to itself
    offsets = np.minimum(np.arange(count + 2), count) * others.shape[1]
    flips, parts = merged_clusters(offsets, others.ravel(), couplings.ravel())
    decided = parts[:-1] == parts[-1]
    return flips[:-1] * np.where(decided, flips[-1], 1), np.where(decided, -1, parts[:-1])


def merged_clusters(offsets: Ints, others: Array, couplings: Array) -> tuple[Floats, Ints]:
    """Each spin's sign and part. Spin i's couplings to `others` are at offsets[i]:offsets[i + 1]."""
    steps = []
    while len(couplings) and np.abs(couplings).max() > LEAST_COUPLING:
        strongest = np.maximum.reduceat(np.abs(couplings), offsets[:-1][np.diff(offsets) > 0])
        least = 0.999 * float(np.median(strongest[strongest > LEAST_COUPLING]))  # the better half go first
        labels, signs, offsets, others, couplings = _merge_clusters(offsets, others, couplings, least)
        steps.append((labels, signs))
    parts, flips = np.arange(len(offsets) - 1), np.ones(len(offsets) - 1)
    for labels, signs in steps[::-1]:
        parts, flips = parts[labels], flips[labels] * signs
    return flips, parts


@kernel
def _couple(graph: Arrays, noises: Floats, stack: float, out: Array, start: int, stop: int) -> None:
    """Write each pair's overlap as it is, less its overlap with one normal reversed.

    The overlap's cosine is replaced by a bell, which does not come round again, and whose width follows the
    `noises`: shares of each neighbourhood's radius.
    """
    points, normals, neighbours = graph
    for i in range(start, stop):
        limit, n = reach(points, normals, neighbours, i), vector(normals, i)
        variance = noises[i] ** 2 * limit
        for k in range(neighbours.shape[1]):
            j = neighbours[i, k]
            d, m = minus(vector(points, j), vector(points, i)), vector(normals, j)
            square, cosine, a, b = dot(d, d), dot(n, m), dot(d, n), dot(d, m)
            rate = 0.25 / (CONE**2 * square + 4 * variance + 1e-4 * limit)
            kept = exponential(NORMAL_DECAY * (cosine - 1) - rate * (a + b) ** 2)
            reversed_ = exponential(-NORMAL_DECAY * (cosine + 1) - rate * (a - b) ** 2)
            # Sheets that lie one behind the other bound a wall or a gap, so they face opposite ways.
            behind = max(0.0, abs(a * b) - 16 * variance) / (square + 1e-300)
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
def _merge_clusters(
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
