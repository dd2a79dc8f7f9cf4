"""A fitted wave's zero phase, continued by the winding number until it closes."""

from collections.abc import Callable

import numpy as np

from shapewave.arrays import Floats
from shapewave.contouring.blocks import BlockGrid
from shapewave.contouring.sheet import Sheet
from shapewave.contouring.tracing import Fallback, trace
from shapewave.errors import InputError
from shapewave.geometry.neighbours import nearest
from shapewave.geometry.shape import Shape
from shapewave.geometry.winding import WindingNumber
from shapewave.kernels.atoms import Atoms
from shapewave.kernels.tree import LEAF, build_tree
from shapewave.reconstruction.fitting import FittedWave
from shapewave.wave.wave import Wave

CELL = 0.86  # spacings, at 100,000 points
WEAK = 0.05  # of the ridge: under this, the winding number takes over from the phase
STEEPNESS = 3.0  # radians of phase that a unit of winding number stands for
SHARP = 0.05  # bend
DOUBT, DOUBT_WIDTH = 8.0, 1.5  # beside a sharp atom: the rise in WEAK for a unit of bend, and over how many σ
LEVEL_NOISE = 0.06  # of the winding number on a closed shape
LEVEL_REACH = {2: 8.0, 3: 3.0}  # spacings: the widest gap that chance leaves
PROBES = 4096
MAX_VERTICES = 50_000_000


def closed_sheet(wave: FittedWave, resolution: float | None, workers: int | None) -> Sheet:
    dim, points = wave.dim, wave.tree.points[:, : wave.dim]
    spacings = wave.areas[wave.tree.order] ** (1 / (dim - 1))
    # Small clouds can afford cells that add nothing to the error; large ones get about a vertex a point.
    cell = np.clip(CELL * (len(wave) / 1e5) ** 0.25, 0.25 if dim == 2 else 0.3, 1.2)
    sizes, weak = (
        cell * spacings,
        WEAK * np.exp(2 * min(0, CELL**2 - cell**2)),
    )  # larger cells sample further out
    atoms, margin = wave.atoms, 2 * LEVEL_REACH[dim] * spacings.max()
    if resolution is not None:
        resolution = min(resolution, 1e6 * float(spacings.sum()))  # as useless, but its powers stay finite
        if 1.5 * wave.areas.sum() > MAX_VERTICES * resolution ** (dim - 1):
            raise InputError(f"a resolution of {resolution:g} is past the limit of {MAX_VERTICES:,} vertices")
        sizes, margin = np.maximum(resolution, spacings / 2), max(margin, 4 * resolution)
        atoms = _at_least_as_wide(wave, 0.7 * resolution).atoms
    fallback = Fallback(_winding_field(wave, spacings, workers), _doubt(wave))
    while True:
        sheet = trace(atoms, BlockGrid(points, sizes, margin, workers=workers), 1.0, weak, fallback)
        if resolution is None or sizes.max() == resolution or not len(sheet.vertices):
            return sheet
        # Cells are small only around given points, so cells far under the spacing are reached in steps.
        points, sizes = sheet.vertices, np.full(len(sheet.vertices), max(resolution, sizes.max() / 4))


def _at_least_as_wide(wave: Wave, sigma: float) -> Wave:
    """Atoms that coarse cells cannot miss, with the same ridge and the same offsets from the centres."""
    shrink = np.minimum(1, np.sqrt(wave.tau) / sigma)
    amplitudes = (
        np.abs(wave.amplitudes) * shrink ** (wave.dim - 1) * np.exp(1j * shrink * np.angle(wave.amplitudes))
    )
    return wave.replace(tau=wave.tau / shrink**2, lam=wave.lam / shrink, amplitudes=amplitudes)


def _winding_field(wave: FittedWave, spacings: Floats, workers: int | None) -> Callable[[Floats], Floats]:
    """A level less the winding number. The level is ½, but on an open shape it follows the data near it."""
    order = wave.tree.order
    winding = WindingNumber(wave.tree, wave.normals.take(order, axis=0), wave.areas[order], workers=workers)
    stride = 1 + len(wave) // PROBES
    groups = np.arange(0, len(wave), LEAF * stride)  # runs of sorted rows, which lie close together
    counts = np.diff(groups, append=len(wave))
    on_data = winding(wave.tree.points[::stride]) - 0.5
    offsets = np.add.reduceat(on_data, groups // stride) / -(-counts // stride)
    if np.abs(np.median(offsets)) < LEVEL_NOISE and np.abs(offsets).mean() < 2 * LEVEL_NOISE:
        return lambda x: STEEPNESS * (0.5 - winding(x))
    centres = build_tree(np.add.reduceat(wave.tree.points, groups) / counts[:, None], workers=workers)

    def field(x: Floats) -> Floats:
        rows, gaps = nearest(wave.tree, x, 1, workers=workers)
        fade = 1 / (1 + (gaps[:, 0] / spacings[rows[:, 0]] / LEVEL_REACH[wave.dim]) ** 2)
        rows, gaps = nearest(centres, x, 2 * wave.dim, workers=workers)
        weights = 1.001 * gaps[:, -1:] - gaps
        level = 0.5 + fade * np.average(offsets[centres.order[rows]], axis=1, weights=weights)
        return np.asarray(STEEPNESS * (level - winding(x)))

    return field


def _doubt(wave: FittedWave) -> Atoms | None:
    """Beside sharp edges and thin walls an atom's plane overshoots into fins, so trust it less far there."""
    sharp = wave.bends > SHARP
    if not sharp.any():
        return None
    heights = (
        DOUBT * (wave.bends[sharp] - SHARP) * np.abs(wave.amplitudes[sharp]) / DOUBT_WIDTH ** (wave.dim - 1)
    )
    shape = Shape(wave.shape.points[sharp], wave.normals[sharp])
    return Wave(shape, tau=DOUBT_WIDTH**2 * wave.tau[sharp], lam=1e100, amplitudes=heights).atoms
