"""What to take off a closed sheet: the gaps that are not to be bridged, and spurious parts."""

from dataclasses import replace

import numpy as np

from shapewave.arrays import Bools, Floats
from shapewave.contouring.sheet import Sheet, equivalent_radii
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
    sheet = within_reach(sheet, wave, max_gap)
    invented = sheet.support < INVENTED
    if closed is None and max_gap is None and not unwanted.any():  # a solid's holes are all closed
        invented &= _mostly_guessed(sheet)[sheet.parts]
    unwanted[invented] |= in_wide_gaps(sheet.vertices[invented], wave, max_gap)
    if not unwanted.any():
        return sheet, True
    sheet = sheet.cut_out(unwanted)
    if not len(sheet.vertices):
        cause = "" if max_gap is None else ": max_gap is too small"
        raise InputError(f"no boundary passes through these points{cause}")
    sheet = _without_spurious_parts(sheet, wave)
    return sheet, not sheet.rim().any()


def within_reach(sheet: Sheet, wave: FittedWave, max_gap: float | None) -> Sheet:
    """With no support past the widest gap, not even that of sparse points."""
    if max_gap is None:
        return sheet
    reach = nearest_one(wave.tree, sheet.vertices)[1] / (max_gap / 2 + 1e-300)
    return replace(sheet, support=np.minimum(sheet.support, 1 - (1 - INVENTED) * reach).clip(0))


def in_wide_gaps(vertices: Floats, wave: FittedWave, max_gap: float | None) -> Bools:
    atoms, distances = nearest_one(wave.tree, vertices)
    return 2 * distances > widest_gap(wave.spacings[atoms], wave.dim, max_gap)


def widest_gap(spacings: Floats, dim: int, max_gap: float | None) -> Floats | float:
    """The widest that is bridged beside atoms of these spacings."""
    return CHANCE[dim] * spacings if max_gap is None else max_gap


def _mostly_guessed(sheet: Sheet) -> Bools:
    """For each part."""
    return np.bincount(sheet.parts, sheet.areas * ((sheet.support < INVENTED) - MOST_INVENTED)) > 0


def _without_spurious_parts(sheet: Sheet, wave: FittedWave) -> Sheet:
    if not sheet.parts.any():
        return sheet
    return sheet.keep(~are_spurious(evidence(sheet, wave.shape.points, wave.noises), wave.dim)[sheet.parts])


def evidence(sheet: Sheet, atoms: Floats, noises: Floats) -> Floats:
    """Sums (3, parts): the length or area, the atoms that are nearest to it, and their noises."""
    areas, owners = np.bincount(sheet.parts, sheet.areas), np.zeros(len(atoms), np.int64)
    if len(areas) > 1 and len(atoms):
        owners = sheet.parts[nearest_one(build_tree(sheet.vertices), atoms)[0]]
    return np.array(
        [areas, np.bincount(owners, minlength=len(areas)), np.bincount(owners, noises, len(areas))]
    )


def are_spurious(evidence: Floats, dim: int) -> Bools:
    """The parts that few atoms are nearest to, and bubbles within the noise."""
    areas, counts, noises = evidence
    radii = equivalent_radii(areas, dim)
    spurious: Bools = (counts < LEAST_POINTS[dim]) | (counts * radii < SIGNIFICANT * noises)
    spurious[counts.argmax()] = False
    return spurious
