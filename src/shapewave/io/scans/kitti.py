"""Lidar sweeps as bare float32 rows: KITTI's x, y, z and reflectance, to which nuScenes adds the ring."""

from pathlib import Path

import numpy as np

from shapewave.errors import InputError
from shapewave.geometry.parts import MAX_POINTS
from shapewave.geometry.shape import Shape
from shapewave.io.limits import read_at_most
from shapewave.io.options import ReadOptions

FIELDS = ("intensity", "ring")
FARTHEST, BRIGHTEST = 1e4, 65535


def read_sweep(path: Path, options: ReadOptions) -> Shape:
    """In the sensor's frame. There is no header, so only the values can tell a sweep from another .bin file."""
    data = read_at_most(path, 16 * MAX_POINTS)
    for width in (width for width in (4, 5) if len(data) % (4 * width) == 0):
        rows = np.frombuffer(data, "<f4").reshape(-1, width)
        points, others = rows[:, :3], rows[:, 3:]
        with np.errstate(invalid="ignore"):
            if (np.abs(points) < FARTHEST).all() and ((others >= 0) & (others <= BRIGHTEST)).all():
                return Shape(
                    points, viewpoint=np.zeros(3), attributes=dict(zip(FIELDS, others.T, strict=False))
                )
    raise InputError("it is not a whole KITTI sweep, which has rows of x, y, z and reflectance in float32")
