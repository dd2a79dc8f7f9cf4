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

    def __init__(self, points: Floats, template: Shape, sigma: float) -> None:
        self.points, self.sigma = points, sigma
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

    def terms(self, pose: Affine, outliers: float) -> tuple[float, Floats, Floats]:
        """L, each point's chance of being no outlier, and the gradient of log p where it lands."""
        at = self.wave.atoms.at_points(pose.apply(self.points), floor=NEGLIGIBLE, gradient=True)
        inlying = np.abs(at.value * np.exp(at.shift)) ** 2 * (
            (1 - outliers) * abs(np.linalg.det(pose.linear)) / self.squared_norm
        )
        total = inlying + outliers / self.volume
        slopes = 2 * (at.gradient / np.where(at.value == 0, 1, at.value)[:, None]).real
        return float(np.log(total).mean()), inlying / total, slopes

    def scores(self, pose: Affine, tangents: Floats, chances: Floats, slopes: Floats) -> Floats:
        """Each point's derivatives (n, k + d) of its term of L, along `tangents` and then the shift."""
        volume = np.einsum("ij,kji->k", np.linalg.inv(pose.linear), tangents)
        return chances[:, None] * np.hstack([rates_along(tangents, self.points, slopes) + volume, slopes])

    def maximised(self, pose: Affine, outliers: float, model: str) -> Likely:
        """BHHH steps (Berndt et al. 1974) of adaptive length: the scores' outer product stands for the curvature."""
        value, chances, slopes = self.terms(pose, outliers)
        rate = 1.0
        for _ in range(STEPS):
            tangents = directions(pose.linear, model)
            scores = self.scores(pose, tangents, chances, slopes)
            units = np.append(np.ones(len(tangents)), np.full(pose.dim, self.sigma))
            curvature = (scores * units).T @ (scores * units)
            curvature += np.diag(1e-3 * np.diag(curvature) + 1e-6)
            step = units * np.linalg.solve(curvature, units * scores.sum(axis=0))
            promised = float(step @ scores.mean(axis=0))
            if rate * promised < 1e-5:
                break
            step *= min(rate, 0.3 / (np.abs(step[: len(tangents)]).max() + 1e-300))
            linear = projected(pose.linear + np.tensordot(step[: len(tangents)], tangents, 1), model)
            trial = Affine.from_parts(linear, pose.shift + step[len(tangents) :])
            share = float(np.clip(1 - chances.mean(), 1e-3, 0.9))
            found = self.terms(trial, share)
            gain = found[0] - value
            rate *= 1.5 if gain > 0.7 * rate * promised else 1 if gain > 0.3 * rate * promised else 0.4
            if gain > 0:
                pose, outliers, (value, chances, slopes) = trial, share, found
        return Likely(pose, outliers, value)


def most_likely(
    points: Floats, template: Shape, starts: list[Affine], model: str, widest: float, narrowest: float
) -> Affine:
    """Fit each start at the widest σ, then narrow σ for the best one while the likelihood rises."""
    stage = Likelihood(points, template, max(widest, narrowest))
    best = max((stage.maximised(start, 0.1, model) for start in starts), key=lambda fit: fit.value)
    while stage.sigma > narrowest:
        stage = Likelihood(points, template, max(NARROWING * stage.sigma, narrowest))
        fit = stage.maximised(best.pose, best.outliers, model)
        if fit.value < best.value:
            break
        best = fit
    return best.pose
