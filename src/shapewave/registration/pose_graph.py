"""All poses adjusted together, which spreads the error around every loop (Lu and Milios 1997)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, eye_array
from scipy.sparse.linalg import spsolve

from shapewave.arrays import Floats, dots
from shapewave.registration.models import Model

ROUNDS = 10
FREE = 1e-9  # of the mean information, which holds what no edge does


class Edge(NamedTuple):
    source: int
    target: int
    pose: Floats
    information: Floats  # (12, 12) for a change of that pose: the curvature of its plane distances


def adjusted(poses: Floats, edges: Sequence[Edge], model: Model, unit: float, slack: float) -> Floats:
    """By Gauss-Newton steps. An edge that the others lift more than `slack` off its overlap loses its weight."""
    sources, targets, measured, information = (np.array(column) for column in zip(*edges, strict=True))
    tangents = model.tangents(poses)
    changes, count = np.pad(tangents.reshape(-1, 3, 4), [(0, 0), (0, 1), (0, 0)]), len(tangents)
    columns = np.hstack([ends[:, None] * count + np.arange(count) for ends in (sources, targets)])
    matched = np.trace(information[:, 3::4, 3::4], axis1=1, axis2=2) + 1e-9
    inverses = np.linalg.inv(measured[:, :3, :3])

    def as_change(differences: Floats) -> Floats:
        """Of matrices (..., edges, 4, 4), in the form that `information` takes."""
        parts = differences[..., :3, :3] @ inverses, differences[..., :3, 3:] / unit
        return np.concatenate(parts, axis=-1).reshape(*differences.shape[:-2], 12)

    for number in range(ROUNDS):
        motions = changes[:, None] @ poses
        motions[..., 3] = unit * changes[:, None, :, 3]
        back = np.linalg.inv(poses[targets])
        relative = back @ poses[sources]
        errors = as_change(relative - measured)
        rates = as_change(
            np.concatenate([back @ motions[:, sources], -back @ motions[:, targets] @ relative])
        )
        rates = rates.swapaxes(0, 1)
        lifts = unit**2 * dots(errors, dots(information, errors[:, None])) / matched
        # Long loops start far from closed, so the weights narrow by degrees.
        weights = 1 / (1 + lifts / (slack**2 * 4.0 ** max(0, ROUNDS // 2 - number))) ** 2
        weighted, size = rates @ (weights[:, None, None] * information), len(poses) * count
        places = np.broadcast_arrays(columns[:, :, None], columns[:, None])
        curvature = coo_array(((weighted @ rates.mT).ravel(), [x.ravel() for x in places]), (size, size))
        slope = np.bincount(columns.ravel(), dots(weighted, errors[:, None]).ravel(), size)
        steps = spsolve((curvature + FREE * matched.mean() * eye_array(size)).tocsc(), -slope)
        poses = model.moved(poses, steps.reshape(-1, count), unit)
    return poses
