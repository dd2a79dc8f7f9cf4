"""The families of linear maps.

A pose is a homogeneous 4 × 4 matrix, which in 2D leaves the third axis alone. A change of pose is a 3 × 4 matrix
(D, d): it takes the linear part L to L + DL, and adds d to the shift, in a unit of length that the loss chooses.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from shapewave.arrays import Floats, dots, lengths
from shapewave.geometry.transform import Affine

LINEAR_MODELS = ("rigid", "similarity", "anisotropic", "affine")
SPINS = np.cross(np.eye(3), np.eye(3)[:, None])  # the matrices of the cross products with each axis


@dataclass(frozen=True)
class Model:
    """One of `LINEAR_MODELS`, or "rotation". Its parameters are rotations, then stretches, then shifts."""

    name: str
    dim: int

    @property
    def scales(self) -> bool:
        return len(self._parts[1]) > 0

    @property
    def shears(self) -> bool:
        """Whether it changes angles."""
        return len(self._parts[1]) > 1

    def tangents(self, poses: Floats) -> Floats:
        """The change of each pose (m, 4, 4) for each of the k parameters: (m, k, 12), or (k, 12) for all."""
        if self.name != "anisotropic":
            return self._changes.reshape(-1, 12)
        scales, changes = lengths(poses[:, None, :3, :3]), np.tile(self._changes, (len(poses), 1, 1, 1))
        changes[..., :3] *= scales[..., None] / scales[..., None, :]
        return changes.reshape(len(poses), -1, 12)

    def moved(self, poses: Floats, steps: Floats, unit: float) -> Floats:
        """The poses after steps (m, k), still exactly in the family."""
        spins, stretches, shifts = self._parts
        linear, out = poses[:, :3, :3], poses.copy()
        angles = steps[:, : len(spins)]
        spin = np.tensordot(angles, spins, 1)
        # Cayley's formula gives an exact rotation with no trigonometry.
        change = np.eye(3) + (spin + spin @ spin / 2) / (1 + dots(angles, angles) / 4)[:, None, None]
        if self.name == "anisotropic":
            change *= lengths(linear)[:, :, None] / lengths(linear)[:, None]
        if len(stretches):
            change += np.tensordot(steps[:, len(spins) :][:, : len(stretches)], stretches, 1) @ change
        out[:, :3, :3] = change @ linear
        out[:, :3, 3] += unit * steps[:, len(spins) + len(stretches) :] @ shifts
        return out

    def nearest(self, poses: Floats) -> Floats:
        """Near members of the family. Members stay as they are, and mirror images stay mirrored."""
        out, linear = poses.copy(), poses[:, : self.dim, : self.dim]
        if self.name != "affine":
            scales = lengths(linear)[..., None] if self.shears else scale_of(poses, self.dim)[:, None, None]
            left, _, right = np.linalg.svd(linear / scales)
            out[:, : self.dim, : self.dim] = left @ right * (scales if self.scales else 1)
        return out

    @cached_property
    def _parts(self) -> tuple[Floats, Floats, Floats]:
        axes = np.eye(3)[: self.dim]
        stretches = {
            "similarity": [axes.T @ axes],
            "anisotropic": [np.outer(a, a) for a in axes],
            "affine": [
                (np.outer(a, b) + np.outer(b, a)) / 2 for a, b in combinations_with_replacement(axes, 2)
            ],
        }
        return (
            SPINS if self.dim == 3 else SPINS[2:],
            np.reshape(stretches.get(self.name, []), (-1, 3, 3)),
            axes[: 0 if self.name == "rotation" else None],
        )

    @cached_property
    def _changes(self) -> Floats:
        linear, shifts = np.vstack(self._parts[:2]), self._parts[2]
        changes = np.zeros((len(linear) + len(shifts), 3, 4))
        changes[: len(linear), :, :3], changes[len(linear) :, :, 3] = linear, shifts
        return changes


def poses_of(linear: Floats, shift: Floats | float = 0.0) -> Floats:
    """Poses (..., 4, 4) from linear parts (..., d, d) and shifts (..., d)."""
    dim, poses = linear.shape[-1], np.tile(np.eye(4), (*linear.shape[:-2], 1, 1))
    poses[..., :dim, :dim], poses[..., :dim, 3] = linear, shift
    return poses


def as_affine(pose: Floats, dim: int) -> Affine:
    return Affine.from_parts(pose[:dim, :dim], pose[:dim, 3])


def placed(poses: Floats, points: Floats) -> Floats:
    """The images (..., n, d) of points (n, d) under poses (..., 4, 4)."""
    dim = points.shape[-1]
    return np.asarray(points @ poses[..., :dim, :dim].mT + poses[..., None, :dim, 3])


def scale_of(poses: Floats, dim: int) -> Floats:
    return np.asarray(np.abs(np.linalg.det(poses[..., :dim, :dim])) ** (1 / dim))
