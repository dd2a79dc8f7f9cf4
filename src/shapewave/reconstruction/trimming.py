"""What to take off a closed sheet: the gaps that are not to be bridged, and spurious parts."""

from dataclasses import replace

import numpy as np

from shapewave.arrays import Bools
from shapewave.contouring.sheet import Sheet
from shapewave.errors import InputError
from shapewave.reconstruction.fitting import FittedWave
from shapewave.spatial.neighbours import nearest_one
from shapewave.spatial.tree import build_tree

INVENTED = 0.2  # support
MOST_INVENTED = 0.25  # of a solid that is closed by default
CHANCE = {2: 9.0, 3: 7.0}  # spacings: the widest gap that is bridged in an open part
SIGNIFICANT = 3.0  # deviations of the noise, in a part's radius
LEAST_POINTS = {2: 3, 3: 12}  # under a part


def trimmed(sheet: Sheet, wave: FittedWave, closed: bool | None, max_gap: float | None) -> tuple[Sheet, bool]:
    """What is left of the sheet, and whether that is closed."""
    if closed:
        return _without_spurious_parts(sheet, wave), True
    if not (unwanted := sheet.rim()).any():  # fragments beside a solid do not make it open
        sheet = _without_spurious_parts(sheet, wave)
        unwanted = unwanted[: len(sheet.vertices)]
    if max_gap is not None:  # sparse points support no more than that either
        reach = nearest_one(wave.tree, sheet.vertices)[1] / (max_gap / 2 + 1e-300)
        sheet = replace(sheet, support=np.minimum(sheet.support, 1 - (1 - INVENTED) * reach).clip(0))
    invented = sheet.support < INVENTED
    if closed is None and max_gap is None and not unwanted.any():  # a solid's holes are all closed
        invented &= _mostly_guessed(sheet)[sheet.parts]
    atoms, distances = nearest_one(wave.tree, sheet.vertices[invented])
    widest = CHANCE[wave.dim] * wave.spacings[atoms] if max_gap is None else max_gap
    unwanted[invented] |= 2 * distances > widest
    if not unwanted.any():
        return sheet, True
    sheet = sheet.cut_out(unwanted)
    if not len(sheet.vertices):
        raise InputError(
            "no boundary passes through these points" + ": max_gap is too small" * (max_gap is not None)
        )
    sheet = _without_spurious_parts(sheet, wave)
    return sheet, not sheet.rim().any()


def _mostly_guessed(sheet: Sheet) -> Bools:
    """For each part."""
    return np.bincount(sheet.parts, sheet.areas * ((sheet.support < INVENTED) - MOST_INVENTED)) > 0


def _without_spurious_parts(sheet: Sheet, wave: FittedWave) -> Sheet:
    """Without the parts that few atoms are nearest to, and bubbles within the noise."""
    if not sheet.parts.any():
        return sheet
    owners = sheet.parts[nearest_one(build_tree(sheet.vertices), wave.shape.points)[0]]
    counts = np.bincount(owners, minlength=sheet.parts.max() + 1)
    spurious = counts < LEAST_POINTS[wave.dim]
    radii = (np.bincount(sheet.parts, sheet.areas) / (2 * np.pi * (wave.dim - 1))) ** (1 / (wave.dim - 1))
    spurious |= counts * radii < SIGNIFICANT * np.bincount(owners, wave.noises, len(counts))
    spurious[counts.argmax()] = False
    return sheet.keep(~spurious[sheet.parts])
