"""An octree (a quadtree in 2D) whose leaves are blocks of SIDE cells a side, each sampled at its centre.

Sample s is cell s % n of block s // n, with n cells a block in C order. A dual cell joins the samples around
one cell corner. Dual cells fill space with no cracks where blocks of different sizes meet; there, some of
their corners are the same sample (the dual grid of Schaefer and Warren, 2004).
"""

import numpy as np

from shapewave.arrays import Array, Arrays, Floats, Ints
from shapewave.runtime.compiling import inline, kernel

SIDE = 8
MARGIN = 3 / SIDE  # of a block: how far around a point its cell size reaches
LEVEL, CHILD = 3, 4  # a node is (i, j, k, level, first child or 0)
NO_BLOCK = -1


@kernel
def refine(nodes: Ints, count: int, points: Floats, levels: Ints, dim: int, start: int) -> tuple[int, int]:
    """Split nodes until points in the unit cube lie in blocks of their level.

    Returns the count of nodes and of points done: it stops early when `nodes` is nearly full.
    """
    last = (0, 0, 0, 0, 0, 0, -1)
    for row in range(start, len(points)):
        level = levels[row]
        if count + 64 * level > len(nodes):
            return count, row
        x, y, z = points[row, 0] * (1 << level), points[row, 1] * (1 << level), points[row, 2] * (1 << level)
        top, dz = (1 << level) - 1, MARGIN if dim == 3 else 0.0
        span = (
            max(int(x - MARGIN), 0), min(int(x + MARGIN), top),
            max(int(y - MARGIN), 0), min(int(y + MARGIN), top),
            max(int(z - dz), 0), min(int(z + dz), top),
            level,
        )  # fmt: skip
        if span == last:
            continue
        last = span
        for i in range(span[0], span[1] + 1):
            for j in range(span[2], span[3] + 1):
                for k in range(span[4], span[5] + 1):
                    node = _descend(nodes, i, j, k, level)
                    while nodes[node, LEVEL] < level:
                        nodes[node, CHILD] = count
                        for child in range(1 << dim):
                            for axis in range(3):
                                nodes[count, axis] = 2 * nodes[node, axis] + (child >> axis & 1)
                            nodes[count, LEVEL], nodes[count, CHILD] = nodes[node, LEVEL] + 1, 0
                            count += 1
                        node = _descend(nodes, i, j, k, level)
    return count, len(points)


@inline
def _descend(nodes: Ints, i: int, j: int, k: int, level: int) -> int:
    """The node at a place on a level, or the larger leaf that covers it."""
    node = 0
    while level and nodes[node, CHILD]:
        level -= 1
        node = nodes[node, CHILD] + (i >> level & 1) + 2 * (j >> level & 1) + 4 * (k >> level & 1)
    return node


@kernel
def locate(nodes: Ints, others: Ints) -> Ints:
    """For each node of another octree in the same cube, the one here at its place, or the leaf that covers it."""
    found = np.empty(len(others), np.int64)
    for row in range(len(others)):
        found[row] = _descend(nodes, others[row, 0], others[row, 1], others[row, 2], others[row, LEVEL])
    return found


@kernel
def link_blocks(
    nodes: Ints, numbers: Ints, blocks: Ints, dim: int, around: Array, start: int, stop: int
) -> None:
    """Write each block's 27 neighbours: NO_BLOCK where they are smaller than it, or outside the root."""
    for block in range(start, stop):
        level = blocks[block, LEVEL]
        for place in range(27):
            i, j = blocks[block, 0] + place // 9 - 1, blocks[block, 1] + place // 3 % 3 - 1
            k = blocks[block, 2] + place % 3 - 1 if dim == 3 else 0
            inside = min(i, j, k) >= 0 and max(i, j, k) < 1 << level
            around[block, place] = numbers[_descend(nodes, i, j, k, level)] if inside else NO_BLOCK


@kernel
def find_crossings(blocks: Ints, around: Array, signs: Array, dim: int, chosen: Ints) -> Array:
    """The dual cells (m, 2^dim) of some blocks that have both a negative and a positive sign.

    Corner c of a cell lies at x + 2y + 4z = c. Each cell belongs to one block: the first of the smallest.
    """
    deep = SIDE if dim == 3 else 1
    shift = dim - 2  # the halo has a third axis only in 3D
    halo = np.empty((SIDE + 2, SIDE + 2, SIDE + 2), np.int32)
    negative, positive = np.empty((SIDE + 2, SIDE + 2), np.int64), np.empty((SIDE + 2, SIDE + 2), np.int64)
    cells, count = np.empty((len(chosen) * (SIDE + 1) ** dim, 1 << dim), np.int32), 0
    for block in chosen:
        _gather(blocks, around, signs, block, deep, shift, (halo, negative, positive))
        for i in range(SIDE + 1):
            for j in range(SIDE + 1):
                below = negative[i, j] | negative[i + 1, j] | negative[i, j + 1] | negative[i + 1, j + 1]
                above = positive[i, j] | positive[i + 1, j] | positive[i, j + 1] | positive[i + 1, j + 1]
                crossed = (below | below >> shift) & (above | above >> shift)
                for k in range(deep + shift if crossed else 0):
                    if crossed >> k & 1:
                        owned = True
                        for corner in range(1 << dim):
                            sample = halo[i + (corner & 1), j + (corner >> 1 & 1), k + (corner >> 2)]
                            other = sample >> 3 * dim
                            if sample < 0 or (other < block and blocks[other, LEVEL] == blocks[block, LEVEL]):
                                owned = False
                            cells[count, corner] = sample
                        count += owned
    return cells[:count].copy()


@inline
def _gather(
    blocks: Ints, around: Array, signs: Array, block: int, deep: int, shift: int, out: Arrays
) -> None:
    """Write the samples of a block and of the cells that touch it, and their signs as a bit for each k."""
    halo, negative, positive = out
    x, y, z = SIDE * blocks[block, 0] - 1, SIDE * blocks[block, 1] - 1, SIDE * blocks[block, 2] - shift
    for i in range(SIDE + 2):
        for j in range(SIDE + 2):
            column = 9 * ((i + SIDE - 1) // SIDE) + 3 * ((j + SIDE - 1) // SIDE)
            below = above = 0
            for part in range(1 - shift, 2 + shift):
                first = shift if part == 1 else part // 2 * (SIDE + 1)
                end = first + (deep if part == 1 else 1)
                other = around[block, column + part]
                if other == NO_BLOCK:
                    for k in range(first, end):
                        halo[i, j, k] = NO_BLOCK
                    continue
                up = blocks[block, LEVEL] - blocks[other, LEVEL]
                row = ((other * SIDE + ((x + i) >> up) % SIDE) * SIDE + ((y + j) >> up) % SIDE) * deep
                for k in range(first, end):
                    halo[i, j, k] = sample = row + ((z + k) >> up) % SIDE
                    below |= (signs[sample] < 0) << k
                    above |= (signs[sample] > 0) << k
            negative[i, j], positive[i, j] = below, above


@inline
def sample_position(blocks: Ints, sample: int, dim: int) -> tuple[float, float, float]:
    """Where a sample lies in the unit cube."""
    block, rest = sample >> 3 * dim, sample >> 3 * (dim - 2)
    cell = 1 / (SIDE << blocks[block, LEVEL])
    x, y = SIDE * blocks[block, 0] + rest // SIDE % SIDE, SIDE * blocks[block, 1] + rest % SIDE
    z = SIDE * blocks[block, 2] + sample % SIDE + 0.5 if dim == 3 else 0.0
    return (x + 0.5) * cell, (y + 0.5) * cell, z * cell


@kernel
def sample_positions(blocks: Ints, samples: Array, dim: int) -> Floats:
    out = np.empty((len(samples), 3))
    for row in range(len(samples)):
        out[row, 0], out[row, 1], out[row, 2] = sample_position(blocks, samples[row], dim)
    return out
