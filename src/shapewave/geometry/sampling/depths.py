"""A depth image's pixels as points, through a pinhole camera."""

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import as_floats, as_positive
from shapewave.errors import InputError
from shapewave.geometry.sampling.rows import Rows

MILLIMETRES = 1000.0
NO_RETURN = 65535  # as Kinect's recordings mark it
RIGID = 0.02  # tracked poses drift a little from being rotations


def unprojected(depth: ArrayLike, intrinsics: ArrayLike, pose: ArrayLike | None, scale: float | None) -> Rows:
    image = np.asarray(depth)
    if image.ndim != 2 or image.dtype.kind not in "iuf":
        raise InputError(f"a depth image is a 2D array of numbers, not {image.dtype} of shape {image.shape}")
    camera = as_floats(intrinsics, "the intrinsics")
    if camera.shape == (4,):
        camera = np.array([[camera[0], 0, camera[2]], [0, camera[1], camera[3]], [0, 0, 1]])
    camera = camera[:3, :3] if camera.shape == (4, 4) else camera
    pinhole = camera.shape == (3, 3) and np.isfinite(camera).all() and not np.tril(camera, -1).any()
    if not (pinhole and camera[0, 0] and camera[1, 1] and camera[2, 2] == 1):
        raise InputError(
            "the intrinsics are fx, fy, cx, cy, or the matrix [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]"
        )
    matrix = np.eye(4) if pose is None else as_floats(pose, "the pose")
    whole = matrix.shape in ((3, 4), (4, 4)) and np.isfinite(matrix).all() and not matrix[3:, :3].any()
    if not (whole and np.allclose(matrix[:3, :3] @ matrix[:3, :3].T, np.eye(3), atol=RIGID)):
        raise InputError("the pose is a finite, rigid 4 × 4 matrix from the camera to the world")
    if scale is None:
        scale = 1.0 if image.dtype.kind == "f" else MILLIMETRES
    rows, cols = np.nonzero((image > 0) & (image != NO_RETURN) & np.isfinite(image))
    if not len(rows):
        raise InputError("no pixel of the image has a depth")
    rays = np.column_stack([cols, rows, np.ones(len(rows))]) @ (matrix[:3, :3] @ np.linalg.inv(camera)).T
    points = matrix[:3, 3] + rays * (image[rows, cols, None] / as_positive(scale, "the depth scale"))
    return Rows(points, None, None, matrix[:3, 3])
