"""Where the search for a warp begins: the poses and schedules to try."""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Floats
from shapewave.geometry.rotations import circle_rotations, icosahedral_rotations, with_reflections
from shapewave.registration.deformable.normalisation import Normalised, quantised

ANGLES = 12
SHIFT = 0.4  # how far a partial target's centre is tried from the source's


class Schedule(NamedTuple):
    """How one start is annealed."""

    noise: float  # at first
    slack: float  # the factor on the prior's amplitudes at first
    matched: float  # the share of the target, or in a matching of the smaller set, that is held to match
    exclusive: bool  # whether it is a matching


FLEXIBLE = Schedule(0.5, 1.0, 0.99, True)
STIFF = Schedule(0.25, 0.3, 0.95, True)
MIXTURE = Schedule(0.35, 0.3, 0.8, False)
PARTIAL = Schedule(0.2, 0.05, 0.65, False)
GENTLE = [STIFF._replace(noise=0.1), MIXTURE._replace(noise=0.1)]
RESTARTS = [
    FLEXIBLE._replace(noise=0.3),
    FLEXIBLE._replace(noise=0.15),
    Schedule(0.15, 1.0, 0.9, False),
    PARTIAL._replace(noise=0.12),
]
AT_EVERY_ROTATION = {  # the scales to try under each schedule, in ratios of the two RMS radii
    2: [(FLEXIBLE, [1.0]), (MIXTURE, [1.0]), (STIFF, [1.0, 0.7, 1.4]), (PARTIAL, [0.8, 1.25])],
    3: [(STIFF._replace(noise=0.3), [1.0]), (PARTIAL, [1.0])],
}


def in_place(source: Normalised, target: Normalised) -> list[tuple[Floats, Schedule]]:
    """Starts that leave the source where it is."""
    scale = quantised(np.eye(len(source.centre)) * source.radius / target.radius)
    pose = np.vstack([target.inward(source.centre), scale])
    return [(pose, schedule) for schedule in (FLEXIBLE, STIFF, MIXTURE, *GENTLE)]


def from_any_pose(source: Normalised, target: Normalised, *, mirror: bool) -> list[tuple[Floats, Schedule]]:
    """Starts at rotations that cover all rotations, and a few more about the rotation that the source came in."""
    dim = len(source.centre)
    rotations = circle_rotations(ANGLES) if dim == 2 else icosahedral_rotations()
    if mirror:
        rotations = with_reflections(rotations)
    rotated = [
        (np.vstack([np.zeros(dim), scale * matrix]), schedule)
        for matrix in source.axes @ rotations @ target.axes.T
        for schedule, scales in AT_EVERY_ROTATION[dim]
        for scale in scales
    ]
    shifted = [
        (np.vstack([shift, scale * np.eye(dim)]), STIFF._replace(noise=0.18, slack=1.0))
        for shift in SHIFT * np.vstack([np.zeros(dim), source.axes.T, -source.axes.T])
        for scale in (0.75, 1.0, 1.35)
    ]
    return rotated + shifted
