"""Space cut into tiles of about as many points each. A tile is a run of an octree's leaves, in Morton order."""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Array, Arrays, Floats, Ints
from shapewave.contouring.blocks import Cube
from shapewave.contouring.octree import CHILD, LEVEL, locate
from shapewave.runtime.compiling import kernel

TILE = 600_000  # points
LEAVES_IN_A_TILE = 8  # at least
DEEPEST = 30
NO_TILE = -1
CORNERS = np.array([[corner >> axis & 1 for axis in range(3)] for corner in range(8)])


class Tiling(NamedTuple):
    cube: Cube
    nodes: Ints
    tiles: Ints  # each leaf's, and NO_TILE for the other nodes
    margins: Floats  # how near another tile a leaf's points must be for that to need them

    @classmethod
    def of(cls, cube: Cube, sample: Floats, count: int, margins: Floats) -> Tiling:
        """From a random sample of `count` points, and the margin that is wanted at each."""
        n_tiles = -(-count // TILE)
        places, nodes = (sample - cube.origin) / cube.side, [[0, 0, 0, 0, 0]]
        tiles, widths, done = {}, {}, 0
        pending = [(0, np.arange(len(sample)), 0.0)]
        while pending:
            node, rows, margin = pending.pop()
            *corner, level, _ = nodes[node]
            margin = float(np.quantile(margins[rows], 0.9)) if len(rows) else margin
            if len(rows) * n_tiles * LEAVES_IN_A_TILE <= len(sample) or level == DEEPEST:
                tiles[node] = min((2 * done + len(rows)) * n_tiles // (2 * len(sample)), n_tiles - 1)
                widths[node], done = min(margin, cube.side / 2**level), done + len(rows)
                continue
            nodes[node][CHILD] = first = len(nodes)
            nodes += [[*(2 * np.array(corner) + offset), level + 1, 0] for offset in CORNERS]
            children = (places[rows] * 2**level - corner >= 0.5) @ [1, 2, 4]
            pending += [(first + child, rows[children == child], margin) for child in reversed(range(8))]
        numbers, reaches = np.full(len(nodes), NO_TILE), np.zeros(len(nodes))
        numbers[list(tiles)] = np.unique(list(tiles.values()), return_inverse=True)[1]
        reaches[list(widths)] = list(widths.values())
        return cls(cube, np.array(nodes, np.int64), numbers, reaches)

    @property
    def n_tiles(self) -> int:
        return int(self.tiles.max()) + 1

    def tiles_of(self, nodes: Ints) -> Ints:
        """For the nodes of a finer octree."""
        return np.asarray(self.tiles[locate(self.nodes, nodes)])

    def members(self, points: Floats) -> tuple[Ints, Ints, Array]:
        """Pairs of a finite point's row and a tile that needs it, and whether that is its own."""
        places = (points - self.cube.origin) / self.cube.side
        tree = self.nodes, self.tiles, self.margins / self.cube.side
        pairs = np.empty((3, 2 * len(points)), np.int64)
        if (count := _list_members(tree, places, pairs)) > pairs.shape[1]:
            _list_members(tree, places, pairs := np.empty((3, count), np.int64))
        return pairs[0, :count], pairs[1, :count], pairs[2, :count].astype(bool)

    def touching(self, tile: int, nodes: Ints) -> Array:
        """Which nodes of an octree in the same cube touch the tile."""
        (low, high), (own_low, own_high) = _boxes(nodes), _boxes(self.nodes[self.tiles == tile])
        touches = np.zeros(len(nodes), bool)
        for start, end in zip(own_low, own_high, strict=True):
            touches |= ((low <= end) & (high >= start)).all(axis=1)
        return touches


def _boxes(nodes: Ints) -> tuple[Floats, Floats]:
    sides = 0.5 ** nodes[:, LEVEL, None]
    return nodes[:, :3] * sides, (nodes[:, :3] + 1) * sides


@kernel
def _list_members(tree: Arrays, places: Floats, pairs: Ints) -> int:
    """Write as many (row, tile, own) as fit, and return how many there are."""
    nodes, tiles, margins = tree
    stack, last_rows, count = np.empty(8 * DEEPEST + 8, np.int64), np.full(len(nodes), -1), 0
    for row in range(len(places)):
        if not np.isfinite(places[row, 0] + places[row, 1] + places[row, 2]):
            continue
        home = 0
        while nodes[home, CHILD]:
            scale, child = 1 << nodes[home, LEVEL], nodes[home, CHILD]
            for axis in range(3):
                child += (places[row, axis] * scale - nodes[home, axis] >= 0.5) << axis
            home = child
        stack[0], stack[1], size = 0, home, 2
        while size:
            size -= 1
            node, near = stack[size], True
            scale = 1 << nodes[node, LEVEL]
            for axis in range(3):
                near &= (
                    abs(places[row, axis] * scale - nodes[node, axis] - 0.5) <= 0.5 + margins[home] * scale
                )
            if near and nodes[node, CHILD]:
                for child in range(8):
                    stack[size + child] = nodes[node, CHILD] + child
                size += 8
            elif (near or node == home) and last_rows[tiles[node]] != row:
                if count < pairs.shape[1]:
                    pairs[0, count], pairs[1, count], pairs[2, count] = row, tiles[node], node == home
                last_rows[tiles[node]], count = row, count + 1
    return count
