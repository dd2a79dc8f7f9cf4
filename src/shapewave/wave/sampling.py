"""Draws from a wave's density, by rejection sampling from the mixture of its atoms' envelopes."""

from typing import TYPE_CHECKING

import numpy as np

from shapewave.arrays import Floats

if TYPE_CHECKING:
    from shapewave.wave.wave import Wave

LEAST_BATCH, LARGEST_BATCH = 1 << 12, 1 << 20


def sample_density(wave: Wave, envelope: Wave, count: int, rng: np.random.Generator) -> Floats:
    """Points (count, d) drawn from |wave|², proposed from `envelope`, its atoms without their phases.

    The bound on the ratio is the largest seen so far, and earlier draws are judged again when it rises. A
    bound known in advance would reject nearly everything when atoms cancel, as in a difference of waves.
    """
    masses = np.abs(wave.amplitudes) * (wave.tau / wave.tau.max()) ** (wave.dim / 2)
    points, scores = np.empty((0, wave.dim)), np.empty(0)
    bound, drawn = 0.0, 0
    while len(points) < count:
        batch = int(
            np.clip(1.1 * (count - len(points)) * (drawn + 1) / (len(points) + 1), LEAST_BATCH, LARGEST_BATCH)
        )
        atoms = np.repeat(np.arange(len(masses)), rng.multinomial(batch, masses / masses.sum()))
        proposed = wave.shape.points[atoms] + rng.normal(size=(batch, wave.dim)) * np.sqrt(
            wave.tau[atoms, None] / 2
        )
        size = np.abs(wave(proposed))
        ratios = size / envelope(proposed).real * size
        bound, drawn = max(bound, ratios.max()), drawn + batch
        points, scores = np.vstack([points, proposed]), np.append(scores, ratios / (1 - rng.random(batch)))
        points, scores = points[scores > bound], scores[scores > bound]
    return points[rng.permutation(len(points))[:count]]
