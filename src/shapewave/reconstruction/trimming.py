"""What to take off a closed sheet: the gaps of open parts, and spurious parts."""

import numpy as np

from shapewave.arrays import Bools, distinct
from shapewave.contouring.sheet import RIM_SUPPORT, Sheet
from shapewave.errors import InputError
from shapewave.reconstruction.fitting import FittedWave
from shapewave.spatial.neighbours import nearest, nearest_one
from shapewave.spatial.tree import build_tree

INVENTED = 0.2  # support
MOST_INVENTED = 0.25  # of a part that is closed by default
LEAST_GAP = {2: 8, 3: 30}  # points' shares of the boundary; smaller gaps are chance, even in an open part
LEAST_POINTS = {2: 3, 3: 12}  # under a part
SMALL = 0.02  # of the points under the largest part
BUBBLE_POINTS, BUBBLE_REACH = 20, 4.0  # times LEAST_POINTS, and spacings from a large part


def trimmed(sheet: Sheet, wave: FittedWave, closed: bool | None) -> tuple[Sheet, bool]:
    """What is left of the sheet, and whether that is closed."""
    if closed:
        return _without_spurious_parts(sheet, wave), True
    gaps = _in_open_gaps(sheet, wave, closed is None)
    if gaps.any() and not gaps[sheet.parts == np.bincount(sheet.parts).argmax()].any():
        sheet = _without_spurious_parts(sheet, wave)  # fragments beside a closed shape do not make it open
        gaps = _in_open_gaps(sheet, wave, closed is None)
    if not gaps.any():
        return _without_spurious_parts(sheet, wave), True
    sheet = sheet.cut_out(gaps)
    if not len(sheet.vertices):
        raise InputError("no boundary passes through these points")
    sheet = _without_spurious_parts(sheet, wave)
    return sheet, not sheet.rim().any()


def _in_open_gaps(sheet: Sheet, wave: FittedWave, close_most: bool) -> Bools:
    """The invented vertices of large gaps: in every part or, with `close_most`, in parts that are largely gap."""
    invented = sheet.support < INVENTED
    part_areas = np.bincount(sheet.parts, sheet.areas)
    if close_most:
        largely_gap = np.bincount(sheet.parts, sheet.areas * invented) > MOST_INVENTED * part_areas
        invented &= largely_gap[sheet.parts]
    rows = np.flatnonzero(invented)
    if len(rows):
        gaps, areas = sheet.regions(invented)[rows], sheet.areas[rows]
        shares = np.bincount(gaps, areas / wave.areas[nearest_one(wave.tree, sheet.vertices[rows])[0]])
        of_part = np.bincount(gaps, areas / part_areas[sheet.parts[rows]])
        invented[rows] = ((shares > LEAST_GAP[wave.dim]) | (of_part > MOST_INVENTED / 2))[gaps]
    return invented


def _without_spurious_parts(sheet: Sheet, wave: FittedWave) -> Sheet:
    """Without the small parts that few points are nearest to, that are mostly invented, or that noise split off."""
    if not sheet.parts.any():
        return sheet
    spacings = wave.areas ** (1 / (wave.dim - 1))
    # The points' worth of boundary in each part; the part with most vertices is taken to have plenty.
    largest = np.bincount(sheet.parts).argmax()
    rows = np.flatnonzero((sheet.parts != largest) & (sheet.support > RIM_SUPPORT))
    shares = sheet.areas[rows] / wave.areas[nearest_one(wave.tree, sheet.vertices[rows])[0]]
    cover = np.bincount(sheet.parts[rows], shares, sheet.parts.max() + 1).astype(np.float64)
    cover[largest] = max(len(wave) - cover.sum(), cover.max())
    least = LEAST_POINTS[wave.dim] * (1 + wave.noise / np.median(spacings))
    gaps = np.bincount(sheet.parts, sheet.areas * ((sheet.support < INVENTED) - MOST_INVENTED))
    spurious = (gaps > 0) & (cover < SMALL * cover.max())
    unsure = (cover < BUBBLE_POINTS * least) & (cover < cover.max())
    if unsure.any():
        small = unsure[sheet.parts]
        vertices, parts = sheet.vertices[small], sheet.parts[small]
        others, own = (build_tree(points) for points in (sheet.vertices[~small], vertices))
        points = wave.shape.points[distinct(nearest(wave.tree, vertices, 3)[0])]
        rows, distances = nearest_one(own, points)
        theirs = distances < nearest_one(others, points)[1]
        spurious |= unsure & (np.bincount(parts[rows[theirs]], minlength=len(cover)) < least)
        if wave.noise:
            reach = BUBBLE_REACH * spacings[nearest_one(wave.tree, vertices)[0]]
            beside = np.bincount(parts, nearest_one(others, vertices)[1] < reach, len(cover)) > 0
            spurious |= beside & (cover < SMALL * cover.max())
    return sheet.keep(~spurious[sheet.parts])
