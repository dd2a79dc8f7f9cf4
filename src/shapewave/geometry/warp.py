"""A smooth deformation: an affine map plus Gaussian radial basis functions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from shapewave.arrays import Floats, as_floats, as_positive, frozen
from shapewave.errors import InputError
from shapewave.geometry.transform import Affine, Transform
from shapewave.spatial.neighbours import nearest_one
from shapewave.spatial.tree import build_tree

CHUNK = 512  # points whose basis functions are in memory at once


@dataclass(frozen=True, eq=False)
class Warp(Transform):
    """x ↦ affine(x) + Σₛ Σₖ weights[s, k]·exp(−|x − centres[k]|² / (2 widths[s]²))."""

    affine: Affine
    centres: Floats  # (c, d)
    widths: Floats  # (s,)
    weights: Floats  # (s, c, d)

    def __post_init__(self) -> None:
        if not isinstance(self.affine, Affine):
            raise InputError("a warp's affine part must be an Affine")
        centres = as_floats(self.centres, "a warp's centres")
        weights = as_floats(self.weights, "a warp's weights")
        widths = as_positive(self.widths, "a warp's widths")
        expected = widths.size, len(centres), self.dim
        if widths.ndim != 1 or centres.shape != expected[1:] or weights.shape != expected:
            raise InputError(
                f"a warp needs centres (c, {self.dim}), widths (s,) and weights (s, c, {self.dim})"
            )
        if not (weights.size and np.isfinite(centres).all() and np.isfinite(weights).all()):
            raise InputError("a warp's centres and weights must be finite, and not empty")
        vars(self).update(centres=frozen(centres), widths=frozen(widths), weights=frozen(weights))

    @property
    def dim(self) -> int:
        return self.affine.dim

    def apply(self, points: Floats) -> Floats:
        def shifts(chunk: Floats) -> Floats:
            return np.asarray((gaussian_basis(chunk, self.centres, self.widths) @ self.weights).sum(axis=0))

        return self.affine.apply(points) + _by_chunks(shifts, points)

    def jacobian(self, points: Floats) -> Floats:
        def slopes(chunk: Floats) -> Floats:
            rates = self.weights / self.widths[:, None, None] ** 2
            heights = gaussian_basis(chunk, self.centres, self.widths)
            towards = [self.centres[:, axis] - chunk[:, axis, None] for axis in range(self.dim)]
            return np.stack([((heights * offsets) @ rates).sum(axis=0) for offsets in towards], axis=-1)

        return self.affine.linear + _by_chunks(slopes, points)

    def rough_inverse(self, points: Floats) -> Floats:
        """From the centre that lands nearest, the rest of the way by the affine part."""
        images = self.apply(self.centres)
        rows = nearest_one(build_tree(images), points)[0]
        return self.centres[rows] + (points - images[rows]) @ self.affine.inverse().linear.T


def gaussian_basis(points: Floats, centres: Floats, widths: Floats) -> Floats:
    """Every basis function at every point: (s, n, c)."""
    squares = sum((mine[:, None] - theirs) ** 2 for mine, theirs in zip(points.T, centres.T, strict=True))
    return np.asarray(np.exp(squares * (-0.5 / widths**2)[:, None, None]))


def _by_chunks(function: Callable[[Floats], Floats], points: Floats) -> Floats:
    return np.concatenate([function(chunk) for chunk in np.array_split(points, 1 + len(points) // CHUNK)])
