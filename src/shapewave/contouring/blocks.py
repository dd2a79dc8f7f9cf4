"""A grid whose cells are small near given points and grow away from them."""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from shapewave.arrays import Array, Floats, Ints, bounds, distinct, in_3d
from shapewave.contouring import octree
from shapewave.contouring.octree import CHILD, LEVEL, NO_BLOCK, SIDE
from shapewave.errors import InputError
from shapewave.runtime.threads import in_chunks
from shapewave.spatial.tree import Tree

MAX_CELLS = 1 << 30
MAX_LEVEL = 40
OFF_CENTRE = np.array([0.137, 0.219, 0.173])  # cells
# Octaves by which a cell may exceed the size that its point asks for. The finest in a block wins.
SLACK = 0.75
ROOT = np.zeros((1, 5), np.int64)


class Cube(NamedTuple):
    """The root of an octree."""

    origin: Floats
    side: float

    @classmethod
    def around(cls, box: Floats, cell: float, margin: float) -> Cube:
        """Cells come in octaves, so its side is set to meet the size `cell` exactly."""
        (low, high), block = box, SIDE * cell
        side = block * 2.0 ** max(0, np.ceil(np.log2(1.15 * ((high - low).max() + 2 * margin) / block)))
        # Off centre, or symmetric shapes would have their flat sides on planes of samples.
        return cls((low + high - side) / 2 + cell * OFF_CENTRE[: len(low)], side)

    def refined(self, nodes: Ints, points: Floats, sizes: Floats) -> Ints:
        """The nodes, split until there are cells of about `sizes` at the points."""
        levels = np.ceil(np.log2(self.side / SIDE / sizes) - SLACK).clip(0).astype(np.int64)
        if levels.max() > MAX_LEVEL:
            raise InputError(f"the finest detail is past the limit of 2^-{MAX_LEVEL} of the whole")
        return refined(nodes, in_3d((points - self.origin) / self.side), levels, len(self.origin))


def refined(nodes: Ints, points: Floats, levels: Ints, dim: int) -> Ints:
    """The nodes, split until points in the unit cube lie in blocks of their level."""
    count, done, nodes = len(nodes), 0, np.pad(nodes, [(0, 4096), (0, 0)])
    while done < len(points):
        if count + 64 * MAX_LEVEL > len(nodes):
            nodes = np.vstack([nodes, nodes])
        count, done = octree.refine(nodes, count, points[: done + (1 << 20)], levels, dim, done)
        if count * SIDE**dim > MAX_CELLS:
            raise InputError(
                f"the grid is past the limit of {MAX_CELLS:,} cells; ask for a larger resolution"
            )
    return nodes[:count]


class BlockGrid:
    """Blocks of cells: those of an octree's nodes that `leaves` lists."""

    def __init__(self, cube: Cube, nodes: Ints, leaves: Ints) -> None:
        self.dim, (self.origin, self.side) = len(cube.origin), cube
        self.blocks: Ints = nodes[leaves]
        numbers = np.full(len(nodes), NO_BLOCK)
        numbers[leaves] = np.arange(len(leaves))
        self.around = self.neighbours(nodes, numbers)

    @classmethod
    def over(cls, points: Floats, tree: Tree, sizes: Floats, margin: float) -> BlockGrid:
        """The whole of a cube around points (n, d) and `margin`, with cells of about `sizes` at each.

        Points are visited in their tree's order, so that neighbouring blocks lie close in memory.
        """
        cube = Cube.around(bounds(points), float(np.median(sizes)), margin)
        nodes = cube.refined(ROOT, points.take(tree.order, axis=0), sizes[tree.order])
        return cls(cube, nodes, np.flatnonzero(nodes[:, CHILD] == 0))

    def neighbours(self, nodes: Ints, numbers: Ints) -> Array:
        """The numbers (b, 27) of the nodes around each block: those of its size, or larger leaves."""
        around = np.empty((len(self.blocks), 27), np.int32)
        link = partial(octree.link_blocks, nodes, numbers, self.blocks, self.dim, around)
        in_chunks(link, len(self.blocks), label="linking")
        return around

    def axes(self, start: int, stop: int) -> list[Floats]:
        """The coordinates of some blocks' samples, (m, SIDE) for each axis."""
        blocks = self.blocks[start:stop]
        sides, steps = self.side / (1 << blocks[:, LEVEL, None]), (np.arange(SIDE) + 0.5) / SIDE
        return [self.origin[axis] + sides * (blocks[:, axis, None] + steps) for axis in range(self.dim)]

    def positions(self, samples: Array) -> Floats:
        return np.asarray(
            self.origin + self.side * octree.sample_positions(self.blocks, samples, self.dim)[:, : self.dim]
        )

    def on_border(self, samples: Array) -> Array:
        """Which samples lie in the outermost cells."""
        half_cell = 0.5 / (SIDE << self.blocks[samples // SIDE**self.dim, LEVEL])
        reach = np.abs(octree.sample_positions(self.blocks, samples, self.dim)[:, : self.dim] - 0.5).max(
            axis=1
        )
        return np.asarray(reach + 2 * half_cell > 0.5)

    def crossings(self, signs: Array, chosen: Ints) -> Array:
        """The dual cells (m, 2^d) of the chosen blocks in which `signs` take both values."""

        def find(start: int, stop: int) -> list[Array]:
            pieces = np.array_split(chosen[start:stop], 1 + (stop - start) // 256)
            return [
                octree.find_crossings(self.blocks, self.around, signs, self.dim, piece) for piece in pieces
            ]

        chunks = in_chunks(find, len(chosen), label="finding the boundary")
        return np.concatenate([cells for chunk in chunks for cells in chunk])

    def touching(self, samples: Array) -> Ints:
        """The blocks that may own a dual cell with one of these samples."""
        changed = distinct(samples // SIDE**self.dim)
        marked = np.zeros(len(self.blocks), bool)
        marked[changed] = True
        rows = self._larger_neighbours
        near = np.concatenate([self.around[changed].ravel(), rows[0][marked[rows[1]]]])
        return distinct(near[near != NO_BLOCK]).astype(np.int64)

    @cached_property
    def _larger_neighbours(self) -> tuple[Ints, Array]:
        """Pairs (block, larger neighbour): the links that `around` holds in one direction only."""
        levels = self.blocks[:, LEVEL]
        rows, places = np.nonzero((levels[self.around] < levels[:, None]) & (self.around != NO_BLOCK))
        return rows, self.around[rows, places]
