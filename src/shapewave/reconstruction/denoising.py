"""Move noisy points along their normals, back onto the surface."""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Floats, in_3d
from shapewave.normals.noise import local_noise
from shapewave.normals.orientation import OrientedCloud
from shapewave.reconstruction.patches import on_patches
from shapewave.reconstruction.smoothing import Smoother
from shapewave.spatial.cloud import Cloud

NEGLIGIBLE, HEAVY = 0.002, 0.42  # noise, in radii of a neighbourhood: none to speak of, and about a spacing
CHANCE = 0.1  # share of a clean cloud whose edges pass for slight noise
ROUNDS = (1, 3, 9, 27)  # of smoothing, at the edges of the bands of detail
THRESHOLD = 2.2  # times the energy that noise alone puts in a band
BLUNT, SHARP = 4.0, 14.0  # sharpness while the normals are rough, and once they are not
PATCH = {2: 24, 3: 450}  # points; any smooth surface fits a smaller patch within its noise
GIVEN_PATCH = 4  # times that, as given normals may be better than a small patch's


class Denoised(NamedTuple):
    """Rows are those of the oriented points."""

    points: Floats  # (n, 3)
    normals: Floats  # (n, 3)
    noise: Floats  # (n,) the standard deviation of the given points
    uncertainty: Floats  # (n,) and of these
    cloud: Cloud  # of points near these, whose neighbours serve for them


def denoise(oriented: OrientedCloud, noise: float | None = None) -> Denoised | None:
    """With the given noise, or that of each place. None if there is none."""
    points, masses, given = oriented.cloud.xyz, oriented.masses, oriented.given[:, None]
    flat, normals = _flattened(oriented), in_3d(oriented.normals)
    if noise is None:
        deviations = local_noise(flat, points, normals, masses)
    else:
        deviations = np.sqrt(np.maximum(noise**2 - oriented.scatter, noise**2 / masses))
    deviations[deviations < NEGLIGIBLE * flat.radii] = 0
    if (deviations > 0).mean() < CHANCE and not (deviations * oriented.roughness).any():
        return None

    smoother = Smoother(flat, points, normals, masses, SHARP if given.all() else BLUNT)
    smooth, variances = _filtered(smoother, points, deviations)
    heavy = deviations > HEAVY * flat.radii
    least = PATCH[flat.dim] * (GIVEN_PATCH if given.all() else 1)
    on_patch, fitted = on_patches(smoother, points, smooth, deviations * ~heavy, masses, least)
    free = (on_patch[:, None] | ~given) & (deviations[:, None] > 0)
    if free.any():  # better normals keep the sheets apart, and leave less for the bands to restore
        fitted = Smoother(flat, points, fitted, masses, SHARP).smoothed_normals()
        smoother = Smoother(flat, points, np.where(free, fitted, normals), masses, SHARP)
        smooth, variances = _filtered(smoother, points, deviations * (1 + 0.3 * on_patch))
        normals = np.where(free, smoother.normals_of(smooth), normals)
    if len(rows := np.flatnonzero(heavy)):
        # Noise across the normal puts points outside a convex surface by its variance times the curvature.
        bias = np.zeros(len(points))
        bias[rows] = (deviations[rows] * smoother.curvatures(smooth, rows)).clip(-0.5, 0.5) * deviations[rows]
        smooth -= smoother.mean(bias, 1)[:, None] * normals
    noises = np.sqrt(deviations**2 + oriented.scatter * (deviations > 0))
    return Denoised(smooth, normals, noises, np.sqrt(variances), flat)


def _filtered(smoother: Smoother, points: Floats, deviations: Floats) -> tuple[Floats, Floats]:
    """The moved points and their posterior variances, by Wiener-like shrinkage.

    Smoothing splits the points' heights into bands of detail. Each band is removed where it is no stronger than
    the noise, and kept where it is, so flat places are averaged widely and fine features hardly at all.
    """
    weights, power = smoother.weights, (1 - smoother.cloud.dim) / 2
    squares = np.einsum("nk,nk->n", weights, weights).astype(np.float64)
    share = 1 - 2 * weights[:, 0] + squares  # of the noise's variance that falls in the first band
    heights, moves, left, done = np.zeros(len(points)), np.zeros(len(points)), np.ones(len(points)), 0
    for rounds in ROUNDS:
        detail = smoother.smooth(heights, rounds - done) - heights
        if done:  # the squared norm of a difference of two Gaussian filters
            share = squares * (done**power + rounds**power - 2 * ((done + rounds) / 2) ** power)
        energy = smoother.mean(detail**2, 3 + done // 3)
        removed = np.minimum(1, THRESHOLD * deviations**2 * share / (energy + 1e-300)) ** 2
        moves += removed * detail
        left -= removed * ((squares * done**power if done else 1) - squares * rounds**power)
        heights, done = heights + detail, rounds
    return points + moves[:, None] * smoother.normals, deviations**2 * left.clip(0)


def _flattened(oriented: OrientedCloud) -> Cloud:
    """The points pressed roughly onto a thin sheet, as neighbours among noisy ones would share their noise."""
    cloud, normals, rough = oriented.cloud, in_3d(oriented.normals), oriented.roughness > 0
    if not rough.any():
        return cloud
    smoother = Smoother(cloud, cloud.xyz, normals, oriented.masses, BLUNT)
    moves = rough * smoother.smooth(smoother.lifts, 2)
    return cloud.without(np.zeros(len(cloud), bool), cloud.xyz + moves[:, None] * normals)
