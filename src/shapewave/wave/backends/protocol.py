"""What a back end takes and gives. Every array has a row for each atom or point, in the caller's order."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, Self

import numpy as np

from shapewave.arrays import Complexes, Floats
from shapewave.wave.backends.moments import Moments

TOLERANCE = 1e-10


class Parameters(NamedTuple):
    """A wave's atoms. Normals are used as given, whatever their length."""

    centres: Floats  # (n, d)
    normals: Floats  # (n, d)
    amplitudes: Complexes  # (n,)
    tau: Floats  # (n,)
    lam: Floats  # (n,)

    @property
    def depth(self) -> float:
        return depth_for(len(self.centres), TOLERANCE)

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

    Each sum has an adjoint, whose `Moments` give the gradient of Re Σ conj(weights)·sum by every parameter.
    A `floor` is the logarithm of the smallest term that counts, and a `depth` is how far that lies under the peak.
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

    def overlap(self, other: Self, depth: float, about: Floats | None = None) -> Complexes:
        """∫ conj(ψ)·other·u uᵀ in closed form, where u is (1), or with `about` the homogeneous (1, x − about)."""

    def overlap_terms(self, other: Self, depth: float) -> float:
        """About how many terms `overlap` would sum."""

    def point_moments(
        self, points: Floats, weights: Complexes, depth: float, shifts: Floats | None = None
    ) -> Moments:
        """The adjoint of ψ or, given `Sums.shift`, of `Sums.value`; the depth is then under each shift."""

    def tile_moments(self, axes: Sequence[Floats], weights: Complexes, depth: float) -> Moments:
        """`weights` have the shape of the tiles."""

    def overlap_moments(self, other: Self, depth: float) -> Moments:
        """With the other wave for the weight, so that their total is ⟨other, ψ⟩."""


def depth_for(count: int, tolerance: float) -> float:
    """ln(n/ε): terms this far under the largest add up to less than ε of it."""
    return float(np.log(max(count, 1000) / tolerance))


def tile_points(axes: Sequence[Floats]) -> Floats:
    """The nodes of some tiles as rows (n, d), in the order of `on_tiles`."""
    tile, *cells = np.indices((len(axes[0]), *(axis.shape[1] for axis in axes))).reshape(1 + len(axes), -1)
    return np.column_stack([axis[tile, cell] for axis, cell in zip(axes, cells, strict=True)])
