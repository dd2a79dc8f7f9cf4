"""From points or a wave to closed curves or a watertight mesh."""

import numpy as np

from shapewave.arrays import Array, Bools, Floats, as_non_negative, as_positive, unit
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
from shapewave.reconstruction.patching import patched
from shapewave.reconstruction.repair import repaired
from shapewave.reconstruction.trimming import INVENTED, trimmed
from shapewave.runtime.settings import with_workers
from shapewave.spatial.neighbours import nearest, nearest_one
from shapewave.spatial.tree import build_tree
from shapewave.wave.wave import Wave

MOST_SAMPLES = 2_000_000  # of a boundary that is remeshed
FAINT_PART, FAINT_FRAGMENT = 0.2, 0.6  # of a wave's typical ridge
FRAGMENT, SPECK, BESIDE = 1.5, 0.65, 1.5  # in σ: the radii of two sizes of small part, and a gap


@with_workers
def reconstruct(
    source: Geometry | Wave,
    *,
    closed: bool | None = None,
    resolution: float | None = None,
    noise: float | None = None,
    max_gap: float | None = None,
    repair: bool = True,
    workers: int | None = None,
) -> Curves | Mesh:
    """The boundary that points lie on, or that a wave holds.

    Parameters
    ----------
    source : Shape, array_like (n, d), Wave, Curves or Mesh
        Points need no normals. An exact boundary is kept as it is, with its holes patched.
    closed : bool, optional
        Close every gap, or none. By default a part is closed if less than a quarter of it would be invented.
    resolution : float, optional
        The cell size, in the data's units. By default a fraction of the local point spacing. It remeshes an
        exact boundary.
    noise : float, optional
        The points' standard deviation, in the data's units, in place of the estimate. It may be 0. An exact
        boundary is then rebuilt from its samples, as it is with `max_gap` if it has holes.
    max_gap : float, optional
        The widest gap that is bridged, in the data's units. Wider ones stay open.
    repair : bool
        If False, the points and normals are taken as they are: no outliers are left out, no normals are
        turned, and nothing is smoothed unless `noise` is given.
    workers : int, optional
        Cores to use; -1 means all, which is the default.

    Returns
    -------
    Curves or Mesh
        In 2D or in 3D, in the data's units. `uncertainty`, `invented` and `missed` say how far to trust it, and
        a warning says if the points do not determine it.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> len(sw.reconstruct(examples.fish().points).rings)
    3
    """
    if resolution is not None:
        resolution = float(as_positive(resolution, "resolution"))
    noise = None if noise is None else as_non_negative(noise, "noise")
    max_gap = None if max_gap is None else as_non_negative(max_gap, "max_gap")
    if not isinstance(repair, bool | np.bool_):
        raise InputError(f"repair must be True or False, not {repair!r}")
    if closed and max_gap is not None:
        raise InputError("closed=True bridges every gap, so it cannot be given with max_gap")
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
        oriented = repaired(source, closed=bool(closed), repair=repair)
        source = fitted(oriented, noise if repair else noise or 0.0)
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
        attributes=_carried_attributes(wave, sheet.vertices),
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


def _carried_attributes(wave: Wave, vertices: Floats) -> dict[str, Array]:
    """Blended from the nearest points."""
    if not wave.shape.attributes:
        return {}
    rows, distances = nearest(wave.tree, vertices, wave.dim + 1)
    weights = (distances[:, -1:] * (1 + 1e-9) - distances[:, :-1]) / (
        distances[:, :-1] + 1e-9 * distances[:, -1:]
    )
    weights /= weights.sum(axis=1, keepdims=True)
    return blended(wave.shape.attributes, rows[:, :-1], weights)
