"""The atom and the overlap of two atoms, as complex logarithms. κ = ν/λ is an atom's wave vector."""

import numpy as np

from shapewave.runtime.compiling import inline
from shapewave.runtime.vectors import Point, along, dot, minus


@inline
def log_atom(offset: Point, rate: float, kappa: Point, laplacian: bool) -> tuple[float, float]:
    """Eq. 4 at x − μ = `offset`, for `rate` = 1/τ and an amplitude of 1."""
    square = dot(offset, offset)
    return -rate * (np.sqrt(square) if laplacian else square), dot(kappa, offset)


@inline
def log_overlap(
    offset: Point, tau: float, kappa: Point, other_tau: float, other_kappa: Point
) -> tuple[float, float, float]:
    """Table I's kernel for any two scales, at μ − μ′ = `offset`, and the τ of the product.

    The overlap is the exponential of the first two, times (πτ)^(d/2).
    """
    rate, beat = 1 / (tau + other_tau), minus(other_kappa, kappa)
    share = other_tau * rate
    decay = dot(offset, offset) * rate + dot(beat, beat) * (0.25 * tau * share)
    return -decay, dot(offset, along(kappa, share, beat)), tau * share
