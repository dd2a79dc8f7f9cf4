"""From points or a wave to closed curves or a watertight mesh."""

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Array, Bools, Floats, as_positive, unit
from shapewave.contouring.sheet import RIM_SUPPORT, Sheet
from shapewave.contouring.zero_phase import nearest_atoms, ridge_sheet
from shapewave.errors import InputError
from shapewave.geometry.boundary import Curves, Mesh
from shapewave.geometry.neighbours import nearest
from shapewave.geometry.shape import Shape
from shapewave.kernels.tree import build_tree
from shapewave.reconstruction.closing import closed_sheet
from shapewave.reconstruction.fitting import FittedWave, fit_wave
from shapewave.wave.wave import Wave

INVENTED = 0.2  # support
MOST_INVENTED = 0.25  # of a part that is closed by default
LEAST_GAP = {2: 8, 3: 30}  # points' shares of the boundary; smaller gaps are chance, even in an open part
LEAST_POINTS = {2: 3, 3: 12}  # under a part
FAINT_PART = 0.2  # of a wave's typical ridge


def reconstruct(
    source: Shape | Wave | ArrayLike,
    *,
    closed: bool | None = None,
    resolution: float | None = None,
    workers: int | None = None,
) -> Curves | Mesh:
    """The boundary that points lie on, or that a wave holds: `Curves` in 2D, a `Mesh` in 3D.

    A part is closed if less than a quarter of it would be invented; `closed` forces it either way.
    `resolution` is the cell size in the data's units, by default a fraction of the local point spacing.
    """
    if resolution is not None:
        resolution = float(as_positive(resolution, "resolution"))
    if isinstance(source, Wave) and not isinstance(source, FittedWave):
        source = _ridge_points(source, workers)
    wave = source if isinstance(source, FittedWave) else fit_wave(source, workers=workers)
    sheet = closed_sheet(wave, resolution, workers)
    if not len(sheet.vertices):
        raise InputError("no boundary was found" + (": the resolution is too coarse" if resolution else ""))
    whole = sheet
    if not closed:
        sheet = sheet.cut_out(_in_open_gaps(sheet, wave, closed is None, workers))
    is_closed = sheet is whole
    sheet = _without_stray_parts(sheet, wave, workers)
    return sheet.to_boundary(
        closed=is_closed or not sheet.rim().any(),
        attributes=_carried_attributes(wave, sheet.vertices, workers),
        frame=wave.shape.frame,
        invented=float(np.average(sheet.support < INVENTED, weights=sheet.areas)),
    )


def _ridge_points(wave: Wave, workers: int | None) -> Shape:
    """Oriented points on any wave's zero phase, without the faint loops that cancelling atoms leave."""
    sheet = ridge_sheet(wave, workers)
    if not len(sheet.vertices):
        raise InputError("this wave has no zero phase on its ridge")
    heights = np.abs(wave(sheet.vertices, workers=workers))
    typical = np.quantile(heights, 0.5, weights=heights * sheet.areas, method="inverted_cdf")
    strong = np.bincount(sheet.parts, sheet.areas * (heights - FAINT_PART * typical)) > 0
    kept = strong[sheet.parts] & (sheet.support >= RIM_SUPPORT) & (sheet.areas > 0)
    points = sheet.vertices[kept]
    atoms = wave.shape.select(nearest_atoms(wave, points, workers))
    return atoms.replace(points=points, normals=unit(sheet.vector_areas[kept]))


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
    """Keep the parts that are the nearest for several points."""
    if not len(sheet.vertices):
        raise InputError("no boundary passes through these points")
    if not sheet.parts.any():
        return sheet
    least = LEAST_POINTS[wave.dim] * (1 + wave.noise / np.median(wave.areas) ** (1 / (wave.dim - 1)))
    # A part that runs along far more than enough points needs no count, which spares most of the search.
    cover = np.bincount(sheet.parts, sheet.areas * (sheet.support > RIM_SUPPORT)) / wave.areas.max()
    unsure = (cover < 4 * least)[sheet.parts]
    counts = np.where(cover < 4 * least, 0, len(wave))
    if unsure.any():
        rows = np.unique(nearest(wave.tree, sheet.vertices[unsure], 3, workers=workers)[0])
        tree = build_tree(sheet.vertices, workers=workers)
        owners = sheet.parts[tree.order[nearest(tree, wave.tree.points[rows], 1, workers=workers)[0][:, 0]]]
        counts += np.bincount(owners, minlength=len(counts))
    return sheet.keep((counts >= min(least, counts.max()))[sheet.parts])


def _carried_attributes(wave: Wave, vertices: Floats, workers: int | None) -> dict[str, Array]:
    """Colours and fractions are blended from the nearest points. Whole numbers may be labels, so are not."""
    if not wave.shape.attributes:
        return {}
    rows, distances = nearest(wave.tree, vertices, wave.dim + 1, workers=workers)
    rows = wave.tree.order[rows]
    weights = (distances[:, -1:] * (1 + 1e-9) - distances[:, :-1]) / (
        distances[:, :-1] + 1e-9 * distances[:, -1:]
    )
    weights /= weights.sum(axis=1, keepdims=True)
    carried = {}
    for key, values in wave.shape.attributes.items():
        fractional = values.dtype.kind == "f" and (values != np.rint(values)).any()
        if fractional or (key == "color" and values.dtype.kind in "iuf"):
            blend = np.einsum("nk,nk...->n...", weights, values[rows[:, :-1]])
            carried[key] = (blend if values.dtype.kind == "f" else np.rint(blend)).astype(values.dtype)
        else:
            carried[key] = values[rows[:, 0]]
    return carried
