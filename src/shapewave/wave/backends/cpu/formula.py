"""The formulas as pieces of kernels, and a shorter one for an atom at a point."""

import numpy as np

from shapewave.runtime.compiling import inline
from shapewave.runtime.vectors import Point, dot
from shapewave.wave.backends import formula

log_overlap = inline(formula.log_overlap)
overlap_slopes = inline(formula.overlap_slopes)


@inline
def log_atom(offset: Point, rate: float, kappa: Point, laplacian: bool) -> tuple[float, float]:
    """The logarithm of eq. 4 at x − μ = `offset`, for `rate` = 1/τ and an amplitude of 1."""
    square = dot(offset, offset)
    return -rate * (np.sqrt(square) if laplacian else square), dot(kappa, offset)
