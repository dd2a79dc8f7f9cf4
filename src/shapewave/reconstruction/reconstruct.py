"""From points or a wave to closed curves or a watertight mesh."""

from typing import Any

import numpy as np

from shapewave.arrays import Array, Bools, Floats, unit
from shapewave.contouring.creases import sharpened
from shapewave.contouring.sheet import RIM_SUPPORT, Sheet
from shapewave.contouring.zero_phase import ridge_sheet
from shapewave.errors import InputError
from shapewave.geometry.attributes import blended
from shapewave.geometry.curves import Curves
from shapewave.geometry.foreign import Geometry, as_shape
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.shape import Shape
from shapewave.reconstruction.checking import check_determined, missed, uncertainty
from shapewave.reconstruction.closing import traced_sheet
from shapewave.reconstruction.fitting import FittedWave, fitted
from shapewave.reconstruction.options import Options
from shapewave.reconstruction.patching import patched
from shapewave.reconstruction.repair import repaired
from shapewave.reconstruction.trimming import INVENTED, trimmed
from shapewave.spatial.neighbours import nearest, nearest_one
from shapewave.spatial.tree import build_tree
from shapewave.wave.wave import Wave

MOST_SAMPLES = 2_000_000  # of a boundary that is remeshed
FAINT_PART, FAINT_FRAGMENT = 0.2, 0.6  # of a wave's typical ridge
FRAGMENT, SPECK, BESIDE = 1.5, 0.65, 1.5  # in σ: the radii of two sizes of small part, and a gap


def reconstruct(source: Geometry | Wave, **choices: Any) -> Curves | Mesh:
    """In memory. `choices` are fields of `Options`."""
    options = Options(**choices)
    closed, resolution, noise, max_gap = options.closed, options.resolution, options.noise, options.max_gap
    if isinstance(source, FittedWave) and noise is not None:
        raise InputError("a fitted wave has had its noise removed; give noise with its points instead")
    if isinstance(source, Wave) and not isinstance(source, FittedWave):
        source = _ridge_points(source)
    if not isinstance(source, Wave) and (exact := (source := as_shape(source)).boundary):
        if resolution is not None:
            source = _dense_enough(source, exact, resolution)
        elif not noise and (max_gap is None or exact.closed) and (boundary := patched(exact, closed)):
            return boundary
    if not isinstance(source, FittedWave):
        oriented = repaired(source, closed=bool(closed), repair=options.repair)
        source = fitted(oriented, options.smoothed_noise)
    boundary = _contoured(source, closed, resolution, max_gap)
    check_determined(boundary, source)
    return boundary


def _contoured(
    wave: FittedWave, closed: bool | None, resolution: float | None, max_gap: float | None
) -> Curves | Mesh:
    sheet = traced_sheet(wave, resolution, closed, max_gap)
    if not len(sheet.vertices):
        raise InputError("no boundary was found" + (": the resolution is too coarse" if resolution else ""))
    sheet, is_closed = trimmed(sheet, wave, closed, max_gap)
    sheet = sharpened(sheet, wave.tree, wave.normals, wave.spacings, wave.bends)
    return sheet.to_boundary(
        closed=is_closed,
        attributes=carried_attributes(wave, sheet.vertices),
        uncertainty=uncertainty(sheet, wave),
        frame=wave.shape.frame,
        invented=float(np.average(sheet.support < INVENTED, weights=sheet.areas)),
        missed=missed(sheet, wave, resolution or 0.0),
    )


def _dense_enough(shape: Shape, boundary: Curves | Mesh, resolution: float) -> Shape:
    """With about a point for each cell, as cells finer than the points add nothing."""
    cells = boundary._measure ** (1 / (shape.dim - 1)) / resolution
    count = int(min(min(cells, MOST_SAMPLES) ** (shape.dim - 1), MOST_SAMPLES))
    return Shape._sampled_from(boundary, count).replace(frame=shape.frame) if count > len(shape) else shape


def _ridge_points(wave: Wave) -> Shape:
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
    radii = (areas / (2 * np.pi * (wave.dim - 1))) ** (1 / (wave.dim - 1)) / sigma
    least = np.where(radii < FRAGMENT, FAINT_FRAGMENT, FAINT_PART)[sheet.parts] * typical
    strong = np.bincount(sheet.parts, sheet.areas * (heights - least)) > 0
    specks, large = (radii < SPECK)[sheet.parts], (strong & (radii >= FRAGMENT))[sheet.parts]
    if specks.any() and large.any():
        gaps = nearest_one(build_tree(sheet.vertices[large]), sheet.vertices[specks])[1]
        strong[sheet.parts[specks][gaps < BESIDE * sigma]] = False
    return strong


def carried_attributes(wave: Wave, vertices: Floats) -> dict[str, Array]:
    """Blended from the nearest points."""
    if not wave.shape.attributes:
        return {}
    rows, distances = nearest(wave.tree, vertices, wave.dim + 1)
    weights = (distances[:, -1:] * (1 + 1e-9) - distances[:, :-1]) / (
        distances[:, :-1] + 1e-9 * distances[:, -1:]
    )
    weights /= weights.sum(axis=1, keepdims=True)
    return blended(wave.shape.attributes, rows[:, :-1], weights)
