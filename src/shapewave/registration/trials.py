"""The experiment of the paper's Fig. 2, for the demo and the benchmark."""

import numpy as np

from shapewave.arrays import Floats, lengths
from shapewave.geometry.rotations import plane_rotations
from shapewave.geometry.shape import Shape
from shapewave.geometry.transform import Affine
from shapewave.registration.register import register
from shapewave.registration.result import Registration

NOISE_LEVELS = (0.045, 0.06, 0.075, 0.09, 0.105)
# The paper's RMS errors at each level: the angle, and the two relative scales.
PAPER = (
    (0.006, 0.076, 0.046),
    (0.038, 0.057, 0.094),
    (0.008, 0.088, 0.027),
    (0.008, 0.052, 0.052),
    (0.006, 0.029, 0.042),
)


def standardised(shape: Shape) -> tuple[Shape, Affine]:
    """The shape with mean 0 and standard deviation 1 on each axis, and the map that makes it so."""
    deviations = shape.points.std(axis=0)
    transform = Affine.from_parts(np.diag(1 / deviations), -shape.points.mean(axis=0) / deviations)
    return transform(shape), transform


def trial_errors(
    template: Shape, points: Floats, noise: float, rng: np.random.Generator
) -> tuple[Floats, Registration]:
    """Add noise to points of a 2D template, rotate and scale them at random, and register them back."""
    angle, scales = rng.uniform(0, 2 * np.pi), rng.uniform(0.5, 2, 2)
    rotation = plane_rotations(np.array(angle))
    source = Affine.from_parts(scales[:, None] * rotation).inverse()(
        rng.permutation(rng.normal(points, noise))
    )
    fit = register(source, template, model="anisotropic")
    linear = fit.transform.jacobian(source[:1])[0]
    residual = linear / lengths(linear)[:, None] @ rotation.T
    return np.array([np.arctan2(residual[1, 0], residual[0, 0]), *(lengths(linear) / scales - 1)]), fit
