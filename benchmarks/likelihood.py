"""The maximum-likelihood wave against scikit-learn's Gaussian mixtures."""

import numpy as np
from sklearn.mixture import GaussianMixture

import shapewave as sw
from benchmarks.common import header, row, run, timed
from benchmarks.outlines import even_points, iou, outline_set, region, smoothed
from shapewave import examples

SHAPES, TRAINING, HELD_OUT = 30, 1000, 2000


def drawn(outline, rng):
    """Oriented points to fit and bare points to score, drawn independently by length."""
    points, normals = even_points([outline], 100_000)
    training, held_out = np.split(rng.permutation(len(points))[: TRAINING + HELD_OUT], [TRAINING])
    return sw.Shape(points[training], normals[training]), points[held_out]


def unit_outlines(data, name, count):
    """Outlines from all over a set, with an RMS radius of 1."""
    shapes = outline_set(data, name)[0]
    for index in np.linspace(0, len(shapes) - 1, count).astype(int):
        outline = smoothed(shapes[index][0])
        yield (outline - outline.mean(axis=0)) / np.sqrt(outline.var(axis=0).sum())


def against_mixtures(data, counts=(8, 16, 32, 64), shapes=SHAPES):
    """Likelihoods are mean log densities of held-out points, in nats."""
    header(
        "set", "atoms", "wave", "spherical", "full", "wave ahead of spherical", "IoU", "worst IoU",
        "zero phase closed", "wave, ms", "spherical, ms", "full, ms",
    )  # fmt: skip
    sw.fit_wave(examples.circle(), n_atoms=8)
    for name in ("thakoor-planes", "cells"):
        for count in counts:
            rng, table = np.random.default_rng(0), []
            for outline in unit_outlines(data, name, shapes):
                shape, held_out = drawn(outline, rng)
                wave, seconds = timed(lambda: sw.fit_wave(shape, n_atoms=count))
                scores, times = zip(*mixtures(shape.points, count, held_out), strict=True)
                overlap = iou(region(sw.reconstruct(wave).rings), region([outline]))
                closed = sw.zero_phase(wave).closed
                table.append([wave.log_density(held_out).mean(), *scores, overlap, closed, seconds, *times])
            ours, spherical, full, overlaps, closed, *times = np.array(table).T
            row(
                name, count, ours.mean(), spherical.mean(), full.mean(), f"{sum(ours >= spherical)} of {shapes}",
                overlaps.mean(), overlaps.min(), f"{closed.sum():.0f} of {shapes}", *1e3 * np.mean(times, axis=1),
            )  # fmt: skip


def mixtures(points, count, held_out):
    """The held-out likelihood and the time of a spherical, then a full-covariance mixture."""
    for kind in ("spherical", "full"):
        mixture = GaussianMixture(count, covariance_type=kind, random_state=0)
        seconds = timed(lambda: mixture.fit(points))[1]
        yield mixture.score(held_out), seconds


if __name__ == "__main__":
    run(against_mixtures)
