"""The verdict on a pose: its chance against its rivals and against none being right, and how firmly it is held."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from shapewave.arrays import Floats
from shapewave.registration.evidence import Candidate
from shapewave.registration.models import placed, scale_of
from shapewave.registration.pair import Pair
from shapewave.registration.result import RELIABLE, Doubt
from shapewave.registration.surfaces import Surface

# Cells of area that seem to resist a free motion: for clean points, and for those that scatter by NOISY cells or more.
LOOSE, NOISY = (0.2, 1.5), 0.2
ABOUT_AS_WELL = 0.1  # of the best pose's chance
INIT_PRIOR = 2.0  # log odds that a user's start adds
FEWEST = 50  # points whose normals mean something
COMPARED = 8000  # points
CHANCE_LEAD = 3.0  # standard errors by which one of two equal poses may lead


class Verdict(NamedTuple):
    confidence: float
    doubt: Doubt | None
    rivals: list[Floats]


def chances(odds: Sequence[float] | Floats, none: float = 0.0) -> Floats:
    """Of each of some distinct poses, given the log odds that none is right."""
    return np.asarray(softmax([*odds, none])[:-1])


def held(best: Candidate, rmse: float = np.inf) -> float:
    """The chance that the overlap fixes every degree of freedom."""
    loose = np.interp((rmse / best.target.cell) ** 2, (0, NOISY**2), LOOSE)
    return float(best.hold**2 / (best.hold**2 + loose**2))


def verdict(poses: Floats, chance: Floats, best: Candidate, fixed: float) -> Verdict:
    """On the first of the poses, given the chance that it is `fixed` in place."""
    confidence = float(chance[0]) * fixed
    rivals = [
        pose for pose, own in zip(poses[1:], chance[1:], strict=True) if own > ABOUT_AS_WELL * chance[0]
    ]
    doubt: Doubt | None
    if confidence >= RELIABLE:
        doubt = None
    elif chance.sum() < 0.5 and best.share < 0.5:
        doubt = "weak"
    elif fixed < RELIABLE:
        doubt = "slide" if best.slides else "spin"
    else:
        doubt = "rival" if chance[1:].sum() > 1 - chance.sum() else "weak"
    return Verdict(confidence, doubt, rivals)


def penalties(pair: Pair, poses: Floats) -> Floats:
    """Log odds to take from each of some poses that all cover one side, by a paired test on the full points.

    A small feature, such as a keyway, tells the poses of a nearly symmetric part apart. Voxels are too coarse for it.
    """
    scales = scale_of(poses, pair.model.dim)
    if scales[0] * pair.sources[0].radius > 1.1 * pair.targets[0].radius:
        small, surface, moves = pair.target, Surface.of(pair.source, pair.sources[0]), np.linalg.inv(poses)
    else:
        small, surface, moves, scales = pair.source, pair.surface, poses, np.ones(len(poses))
    matches = surface.match(placed(moves, small.some(COMPARED)).reshape(-1, small.dim))
    # What merely runs past an edge is no evidence, or the outline of a table would decide.
    gaps = np.abs(matches.heights) if len(surface.scan.points) >= FEWEST else matches.distances
    gaps = scales[:, None] * gaps.reshape(len(poses), -1)
    typical = max(3 * np.median(gaps, axis=1).min(), min(pair.cell / 4, 0.01 * pair.target.size))
    misses = 1 - 1 / (1 + (gaps / typical) ** 4)
    excess = misses - misses[misses.sum(axis=1).argmin()]
    # The floor stands for what differs between equal poses, as they are never fitted quite alike.
    leads = excess.sum(axis=1) / np.sqrt((excess**2).sum(axis=1) + 0.003 * excess.shape[1])
    # A handful of points cannot lead by so much.
    chance = CHANCE_LEAD * min(1, np.sqrt(excess.shape[1] / FEWEST))
    return np.asarray((leads / 4 + 2 * np.maximum(leads - chance, 0)) * CHANCE_LEAD / chance)
