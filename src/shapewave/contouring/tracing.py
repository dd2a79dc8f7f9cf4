"""Trace a wave's zero phase on a block grid."""

from collections.abc import Callable

import numpy as np

from shapewave.arrays import Array, Floats
from shapewave.contouring.blocks import BlockGrid
from shapewave.contouring.sheet import Sheet
from shapewave.kernels.atoms import Atoms
from shapewave.kernels.marching import NONE, march
from shapewave.kernels.octree import SIDE
from shapewave.kernels.phases import FULL, read_phases
from shapewave.kernels.threads import in_chunks
from shapewave.wave import sums

TAIL = 5.0  # terms under exp(−TAIL) of `weak` are left out
BATCH = 64  # blocks whose ψ fits in cache
MARCH_BATCH = 1 << 13


def trace(
    atoms: Atoms, grid: BlockGrid, ridge: float, weak: float, far_field: Callable[[Floats], Floats] | None = None
) -> Sheet:
    """The zero phase wherever Re ψ exceeds `weak`, with support relative to the height `ridge`.

    Elsewhere the sheet ends or, given a `far_field` that is negative inside, follows that until it closes.
    """
    size = SIDE**grid.dim
    values, strengths, signs = (np.empty(len(grid.blocks) * size, kind) for kind in (np.float32, np.uint8, np.int8))

    def evaluate(start: int, stop: int) -> None:
        for first in range(start, stop, BATCH):
            end = min(stop, first + BATCH)
            psi = sums.on_tiles(atoms, grid.axes(first, end), np.log(weak) - TAIL).ravel()
            rows = slice(first * size, end * size)
            read_phases(psi, ridge, weak, values[rows], strengths[rows], signs[rows])

    in_chunks(evaluate, len(grid.blocks), workers=grid.workers, label="evaluating", first=8)
    everywhere = np.arange(len(grid.blocks))
    cells = grid.crossings(signs, everywhere)
    if far_field is None:
        return _march(grid, values, strengths, cells[signs[cells].all(axis=1)])

    # The far field is costly, so it is taken only at the samples that the boundary runs into.
    complete = True
    while len(wanted := np.unique(cells[signs[cells] == 0])):
        trust = (strengths[wanted] / FULL) ** 2 * (ridge / weak)
        blend = trust * values[wanted] + (1 - trust) * far_field(grid.positions(wanted))
        values[wanted] = np.where(grid.on_border(wanted), 1.0, blend)
        signs[wanted] = np.where(values[wanted] < 0, -1, 1)
        cells, complete = grid.crossings(signs, grid.touching(wanted)), False
    return _march(grid, values, strengths, cells if complete else grid.crossings(signs, everywhere))


def _march(grid: BlockGrid, values: Array, strengths: Array, cells: Array) -> Sheet:
    heads, links = np.full(len(values) // 8, NONE, np.int32), np.empty((0, 2), np.int32)
    vertices, supports, simplices, made = [], [], [], 0
    for batch in np.array_split(cells, 1 + len(cells) // MARCH_BATCH):
        if made + 16 * len(batch) > len(links):
            links = np.vstack([links[:made], np.empty((len(cells) + 16 * len(batch), 2), np.int32)])
        new, joined = march(grid.blocks, values, strengths, batch, grid.dim, heads, links, made)
        vertices.append(grid.origin + grid.side * new[:, : grid.dim])
        supports.append(new[:, 3] / FULL)
        simplices.append(joined)
        made += len(new)
    return Sheet(np.concatenate(vertices), np.concatenate(simplices), np.concatenate(supports))
