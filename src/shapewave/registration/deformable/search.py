"""The search for a warp: expectation maximisation from many starts at once, on few points.

The mixture is that of coherent point drift (Myronenko and Song 2010), with deterministic annealing.

Target points are either clutter or noisy images of source points. In a mixture a source point may have any
number of images, and in a matching one at most. The evidence chooses among fits of both kinds.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from shapewave.arrays import Array, Bools, Floats, in_3d
from shapewave.registration.deformable.matching import match_softly
from shapewave.registration.deformable.space import AMPLITUDES, WarpSpace, downsampled
from shapewave.registration.deformable.starts import RESTARTS, Schedule
from shapewave.runtime.threads import in_chunks

SEARCH_POINTS = {2: 128, 3: 200}
CONVERGENCE_POINTS, DENSE = 500, 1500
LEAST_NOISE = 1e-4
ANNEALED_NOISE = 0.06
ANNEALING_STEPS = 20
ANNEALED = {2: 400, 3: 12}  # starts; more are first screened
SCREENING_POINTS, SCREENING_STEPS = 100, 6
ANNEALING_SWEEPS, CONVERGENCE_SWEEPS = 3, 10  # of belief propagation
SEMIFINALISTS, FINALISTS = {2: 8, 3: 4}, {2: 2, 3: 1}  # of each kind
SAME_POSE = 0.1  # a distance between two fits' affine parts
RIVAL_POSE = 0.6  # a mean distance between two fits' points
POSES = 4  # that are compared for the verdict
BLURRED = 0.035  # a noise that hides the gaps between samples
EFFECTIVE_POINTS = 25  # independent observations that a shape is worth
MOMENTUM = 0.9
INLIER_PRIOR_WEIGHT = 10  # the prior against calling everything clutter, as a number of explained points


class Fits(NamedTuple):
    """Rival fits, one a row."""

    coefficients: Floats  # (b, k, d)
    amplitudes: Floats  # (b, bands)
    noise: Floats  # (b,) along each axis
    explained: Floats  # (b,) the share of the target that is not clutter
    exclusive: Bools  # (b,) whether it is a matching
    evidence: Floats  # (b,) its logarithm, against a target that is all clutter

    def take(self, rows: Array | slice) -> Fits:
        return Fits._make(field[rows] for field in self)

    def joined(self, others: Fits) -> Fits:
        return Fits._make(map(np.concatenate, zip(self, others, strict=True)))

    def ranked(self) -> Fits:
        return self.take(np.argsort(-self.evidence, kind="stable"))

    def ahead_of(self, before: Fits) -> Fits:
        """Nesterov's look ahead. Without it, a warp slides along the shape very slowly."""
        lead = MOMENTUM * (self.coefficients - before.coefficients)
        return self._replace(coefficients=self.coefficients + lead)

    def best(self, count: int) -> Fits:
        """The best `count` mixtures and the best `count` matchings, best first and without repeats."""
        ranked = self.ranked()
        poses = ranked.coefficients[:, : 1 + ranked.coefficients.shape[2]]
        alike = np.linalg.norm(poses[:, None] - poses, axis=(2, 3)) < SAME_POSE
        ranked = ranked.take(
            ~np.tril(alike & (ranked.exclusive[:, None] == ranked.exclusive), -1).any(axis=1)
        )
        places = np.where(ranked.exclusive, ranked.exclusive.cumsum(), (~ranked.exclusive).cumsum())
        return ranked.take(places <= count)


class Pair(NamedTuple):
    """Both sets, centred and of unit RMS radius."""

    source: Floats
    target: Floats
    volume: float  # that clutter is spread over

    @property
    def is_dense(self) -> bool:
        """Few points need the warp's prior to say where they go. Many are better left to their waves."""
        return min(len(self.source), len(self.target)) > DENSE

    def downsampled(self, count: int) -> Pair:
        """Downsampled to `count` source points, keeping the ratio of the two counts within limits."""
        in_ratio = len(self.target) * min(count, len(self.source)) // len(self.source)
        target = downsampled(self.target, min(max(in_ratio, count), 3 * count))
        return self._replace(source=downsampled(self.source, count), target=target)

    def against_clutter(self, share: Floats, exclusive: Bools) -> tuple[Floats, Floats]:
        """A source point's weight over the clutter's density, and the log evidence if nothing matched."""
        m, n = len(self.source), len(self.target)
        explained = np.clip(share * n, 0.5, np.where(exclusive, min(m, n), n) - 0.5)
        missed = np.where(exclusive, 1 - explained / m, 1.0)
        baseline = n * np.log(1 - explained / n) + INLIER_PRIOR_WEIGHT * np.log(explained / n)
        baseline += exclusive * explained + m * np.log(missed)
        return explained / m / missed * self.volume / (n - explained), baseline


def search(space: WarpSpace, pair: Pair, starts: list[tuple[Floats, Schedule]]) -> tuple[Fits, Fits, Floats]:
    """The best fit; those in other poses; and how far each of those lags, in log odds.

    A start's pose (d + 1, d) is a shift over a matrix that multiplies rows.
    """
    smooth, few = space.smoothest(), pair.downsampled(SEARCH_POINTS[space.dim])
    poses = smooth.padded(np.array([pose for pose, _ in starts]))
    schedules = [schedule for _, schedule in starts]
    if len(starts) > (kept := ANNEALED[space.dim]):
        screened = _anneal(smooth, pair.downsampled(SCREENING_POINTS), poses, schedules, SCREENING_STEPS, 1)
        rows = np.sort(np.argsort(-screened.evidence, kind="stable")[:kept])
        poses, schedules = poses[rows], [schedules[row] for row in rows]
    fits = _anneal(smooth, few, poses, schedules)
    others = converge(smooth, few, fits.best(SEMIFINALISTS[space.dim]), 12)
    fits = others.best(FINALISTS[space.dim])
    # A good fit may have left a limb behind, or be a mixture where a matching would do better.
    again = _anneal(smooth, few, fits.coefficients.repeat(len(RESTARTS), axis=0), RESTARTS * len(fits.noise))
    others = others.joined(converge(smooth, few, again, 8))
    fits, more = others.best(FINALISTS[space.dim]), pair.downsampled(CONVERGENCE_POINTS)
    fits = converge(space, more, fits._replace(coefficients=space.padded(fits.coefficients)), 6)
    if not pair.is_dense:
        fits = converge(space, more, fits.best(1), 16)
    best = fits.best(1).take(slice(1))
    others = others._replace(coefficients=space.padded(others.coefficients))
    return best, *_rivals(space, more, best, others)


def _rivals(space: WarpSpace, pair: Pair, best: Fits, others: Fits) -> tuple[Fits, Floats]:
    """Each pose is fitted again, blurred: a sharp fit's evidence holds the luck of where the samples fell.

    Neighbours' misfits are alike, so the lags are tempered.
    """
    fits = best.joined(others.ranked())
    images = space.features(pair.source) @ fits.coefficients
    alike = np.linalg.norm(images[:, None] - images, axis=3).mean(axis=2) < RIVAL_POSE
    fits = fits.take(np.flatnonzero(~np.tril(alike, -1).any(axis=1))[:POSES])
    level = fits._replace(
        amplitudes=np.tile(AMPLITUDES, (len(fits.noise), 1)),
        noise=np.full_like(fits.noise, ANNEALED_NOISE),
        exclusive=np.zeros_like(fits.exclusive),
    )
    evidence = converge(space, pair, level, 6, BLURRED).evidence
    return fits.take(slice(1, None)), (evidence[0] - evidence[1:]) * min(
        1, EFFECTIVE_POINTS / len(pair.source)
    )


def _anneal(
    space: WarpSpace,
    pair: Pair,
    coefficients: Floats,
    schedules: list[Schedule],
    steps: int = ANNEALING_STEPS,
    more: int = 4,
) -> Fits:
    noise, slack, matched, exclusive = map(np.array, zip(*schedules, strict=True))
    explained = matched * np.where(exclusive, min(1, len(pair.source) / len(pair.target)), 1)
    features, amplitudes = space.features(pair.source), np.tile(AMPLITUDES, (len(noise), 1))
    for progress in np.linspace(0, 1, steps):
        amplitudes[:, 1:] = np.outer(slack ** (1 - progress), AMPLITUDES[1:])
        cooled = noise ** (1 - progress) * ANNEALED_NOISE**progress
        held = Fits(coefficients, amplitudes, cooled, explained, exclusive, np.zeros(len(noise)))
        fits = _improve(space, pair, features, held, ANNEALING_SWEEPS)
        coefficients = fits.coefficients
    return converge(space, pair, fits, more)


def converge(space: WarpSpace, pair: Pair, fits: Fits, steps: int, least_noise: float = 0.0) -> Fits:
    """Steps in which the noise, the amplitudes and the clutter's share are learned too."""
    features, before = space.features(pair.source), fits
    for _ in range(steps):
        before, fits = fits, _improve(space, pair, features, fits.ahead_of(before), CONVERGENCE_SWEEPS)
        fits = fits._replace(noise=np.maximum(fits.noise, least_noise))
    return fits


def _improve(space: WarpSpace, pair: Pair, features: Floats, fits: Fits, sweeps: int) -> Fits:
    """One step for every fit. The evidence is that of the fit before the step."""
    count, dim, variances = len(fits.noise), space.dim, fits.noise**2
    weights, baseline = pair.against_clutter(fits.explained, fits.exclusive)
    peaks = weights / (2 * np.pi * variances) ** (dim / 2)
    moved = in_3d((features @ fits.coefficients).reshape(-1, dim)).reshape(count, -1, 3)
    sums, log_sums = np.empty((count, len(features), 5)), np.empty(count)
    target = in_3d(pair.target).T.copy()
    task = partial(match_softly, (moved, variances, peaks, fits.exclusive), target, sweeps, (sums, log_sums))
    in_chunks(task, count, label="matching", first=1)
    masses, squares, pulls = sums[..., :1], sums[..., 1].sum(axis=1), sums[..., 2 : 2 + dim]

    precisions = 1 / variances[:, None, None]
    curvature, slope = features.T @ (precisions * masses * features), features.T @ (precisions * pulls)
    step = space.step(fits.coefficients, fits.amplitudes, curvature, slope)
    shifts, total = features @ step.change, masses.sum(axis=(1, 2))
    squares += (shifts * (masses * shifts - 2 * pulls)).sum(axis=(1, 2))
    return fits._replace(
        coefficients=fits.coefficients + step.change,
        amplitudes=step.amplitudes,
        noise=np.sqrt(np.maximum(squares / np.maximum(dim * total - step.freedom, 1), LEAST_NOISE**2)),
        explained=total / len(pair.target),
        evidence=baseline + log_sums + step.log_prior,
    )
