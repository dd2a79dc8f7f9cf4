"""The seam for tensors. Every tensor has an axis for the b waves of a batch, and then one for their n atoms."""

from typing import NamedTuple, Protocol, Self

import torch
from torch import Tensor

from shapewave.wave.backends.moments import Moments
from shapewave.wave.backends.protocol import TOLERANCE, depth_for

SINGLE_TOLERANCE = 1e-5  # in float32, whose phases are no more exact


class Tensors(NamedTuple):
    """The `Parameters` of a batch. Shorter waves are padded with copies of an atom, at an amplitude of 0."""

    centres: Tensor  # (b, n, d)
    normals: Tensor  # (b, n, d)
    amplitudes: Tensor  # (b, n), complex
    tau: Tensor  # (b, n)
    lam: Tensor  # (b, n)
    present: Tensor  # (b, n), false for padding

    @property
    def tolerance(self) -> float:
        return TOLERANCE if self.tau.dtype == torch.float64 else SINGLE_TOLERANCE

    @property
    def depth(self) -> float:
        """As `Parameters.depth`, for the precision at hand."""
        return depth_for(self.tau.shape[1], self.tolerance)

    def joined(self, other: Tensors) -> Tensors:
        """The sum of each pair of waves."""
        return Tensors._make(torch.cat(pair, dim=1) for pair in zip(self, other, strict=True))


class Batch(Protocol):
    """`Atoms` for a batch of waves. Nothing here is differentiated: the adjoints are given as `Moments`."""

    def at_points(self, points: Tensor, *, relative: bool, gradient: bool) -> tuple[Tensor, Tensor]:
        """Columns of ψ and, on request, ∇ψ at points (b, m, d), over exp(shifts); and those shifts (b, m).

        They are accurate relative to each point's largest term, or else to the peak, with shifts of 0.
        """

    def point_moments(self, points: Tensor, weights: Tensor, shifts: Tensor | None) -> Moments:
        """The adjoint of `at_points`, given its shifts if they were relative."""

    def overlap(self, other: Self) -> Tensor:
        """⟨ψ, other⟩, of shape (b,)."""

    def overlap_moments(self, other: Self) -> Moments:
        """With the other waves for the weights."""
