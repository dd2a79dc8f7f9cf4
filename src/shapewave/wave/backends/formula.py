# ruff: noqa: UP037
# Triton refuses annotations that are not quoted.
"""The atom and the overlap of two atoms. κ = ν/λ is an atom's wave vector, and a point is an atom with τ = 0.

Each function is bare arithmetic and calls no other, so that Numba, Triton and PyTorch all run this one text.
"""

from typing import Any

Number = Any  # a float in a Numba kernel, and otherwise a tensor of them
Vector = tuple[Number, Number, Number]


def log_overlap(
    offset: "Vector", tau: "Number", kappa: "Vector", other_tau: "Number", other_kappa: "Vector"
) -> "tuple[Number, Number, Number]":
    """Table I's kernel for any two scales, at μ − μ′ = `offset`, and the τ of the product.

    The overlap is exp(first + i·second), times (πτ)^(d/2) unless one of the two is a point.
    """
    x, y, z = offset
    u, v, w = other_kappa[0] - kappa[0], other_kappa[1] - kappa[1], other_kappa[2] - kappa[2]
    rate = 1 / (tau + other_tau)
    share = other_tau * rate
    decay = (x * x + y * y + z * z) * rate + (u * u + v * v + w * w) * (0.25 * tau * share)
    phase = x * (kappa[0] + share * u) + y * (kappa[1] + share * v) + z * (kappa[2] + share * w)
    return -decay, phase, tau * share


def overlap_slopes(
    a: "Number",
    b: "Number",
    offset: "Vector",
    tau: "Number",
    kappa: "Vector",
    other_tau: "Number",
    other_kappa: "Vector",
    dim: int,
) -> "tuple[Number, ...]":
    """An overlap a + ib, its gradient and its Laplacian, as the first atom's envelope moves under a fixed carrier.

    Real and imaginary parts alternate. For a point, these are the other atom's value and derivatives there.
    """
    rate = 1 / (tau + other_tau)
    pull, share = -2 * rate, other_tau * rate
    x, y, z = pull * offset[0], pull * offset[1], pull * offset[2]
    u = share * (other_kappa[0] - kappa[0])
    v = share * (other_kappa[1] - kappa[1])
    w = share * (other_kappa[2] - kappa[2])
    p, q = x * x + y * y + z * z - u * u - v * v - w * w + dim * pull, 2 * (x * u + y * v + z * w)
    return (
        a, b,
        a * x - b * u, a * u + b * x,
        a * y - b * v, a * v + b * y,
        a * z - b * w, a * w + b * z,
        a * p - b * q, a * q + b * p,
    )  # fmt: skip
