"""Trace a wave's zero phase on a block grid."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from shapewave.arrays import Array, Arrays, Complexes, Floats, distinct
from shapewave.contouring.blocks import BlockGrid
from shapewave.contouring.marching import NONE, march
from shapewave.contouring.octree import SIDE
from shapewave.contouring.sheet import Sheet
from shapewave.runtime.compiling import kernel
from shapewave.runtime.threads import in_chunks
from shapewave.wave.backends import Atoms

FULL = 255  # the largest support and confidence, which take a byte each
ON_DATA = 0.9 * FULL  # support
TAIL = 4.0  # terms under exp(−TAIL) of `weak` are left out
BATCH = 64  # blocks whose ψ fits in cache
FRESH = 2  # the size of a sign that was settled in the last round
MARCH_BATCH = 1 << 13


class Fallback(NamedTuple):
    """What to follow where the wave is weak."""

    field: Callable[[Floats], Floats]  # negative inside, about as steep as the phase; NaN ends the sheet
    caution: Atoms | None  # a real wave that raises the threshold of "weak" in places


def trace(
    atoms: Atoms, grid: BlockGrid, ridge: float, weak: float, fallback: Fallback | None = None
) -> Sheet:
    """The zero phase wherever Re ψ exceeds `weak`, with support relative to the height `ridge`.

    Elsewhere the sheet ends or, given a fallback, follows that until it closes.
    """
    return marched(grid, *crossed_cells(atoms, grid, ridge, weak, fallback))


def crossed_cells(
    atoms: Atoms,
    grid: BlockGrid,
    ridge: float,
    weak: float,
    fallback: Fallback | None,
    seam: Array | None = None,
) -> tuple[Array, Array, Array]:
    """Every sample's value and support, and the dual cells that the sheet passes through.

    Values are final only around those cells and at the samples `seam`, where the sheet may enter from another grid.
    """
    size = SIDE**grid.dim
    fields = [np.empty(len(grid.blocks) * size, kind) for kind in (np.float32, np.uint8, np.uint8, np.int8)]
    values, supports, confidences, signs = fields

    def evaluate(start: int, stop: int) -> None:
        for first in range(start, stop, BATCH):
            axes = grid.axes(first, min(stop, first + BATCH))
            psi = atoms.on_tiles(axes, np.log(weak) - TAIL).ravel()
            thresholds = np.full(len(psi), weak)
            if fallback and fallback.caution:
                thresholds += fallback.caution.on_tiles(axes, np.log(weak) - 1).real.ravel()
            _read_phases(psi, ridge, thresholds, tuple(field[first * size :] for field in fields))

    in_chunks(evaluate, len(grid.blocks), label="evaluating", first=8)

    def settle(wanted: Array) -> Array:
        """Follow the fallback at some samples, and return those at which it has a sign."""
        assert fallback
        wanted = wanted[~np.isnan(values[wanted])]
        values[wanted] += (1 - confidences[wanted] / FULL) * fallback.field(grid.positions(wanted))
        wanted = wanted[~np.isnan(values[wanted])]
        values[wanted[grid.on_border(wanted)]] = 1.0
        signs[wanted] = np.where(values[wanted] < 0, -1, 1)
        return wanted

    if fallback and fallback.caution:  # it can hide a whole part from the phase
        on_data = np.flatnonzero(supports > ON_DATA)
        settle(on_data[signs[on_data] == 0])
    if seam is not None:
        settle(seam[signs[seam] == 0])
    cells, finished = grid.crossings(signs, np.arange(len(grid.blocks))), []
    while True:
        unknown = signs[cells] == 0
        finished.append(np.delete(cells, np.flatnonzero(unknown) >> grid.dim, axis=0))
        # The fallback is costly, so it is taken only at the samples that the boundary runs into.
        if fallback is None or not len(settled := settle(distinct(cells[unknown]))):
            return values, supports, np.concatenate(finished)
        signs[settled] *= FRESH
        cells = grid.crossings(signs, grid.touching(settled))
        cells = cells.compress((np.abs(signs[cells]) == FRESH).any(axis=1), axis=0)
        signs[settled] //= FRESH


def marched(grid: BlockGrid, values: Array, supports: Array, cells: Array) -> Sheet:
    heads = np.full(len(values) // 8, NONE, np.int32)
    links = np.empty((0, 2), np.int32)
    vertices = np.empty((0, 4))
    samples, simplices, count = (grid.blocks, values, supports), [], 0
    for batch in np.array_split(cells, 1 + len(cells) // MARCH_BATCH):
        if count + 16 * len(batch) > len(links):
            room = count + 16 * len(batch) + len(cells) * 5 // 4
            links, vertices = _grown(links[:count], room), _grown(vertices[:count], room)
        count, joined = march(samples, batch, grid.dim, (heads, links, vertices), count)
        simplices.append(joined)
    positions = grid.side * vertices[:count, : grid.dim]
    positions += grid.origin
    return Sheet(positions, np.concatenate(simplices), vertices[:count, 3] / FULL)


def _grown(array: Array, rows: int) -> Array:
    out = np.empty((rows, array.shape[1]), array.dtype)
    out[: len(array)] = array
    return out


@kernel
def _read_phases(psi: Complexes, ridge: float, weak: Floats, fields: Arrays) -> None:
    """Write each sample's phase, support FULL·√(Re ψ/ridge), confidence FULL·Re ψ/weak and sign.

    Where Re ψ is under `weak` the sign is 0, for unknown, and the phase fades with the confidence.
    """
    values, supports, confidences, signs = fields
    for i in range(len(psi)):
        x, y = psi[i].real, psi[i].imag
        # 3 sin φ/(2 + cos φ) is φ to fifth order and, unlike atan2, vectorises.
        phase = 3 * y / (2 * np.sqrt(x * x + y * y) + x + 1e-300)
        confidence = min(max(x / weak[i], 0.0), 1.0)
        values[i], confidences[i] = confidence * phase, np.int32(FULL * confidence)
        supports[i] = np.int32(FULL * np.sqrt(min(max(x / ridge, 0.0), 1.0)))
        signs[i] = (1 - 2 * (values[i] < 0)) * (confidence == 1)
