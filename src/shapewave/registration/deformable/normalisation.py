"""The frame in which a warp is fitted: centred on a set, and in units of its RMS radius."""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Floats, distinct_rows, in_3d, lengths
from shapewave.geometry.flow import Flow, FlowStep
from shapewave.geometry.transform import Affine
from shapewave.spatial.axes import PrincipalAxes
from shapewave.spatial.tree import build_tree

FAR = 4.0  # median radii, past which a point does not count towards the RMS radius
QUANTUM = 2.0**-26  # coordinates are rounded to this many RMS radii, so that units do not steer the search


class Normalised(NamedTuple):
    """A set's distinct finite points, centred and of RMS radius 1; and the frame that makes them so.

    They are in the order of a tree along their own axes, so that downsampling them ignores the pose.
    """

    points: Floats
    centre: Floats
    radius: float
    axes: Floats  # (d, d) principal directions, one a column, right-handed
    extents: Floats  # (d,) along them

    @classmethod
    def of(cls, points: Floats) -> Normalised:
        points = distinct(points)
        radii = lengths(points - np.median(points, axis=0))
        core = radii <= FAR * np.median(radii)
        centre, radius = points[core].mean(axis=0), float(np.sqrt(points[core].var(axis=0).sum()))
        points = quantised((points - centre) / radius)
        axes = PrincipalAxes.of(points[core]).canonical()
        upright = quantised(points @ axes)
        rows = distinct_rows(upright)[0]
        rows = rows[build_tree(upright[rows]).order]
        return cls(points[rows], centre, radius, axes, np.ptp(upright[core], axis=0))

    def inward(self, points: Floats) -> Floats:
        return quantised((points - self.centre) / self.radius)


def distinct(rows: Floats) -> Floats:
    """The finite rows, sorted, each once."""
    rows = rows[np.isfinite(rows).all(axis=1)]
    return rows[distinct_rows(rows)[0]]


def quantised(values: Floats) -> Floats:
    return np.asarray(np.rint(values / QUANTUM) * QUANTUM)


def in_own_units(flow: Flow, source: Normalised, target: Normalised) -> Flow:
    """A flow between two normalised sets, as one between the sets that they came from."""
    centre, radius = in_3d(target.centre), target.radius
    linear = flow.affine.linear * radius / source.radius
    shift = target.centre + radius * flow.affine.shift - linear @ source.centre
    steps = [
        FlowStep(centre + radius * x.corner, radius * x.spacing, radius * x.shifts, x.repeats)
        for x in flow.steps
    ]
    return Flow(Affine.from_parts(linear, shift), steps)
