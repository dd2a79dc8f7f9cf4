"""The warps that a deformable fit chooses among, their prior, and one step towards the most probable.

A warp is `features(x) @ coefficients`. The features come in bands: a constant, the coordinates, and the leading
modes of a Gaussian process at each of a few widths. The prior is centred on the nearest similarity, and each band
has an amplitude of its own. Lengths are in RMS radii, and arrays have a leading axis of b rival fits.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from shapewave.arrays import Floats, Ints
from shapewave.geometry.transform import Affine
from shapewave.geometry.warp import Warp, gaussian_basis
from shapewave.spatial.downsampling import evenly_spaced

WIDTHS = np.array([1.5, 0.7, 0.35])
MODES = {2: (16, 28, 32), 3: (24, 44, 48)}  # of each width
AMPLITUDES = np.array([100.0, 0.15, 0.5, 0.05, 0.01])  # shift, departure from a similarity, then each width
PRIOR_WEIGHTS = np.array([1e9, 2.0, 2.0, 0.2, 0.2])  # in those amplitudes, as a number of observations
CENTRES = 160
MATCH_NOISE = 0.005
LEAST_SCALE = 0.05
SCALE_RANGE = 0.35  # the standard deviation of the log scale between two sets of unit RMS radius
GIVEN_ROTATION_PRIOR = 5.0  # log odds for the rotation that the source came in, which decide a near tie


def downsampled(points: Floats, count: int) -> Floats:
    """At most `count` of a `Normalised` set's points, spread as all of them are."""
    return points[evenly_spaced(len(points), count)]


class Step(NamedTuple):
    change: Floats  # (b, k, d) to the coefficients
    amplitudes: Floats  # (b, bands) that the data suggest
    freedom: Floats  # (b,) how many numbers the data determine
    # (b,) with the known matches and Laplace's factor; the log likelihood makes it evidence
    log_prior: Floats


@dataclass(frozen=True, eq=False)
class WarpSpace:
    centres: Floats  # (c, d)
    modes: list[Floats]  # for each width, the basis functions' weights (c, modes)
    anchors: Floats  # (a, k) the features of source points whose images are known
    images: Floats  # (a, d)

    @classmethod
    def around(cls, points: Floats, anchors: Floats, images: Floats) -> WarpSpace:
        centres, modes = downsampled(points, CENTRES), []
        for covariance, count in zip(
            gaussian_basis(centres, centres, WIDTHS), MODES[points.shape[1]], strict=True
        ):
            values, vectors = np.linalg.eigh(covariance)
            kept = np.flatnonzero(values > 1e-8 * values[-1])[-count:]
            modes.append(vectors[:, kept] / np.sqrt(values[kept]))
        space = cls(centres, modes, anchors, images)
        return replace(space, anchors=space.features(anchors))

    @property
    def dim(self) -> int:
        return int(self.centres.shape[1])

    @property
    def bands(self) -> Ints:
        """Each feature's band."""
        sizes = [1, self.dim, *(modes.shape[1] for modes in self.modes)]
        return np.repeat(np.arange(len(sizes)), sizes)

    def smoothest(self) -> WarpSpace:
        """The part of the space with only the widest basis functions. Its features come first in the whole."""
        return replace(self, modes=self.modes[:1], anchors=self.anchors[:, self.bands <= 2])

    def features(self, points: Floats) -> Floats:
        heights = gaussian_basis(points, self.centres, WIDTHS[: len(self.modes)])
        return np.column_stack(
            [np.ones(len(points)), points, *map(np.matmul, heights, self.modes, strict=True)]
        )

    def padded(self, coefficients: Floats) -> Floats:
        """Coefficients (b, fewer, d) of a smoother warp, in this space."""
        return np.pad(coefficients, ((0, 0), (0, len(self.bands) - coefficients.shape[1]), (0, 0)))

    def warp(self, coefficients: Floats) -> Warp:
        weights = [modes @ coefficients[self.bands == band] for band, modes in enumerate(self.modes, 2)]
        affine = Affine.from_parts(coefficients[self.bands == 1].T, coefficients[0])
        return Warp(affine, self.centres, WIDTHS, np.array(weights))

    def step(self, coefficients: Floats, amplitudes: Floats, curvature: Floats, slope: Floats) -> Step:
        """Newton's step, given the log likelihood's slope (b, k, d) and its curvature.

        That is (b, k, k) if it is alike along every axis, and (b, kd, kd) otherwise.
        """
        count, size, dim = coefficients.shape
        bands, coupled = self.bands, curvature.shape[1] // size
        left, stretches, right = np.linalg.svd(coefficients[:, 1 : 1 + dim])
        scales, rotations = np.maximum(stretches.mean(axis=1), LEAST_SCALE)[:, None], left @ right
        departures = coefficients.copy()
        departures[:, 1 : 1 + dim] -= scales[..., None] * rotations
        precisions = (scales * amplitudes[:, bands]) ** -2

        misses = (self.images - self.anchors @ coefficients) / MATCH_NOISE
        slope = slope + self.anchors.T @ misses / MATCH_NOISE - precisions[..., None] * departures
        curvature = curvature + np.kron(self.anchors.T @ self.anchors, np.eye(coupled)) / MATCH_NOISE**2
        diagonal, stiffness = np.arange(size * coupled), precisions.repeat(coupled, axis=1)
        curvature[:, diagonal, diagonal] += stiffness
        covariance = np.linalg.inv(curvature)
        change = (covariance @ slope.reshape(count, size * coupled, -1)).reshape(slope.shape)

        # MacKay's update (1992): a band's variance is its sum of squares over its effective degrees of freedom.
        determined = 1 - stiffness * covariance[:, diagonal, diagonal]
        freedom = dim * determined.reshape(count, size, -1).mean(axis=2)
        members = bands[:, None] == np.arange(len(AMPLITUDES))
        squares = ((departures + change) ** 2).sum(axis=2) / scales**2 @ members
        learned = np.sqrt((squares + PRIOR_WEIGHTS * AMPLITUDES**2) / (freedom @ members + PRIOR_WEIGHTS))

        occam = dim / coupled * (np.linalg.slogdet(curvature)[1] - np.log(stiffness).sum(axis=1))
        cost = (precisions * (departures**2).sum(axis=2)).sum(axis=1) + (misses**2).sum(axis=(1, 2))
        ratios = (AMPLITUDES / amplitudes) ** 2
        surprise = (ratios - 1 - np.log(ratios)) @ PRIOR_WEIGHTS + (np.log(scales[:, 0]) / SCALE_RANGE) ** 2
        as_given = GIVEN_ROTATION_PRIOR * np.exp(-((rotations - np.eye(dim)) ** 2).sum(axis=(1, 2)))
        return Step(change, learned, freedom.sum(axis=1), as_given - 0.5 * (cost + occam + surprise))
