"""Newton's method on many poses at once, for any model and any loss."""

from typing import NamedTuple, Protocol

import numpy as np

from shapewave.arrays import Bools, Floats, dots, lengths
from shapewave.registration.models import Model


class Expansion(NamedTuple):
    """A loss about m poses, to second order in the 12 entries of a change of pose."""

    values: Floats  # (m,)
    slopes: Floats  # (m, 12)
    curvatures: Floats  # (m, 12, 12)

    def within(self, model: Model, poses: Floats) -> Expansion:
        """The same in a model's own parameters."""
        tangents = model.tangents(poses)
        return Expansion(
            self.values, dots(tangents, self.slopes[:, None]), tangents @ self.curvatures @ tangents.mT
        )


class Loss(Protocol):
    unit: float  # the length of a shift that counts as much as a radian
    tolerance: float  # steps shorter than this, as of the last call, are not worth taking
    damping: float  # share of the mean curvature that holds back what the data leaves free
    # Least squares gives Gauss-Newton steps, which are all taken. Any other curvature is a first guess for BFGS.
    is_least_squares: bool

    def __call__(self, poses: Floats) -> Expansion: ...


def optimised(
    loss: Loss, model: Model, poses: Floats, steps: int, *, longest: float = 0.3, rounding: float = 1e-13
) -> tuple[Floats, Expansion]:
    """Poses (m, 4, 4) after some steps down the loss, and the loss there. A rise within `rounding` is none."""
    here = loss(poses).within(model, poses)
    for _ in range(steps):
        step = newton_steps(here.curvatures, here.slopes, loss.damping)
        if np.abs(step).max() < loss.tolerance:
            break
        step /= np.maximum(1, lengths(step) / longest)[:, None]
        trials = model.moved(poses, step, loss.unit)
        there = loss(trials).within(model, trials)
        if loss.is_least_squares:
            poses, here = trials, there
            continue
        better = there.values <= here.values + rounding
        poses = np.where(better[:, None, None], trials, poses)
        here = Expansion(
            np.where(better, there.values, here.values),
            np.where(better[:, None], there.slopes, here.slopes),
            _secant_update(here.curvatures, step, there.slopes - here.slopes, better),
        )
    return poses, here


def newton_steps(curvatures: Floats, slopes: Floats, damping: float) -> Floats:
    size = slopes.shape[-1]
    ridges = damping * np.trace(curvatures, axis1=-2, axis2=-1) / size + 1e-300
    return np.asarray(
        -np.linalg.solve(curvatures + ridges[..., None, None] * np.eye(size), slopes[..., None])[..., 0]
    )


def _secant_update(curvatures: Floats, steps: Floats, changes: Floats, better: Bools) -> Floats:
    """BFGS where the loss bends upward along the step. Elsewhere the next step is longer, or shorter if this failed."""
    bends, expected = dots(steps, changes), dots(curvatures, steps[:, None])
    convex = bends > 1e-18
    gained, lost = (
        vectors[:, :, None] * vectors[:, None] / np.where(convex, dots(steps, vectors), 1)[:, None, None]
        for vectors in (changes, expected)
    )
    rescaled = curvatures * np.where(better, 1 / 3, 4)[:, None, None]
    return np.where(convex[:, None, None], curvatures + gained - lost, rescaled)
