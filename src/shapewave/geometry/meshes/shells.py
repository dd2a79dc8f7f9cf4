"""The shells of a mesh: the sheets that its faces form across their edges, and which lie inside which."""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Bools, Floats, Ints, bounds, dots, unit
from shapewave.geometry.meshes.topology import compacted, cone_volumes, edge_keys, ends_of, half_edges, runs
from shapewave.spatial.connectivity import label_parts
from shapewave.spatial.containment import nesting
from shapewave.spatial.proximity import Proximity

CONTACT = 1e-4  # radians, within which two faces around an edge lie against each other


class Shells(NamedTuple):
    labels: Ints  # (m,) each face's shell
    signs: Floats  # (m,) −1 for a face that must be turned to agree with the others
    closed: Bools  # for each shell


def find_shells(vertices: Floats, faces: Ints) -> Shells:
    tails, heads = half_edges(faces)
    keys = edge_keys(tails, heads)
    order = np.argsort(keys)
    starts, uses = runs(keys[order])
    twins = order[starts[uses == 2, None] + np.arange(2)]
    unpaired = np.sort(order[np.repeat(uses != 2, uses)])

    def joined(twins: Ints) -> Shells:
        # A graph with a node for each side of each face falls apart into the two sides of each shell.
        count, links = len(faces), twins // 3
        links[:, 1] += count * (tails[twins[:, 0]] == tails[twins[:, 1]])
        links = np.vstack([links, (links + count) % (2 * count)], dtype=np.int32)
        front, back = label_parts(links, np.ones(2 * count, bool)).reshape(2, count)
        labels = compacted(np.minimum(front, back))[1]
        rims, counts = np.unique(
            np.column_stack([labels[unpaired // 3], keys[unpaired]]), axis=0, return_counts=True
        )
        closed = np.bincount(rims[:, 0], counts % 2, labels.max() + 1) == 0
        return Shells(labels, np.where(front <= back, 1.0, -1.0), closed)

    shells = joined(twins)
    crowded = np.sort(order[np.repeat(uses > 2, uses)])
    crowded = crowded[~shells.closed[shells.labels[crowded // 3]]]
    return joined(np.vstack([twins, _wedges(vertices, faces, crowded)])) if len(crowded) else shells


def _wedges(vertices: Floats, faces: Ints, rows: Ints) -> Ints:
    """Where more than two half-edges share an edge, the pairs (k, 2) that have the solid between them."""
    tails, heads, tips = (faces[rows // 3, (rows + k) % 3] for k in range(3))
    keys, ending = edge_keys(tails, heads), tails < heads
    low, high = vertices[ends_of(keys).T]
    axis, wing = unit(high - low), vertices[tips] - low
    u = unit(np.cross(axis, np.eye(3)[np.abs(axis).argmin(axis=1)]))
    angles = np.arctan2(dots(wing, np.cross(axis, u)), dots(wing, u)) + np.where(ending, -CONTACT, CONTACT)
    order = np.lexsort([angles % (2 * np.pi), keys])
    starts, uses = runs(keys[order])
    following = np.roll(order, -1)
    following[starts + uses - 1] = order[starts]
    pairs: Ints = rows[np.column_stack([order, following])[~ending[order] & ending[following]]]
    return pairs


def nesting_of(shells: list[Floats]) -> tuple[Ints, Ints]:
    """The depth and the parent of closed shells, each given as consistently wound triangles (k, 3, 3)."""
    clouds = [shell.reshape(-1, 3) for shell in shells]
    extremes = np.array([cloud[[*cloud.argmin(axis=0), *cloud.argmax(axis=0)]] for cloud in clouds])

    def encloses(shell: int, others: Ints) -> Bools:
        low, high = bounds(extremes[shell])
        clear = ((extremes[others] > low) & (extremes[others] < high)).all(axis=(1, 2))
        if clear.any():
            search = search_of(shells[shell])
            clear[clear] = [(search.distances(clouds[other]) < 0).all() for other in others[clear]]
        return np.asarray(clear)

    return nesting(list(extremes), encloses)


def search_of(shell: Floats) -> Proximity:
    """Signed distance to what a closed shell (k, 3, 3) encloses, whichever way it is wound."""
    wall = shell if cone_volumes(shell).sum() > 0 else shell[:, ::-1]
    return Proximity(wall.reshape(-1, 3), np.arange(3 * len(wall)).reshape(-1, 3), closed=True)
