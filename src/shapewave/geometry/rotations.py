"""Rotation matrices: from angles, and spread over all rotations."""

import numpy as np

from shapewave.arrays import Floats, unit

SYMMETRIC = 1e-4  # a relative difference of variances, or a skew, too small to fix an axis


def plane_rotations(angles: Floats) -> Floats:
    """(..., 2, 2), counter-clockwise."""
    cosine, sine = np.cos(angles), np.sin(angles)
    return np.stack([cosine, -sine, sine, cosine], axis=-1).reshape(*np.shape(angles), 2, 2)


def from_quaternions(quaternions: Floats) -> Floats:
    """(n, 3, 3) from (n, 4) of any length, real part first."""
    quaternions = unit(quaternions)
    skews = np.cross(np.eye(3), quaternions[:, None, 1:])
    return np.asarray(np.eye(3) + 2 * quaternions[:, :1, None] * skews + 2 * skews @ skews)


def spread_rotations(reach: int) -> Floats:
    """Those of the quaternions with whole entries up to `reach`: 40, 272 or 888, the cube's 24 among them."""
    quaternions = np.indices([2 * reach + 1] * 4).reshape(4, -1).T - reach
    wanted = (np.abs(quaternions).max(axis=1) == reach) & (quaternions @ [343, 49, 7, 1] > 0)
    return from_quaternions(quaternions[wanted].astype(np.float64))


def even_turns(count: int) -> Floats:
    """(count, 2, 2): the circle in equal steps."""
    return plane_rotations(np.arange(count) * np.pi / (count / 2))


def icosahedral_rotations() -> Floats:
    """The icosahedron's 60, for when each start is dear."""
    from scipy.spatial.transform import Rotation

    return np.asarray(Rotation.create_group("I").as_matrix())


def own_axes(offsets: Floats) -> Floats:
    """A rotation (d, d) that turns with centred points, so that a fit can. Symmetry may leave none to choose."""
    variances, axes = np.linalg.eigh(offsets.T @ offsets / len(offsets))
    skews = np.mean((offsets @ axes / np.sqrt(variances[-1] or 1)) ** 3, axis=0)
    if np.diff(variances).min() <= SYMMETRIC * variances[-1] or np.sort(np.abs(skews))[1] < SYMMETRIC:
        return np.eye(len(axes))
    axes *= np.where(skews < 0, -1, 1)
    axes[:, np.abs(skews).argmin()] *= np.sign(np.linalg.det(axes))
    return np.asarray(axes)


def with_mirror_images(rotations: Floats) -> Floats:
    """The rotations (n, d, d), and then each after a flip of the last axis."""
    return np.concatenate([rotations, rotations * np.append(np.ones(rotations.shape[-1] - 1), -1)])
