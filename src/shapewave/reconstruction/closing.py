"""A fitted wave's zero phase, continued across gaps by the winding number."""

from collections.abc import Callable

import numpy as np

from shapewave.arrays import Floats
from shapewave.contouring.blocks import BlockGrid
from shapewave.contouring.sheet import Sheet
from shapewave.contouring.tracing import Fallback, trace
from shapewave.errors import InputError
from shapewave.geometry.shape import Shape
from shapewave.reconstruction.fitting import NOISY, FittedWave
from shapewave.reconstruction.thin_walls import Thickened
from shapewave.reconstruction.trimming import widest_gap
from shapewave.spatial.neighbours import nearest, nearest_one
from shapewave.spatial.tree import build_tree
from shapewave.spatial.winding import WindingNumber
from shapewave.wave.backends import Atoms
from shapewave.wave.wave import Wave

CELL = 0.86  # spacings, at 100,000 points
WEAK = 0.05  # of the ridge: under this, the winding number takes over from the phase
STEEPNESS = 3.0  # radians of phase that a unit of winding number stands for
SHARP = 0.03  # bend
CAUTION = 15.0  # beside a sharp atom, the rise in WEAK for a unit of bend
CAUTION_WIDTH = 1.5  # σ
MOST_CAUTION = 0.7, 1.3  # for clean and for noisy atoms: over 1, the winding number has a say on the data
LEVEL_NOISE = 0.06  # of the winding number on a closed shape
LEVEL_REACH = {2: 8.0, 3: 3.0}  # spacings: the widest gap that chance leaves
OPEN = 0.3  # the winding number's fall under ½ on data that leave out over a quarter of a solid
PROBES, GROUP = 4096, 16  # of the level on the data, and how many are averaged
MAX_VERTICES = 50_000_000


def traced_sheet(
    wave: FittedWave, resolution: float | None, closed: bool | None, max_gap: float | None
) -> Sheet:
    """Closed if that is asked for or the points nearly enclose a solid. Otherwise it ends beyond the widest gap."""
    thick = Thickened.of(wave)
    return thick.pressed(_traced(thick.wave, resolution, fallback_of(thick.wave, closed, max_gap)))


def fallback_of(
    wave: FittedWave, closed: bool | None, max_gap: float | None, beyond: WindingNumber | None = None
) -> Fallback:
    """`beyond` is that of the rest of a shape, of which the wave holds only a part."""
    own = WindingNumber(wave.tree, wave.normals, wave.areas)
    winding = own if beyond is None else lambda x: own(x) + beyond(x)
    return Fallback(_winding_field(wave, winding, closed, max_gap), _caution(wave))


def cell_in_spacings(count: float, dim: int) -> float:
    """Small clouds can afford cells that add nothing to the error; large ones get about a vertex a point."""
    return float(np.clip(CELL * (count / 1e5) ** 0.25, 0.25 if dim == 2 else 0.3, 1.2))


def sampling(wave: FittedWave, resolution: float | None, cell: float) -> tuple[Atoms, Floats, float]:
    """The atoms to sample, the cells' size at each, and the height under which the wave is weak."""
    weak = WEAK * wave.ridge * np.exp(2 * min(0, CELL**2 - cell**2))  # larger cells sample further out
    if resolution is None:
        return wave.atoms, cell * wave.spacings, weak
    return _at_least_as_wide(wave, 0.7 * resolution).atoms, np.maximum(resolution, wave.spacings / 2), weak


def margin_for(wave: FittedWave, resolution: float | None) -> float:
    """How far past the points a sheet may go."""
    return max(2 * LEVEL_REACH[wave.dim] * float(wave.spacings.max()), 4 * (resolution or 0))


def _traced(wave: FittedWave, resolution: float | None, fallback: Fallback) -> Sheet:
    if resolution is not None:
        coarsest = 1e6 * float(wave.spacings.sum())  # as useless as any larger, but its powers stay finite
        resolution = min(resolution, coarsest)
        if 1.5 * wave.areas.sum() > MAX_VERTICES * resolution ** (wave.dim - 1):
            raise InputError(f"a resolution of {resolution:g} is past the limit of {MAX_VERTICES:,} vertices")
    atoms, sizes, weak = sampling(wave, resolution, cell_in_spacings(wave.masses.sum(), wave.dim))
    points, tree, margin = wave.shape.points, wave.tree, margin_for(wave, resolution)
    while True:
        sheet = trace(atoms, BlockGrid.over(points, tree, sizes, margin), wave.ridge, weak, fallback)
        if resolution is None or sizes.max() == resolution or not len(sheet.vertices):
            return sheet
        # Cells are small only around given points, so cells far under the spacing are reached in steps.
        points, tree = sheet.vertices, build_tree(sheet.vertices)
        sizes = np.full(len(points), max(resolution, sizes.max() / 4))


def _at_least_as_wide(wave: Wave, sigma: float) -> Wave:
    """Atoms that coarse cells cannot miss, with the same ridge and the same offsets from the centres."""
    shrink = np.minimum(1, np.sqrt(wave.tau) / sigma)
    amplitudes = (
        np.abs(wave.amplitudes) * shrink ** (wave.dim - 1) * np.exp(1j * shrink * np.angle(wave.amplitudes))
    )
    return wave.replace(tau=wave.tau / shrink**2, lam=wave.lam / shrink, amplitudes=amplitudes)


def _winding_field(
    wave: FittedWave, winding: Callable[[Floats], Floats], closed: bool | None, max_gap: float | None
) -> Callable[[Floats], Floats]:
    """A level less the winding number. The level is ½, but on an open shape it follows the data near it."""
    spacings = wave.spacings
    stride = 1 + len(wave) // PROBES
    groups = np.arange(0, len(wave), GROUP * stride)  # runs of the tree's points, which lie close together
    counts = np.diff(groups, append=len(wave))
    on_data = winding(wave.tree.points[::stride]) - 0.5
    offsets = np.add.reduceat(on_data, groups // stride) / -(-counts // stride)
    if np.abs(np.median(offsets)) < LEVEL_NOISE and np.abs(offsets).mean() < 2 * LEVEL_NOISE:
        return lambda x: STEEPNESS * (0.5 - winding(x))
    centres = build_tree(np.add.reduceat(wave.tree.points, groups) / counts[:, None])
    is_solid = closed or np.median(offsets) > -OPEN

    def field(x: Floats) -> Floats:
        rows, gaps = nearest_one(wave.tree, x)
        widest = widest_gap(spacings[rows], wave.dim, max_gap)
        near, out = is_solid | (gaps < widest / 2 + 2 * spacings[rows]), np.full(len(x), np.nan)
        if not near.any():
            return out
        x, rows, gaps = x[near], rows[near], gaps[near]
        fade = 1 / (1 + is_solid * (gaps / spacings[rows] / LEVEL_REACH[wave.dim]) ** 2)
        rows, gaps = nearest(centres, x, 2 * wave.dim)
        weights = 1.001 * gaps[:, -1:] - gaps
        level = 0.5 + fade * np.average(offsets[rows], axis=1, weights=weights)
        out[near] = STEEPNESS * (level - winding(x))
        return out

    return field


def _caution(wave: FittedWave) -> Atoms | None:
    """Beside sharp edges and thin walls an atom's plane overshoots into fins, so trust it less far there."""
    sharp = wave.bends > SHARP
    if not sharp.any():
        return None
    most = np.interp(wave.noises[sharp] / wave.spacings[sharp], [0, NOISY], MOST_CAUTION)
    heights = np.minimum(CAUTION * (wave.bends[sharp] - SHARP), most) * np.abs(wave.amplitudes[sharp])
    heights /= CAUTION_WIDTH ** (wave.dim - 1)
    shape = Shape(wave.shape.points[sharp], wave.normals[sharp])
    return Wave(shape, tau=CAUTION_WIDTH**2 * wave.tau[sharp], lam=1e100, amplitudes=heights).atoms
