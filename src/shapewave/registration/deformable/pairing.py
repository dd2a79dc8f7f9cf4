"""For each atom of one wave, the atom of another that it overlaps most.

Two atoms overlap by exp(−(|Δμ|² + |s·Δν|²)/2τ), where s = τ/2λ. So that is the nearest in place and normal together.
"""

from functools import partial

import numpy as np

from shapewave.arrays import Array, Floats, Ints
from shapewave.runtime.compiling import kernel
from shapewave.runtime.threads import each, in_chunks

WORTH_A_THREAD = 4000  # atoms
BLOCK = 32  # consecutive atoms, which are searched together. It is quick if they lie close


def most_overlapping(queries: Floats, atoms: Floats) -> tuple[Ints, Floats]:
    """Rows of `atoms` (m, 6) and the distances to them, for `queries` (n, 6): places, then normals times s."""
    padded = atoms.take(np.arange(-(-len(atoms) // BLOCK) * BLOCK), axis=0, mode="clip").astype(np.float32)
    blocks = np.ascontiguousarray(padded.reshape(-1, BLOCK, 6).mT)
    boxes = np.ascontiguousarray(np.hstack([blocks[:, :3].min(axis=2), blocks[:, :3].max(axis=2)]).T)
    rows, squares = np.empty(len(queries), np.int64), np.empty(len(queries))
    task = partial(_search, queries.astype(np.float32), blocks, boxes, rows, squares)
    in_chunks(task, len(queries), label="matching", first=2048)
    return rows, np.sqrt(squares)


def both_ways(first: Floats, second: Floats) -> list[tuple[Ints, Floats]]:
    ways = [(first, second), (second, first)]
    if len(first) + len(second) < WORTH_A_THREAD:
        return [most_overlapping(*way) for way in ways]
    return each(lambda way: most_overlapping(*way), ways, "matching")


@kernel
def _search(
    queries: Array, blocks: Array, boxes: Array, rows: Ints, out: Floats, start: int, stop: int
) -> None:
    gaps, squares, zero = np.empty(len(blocks), np.float32), np.empty(BLOCK, np.float32), np.float32(0)
    for i in range(start, stop):
        q = queries[i, 0], queries[i, 1], queries[i, 2], queries[i, 3], queries[i, 4], queries[i, 5]
        for b in range(len(blocks)):
            x = max(boxes[0, b] - q[0], q[0] - boxes[3, b], zero)
            y = max(boxes[1, b] - q[1], q[1] - boxes[4, b], zero)
            z = max(boxes[2, b] - q[2], q[2] - boxes[5, b], zero)
            gaps[b] = x * x + y * y + z * z
        best, first, rows[i] = np.float32(np.inf), int(gaps.argmin()), 0
        for turn in range(-1, len(blocks)):
            b = first if turn < 0 else turn
            if gaps[b] < best and turn != first:
                for k in range(BLOCK):
                    total = zero
                    for axis in range(6):
                        total += (blocks[b, axis, k] - q[axis]) * (blocks[b, axis, k] - q[axis])
                    squares[k] = total
                for k in range(BLOCK):
                    if squares[k] < best:
                        best, rows[i] = squares[k], b * BLOCK + k
        out[i] = best
