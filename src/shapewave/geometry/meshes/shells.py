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
    twins, lone, crowded = _by_uses(keys)
    unpaired = np.append(lone, crowded)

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
    crowded = crowded[~shells.closed[shells.labels[crowded // 3]]]
    return joined(np.vstack([twins, _wedges(vertices, faces, crowded)])) if len(crowded) else shells


def count_handles(vertices: Floats, faces: Ints) -> int:
    """By Euler's formula, χ = 2·parts − 2·handles − border loops.

    That holds only for a manifold, so a vertex counts once for each fan of faces around it.
    """
    tails, heads = half_edges(faces)
    twins, _, crowded = _by_uses(edge_keys(tails, heads))
    twins = np.vstack([twins, _wedges(vertices, faces, crowded)]) if len(crowded) else twins
    corners = np.arange(faces.size, dtype=np.int32)  # each is the tail of the half-edge of the same number
    following = np.roll(corners.reshape(-1, 3), -1, axis=1).ravel()
    first, second = twins.T.astype(np.int32)
    opposed, ends = tails[first] != tails[second], (second, following[second])
    links = np.column_stack(
        [first, np.where(opposed, *ends[::-1]), following[first], np.where(opposed, *ends)]
    )
    fans = label_parts(links.reshape(-1, 2), np.ones(faces.size, bool)).astype(np.int32)
    border = np.delete(corners, twins.ravel())
    count, rims = int(fans.max(initial=-1)) + 1, np.column_stack([fans[border], fans[following[border]]])
    parts = label_parts(fans.reshape(-1, 3), np.ones(count, bool)).max(initial=-1) + 1
    loops = label_parts(rims, np.bincount(rims.ravel(), minlength=count) > 0).max(initial=-1) + 1
    euler_number = count - (len(twins) + len(border)) + len(faces)
    return int(2 * parts - euler_number - loops) // 2


def _by_uses(keys: Ints) -> tuple[Ints, Ints, Ints]:
    """The half-edges that share their edge with one other, as pairs (k, 2), with none, and with several."""
    order = np.argsort(keys)
    starts, uses = runs(keys[order])
    twins = order[starts[uses == 2, None] + np.arange(2)]
    return twins, order[starts[uses == 1]], np.sort(order[np.repeat(uses > 2, uses)])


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
