"""What to take off a closed sheet: the gaps of open parts, and stray parts."""

import numpy as np

from shapewave.arrays import Bools, Floats, distinct
from shapewave.contouring.sheet import RIM_SUPPORT, Sheet
from shapewave.contouring.zero_phase import nearest_atoms
from shapewave.errors import InputError
from shapewave.geometry.neighbours import nearest
from shapewave.kernels.tree import build_tree
from shapewave.reconstruction.fitting import FittedWave

INVENTED = 0.2  # support
MOST_INVENTED = 0.25  # of a part that is closed by default
LEAST_GAP = {2: 8, 3: 30}  # points' shares of the boundary; smaller gaps are chance, even in an open part
LEAST_POINTS = {2: 3, 3: 12}  # under a part
SMALL = 0.02  # of the points under the largest part
BUBBLE_POINTS, BUBBLE_REACH = 20, 4.0  # times LEAST_POINTS, and spacings from a large part


def trimmed(sheet: Sheet, wave: FittedWave, closed: bool | None, workers: int | None) -> tuple[Sheet, bool]:
    """What is left of the sheet, and whether that is closed."""
    if closed:
        return _without_stray_parts(sheet, wave, workers), True
    gaps = _in_open_gaps(sheet, wave, closed is None, workers)
    if gaps.any() and not gaps[sheet.parts == np.bincount(sheet.parts).argmax()].any():
        sheet = _without_stray_parts(sheet, wave, workers)  # scraps beside a closed shape do not make it open
        gaps = _in_open_gaps(sheet, wave, closed is None, workers)
    if not gaps.any():
        return _without_stray_parts(sheet, wave, workers), True
    sheet = sheet.cut_out(gaps)
    if not len(sheet.vertices):
        raise InputError("no boundary passes through these points")
    sheet = _without_stray_parts(sheet, wave, workers)
    return sheet, not sheet.rim().any()


def _in_open_gaps(sheet: Sheet, wave: FittedWave, close_most: bool, workers: int | None) -> Bools:
    """The invented vertices of large gaps: in every part or, with `close_most`, in parts that are largely gap."""
    invented = sheet.support < INVENTED
    part_areas = np.bincount(sheet.parts, sheet.areas)
    if close_most:
        invented &= (np.bincount(sheet.parts, sheet.areas * invented) > MOST_INVENTED * part_areas)[
            sheet.parts
        ]
    rows = np.flatnonzero(invented)
    if len(rows):
        gaps, areas = sheet.regions(invented)[rows], sheet.areas[rows]
        shares = np.bincount(gaps, areas / wave.areas[nearest_atoms(wave, sheet.vertices[rows], workers)])
        of_part = np.bincount(gaps, areas / part_areas[sheet.parts[rows]])
        invented[rows] = ((shares > LEAST_GAP[wave.dim]) | (of_part > MOST_INVENTED / 2))[gaps]
    return invented


def _without_stray_parts(sheet: Sheet, wave: FittedWave, workers: int | None) -> Sheet:
    """Without the small parts that few points are nearest to, that are mostly invented, or that noise split off."""
    if not sheet.parts.any():
        return sheet
    spacings = wave.areas ** (1 / (wave.dim - 1))
    # The points' worth of boundary in each part; the part with most vertices is taken to have plenty.
    largest = np.bincount(sheet.parts).argmax()
    rows = np.flatnonzero((sheet.parts != largest) & (sheet.support > RIM_SUPPORT))
    shares = sheet.areas[rows] / wave.areas[nearest_atoms(wave, sheet.vertices[rows], workers)]
    cover = np.bincount(sheet.parts[rows], shares, sheet.parts.max() + 1).astype(np.float64)
    cover[largest] = max(len(wave) - cover.sum(), cover.max())
    least = LEAST_POINTS[wave.dim] * (1 + wave.noise / np.median(spacings))
    gaps = np.bincount(sheet.parts, sheet.areas * ((sheet.support < INVENTED) - MOST_INVENTED))
    stray = (gaps > 0) & (cover < SMALL * cover.max())
    unsure = (cover < BUBBLE_POINTS * least) & (cover < cover.max())
    if unsure.any():
        small = unsure[sheet.parts]
        vertices, parts = sheet.vertices[small], sheet.parts[small]
        others, own = (build_tree(points, workers=workers) for points in (sheet.vertices[~small], vertices))
        points: Floats = wave.tree.points[distinct(nearest(wave.tree, vertices, 3, workers=workers)[0])]
        rows, distances = nearest(own, points, 1, workers=workers)
        theirs = distances < nearest(others, points, 1, workers=workers)[1]
        stray |= unsure & (np.bincount(parts[own.order[rows[theirs]]], minlength=len(cover)) < least)
        if wave.noise:
            reach = BUBBLE_REACH * spacings[nearest_atoms(wave, vertices, workers)]
            beside = (
                np.bincount(parts, nearest(others, vertices, 1, workers=workers)[1][:, 0] < reach, len(cover))
                > 0
            )
            stray |= beside & (cover < SMALL * cover.max())
    return sheet.keep(~stray[sheet.parts])
