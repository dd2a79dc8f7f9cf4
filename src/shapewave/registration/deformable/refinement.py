"""A finer fit of the search's warp, for small sets that sample one shape at different places.

Each source point becomes an anisotropic Gaussian, elongated along its neighbours, so that target points pull it across
the shape and hardly along it. The elongation is learned, as the noise is.
"""

from itertools import combinations_with_replacement

import numpy as np

from shapewave.arrays import Floats, dots, group_sums
from shapewave.registration.deformable.search import CONVERGENCE_POINTS, LEAST_NOISE, Fits, Pair, converge
from shapewave.registration.deformable.space import WarpSpace, downsampled
from shapewave.runtime.threads import in_chunks
from shapewave.spatial.neighbours import nearest, typical_spacing
from shapewave.spatial.tree import build_tree

FEWEST_POINTS, MOST_POINTS = 200, 1500
STEPS = {2: 120, 3: 30}  # at most
MATCHING_STEPS = 30
PATCH = {2: 5, 3: 8}  # the points whose scatter elongates a Gaussian
CANDIDATES = {2: 20, 3: 8}  # source points that may explain a target point
FINEST = {2: 4, 3: 2}  # source spacings in the noise, at most
REGION = 24  # the source points over which the target's presence is averaged
ELONGATION = 0.5  # a Gaussian's covariance, less the noise, over its patch's
CONVERGED = 0.003  # a step's RMS movement, over the noise


def refine(space: WarpSpace, pair: Pair, found: Fits) -> Fits:
    """A fit that already saw all the points is kept if its evidence is greater."""
    dim, sample = space.dim, downsampled(pair.source, MOST_POINTS)
    # Source points much closer than the noise would need more candidates, and would add nothing.
    resolved = (FINEST[dim] * typical_spacing(build_tree(sample), dim) / found.noise[0]) ** (dim - 1)
    source = downsampled(sample, max(int(len(sample) * resolved), FEWEST_POINTS))
    some = pair._replace(source=source, target=downsampled(pair.target, MOST_POINTS))
    fit = _refine(space, some, found._replace(exclusive=np.array([False])), STEPS[dim])
    seen = pair.downsampled(CONVERGENCE_POINTS)
    if len(seen.source) < len(pair.source) or len(seen.target) < len(pair.target):
        return fit
    restart = fit._replace(exclusive=np.array([True]), noise=np.maximum(fit.noise, found.noise))
    matching = converge(space, pair, restart, MATCHING_STEPS)
    return max(found, fit, matching, key=lambda rival: float(rival.evidence[0]))


def _refine(space: WarpSpace, pair: Pair, fit: Fits, steps: int) -> Fits:
    dim, m, n = space.dim, len(pair.source), len(pair.target)
    features, elongation, before = space.features(pair.source), ELONGATION, fit
    regions = nearest(build_tree(pair.source), pair.source, REGION)[0]
    patches, presence = regions[:, : PATCH[dim]], np.ones(m)
    for _ in range(steps):
        before, fit = fit, fit.ahead_of(before)
        moved, variance = features @ fit.coefficients[0], fit.noise[0] ** 2
        around = moved[patches] - moved[patches].mean(axis=1, keepdims=True)
        scatter = around.mT @ around / patches.shape[1]
        covariances = variance * np.eye(dim) + elongation * scatter
        precisions = np.linalg.inv(covariances)

        weight, baseline = pair.against_clutter(fit.explained, fit.exclusive)
        peaks = presence * weight / np.sqrt(np.linalg.det(2 * np.pi * covariances))
        rows = nearest(build_tree(moved), pair.target, CANDIDATES[dim])[0]
        offsets = pair.target[:, None] - moved[rows]
        pulls = np.einsum("nkij,nkj->nki", precisions[rows], offsets)
        odds = peaks[rows] * np.exp(-0.5 * dots(pulls, offsets))
        totals = 1 + odds.sum(axis=1)
        shares = odds / totals[:, None]
        masses = np.bincount(rows.ravel(), shares.ravel(), m).astype(np.float64)
        forces = group_sums(rows.ravel(), (shares[..., None] * pulls).reshape(-1, dim), m)

        # Where the target is missing the source loses its weight, and so is not drawn onto the rest.
        presence = np.minimum(masses[regions].mean(axis=1) / (masses.mean() + 1e-9), 0.5) + 0.01
        presence /= presence.mean()
        stiffness = masses[:, None, None] * precisions
        curvature, slope = _curvature(features, stiffness), features.T @ forces
        step = space.step(fit.coefficients, fit.amplitudes, curvature[None], slope[None])
        # Each variance is multiplied by the squares that it accounts for, over those that it expects.
        unfitted = max(1 - step.freedom[0] / (dim * masses.sum() + 1), 0.5)
        variance *= (shares * dots(pulls, pulls)).sum() / (unfitted * np.einsum("mii->", stiffness) + 1e-9)
        along = dots(pulls, np.einsum("nkij,nkj->nki", scatter[rows], pulls))
        elongation *= (shares * along).sum() / (unfitted * (stiffness * scatter).sum() + 1e-9)
        fit = fit._replace(
            coefficients=fit.coefficients + step.change,
            amplitudes=step.amplitudes,
            noise=np.sqrt([max(variance, LEAST_NOISE**2)]),
            explained=masses.sum(keepdims=True) / n,
            evidence=baseline + np.log(totals).sum() + step.log_prior,
        )
        movement = features @ (fit.coefficients - before.coefficients)[0]
        if np.sqrt(np.mean(movement**2)) < CONVERGED * fit.noise[0]:
            break
    return fit


def _curvature(features: Floats, stiffness: Floats) -> Floats:
    """Σ over points of (f fᵀ) ⊗ stiffness, for features (m, k) and stiffness (m, d, d)."""
    size, dim = features.shape[1], stiffness.shape[1]
    blocks = np.empty((size, dim, size, dim))
    axes = list(combinations_with_replacement(range(dim), 2))

    def fill(start: int, stop: int) -> None:
        for i, j in axes[start:stop]:
            blocks[:, i, :, j] = blocks[:, j, :, i] = features.T @ (stiffness[:, i, j, None] * features)

    in_chunks(fill, len(axes), label="warping", first=1)
    return blocks.reshape(size * dim, -1)
