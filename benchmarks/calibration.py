"""Fits the weights in `registration/evidence.py`, on the half of the data that the defaults are tuned on."""

from itertools import chain

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

import shapewave as sw
from benchmarks import pairs
from benchmarks.common import run
from shapewave.registration.evidence import WEIGHTS
from shapewave.registration.models import Model
from shapewave.registration.pair import Pair
from shapewave.registration.scans import Scan
from shapewave.registration.search import APART, FINALISTS, distinct, rounds

RIDGE = 0.02
# What is known beforehand. A prior counts once at most, and symmetric parts would teach that covering more is worse.
BOUNDS = {"sides": (0, 1), "area": (0.15, None), "share": (None, 0), "shrinkage": (None, 0)}


def training_sets(data):
    return {
        "3DMatch": pairs.room_pairs(data, "3DMatch", pairs.TUNED, 150),
        "3DLoMatch": pairs.room_pairs(data, "3DLoMatch", pairs.TUNED, 300),
        "objects": pairs.object_pairs(data, 0, 104),
        "outlines": pairs.outline_pairs(data, 0, 200),
        "laser scans": pairs.laser_pairs(150, 0),
        "unrelated": chain(
            pairs.other_rooms(data, pairs.TUNED, 80),
            pairs.object_pairs(data, 0, 56, related=False),
            pairs.box_pairs(16, 0),
            pairs.random_pairs(20, 0),
            pairs.outline_pairs(data, 0, 200, related=False),
            pairs.laser_pairs(80, 1, related=False),
        ),
    }


class Race:
    """All the candidates of one pair, and which are right."""

    def __init__(self, given):
        self.dim = given.source.shape[1]
        pair = Pair.of(
            Scan(sw.Shape(given.source)), Scan(sw.Shape(given.target)), Model(given.model, self.dim)
        )
        found = list(chain(*rounds(pair, mirror=False)))
        self.poses, self.measures = np.array([x.pose for x in found]), np.array([x.measures for x in found])
        self.right = np.array([given.is_right(pair.transform_of(pose)) for pose in self.poses])
        self.sides = [Outline(side) for side in (pair.sources[0], pair.targets[0])]

    def finalists(self, weights):
        """Their measures and whether each is right, padded, and then the same for none of them."""
        order = np.argsort(-self.measures @ weights, kind="stable")
        rows = order[distinct(self.poses[order], *self.sides, APART, FINALISTS)]
        measures, right, present = (
            np.zeros((FINALISTS + 1, len(weights))),
            *np.zeros((2, FINALISTS + 1), bool),
        )
        measures[: len(rows)], right[: len(rows)], present[: len(rows)] = (
            self.measures[rows],
            self.right[rows],
            True,
        )
        right[-1], present[-1] = not right.any(), True
        return measures, right, present


class Outline:
    """As much of a sample as `distinct` reads."""

    def __init__(self, sample):
        self.points, self.radius, self.dim = sample.points, sample.radius, sample.dim


def fit(races, weights):
    """The finalists depend on the weights, so they are picked again a few times."""
    for _ in range(4):
        measures, right, present = map(
            np.array, zip(*(race.finalists(weights) for race in races), strict=True)
        )

        def loss(weights):
            odds, ridge = np.where(present, measures @ weights, -np.inf), RIDGE * np.append(0, weights[1:])
            good = np.where(right, odds, -np.inf)
            slope = np.einsum("rc,rck->k", softmax(odds, axis=1) - softmax(good, axis=1), measures)
            return np.sum(
                logsumexp(odds, axis=1) - logsumexp(good, axis=1)
            ) + ridge @ weights, slope + 2 * ridge

        weights = minimize(
            loss, weights, jac=True, bounds=[BOUNDS.get(name, (None, None)) for name in WEIGHTS]
        ).x
    return weights


def weights(data):
    races, start = (
        [Race(given) for given in chain(*training_sets(data).values())],
        np.array(list(WEIGHTS.values())),
    )
    found = [fit([race for race in races if race.dim == dim], start[:, dim - 2]) for dim in (2, 3)]
    for name, flat, solid in zip(WEIGHTS, *found, strict=True):
        print(f'    "{name}": ({flat:.2f}, {solid:.2f}),')


if __name__ == "__main__":
    run(weights)
