"""Trace a wave's zero phase on a block grid."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from shapewave.arrays import Array, Floats, distinct
from shapewave.contouring.blocks import BlockGrid
from shapewave.contouring.sheet import Sheet
from shapewave.kernels.atoms import Atoms
from shapewave.kernels.marching import NONE, march
from shapewave.kernels.octree import SIDE
from shapewave.kernels.phases import FULL, read_phases
from shapewave.kernels.threads import in_chunks
from shapewave.wave import sums

MOST_DOUBT = 0.6  # of the ridge, so that the phase keeps the last word right at the data
TAIL = 4.0  # terms under exp(−TAIL) of `weak` are left out
BATCH = 64  # blocks whose ψ fits in cache
FRESH = 2  # the size of a sign that was settled in the last round
MARCH_BATCH = 1 << 13


class Fallback(NamedTuple):
    """What to follow where the wave is weak."""

    field: Callable[[Floats], Floats]  # negative inside, and about as steep as the phase
    doubt: Atoms | None  # a real wave that raises the bar for "weak" in places


def trace(
    atoms: Atoms, grid: BlockGrid, ridge: float, weak: float, fallback: Fallback | None = None
) -> Sheet:
    """The zero phase wherever Re ψ exceeds `weak`, with support relative to the height `ridge`.

    Elsewhere the sheet ends or, given a fallback, follows that until it closes.
    """
    return _march(grid, *_crossed_cells(atoms, grid, ridge, weak, fallback))


def _crossed_cells(
    atoms: Atoms, grid: BlockGrid, ridge: float, weak: float, fallback: Fallback | None
) -> tuple[Array, Array, Array]:
    """Every sample's value and strength, and the dual cells that the sheet passes through."""
    size = SIDE**grid.dim
    fields = [np.empty(len(grid.blocks) * size, kind) for kind in (np.float32, np.uint8, np.uint8, np.int8)]
    values, strengths, trusts, signs = fields

    def evaluate(start: int, stop: int) -> None:
        for first in range(start, stop, BATCH):
            axes = grid.axes(first, min(stop, first + BATCH))
            psi = sums.on_tiles(atoms, axes, np.log(weak) - TAIL).ravel()
            bars = np.full(len(psi), weak)
            if fallback and fallback.doubt:
                bars += np.minimum(
                    sums.on_tiles(fallback.doubt, axes, np.log(weak) - 1).real.ravel(), MOST_DOUBT * ridge
                )
            read_phases(psi, ridge, bars, *(field[first * size :] for field in fields))

    in_chunks(evaluate, len(grid.blocks), workers=grid.workers, label="evaluating", first=8)
    cells = grid.crossings(signs, np.arange(len(grid.blocks)))
    finished = []
    while True:
        unknown = signs[cells] == 0
        finished.append(np.delete(cells, np.flatnonzero(unknown) >> grid.dim, axis=0))
        if fallback is None or not unknown.any():
            return values, strengths, np.concatenate(finished)
        # The fallback is costly, so it is taken only at the samples that the boundary runs into.
        wanted = distinct(cells[unknown])
        blend = values[wanted] + (1 - trusts[wanted] / FULL) * fallback.field(grid.positions(wanted))
        values[wanted] = np.where(grid.on_border(wanted), 1.0, blend)
        signs[wanted] = np.where(values[wanted] < 0, -FRESH, FRESH)
        cells = grid.crossings(signs, grid.touching(wanted))
        cells = cells.compress((np.abs(signs[cells]) == FRESH).any(axis=1), axis=0)
        signs[wanted] //= FRESH


def _march(grid: BlockGrid, values: Array, strengths: Array, cells: Array) -> Sheet:
    heads, links, vertices = (
        np.full(len(values) // 8, NONE, np.int32),
        np.empty((0, 2), np.int32),
        np.empty((0, 4)),
    )
    simplices, count = [], 0
    for batch in np.array_split(cells, 1 + len(cells) // MARCH_BATCH):
        if count + 16 * len(batch) > len(links):
            room = count + 16 * len(batch) + len(cells) * 5 // 4
            links, vertices = _grown(links[:count], room), _grown(vertices[:count], room)
        count, joined = march(grid.blocks, values, strengths, batch, grid.dim, heads, links, vertices, count)
        simplices.append(joined)
    positions = grid.side * vertices[:count, : grid.dim]
    positions += grid.origin
    return Sheet(positions, np.concatenate(simplices), vertices[:count, 3] / FULL)


def _grown(array: Array, rows: int) -> Array:
    out = np.empty((rows, array.shape[1]), array.dtype)
    out[: len(array)] = array
    return out
