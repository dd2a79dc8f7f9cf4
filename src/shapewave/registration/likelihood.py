"""Fit bare points by their likelihood under the target's |ψ|² (the paper's eq. 11, corrected).

As printed, eq. 11 rewards shrinking the points onto a peak. The density of a source point x under the map f is
p(f(x))·|det ∇f|, and outliers are spread evenly over the source's box, of volume V:

    L = Σ log[(1 − w) p(f(x)) |det ∇f| + w/V]
"""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Floats, bounds
from shapewave.geometry.shape import Shape
from shapewave.geometry.transform import Affine
from shapewave.registration.models import directions, projected, rates_along
from shapewave.wave import sums
from shapewave.wave.wave import Wave

NARROWING = 0.6  # of σ, at each stage
STEPS = 30
NEGLIGIBLE = -14.0  # log size of a term, beside unit amplitudes


class Likely(NamedTuple):
    pose: Affine
    outliers: float  # w
    value: float  # L for each point


class Likelihood:
    """L for some source points, under the wave of a template at one width."""

    def __init__(self, points: Floats, template: Shape, sigma: float, workers: int | None) -> None:
        self.points, self.workers, self.sigma = points, workers, sigma
        # Without normals the atoms have no phase. The amplitudes make |ψ|², not |ψ|, follow the points' density.
        oriented = (
            template
            if template.normals is not None
            else template.replace(normals=np.ones_like(template.points))
        )
        envelope = Wave(oriented, tau=sigma**2, lam=1e100, workers=workers)
        amplitudes = envelope(template.points, workers=workers).real ** -0.5
        self.wave = envelope.replace(
            lam=None if template.normals is None else 2 * sigma, amplitudes=amplitudes / amplitudes.max()
        )
        self.squared_norm = self.wave.norm(workers=workers) ** 2
        sides = np.diff(bounds(points), axis=0)
        self.volume = float(np.maximum(sides, 0.1 * sides.max()).prod())

    def terms(self, pose: Affine, outliers: float) -> tuple[float, Floats, Floats]:
        """L, each point's chance of being no outlier, and the gradient of log p where it lands."""
        at = sums.at_points(
            self.wave.atoms, pose.apply(self.points), least=NEGLIGIBLE, gradient=True, workers=self.workers
        )
        inlying = np.abs(at.value * np.exp(at.shift)) ** 2 * (
            (1 - outliers) * abs(np.linalg.det(pose.linear)) / self.squared_norm
        )
        total = inlying + outliers / self.volume
        slopes = 2 * (at.gradient / np.where(at.value == 0, 1, at.value)[:, None]).real
        return float(np.log(total).mean()), inlying / total, slopes

    def scores(self, pose: Affine, ways: Floats, chances: Floats, slopes: Floats) -> Floats:
        """Each point's derivatives (n, k + d) of its term of L, along `ways` and then the shift."""
        volume = np.einsum("ij,kji->k", np.linalg.inv(pose.linear), ways)
        return chances[:, None] * np.hstack([rates_along(ways, self.points, slopes) + volume, slopes])

    def maximised(self, pose: Affine, outliers: float, model: str) -> Likely:
        """Newton steps, with the scores' outer product for the curvature, and a step length that adapts."""
        value, chances, slopes = self.terms(pose, outliers)
        rate = 1.0
        for _ in range(STEPS):
            ways = directions(pose.linear, model)
            scores = self.scores(pose, ways, chances, slopes)
            units = np.append(np.ones(len(ways)), np.full(pose.dim, self.sigma))
            curvature = (scores * units).T @ (scores * units)
            curvature += np.diag(1e-3 * np.diag(curvature) + 1e-6)
            step = units * np.linalg.solve(curvature, units * scores.sum(axis=0))
            promised = float(step @ scores.mean(axis=0))
            if rate * promised < 1e-5:
                break
            step *= min(rate, 0.3 / (np.abs(step[: len(ways)]).max() + 1e-300))
            linear = projected(pose.linear + np.tensordot(step[: len(ways)], ways, 1), model)
            trial = Affine.from_parts(linear, pose.shift + step[len(ways) :])
            share = float(np.clip(1 - chances.mean(), 1e-3, 0.9))
            found = self.terms(trial, share)
            gain = found[0] - value
            rate *= 1.5 if gain > 0.7 * rate * promised else 1 if gain > 0.3 * rate * promised else 0.4
            if gain > 0:
                pose, outliers, (value, chances, slopes) = trial, share, found
        return Likely(pose, outliers, value)


def most_likely(
    points: Floats,
    template: Shape,
    starts: list[Affine],
    model: str,
    widest: float,
    narrowest: float,
    workers: int | None,
) -> Affine:
    """Fit each start at the widest σ, then narrow σ for the best one while the likelihood rises."""
    stage = Likelihood(points, template, max(widest, narrowest), workers)
    best = max((stage.maximised(start, 0.1, model) for start in starts), key=lambda fit: fit.value)
    while stage.sigma > narrowest:
        stage = Likelihood(points, template, max(NARROWING * stage.sigma, narrowest), workers)
        fit = stage.maximised(best.pose, best.outliers, model)
        if fit.value < best.value:
            break
        best = fit
    return best.pose
