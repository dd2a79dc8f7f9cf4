"""Flip whole patches that local votes got wrong, by asking which signs enclose a solid.

A patch that is attached by a thin edge or a few noisy points can be joined the wrong way round. The winding
number shows it: on a closed, well oriented surface it is ½ everywhere, and it is linear in each patch's sign.
"""

import numpy as np

from shapewave.arrays import Bools, Floats, Ints, dots
from shapewave.normals.orientation import NEARLY_CLOSED
from shapewave.spatial.cloud import Cloud
from shapewave.spatial.downsampling import strided
from shapewave.spatial.tree import build_tree
from shapewave.spatial.winding import WindingNumber

PATCHES, PROBES, SOURCES = 64, 1500, 20_000
SUSPICIOUS = 0.05  # share of the probes whose winding number is well off ½
SEAM_COST = {2: 1.5, 3: 4.0}  # of a unit share of neighbours set against each other
STEP = 0.99  # of the loss, that each flip must reach
CLEAR_GAIN = 0.9  # of the loss before


def with_patches_flipped(cloud: Cloud, normals: Floats, areas: Floats, merges: list[Ints]) -> Floats:
    """`merges` are the rounds that joined the points: each one's new cluster for every old one."""
    probes = cloud.points[strided(len(cloud), PROBES)]
    excess = WindingNumber(cloud.tree, normals, areas)(probes) - 0.5
    if (np.abs(excess) > 0.2).mean() < SUSPICIOUS:
        return normals
    patches, candidates = patches_of(len(cloud), merges)
    stride = 1 + len(cloud) // SOURCES
    effects = np.zeros((candidates.shape[1], len(probes)))
    for patch, effect in enumerate(effects):
        if len(rows := np.flatnonzero(patches == patch)[::stride]):
            effect[:] = WindingNumber(build_tree(cloud.points[rows]), normals[rows], stride * areas[rows])(
                probes
            )

    seams = _seams(cloud, normals, patches, len(effects))

    def loss(signs: Floats) -> Floats:
        """The distance from ½, or from −½: inside out is decided later. Plus the agreement cut at seams."""
        winding = excess + 0.5 + (signs - 1) @ effects
        off = np.minimum(np.abs(winding - 0.5).mean(axis=-1), np.abs(winding + 0.5).mean(axis=-1))
        return np.asarray(off + SEAM_COST[cloud.dim] * (seams.sum() - dots(signs @ seams, signs)) / 2)

    signs = np.ones(len(effects))
    before = loss(signs)
    while (losses := loss(options := np.where(candidates, -signs, signs))).min() < STEP * loss(signs):
        signs = options[losses.argmin()]
    flipped = normals * signs[patches, None]
    closed = np.linalg.norm(np.average(flipped, axis=0, weights=areas)) < NEARLY_CLOSED
    return flipped if closed and loss(signs) < CLEAR_GAIN * before else normals


def _seams(cloud: Cloud, normals: Floats, patches: Ints, count: int) -> Floats:
    """The agreement of neighbouring normals between each two patches, as a share of all neighbours."""
    rows, columns = np.nonzero(patches[cloud.neighbours] != patches[:, None])
    others = cloud.neighbours[rows, columns]
    sums = np.bincount(
        patches[rows] * count + patches[others], dots(normals[rows], normals[others]), count**2
    )
    return np.asarray(sums.reshape(count, count).clip(0) / cloud.neighbours.size)


def patches_of(count: int, merges: list[Ints]) -> tuple[Ints, Bools]:
    """Each point's patch, and the sets of patches (m, patches) that were ever one cluster."""
    clusters, later = np.arange(count), list(merges)
    while later and np.sort(np.bincount(clusters))[-PATCHES:].sum() < 0.9 * count:
        clusters = later.pop(0)[clusters]
    patches, sets = np.arange(clusters.max() + 1), []
    largest = np.argsort(-np.bincount(clusters), kind="stable")[:PATCHES]
    numbers = np.full(len(patches), -1)
    numbers[largest] = np.arange(len(largest))
    sets.append(np.eye(len(largest), dtype=bool))
    for (
        merge
    ) in later:  # a small cluster goes with the largest patch of the first cluster that it shares with any
        patches = merge[patches]
        hosts = np.full(len(merge), -1)
        hosts[patches[largest[::-1]]] = numbers[largest[::-1]]
        numbers = np.where(numbers < 0, hosts[patches], numbers)
        sets.append(np.unique(patches[largest])[:, None] == patches[largest])
    return numbers.clip(0)[clusters], np.array(list({row.tobytes(): row for row in np.vstack(sets)}.values()))
