"""Inner products of atoms in closed form."""

import numpy as np

from shapewave.arrays import Arrays, Complexes, Floats
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.elementary import exponentiate
from shapewave.runtime.vectors import minus
from shapewave.spatial.tree import LEAF, STACK
from shapewave.wave.backends.cpu.formula import log_overlap
from shapewave.wave.backends.cpu.layout import (
    ANGLE,
    CENTRE,
    KAPPA,
    LOG_SIZE,
    ROWS,
    SILENT,
    TAU,
    leaves_in_reach,
    number_of,
    vector_of,
)

OVERLAP_MOMENTS = 13  # of 1, of x − μ, and of its outer product


@kernel
def sum_overlaps(
    first: Floats, other: Arrays, dim: int, floor: float, out: Complexes, start: int, stop: int
) -> int:
    """Write ∫ conj(gⱼ) ψ to out[j, 0] for the atoms j of the leaves `first`; return the number of terms.

    With OVERLAP_MOMENTS columns, `out` takes all of those.
    """
    nodes, leaves = other
    room = len(leaves) * LEAF
    real, imag, volumes = np.empty(room), np.empty(room), np.empty(room)
    stack, found = np.empty(STACK, np.int64), np.empty(len(leaves), np.int64)
    mean, terms = np.empty(3, np.complex128), 0
    for row in range(start, stop):
        own, j = first[row // LEAF], row % LEAF
        if number_of(own, LOG_SIZE, j) == SILENT:
            continue
        centre = vector_of(own, CENTRE, j)
        count = leaves_in_reach(nodes, centre, centre, number_of(own, TAU, j), floor, stack, found) * LEAF
        for at in range(0, count, LEAF):
            _exponents(own, j, leaves[found[at // LEAF]], dim, real[at:], imag[at:], volumes[at:])
        exponentiate(real, imag, count, 0.0)
        x = y = 0.0
        for i in range(count):
            x, y = x + real[i] * volumes[i], y + imag[i] * volumes[i]
        out[row, 0] = complex(x, y)
        if out.shape[1] > 1:
            for i in range(count):
                overlap = complex(real[i], imag[i]) * volumes[i]
                _add_moments(own, j, leaves[found[i // LEAF]], i % LEAF, overlap, mean, out[row])
        terms += count
    return terms


@inline
def _exponents(
    own: Floats, j: int, leaf: Floats, dim: int, real: Floats, imag: Floats, volumes: Floats
) -> None:
    tau, log_size, angle = number_of(own, TAU, j), number_of(own, LOG_SIZE, j), number_of(own, ANGLE, j)
    centre, kappa = vector_of(own, CENTRE, j), vector_of(own, KAPPA, j)
    for i in range(len(leaf) // ROWS):
        offset = minus(centre, vector_of(leaf, CENTRE, i))
        decay, phase, joint = log_overlap(
            offset, tau, kappa, number_of(leaf, TAU, i), vector_of(leaf, KAPPA, i)
        )
        real[i] = log_size + number_of(leaf, LOG_SIZE, i) + decay
        imag[i] = number_of(leaf, ANGLE, i) - angle + phase
        volumes[i] = np.pi * joint if dim == 2 else np.pi * joint * np.sqrt(np.pi * joint)


@inline
def _add_moments(
    own: Floats, j: int, leaf: Floats, i: int, overlap: complex, mean: Complexes, out: Complexes
) -> None:
    """A product of two atoms is a Gaussian with a complex mean, and has a Gaussian's moments."""
    share = number_of(own, TAU, j) / (number_of(own, TAU, j) + number_of(leaf, TAU, i))
    variance = 0.5 * share * number_of(leaf, TAU, i)
    for a in range(3):
        offset = number_of(leaf, CENTRE + a, i) - number_of(own, CENTRE + a, j)
        beat = number_of(leaf, KAPPA + a, i) - number_of(own, KAPPA + a, j)
        mean[a] = complex(share * offset, variance * beat)
    for a in range(3):
        out[1 + a] += overlap * mean[a]
        out[4 + 4 * a] += overlap * variance
        for b in range(3):
            out[4 + 3 * a + b] += overlap * mean[a] * mean[b]
