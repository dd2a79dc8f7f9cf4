"""How far to trust a boundary, and how much of the data it leaves out."""

import numpy as np

from shapewave.arrays import Bools, Floats, dots, longest_side
from shapewave.contouring.sheet import Sheet
from shapewave.errors import InputError, RepairWarning, warn
from shapewave.geometry.boundary import Boundary
from shapewave.geometry.mesh import Mesh
from shapewave.reconstruction.fitting import FittedWave
from shapewave.reconstruction.thin_walls import BACKED
from shapewave.spatial.downsampling import strided
from shapewave.spatial.neighbours import nearest_one
from shapewave.spatial.tree import build_tree

UNSEEN = {2: 0.22, 3: 0.13}  # of the noise: what the normals took up, and detail too faint to tell from it
CUT_BY_NOISE, CUT_BY_CELLS = 1.45, 0.15  # of the noise and of the spacing, times the root of the bend
DRIFT = 0.3  # of the distance into a gap
MOST_UNCERTAIN, MOST_MISSED = 0.03, 0.1  # of the extent and of the points, before a warning
FEWEST = {2: 3, 3: 8}  # points, under which that is an error
MOST_HANDLES = 20  # beside walls that the points do not resolve
MISSES = "the boundary misses {:.0%} of the points, which do not lie on one that it can follow"
PROBES = 10_000
# Spacings from the boundary, along and across its normal, beyond two deviations of noise.
ON, BESIDE = 0.5, 2.0


def uncertainty(sheet: Sheet, wave: FittedWave) -> Floats:
    """One standard deviation along each vertex's normal."""
    atoms, distances = nearest_one(wave.tree, sheet.vertices)
    at_bends = wave.bends.clip(0) * ((CUT_BY_NOISE * wave.noises) ** 2 + (CUT_BY_CELLS * wave.spacings) ** 2)
    variances = wave.uncertainties**2 + (UNSEEN[wave.dim] * wave.noises) ** 2 + at_bends
    return np.asarray(np.sqrt(variances[atoms] + (DRIFT * distances * (1 - sheet.support)) ** 2))


def missed(sheet: Sheet, wave: FittedWave, cell: float, among: Bools | None = None) -> float:
    """The share of the points that the boundary does not pass through, from a sample. `cell` is a least spacing."""
    rows = wave.tree.order if among is None else wave.tree.order[among[wave.tree.order]]
    rows = rows[strided(len(rows), PROBES)]
    points, slack = wave.shape.points[rows], 2 * wave.noises[rows]
    spacings = np.maximum(wave.spacings[rows], cell)
    vertices, distances = nearest_one(build_tree(sheet.vertices), points)
    heights = np.abs(dots(points - sheet.vertices[vertices], wave.normals[rows]))
    is_off = (heights > ON * spacings + slack) | (distances > BESIDE * spacings + slack)
    return float(np.average(is_off, weights=wave.masses[rows]))


def check_determined(boundary: Boundary, wave: FittedWave) -> None:
    on_data = boundary.support >= boundary.support.max() / 2
    doubt = float(np.median(boundary.uncertainty[on_data])) / longest_side(wave.shape.points)
    if doubt > MOST_UNCERTAIN and len(wave) < FEWEST[wave.dim]:
        raise InputError(f"{len(wave)} usable points are too few to determine a boundary")
    if doubt > MOST_UNCERTAIN:
        cause = f"too few or too noisy points: the boundary is uncertain by {doubt:.0%} of their extent"
    elif boundary.missed > MOST_MISSED:
        cause = MISSES.format(boundary.missed)
    elif (
        isinstance(boundary, Mesh)
        and np.mean(wave.bends > BACKED) > MOST_MISSED
        and boundary.genus > MOST_HANDLES
    ):
        cause = (
            f"the surface has {boundary.genus:,} handles, and walls as thin as the points' spacing, so many may be "
            "false; if the points are overlapping scans, register and merge them first"
        )
    else:
        return
    warn(RepairWarning(cause))
