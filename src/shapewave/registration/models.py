"""The families of linear maps."""

from itertools import combinations, product

import numpy as np

from shapewave.arrays import Floats, lengths

LINEAR_MODELS = ("rigid", "similarity", "anisotropic", "affine")


def _nearest_orthogonal(linear: Floats) -> Floats:
    left, _, right = np.linalg.svd(linear)
    return np.asarray(left @ right)


def projected(linear: Floats, model: str) -> Floats:
    """A near member of the family. Members stay as they are, and mirror images stay mirrored."""
    if model == "affine":
        return linear
    if model == "anisotropic":
        return lengths(linear)[:, None] * _nearest_orthogonal(linear / lengths(linear)[:, None])
    scale = 1.0 if model == "rigid" else abs(np.linalg.det(linear)) ** (1 / len(linear))
    return np.asarray(scale * _nearest_orthogonal(linear))


def directions(linear: Floats, model: str) -> Floats:
    """The family's tangent space (k, d, d) at a member."""
    axes = np.eye(len(linear))
    if model == "affine":
        return np.array([np.outer(a, b) @ linear for a, b in product(axes, repeat=2)])
    rotations = np.array([np.outer(a, b) - np.outer(b, a) for a, b in combinations(axes, 2)])
    if model == "anisotropic":
        scales = lengths(linear)[:, None]
        return np.concatenate([scales * (rotations @ (linear / scales)), axes[:, :, None] * linear])
    return rotations @ linear if model == "rigid" else np.concatenate([rotations @ linear, linear[None]])


def rates_along(tangents: Floats, points: Floats, gradients: Floats) -> Floats:
    """How fast (n, k) a function changes at each point's image along each tangent, given its gradients there."""
    return (gradients[:, :, None] * points[:, None]).reshape(len(points), -1) @ tangents.reshape(
        len(tangents), -1
    ).T
