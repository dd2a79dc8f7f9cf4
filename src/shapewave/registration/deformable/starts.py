"""Where the search for a warp begins: each set's own frame, and the poses and schedules to try."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Floats, distinct_rows, lengths
from shapewave.geometry.rotations import even_turns, icosahedral_rotations, own_axes, with_mirror_images
from shapewave.kernels.tree import build_tree

ANGLES = 12
FAR = 4.0  # median radii, past which a point does not count towards the spread
GRAIN = 2.0**-26  # coordinates are rounded to this many spreads, so that units do not steer the search
NUDGE = 0.4  # how far a partial target's centre is tried from the source's


class Schedule(NamedTuple):
    """How one start is annealed."""

    noise: float  # at first
    slack: float  # the factor on the prior's amplitudes at first
    matched: float  # the share of the target, or in a matching of the smaller set, that is held to match
    exclusive: bool  # whether it is a matching


SUPPLE = Schedule(0.5, 1.0, 0.99, True)
FIRM = Schedule(0.25, 0.3, 0.95, True)
MIXTURE = Schedule(0.35, 0.3, 0.8, False)
PARTIAL = Schedule(0.2, 0.05, 0.65, False)
GENTLE = [FIRM._replace(noise=0.1), MIXTURE._replace(noise=0.1)]
RESTARTS = [
    SUPPLE._replace(noise=0.3),
    SUPPLE._replace(noise=0.15),
    Schedule(0.15, 1.0, 0.9, False),
    PARTIAL._replace(noise=0.12),
]
AT_EVERY_TURN = {  # with scales, in ratios of the two spreads
    2: [
        (1.0, SUPPLE),
        (1.0, MIXTURE),
        (1.0, FIRM),
        (0.7, FIRM),
        (1.4, FIRM),
        (0.8, PARTIAL),
        (1.25, PARTIAL),
    ],
    3: [(1.0, FIRM._replace(noise=0.3)), (1.0, PARTIAL)],
}


class Spread(NamedTuple):
    """A set's distinct finite points, centred and of RMS radius 1; and the frame that makes them so.

    They are in the order of a tree along their own axes, so that thinning them ignores the pose.
    """

    points: Floats
    centre: Floats
    radius: float
    axes: Floats  # (d, d) principal directions, one a column, right-handed
    extents: Floats  # (d,) along them

    @classmethod
    def of(cls, points: Floats) -> Spread:
        points = distinct(points)
        radii = lengths(points - np.median(points, axis=0))
        core = radii <= FAR * np.median(radii)
        centre, radius = points[core].mean(axis=0), float(np.sqrt(points[core].var(axis=0).sum()))
        points = _rounded((points - centre) / radius)
        axes = own_axes(points[core])
        upright = _rounded(points @ axes)
        rows = distinct_rows(upright)[0]
        rows = rows[build_tree(upright[rows], workers=1).order]
        return cls(points[rows], centre, radius, axes, np.ptp(upright[core], axis=0))

    def inward(self, points: Floats) -> Floats:
        return _rounded((points - self.centre) / self.radius)


def distinct(rows: Floats) -> Floats:
    """The finite rows, sorted, each once."""
    rows = rows[np.isfinite(rows).all(axis=1)]
    return rows[distinct_rows(rows)[0]]


def in_place(source: Spread, target: Spread) -> list[tuple[Floats, Schedule]]:
    """Starts that leave the source where it is."""
    scale = _rounded(np.eye(len(source.centre)) * source.radius / target.radius)
    pose = np.vstack([target.inward(source.centre), scale])
    return [(pose, schedule) for schedule in (SUPPLE, FIRM, MIXTURE, *GENTLE)]


def from_any_pose(source: Spread, target: Spread, *, mirror: bool) -> list[tuple[Floats, Schedule]]:
    """Starts at turns that cover all rotations, and a few more about the turn that the source came in."""
    dim = len(source.centre)
    turns = even_turns(ANGLES) if dim == 2 else icosahedral_rotations()
    if mirror:
        turns = with_mirror_images(turns)
    turned = [
        (np.vstack([np.zeros(dim), scale * matrix]), schedule)
        for matrix in source.axes @ turns @ target.axes.T
        for scale, schedule in AT_EVERY_TURN[dim]
    ]
    nudged = [
        (np.vstack([shift, scale * np.eye(dim)]), FIRM._replace(noise=0.18, slack=1.0))
        for shift in NUDGE * np.vstack([np.zeros(dim), source.axes.T, -source.axes.T])
        for scale in (0.75, 1.0, 1.35)
    ]
    return turned + nudged


def _rounded(values: Floats) -> Floats:
    return np.asarray(np.rint(values / GRAIN) * GRAIN)
