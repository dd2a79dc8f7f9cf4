"""Outward normals for the points that have none."""

from typing import Protocol

import numpy as np

from shapewave.arrays import Floats, dots, in_3d, lengths, unit
from shapewave.normals.consolidation import Consolidated
from shapewave.normals.enclosure import enclosing_field, misfit
from shapewave.normals.local_geometry import LocalGeometry
from shapewave.normals.nesting import NEARLY_CLOSED, linked, openings, outward_signs
from shapewave.normals.noise import local_noise
from shapewave.normals.planes import own_normals, refitted
from shapewave.normals.signs import couplings_of, solve_signs
from shapewave.spatial.winding import WindingNumber

WIDER = {2: 4.0, 3: 1.2}  # times a near plane's thickness, which its few points understate
NOISE = 0.4  # in radii of a neighbourhood, for a unit of roughness
KNOWN, INFERRED, ENCLOSING, FAINT = 1.0, 0.1, 0.05, 0.02  # fields, where a neighbour's coupling is at most 1
GOOD_FIT, FAIR_FIT = 0.08, 0.25  # misfits that sampling leaves, and noise or thin walls too
TWO_SHEETS = 0.2  # thickness of a clean neighbourhood
AGREED, UNRESOLVED = 0.7, 0.4  # of the usual agreement, for clean points; and a thickness, for noisy ones
BLURS = 1.0, 0.7, 0.5  # spacings
COHERENT = 0.6  # length of the neighbours' mean normal
DOUBT = 0.3, 0.55  # thickness at which a plane begins to give way to the global solve, and at which it has


class Prior(Protocol):
    """What a whole cloud shows of a part of it."""

    @property
    def viewpoint(self) -> Floats | None:
        """If one was inferred."""

    def outward(self, points: Floats) -> Floats:
        """The direction out of the solid at each point, times its certainty."""


def estimate(points: Consolidated, viewpoint: Floats | None, prior: Prior | None = None) -> Floats:
    """Normals that follow the points' sides, an inferred viewpoint or a prior, or else enclose a solid."""
    cloud, clean = points.cloud, points.roughness == 0
    lines = _lines(points)
    if points.sides.any():
        normals = _signed(points, lines, KNOWN * dots(lines, points.sides[:, : cloud.dim]))
    elif viewpoint is not None:
        normals = _signed(points, lines, INFERRED * dots(lines, unit(viewpoint - cloud.points)))
    elif prior:
        normals = _signed(
            points, lines, np.where(clean, FAINT, INFERRED) * dots(lines, prior.outward(cloud.points))
        )
    else:
        normals = _enclosing(points, lines)
    if clean.any():
        plain = in_3d(points.planes.normals * np.sign(dots(points.planes.normals, normals))[:, None])
        noise = local_noise(cloud, cloud.xyz, plain, points.masses) / cloud.radii
        normals[clean] = refitted(cloud, normals, noise)[clean]
    if not clean.all():  # a point in the tail of the noise says less than its neighbours
        around = cloud.mean_vectors(normals)
        outvoted = ~clean & (lengths(around) > COHERENT) & (dots(normals, around) < COHERENT / 2)
        normals[outvoted] = unit(around[outvoted])
    return normals


def is_thin_solid(points: Consolidated) -> bool:
    """Whether what looks like one view is the two sides of a plate, too close for a depth image to tell apart."""
    if np.mean((points.roughness == 0) & (points.planes.thickness > TWO_SHEETS)) < 0.5:
        return False
    return encloses(points, _signed(points, _lines(points), np.zeros(len(points.cloud))))


def encloses(points: Consolidated, normals: Floats) -> bool:
    """Whether the normals are those of a solid."""
    areas = LocalGeometry.of(points.cloud, normals).areas
    return misfit(points.cloud, normals, areas, points.roughness) < FAIR_FIT


def _lines(points: Consolidated) -> Floats:
    """The normals, of either sign, of the thinnest planes."""
    cloud, clean = points.cloud, points.roughness == 0
    lines = np.array(points.planes.normals)
    if points.wide:
        wider = points.wide.thickness < WIDER[cloud.dim] * points.planes.thickness
        lines[wider] = points.wide.normals[wider]
    lines[clean] = own_normals(cloud, points.planes, np.flatnonzero(clean))
    return lines


def _signed(points: Consolidated, lines: Floats, field: Floats) -> Floats:
    """With the signs that neighbours and the field agree on. Parts that it does not reach face outward."""
    cloud = points.cloud
    noises = NOISE * points.roughness * (cloud.regions.mean(cloud.radii) / cloud.radii).clip(1)
    signs, parts = solve_signs(cloud, couplings_of(cloud, lines, noises), field)
    normals, free = lines * signs[:, None], parts >= 0
    if not free.any():
        return normals
    areas, parts = cloud.radii ** (cloud.dim - 1) * free, parts.clip(0)
    if parts.any():
        areas = LocalGeometry.of(cloud, normals).areas * free
    if free.all():
        signs, parts = linked(cloud, normals, areas, parts)
        normals *= signs[:, None]
    closed = (openings(parts, normals, areas) < NEARLY_CLOSED) & (np.bincount(parts, areas) > 0)
    return np.where(
        free[:, None], normals * outward_signs(cloud, normals, areas, parts, closed)[parts, None], normals
    )


def _enclosing(points: Consolidated, lines: Floats) -> Floats:
    """Those of the neighbours' vote, or of the global solve, that better enclose a solid."""
    cloud = points.cloud
    normals = _signed(points, lines, np.zeros(len(cloud)))
    local = LocalGeometry.of(cloud, normals)
    before = misfit(cloud, normals, local.areas, points.roughness)
    if before > GOOD_FIT:
        descent = enclosing_field(cloud, points.masses).outward(cloud.points)[:, : cloud.dim]
        thickness = (points.wide or points.planes).thickness * (points.roughness > 0)
        doubt = np.interp(cloud.mean_around(thickness), DOUBT, [0, 1])[:, None]
        guided = _signed(points, lines, (ENCLOSING + doubt[:, 0]) * dots(lines, descent))
        guided = unit((1 - doubt) * guided + doubt * descent)
        guided_local = LocalGeometry.of(cloud, guided)
        if doubt.mean() > 0.75 or misfit(cloud, guided, guided_local.areas, points.roughness) < before:
            normals, local = guided, guided_local
    return _along_winding_gradient(points, normals, local)


def _along_winding_gradient(points: Consolidated, normals: Floats, local: LocalGeometry) -> Floats:
    """Uncertain normals set down the gradient of the winding number, which sees further than any neighbourhood."""
    cloud, rough = points.cloud, points.roughness > 0
    spacings = local.areas ** (1 / (cloud.dim - 1))
    doubtful = local.agreement < AGREED * np.quantile(local.agreement, 0.9)
    rows = np.flatnonzero(
        np.where(rough, cloud.mean_around(points.thickness) > UNRESOLVED, cloud.mean_around(doubtful) > 0)
    )
    for blur in BLURS:
        if len(rows):
            winding = WindingNumber(
                cloud.tree, normals, local.areas, blurs=spacings * (blur + points.roughness)
            )
            normals[rows] = winding.outward(cloud.points[rows])[:, : cloud.dim]
            rows = rows[~rough[rows]]  # a sharper kernel would follow their noise
    return normals
