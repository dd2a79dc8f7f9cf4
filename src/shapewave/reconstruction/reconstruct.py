"""From points or a wave to closed curves or a watertight mesh."""

from typing import Any

import numpy as np

from shapewave.arrays import Array, Floats
from shapewave.contouring.creases import sharpened
from shapewave.errors import InputError
from shapewave.geometry.attributes import blended
from shapewave.geometry.curves import Curves
from shapewave.geometry.foreign import Geometry, as_shape
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.shape import Shape
from shapewave.reconstruction.checking import check_determined, missed, uncertainty
from shapewave.reconstruction.closing import traced_sheet
from shapewave.reconstruction.fitting import FittedWave, fitted
from shapewave.reconstruction.hole_filling import patched
from shapewave.reconstruction.options import Options
from shapewave.reconstruction.repair import repaired
from shapewave.reconstruction.ridge_points import ridge_points
from shapewave.reconstruction.trimming import INVENTED, trimmed
from shapewave.spatial.neighbours import nearest
from shapewave.wave.wave import Wave

MOST_SAMPLES = 2_000_000  # of a boundary that is remeshed


def reconstruct(source: Geometry | Wave, **choices: Any) -> Curves | Mesh:
    """In memory. `choices` are fields of `Options`."""
    options = Options(**choices)
    closed, resolution, noise, max_gap = options.closed, options.resolution, options.noise, options.max_gap
    if isinstance(source, FittedWave) and noise is not None:
        raise InputError("a fitted wave has had its noise removed; give noise with its points instead")
    if isinstance(source, Wave) and not isinstance(source, FittedWave):
        source = ridge_points(source)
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
