"""The space that a scanner saw to be empty. A pose that puts points there is wrong, however well the rest fits."""

import numpy as np

from shapewave.arrays import Floats, bounds

PIXEL, CLEARANCE = 1.5, 2.0  # cells
ONE_SIDED = 0.5  # the length of the mean normal
MOST_PIXELS = 512  # along a side


class FreeSpace:
    """A depth map along the mean normal. A shape that is not one-sided has no free space."""

    def __init__(self, points: Floats, normals: Floats, cell: float) -> None:
        facing = normals.mean(axis=0)
        self.known = bool(np.linalg.norm(facing) > ONE_SIDED and points[:, 2].any())
        if not self.known:
            return
        view = facing / np.linalg.norm(facing)
        self._axes = np.column_stack([*np.linalg.svd(view[None])[2][1:], view])
        local = points @ self._axes
        low, high = bounds(local[:, :2])
        self._pixel = max(PIXEL * cell, (high - low).max() / MOST_PIXELS)
        self._origin = low - 2 * self._pixel
        depths = np.full(((high - low) / self._pixel).astype(int) + 5, -np.inf)
        np.maximum.at(depths, tuple(((local[:, :2] - self._origin) / self._pixel).astype(int).T), local[:, 2])
        # The view is only roughly known, so a pixel answers for its neighbours too.
        widest = np.max([np.roll(depths, (i, j), (0, 1)) for i in (-1, 0, 1) for j in (-1, 0, 1)], axis=0)
        self._fronts = np.where(np.isfinite(depths), widest + CLEARANCE * cell, np.inf)

    def share_inside(self, points: Floats, poses: Floats) -> Floats:
        """For each pose (m, 3, 4), the share of the points (n, 3) that it moves in front of the scan."""
        if not self.known:
            return np.zeros(len(poses))
        poses = self._axes.T @ poses
        x, y, z = np.moveaxis(poses[:, :, :3] @ points.T + poses[:, :, 3:], 1, 0)
        pixels = (
            ((values - origin) / self._pixel).clip(0, size - 1).astype(int)
            for values, origin, size in zip((x, y), self._origin, self._fronts.shape, strict=True)
        )
        return np.asarray((z > self._fronts[tuple(pixels)]).mean(axis=1))
