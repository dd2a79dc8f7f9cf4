"""Rotation matrices, and sets that cover all rotations. SciPy is imported on use, as 2D needs none."""

import numpy as np

from shapewave.arrays import Floats


def plane_rotations(angles: Floats) -> Floats:
    """(..., 2, 2), counter-clockwise."""
    cosine, sine = np.cos(angles), np.sin(angles)
    return np.stack([cosine, -sine, sine, cosine], axis=-1).reshape(*np.shape(angles), 2, 2)


def circle_rotations(count: int) -> Floats:
    """(count, 2, 2): the circle in equal steps."""
    return plane_rotations(np.arange(count) * np.pi / (count / 2))


def from_quaternions(quaternions: Floats) -> Floats:
    """(n, 3, 3) from (n, 4) of any length, real part first."""
    from scipy.spatial.transform import Rotation

    return np.asarray(Rotation.from_quat(quaternions, scalar_first=True).as_matrix())


def cubic_rotations(reach: int) -> Floats:
    """Those of the quaternions with whole entries up to `reach`: 40, 272 or 888, the cube's 24 among them."""
    quaternions = np.indices([2 * reach + 1] * 4).reshape(4, -1).T - reach
    return from_quaternions(
        quaternions[(np.abs(quaternions).max(axis=1) == reach) & (quaternions @ [343, 49, 7, 1] > 0)]
    )


def icosahedral_rotations() -> Floats:
    """The icosahedron's 60, for when each start is costly."""
    from scipy.spatial.transform import Rotation

    return np.asarray(Rotation.create_group("I").as_matrix())


def with_reflections(rotations: Floats) -> Floats:
    """The rotations (n, d, d), and then each after a flip of the last axis."""
    return np.concatenate([rotations, rotations * np.append(np.ones(rotations.shape[-1] - 1), -1)])
