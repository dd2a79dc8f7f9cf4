"""Principal axes."""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Floats

SYMMETRIC = 1e-4  # a relative difference of variances, or a skewness, too small to fix an axis


class PrincipalAxes(NamedTuple):
    variances: Floats  # (d,) ascending
    axes: Floats  # (d, d) a column for each, pointing to the longer tail
    skews: Floats  # (d,) third moments over the largest deviation cubed, so never negative

    @classmethod
    def of(cls, points: Floats, weights: Floats | None = None) -> PrincipalAxes:
        """`weights` add up to 1."""
        weights = np.full(len(points), 1 / len(points)) if weights is None else weights
        offsets = points - weights @ points
        variances, axes = np.linalg.eigh((offsets.T * weights) @ offsets)
        along = offsets @ (axes / np.sqrt(variances[-1] or 1))
        skews = weights @ (along * along * along)
        return cls(variances, axes * np.where(skews < 0, -1, 1), np.abs(skews))

    def canonical(self) -> Floats:
        """A rotation that follows the points' pose, so that a fit can. The identity, if symmetry leaves none."""
        alike = np.diff(self.variances).min() <= SYMMETRIC * self.variances[-1]
        if alike or np.sort(self.skews)[1] < SYMMETRIC:
            return np.eye(len(self.axes))
        return right_handed(self.axes, int(self.skews.argmin()))


def right_handed(axes: Floats, free: int = -1) -> Floats:
    """Orthonormal columns as a rotation, with the one numbered `free` reversed if need be."""
    rotation = axes.copy()
    rotation[:, free] *= np.sign(np.linalg.det(axes))
    return rotation


def procrustes(points: Floats, images: Floats, sign: int = 1) -> Floats:
    """The orthogonal matrix that takes centred points (n, d) nearest to their images, with a determinant of `sign`.

    With 0 it may have either.
    """
    left, _, right = np.linalg.svd(images.T @ points)
    left[:, -1] *= sign * np.sign(np.linalg.det(left @ right)) or 1
    return np.asarray(left @ right)
