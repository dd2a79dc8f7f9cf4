"""Fit bare points by their likelihood under the target's |ψ|² (the paper's eq. 11, corrected).

As printed, eq. 11 rewards shrinking the points onto a peak. The density of a source point x under the map f is
p(f(x))·|det ∇f|, and outliers are spread evenly over the source's box, of volume V:

    L = Σ log[(1 − w) p(f(x)) |det ∇f| + w/V]
"""

import numpy as np

from shapewave.arrays import Floats, bounds, in_3d
from shapewave.geometry.shape import Shape
from shapewave.registration.models import Model, placed
from shapewave.registration.optimiser import Expansion, optimised
from shapewave.wave.wave import Wave

NARROWING = 0.6  # of σ, at each stage
STEPS, HALVINGS = 30, 12
NEGLIGIBLE = -14.0  # log size of a term, beside unit amplitudes
# A start is given up if its mean L lags by so much, and by so many standard errors more.
BEHIND, CHANCE = 0.1, 3.0


class Likelihood:
    """The `Loss` −L for each of some source points, under the wave of a template at one width."""

    damping, is_least_squares = 1e-6, False

    def __init__(self, points: Floats, template: Shape, sigma: float) -> None:
        self.points, self.unit = points, float(np.sqrt(template.points.var(axis=0).sum()))
        self.tolerance = 0.003 * sigma / self.unit
        # Without normals the atoms have no phase. The amplitudes make |ψ|², not |ψ|, follow the points' density.
        normals = np.ones_like(template.points) if template.normals is None else template.normals
        envelope = Wave(template.replace(normals=normals), tau=sigma**2, lam=1e100)
        amplitudes = envelope(template.points).real ** -0.5
        self.wave = envelope.replace(
            lam=None if template.normals is None else 2 * sigma, amplitudes=amplitudes / amplitudes.max()
        )
        self.squared_norm = self.wave.norm() ** 2
        sides = np.diff(bounds(points), axis=0)
        self.volume = float(np.maximum(sides, 0.1 * sides.max()).prod())

    def __call__(self, poses: Floats) -> Expansion:
        """With w at its best. The scores' outer product stands for the curvature (Berndt et al. 1974)."""
        images, dim = placed(poses, self.points), self.points.shape[1]
        at = self.wave.atoms.at_points(images.reshape(-1, dim), floor=NEGLIGIBLE, gradient=True)
        densities = np.abs(at.value * np.exp(at.shift)).reshape(len(poses), -1) ** 2
        densities *= np.abs(np.linalg.det(poses))[:, None] * self.volume / self.squared_norm
        outliers = _likeliest_share(densities)
        totals = outliers + (1 - outliers) * densities
        slopes = in_3d(2 * (at.gradient / np.where(at.value == 0, 1, at.value)[:, None]).real)
        arms = in_3d((images - poses[:, None, :dim, 3]).reshape(-1, dim))
        arms = np.column_stack([arms, np.full(len(arms), self.unit)])
        scores = (slopes[:, :, None] * arms[:, None] + np.eye(3, 4)).reshape(len(poses), -1, 12)
        scores *= (1 - outliers / totals)[..., None]
        values = np.log(self.volume) - np.log(totals).mean(axis=1)
        return Expansion(values, -scores.mean(axis=1), scores.mT @ scores / len(self.points))


def _likeliest_share(densities: Floats) -> Floats:
    """w (m, 1) by bisection, as L is concave in it. The densities (m, n) are relative to the outliers'."""
    low, width = np.full((len(densities), 1), 1e-3), 0.9
    for _ in range(HALVINGS):
        width /= 2
        slopes = ((1 - densities) / (densities + (low + width) * (1 - densities))).sum(axis=1, keepdims=True)
        low += width * (slopes > 0)
    return low


def most_likely(
    points: Floats, template: Shape, poses: Floats, model: Model, widest: float, narrowest: float
) -> Floats:
    """Poses fitted at the widest σ, which then narrows while the best one's likelihood rises. That one comes first."""
    sigma, least = max(widest, narrowest), np.inf
    lag = BEHIND + CHANCE / np.sqrt(len(points))
    while True:
        loss = Likelihood(points, template, sigma)
        fitted, found = optimised(loss, model, poses, STEPS)
        if found.values.min() > least:
            return poses
        least, order = found.values.min(), np.argsort(found.values, kind="stable")
        poses = np.array([fitted[row] for row in order if found.values[row] <= least + lag])
        if sigma <= narrowest:
            return poses
        sigma = max(NARROWING * sigma, narrowest)
