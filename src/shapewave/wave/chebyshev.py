"""Tensor Chebyshev series of band-limited functions, at many points. Half of a box needs fewer terms than all of it."""

from functools import lru_cache

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from shapewave.arrays import Floats, Ints
from shapewave.runtime.blas import one_blas_thread
from shapewave.runtime.threads import each

BASES = 1 << 13  # points whose polynomials are evaluated at once
BLOCK = 1 << 17  # numbers in a block of the sum, to stay in cache
HALVING_COST = 4e6  # of the calls into NumPy, in products


def terms_for(radians: Floats) -> Ints:
    """The coefficients of exp(iωx) are Bessel functions Jₙ(ω), which die within 8 ω^⅓ of n = ω."""
    counts = np.where(radians > 0, np.ceil(radians + 8 * np.cbrt(radians) + 4), 1)
    return np.asarray(counts.clip(max=2**53), np.int64)


def sum_series(series: Floats, radians: Floats, points: Floats) -> Floats:
    """The values (m, k) at points (m, d) within ±1 of k series (k, n₁ … n_d), with frequencies up to `radians`."""
    axis = int(radians.argmax())
    halved = np.where(np.arange(len(radians)) == axis, radians / 2, radians)
    count, fewer = series.shape[1 + axis], int(terms_for(halved)[axis])
    if series.size * (len(points) * (1 - fewer / count) - 2 * fewer) < HALVING_COST:
        return _plain_sum(series, points)
    out, upper = np.empty((len(points), len(series))), points[:, axis] > 0

    def sum_half(side: int) -> None:
        rows = np.flatnonzero(upper == (side > 0))
        half = np.moveaxis(np.tensordot(_restriction(count, fewer, side), series, (1, 1 + axis)), 0, 1 + axis)
        inside = points.take(rows, axis=0)
        inside[:, axis] = 2 * inside[:, axis] - side
        out[rows] = sum_series(half, halved, inside)

    with one_blas_thread():
        each(sum_half, (-1, 1), "evaluating")
    return out


@lru_cache(64)
def _restriction(count: int, fewer: int, side: int) -> Floats:
    """The matrix (fewer, count) from a series to the series of its lower or upper half."""
    nodes = chebpts1(fewer)
    return np.asarray(
        np.linalg.solve(chebvander(nodes, fewer - 1), chebvander((nodes + side) / 2, count - 1))
    )


def _plain_sum(series: Floats, points: Floats) -> Floats:
    counts, matrix = series.shape[1:], series.reshape(-1, series.shape[-1])
    out, step = np.empty((len(points), len(series))), max(64, BLOCK // len(matrix))
    for start in range(0, len(points), BASES):
        polynomials = chebvander(points[start : start + BASES].T, max(counts) - 1).mT
        for first in range(0, polynomials.shape[2], step):
            *others, last = (
                basis[:n, first : first + step] for basis, n in zip(polynomials, counts, strict=True)
            )
            partial = (matrix @ last).reshape(*series.shape[:-1], -1)
            for basis in others[::-1]:
                partial = np.einsum("...km,km->...m", partial, basis)
            out[start + first :][: last.shape[1]] = partial.T
    return out
