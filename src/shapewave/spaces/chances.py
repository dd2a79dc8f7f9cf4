"""What turns a classifier's scores into chances, and its distances into novelty."""

from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from shapewave.arrays import Floats, Ints, dots

DEVIATIONS, LEAST_DEVIATION = 3.0, 0.25  # of the log distance to the nearest of one's own class


def left_out(features: Floats, truth: Floats, ridge: Any) -> Floats:
    """What a fitted ridge regression would predict for each row without it."""
    centred = features - features.mean(axis=0)
    weights = np.linalg.solve(centred.T @ centred + ridge.alpha_ * np.eye(centred.shape[1]), centred.T).T
    leverage = dots(centred, weights) + 1 / len(features)
    return np.asarray(truth - (truth - ridge.predict(features)) / (1 - leverage)[:, None])


def sharpness(scores: Floats, members: Ints) -> float:
    """The inverse temperature that fits held-out scores. As Platt (1999) does, it allows for one more mistake."""
    count, classes = scores.shape
    truth = (np.eye(classes)[members] * count + 1 / classes) / (count + 1)
    unit = float(scores.std()) or 1.0

    def loss(log: float) -> float:
        return float(-(truth * log_softmax(scores * np.exp(log) / unit, axis=1)).sum())

    return float(np.exp(minimize_scalar(loss, bounds=(-5, 5)).x) / unit)


def novelty_limits(distances: Floats, anchors: Ints, members: Ints, least: float) -> Floats:
    """For each class, how far its members can be from their nearest other anchor; from distances (m, anchors)."""
    same = (members[:, None] == members[anchors]) & (np.arange(len(members))[:, None] != anchors)
    known = same.any(axis=1)
    if not known.any():  # with one shape to a class, half the way to the next class
        return np.full(members.max() + 1, max(np.sort(distances, axis=1)[:, 1].min() / 2, least))
    logs, own = np.log(np.where(same, distances, np.inf).min(axis=1)[known] + least), members[known]
    # Each class counts the whole set's mean as one more member.
    means = (np.bincount(own, logs, members.max() + 1) + logs.mean()) / (
        np.bincount(own, minlength=members.max() + 1) + 1
    )
    return np.asarray(np.exp(means + DEVIATIONS * max((logs - means[own]).std(), LEAST_DEVIATION)))
