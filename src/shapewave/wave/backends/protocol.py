"""What a back end takes and gives. Every array has a row for each atom or point, in the caller's order."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, Self

import numpy as np

from shapewave.arrays import Complexes, Floats

TOLERANCE = 1e-10


class Parameters(NamedTuple):
    """A wave's atoms, or the gradient of a real number by each of their parameters.

    The gradient by a complex amplitude is ∂/∂Re a + i ∂/∂Im a. Normals are used as given, whatever their length.
    """

    centres: Floats  # (n, d)
    normals: Floats  # (n, d)
    amplitudes: Complexes  # (n,)
    tau: Floats  # (n,)
    lam: Floats  # (n,)

    @property
    def depth(self) -> float:
        """ln(n/ε): terms this far under the largest add up to less than ε of it."""
        return float(np.log(max(len(self.centres), 1000) / TOLERANCE))

    @property
    def band(self) -> tuple[float, float]:
        """With unit normals, the highest carrier frequency 1/λ, and the fastest decay 1/τ."""
        return float(1 / self.lam.min()), float(1 / self.tau.min())

    def reach(self, depth: float) -> float:
        """How far from its centre an atom can exceed exp(−depth) of its amplitude."""
        return float(np.sqrt(depth * self.tau.max()))


class Sums(NamedTuple):
    """ψ = value·exp(shift) and ∇ψ = gradient·exp(shift), so that neither underflows far away."""

    value: Complexes  # (m,)
    shift: Floats  # (m,)
    gradient: Complexes  # (m, d), on request
    lam: Floats = np.empty(0)  # (m,) the local λ, with the gradient
    terms: int = 0  # how many were summed


class Atoms(Protocol):
    """Atoms that are prepared for evaluation, and never change.

    Each sum has a vector-Jacobian product: the gradient of Re Σ conj(weights)·sum by every parameter.
    A `floor` is the logarithm of the smallest term that counts.
    """

    parameters: Parameters
    log_peak: float  # of the largest amplitude

    def at_points(
        self, points: Floats, *, floor: float | None = None, gradient: bool = False, laplacian: bool = False
    ) -> Sums:
        """ψ at points (m, d); with no floor, accurate relative to each point's largest term.

        `laplacian` envelopes are exp(−r/τ) in place of exp(−r²/τ), and have no gradient.
        """

    def on_tiles(self, axes: Sequence[Floats], floor: float) -> Complexes:
        """ψ on tiles (m, nx, ny[, nz]) whose ascending coordinates are (m, nx), (m, ny)[, (m, nz)]."""

    def overlap(self, other: Self, about: Floats | None = None) -> Complexes:
        """∫ conj(ψ)·other·u uᵀ in closed form, where u is (1), or with `about` the homogeneous (1, x − about)."""

    def overlap_terms(self, other: Self) -> float:
        """About how many terms `overlap` would sum."""

    def at_points_vjp(
        self, points: Floats, weights: Complexes, shifts: Floats | None = None, depth: float | None = None
    ) -> Parameters:
        """Of ψ or, given `Sums.shift`, of `Sums.value`. Terms `depth` under the peak or the shift are left out."""

    def on_tiles_vjp(self, axes: Sequence[Floats], weights: Complexes) -> Parameters:
        """`weights` have the shape of the tiles."""

    def overlap_vjp(self, other: Self, weight: complex = 1) -> Parameters:
        """By this wave's parameters. For the other's, swap the two and conjugate the weight."""


def tile_points(axes: Sequence[Floats]) -> Floats:
    """The nodes of some tiles as rows (n, d), in the order of `on_tiles`."""
    tile, *cells = np.indices((len(axes[0]), *(axis.shape[1] for axis in axes))).reshape(1 + len(axes), -1)
    return np.column_stack([axis[tile, cell] for axis, cell in zip(axes, cells, strict=True)])
