"""How two posed samples meet: what lies on the other, beside it, or where its sensor saw nothing."""

from functools import partial
from typing import NamedTuple

import numpy as np

from shapewave.arrays import Array, Arrays, Floats
from shapewave.registration.grid import NONE, look_up
from shapewave.registration.models import scale_of
from shapewave.registration.plane_distance import match_on_grid
from shapewave.registration.sample import Sample
from shapewave.runtime.compiling import kernel
from shapewave.runtime.threads import in_chunks
from shapewave.runtime.vectors import along, dot
from shapewave.spatial.downsampling import evenly_spaced

MOST = 2000  # points of a side
TOLERANCE, OVER, CLEAR = 0.4, 1.2, 2.5  # cells: off a plane; along it; and from the rim of empty space
PARALLEL = 0.7  # the cosine under which normals disagree


class Contact(NamedTuple):
    """For m poses. Areas are in cells of the coarser side."""

    whole: Floats  # (m,) the area of the source
    on: Floats
    beside: Floats  # near the target without lying on it, which two views of one surface are not
    seen_through: Floats  # where the target's sensor saw nothing
    rare: Floats  # `on`, by the sample's weights
    # (m, 12, 12) how a change of pose lifts the overlap off itself. One factor has each side's normal,
    # so that their noise, which would pass for relief, cancels.
    information: Floats

    @classmethod
    def of(cls, source: Sample, target: Sample, poses: Floats, most: int = MOST) -> Contact:
        rows, scales = evenly_spaced(len(source.points), most), scale_of(poses, source.dim)
        cells = np.maximum(target.cell, scales * source.cell)
        tolerances = TOLERANCE * cells + target.noise + scales * source.noise
        sums, products = np.zeros((len(poses), 4)), np.zeros((len(poses), 12, 12))
        sides = source.table[rows], target.table, target.grid.nearest, target.grid.frame
        given, out = (poses, tolerances), (sums, products)
        task = partial(_meet, sides, source.weights[rows], target.empty, target.cell, given, out)
        in_chunks(task, len(poses), label="judging poses", first=2)
        whole = len(source.points) * (scales * source.cell / cells) ** (source.dim - 1)
        each = whole / len(rows)
        return cls._make([whole, *(sums.T * each), (products + products.mT) * each[:, None, None] / 2])


@kernel
def _meet(
    sides: Arrays,
    weights: Floats,
    empty: Array,
    cell: float,
    given: Arrays,
    out: Arrays,
    start: int,
    stop: int,
) -> None:
    mine, theirs = np.empty(12), np.empty(12)
    for index in range(start, stop):
        pose, tolerance, sums, products = given[0][index], given[1][index], out[0][index], out[1][index]
        shift = pose[0, 3], pose[1, 3], pose[2, 3]
        for i in range(len(sides[0])):
            j, arm, offset, own, normal = match_on_grid(sides, pose, i)
            if j == NONE or dot(offset, offset) > (CLEAR * cell) ** 2:
                sums[2] += look_up(empty, sides[3], along(arm, 1.0, shift), 0)
            height, cosine = dot(offset, normal), dot(own, normal)
            if j == NONE or dot(offset, offset) - height**2 > (OVER * cell) ** 2:
                continue
            if cosine < -PARALLEL:  # the back of a thin wall
                continue
            on = (cosine > PARALLEL) / (1 + (height / tolerance) ** 4)
            sums[0] += on
            sums[1] += 1 - on
            sums[3] += on * weights[i]
            if on > 0.05:
                foot = along(arm, -1.0, offset)
                for a in range(3):
                    mine[4 * a + 3], theirs[4 * a + 3] = on * own[a], normal[a]
                    for b in range(3):
                        mine[4 * a + b], theirs[4 * a + b] = on * own[a] * arm[b], normal[a] * foot[b]
                for a in range(12):
                    for b in range(12):
                        products[a, b] += mine[a] * theirs[b]
