"""The background as it would be without the objects, however it is lit."""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy import ndimage
from skimage.filters import threshold_otsu

from shapewave.arrays import Array, Bools
from shapewave.geometry.photographs.scale import norms, resized, rim, slopes_of, strongest_and_grain

NOISE = 1.5  # an edge is this much steeper than the grain
FAINTEST = 0.17  # and has this share of the strongest slope
# Of the objects' contrast: how much darker, and lighter, than its lighting the ground may be.
SHADOW, GLOW = 0.7, 0.3
MOST = 0.7  # of the rim
DEGREE = 3
SAMPLES = 5000
FIT_ROUNDS = 10


class Ground(NamedTuple):
    colours: Array  # [channel, row, col]
    seen: Bools  # the pixels that they were taken from
    clutter: float  # how far the rim is from smoothly lit, as a share of the objects' contrast


def ground_of(picture: Array) -> Ground:
    """The background under a smoothed picture."""
    band = rim(picture.shape[1:])
    regions = _calm_regions(slopes_of(picture))
    seen = band & (regions > 0)
    for _ in range(2):  # the rim's lighting says what is ground, which then gives the lighting inside
        lighting = _polynomial(picture, seen if seen.any() else band)
        rest = picture - lighting
        contrast = norms(rest)
        usual = usual_contrast(contrast)
        # Through a gap in its edge an object joins the ground's region, but the lighting does not explain it.
        explained = (regions > 0) & (contrast <= usual * np.where(rest.max(axis=0) < 0, SHADOW, GLOW))
        votes = np.bincount(regions[band], np.sign(GLOW * usual - contrast[band]), regions.max() + 1)
        seen = explained & (votes > 0)[regions]
    colours = lighting + _extended(rest * seen, seen.astype(np.float32))
    return Ground(colours, seen if seen.any() else band, float(np.quantile(contrast[band], MOST) / usual))


def usual_contrast(contrast: Array) -> float:
    """That of the objects: the median of Otsu's upper class."""
    return float(np.median(contrast[contrast >= threshold_otsu(contrast)]))


def _calm_regions(slopes: Array) -> Array:
    """A number for each region that no edge crosses, and 0 beside edges."""
    strongest, grain = strongest_and_grain(slopes)
    calm = slopes <= max(NOISE * grain, FAINTEST * strongest)
    return np.asarray(ndimage.label(ndimage.minimum_filter(calm, 3))[0])


def _polynomial(picture: Array, where: Bools) -> Array:
    """A robust fit, by least squares with Cauchy's weights."""
    down, across = (legvander(np.linspace(-1, 1, n), DEGREE).astype(np.float32) for n in where.shape)
    pixels = np.flatnonzero(where)
    rows, cols = np.divmod(pixels[:: 1 + len(pixels) // SAMPLES], where.shape[1])
    degrees = np.add.outer(range(DEGREE + 1), range(DEGREE + 1)).ravel()
    design = np.einsum("ni,nj->nij", down[rows], across[cols], dtype=float).reshape(len(rows), -1)
    level = np.median(picture[:, rows, cols], axis=1, keepdims=True)
    values = residuals = picture[:, rows, cols] - level
    stiffness = np.diag(1e-5 * 10.0**degrees)  # it does not swing where it has no samples
    for _ in range(FIT_ROUNDS):
        misses = norms(residuals)
        weighted = design.T / (1 + (misses / (2 * np.median(misses) + 1e-6)) ** 2) / len(rows)
        terms = np.linalg.solve(weighted @ design + stiffness, weighted @ values.T).T
        residuals = values - terms @ design.T
    return np.asarray(
        level[..., None] + down @ terms.astype(np.float32).reshape(-1, DEGREE + 1, DEGREE + 1) @ across.T
    )


def _extended(sums: Array, weights: Array, finest: int = 2) -> Array:
    """Push-pull interpolation (Gortler et al. 1996) of weighted values, without the `finest` octaves."""
    if weights.size == 1:
        return np.asarray(sums / np.maximum(weights, 1e-20))
    half = tuple((n + 1) // 2 for n in weights.shape)
    coarse = resized(
        _extended(resized(sums, half), resized(weights[None], half)[0], finest - 1), weights.shape
    )
    return coarse if finest > 0 else sums + (1 - weights) * coarse
