"""Any wave as oriented points, from which a boundary can be made."""

import numpy as np

from shapewave.arrays import Bools, unit
from shapewave.contouring.sheet import RIM_SUPPORT, Sheet, equivalent_radii
from shapewave.contouring.zero_phase import ridge_sheet
from shapewave.errors import InputError
from shapewave.geometry.shape import Shape
from shapewave.spatial.neighbours import nearest_one
from shapewave.spatial.tree import build_tree
from shapewave.wave.wave import Wave

FAINT_PART, FAINT_FRAGMENT = 0.2, 0.6  # of a wave's typical ridge
FRAGMENT, SPECK, BESIDE = 1.5, 0.65, 1.5  # in σ: the radii of two sizes of small part, and a gap


def ridge_points(wave: Wave) -> Shape:
    """Oriented points on any wave's zero phase."""
    sheet = ridge_sheet(wave)
    if not len(sheet.vertices):
        raise InputError("this wave has no zero phase on its ridge")
    kept = _resolved(wave, sheet)[sheet.parts] & (sheet.support >= RIM_SUPPORT) & (sheet.areas > 0)
    points = sheet.vertices[kept]
    atoms = wave.shape.select(nearest_one(wave.tree, points)[0])
    # No sensor saw these points, and the wave has already given them their sides.
    return atoms.replace(points=points, normals=unit(sheet.vector_areas[kept]), viewpoint=None)


def _resolved(wave: Wave, sheet: Sheet) -> Bools:
    """Which parts are not the faint loops that cancelling atoms leave, or specks pinched off a thin tip."""
    heights = np.abs(wave(sheet.vertices))
    typical = np.quantile(heights, 0.5, weights=heights * sheet.areas, method="inverted_cdf")
    areas, sigma = np.bincount(sheet.parts, sheet.areas), np.sqrt(wave.tau.min())
    radii = equivalent_radii(areas, wave.dim) / sigma
    least = np.where(radii < FRAGMENT, FAINT_FRAGMENT, FAINT_PART)[sheet.parts] * typical
    strong = np.bincount(sheet.parts, sheet.areas * (heights - least)) > 0
    specks, large = (radii < SPECK)[sheet.parts], (strong & (radii >= FRAGMENT))[sheet.parts]
    if specks.any() and large.any():
        gaps = nearest_one(build_tree(sheet.vertices[large]), sheet.vertices[specks])[1]
        strong[sheet.parts[specks][gaps < BESIDE * sigma]] = False
    return strong
