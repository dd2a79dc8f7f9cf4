"""Inner products of atoms in closed form."""

import numpy as np

from shapewave.arrays import Arrays, Complexes, Floats, Ints
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.elementary import exponentiate
from shapewave.runtime.vectors import minus
from shapewave.spatial.tree import LEAF, STACK
from shapewave.wave.backends.cpu.formula import log_overlap, overlap_slopes
from shapewave.wave.backends.cpu.layout import ROWS, Atom, atom_of, leaves_in_reach

# What a row of sums holds, by its length: the overlap; `overlap_slopes`; the moments of 1, x − μ and its outer product.
VALUE, SLOPES, COVARIANCE = 1, 5, 13
RUN = 16  # leaves whose terms are in hand at once, so that they stay in the first cache


@kernel
def sum_overlaps(
    first: Floats, other: Arrays, dim: int, floor: float, out: Complexes, start: int, stop: int
) -> int:
    """Add ∫ conj(gⱼ) ψ to out[j, 0] for the leaves `first`, at amplitudes of 1, and count the terms."""
    nodes, leaves = other
    real, imag, volumes = np.empty(RUN * LEAF), np.empty(RUN * LEAF), np.empty(RUN * LEAF)
    stack, found = np.empty(STACK, np.int64), np.empty(len(leaves), np.int64)
    mean, lanes, terms = np.empty(3, np.complex128), np.empty(2 * SLOPES * LEAF), 0
    for row in range(start, stop):
        own = atom_of(first[row // LEAF], row % LEAF)
        count = leaves_in_reach(nodes, own.centre, own.centre, own.tau, floor, stack, found)
        lanes[:] = 0.0
        for begin in range(0, count, RUN):
            run = found[begin : min(begin + RUN, count)]
            for place in range(len(run)):
                at = place * LEAF
                _exponents(own, leaves[run[place]], dim, real[at:], imag[at:], volumes[at:])
            exponentiate(real, imag, len(run) * LEAF, 0.0)
            x = y = 0.0
            for i in range(len(run) * LEAF):
                real[i], imag[i] = real[i] * volumes[i], imag[i] * volumes[i]
                x, y = x + real[i], y + imag[i]
            out[row, 0] += complex(x, y)
            if out.shape[1] == SLOPES:
                for place in range(len(run)):
                    _add_slopes(
                        own, leaves[run[place]], dim, real[place * LEAF :], imag[place * LEAF :], lanes
                    )
            elif out.shape[1] == COVARIANCE:
                _add_covariance(own, leaves, run, real, imag, mean, out[row])
        for k in range(1, SLOPES if out.shape[1] == SLOPES else 1):
            for i in range(LEAF):
                out[row, k] += complex(lanes[2 * k * LEAF + i], lanes[(2 * k + 1) * LEAF + i])
        terms += count * LEAF
    return terms


@inline
def _exponents(own: Atom, leaf: Floats, dim: int, real: Floats, imag: Floats, volumes: Floats) -> None:
    for i in range(len(leaf) // ROWS):
        other = atom_of(leaf, i)
        offset = minus(own.centre, other.centre)
        decay, phase, tau = log_overlap(offset, own.tau, own.kappa, other.tau, other.kappa)
        real[i], imag[i] = other.log_size + decay, other.angle + phase
        volumes[i] = np.pi * tau if dim == 2 else np.pi * tau * np.sqrt(np.pi * tau)


@inline
def _add_slopes(own: Atom, leaf: Floats, dim: int, real: Floats, imag: Floats, lanes: Floats) -> None:
    for i in range(len(leaf) // ROWS):
        other = atom_of(leaf, i)
        offset = minus(own.centre, other.centre)
        slopes = overlap_slopes(real[i], imag[i], offset, own.tau, own.kappa, other.tau, other.kappa, dim)
        for k in range(2, 2 * SLOPES):
            lanes[k * LEAF + i] += slopes[k]


@inline
def _add_covariance(
    own: Atom, leaves: Floats, run: Ints, real: Floats, imag: Floats, mean: Complexes, out: Complexes
) -> None:
    """A product of two atoms is a Gaussian with a complex mean, and has a Gaussian's moments."""
    for i in range(len(run) * LEAF):
        other, overlap = atom_of(leaves[run[i // LEAF]], i % LEAF), complex(real[i], imag[i])
        share = own.tau / (own.tau + other.tau)
        variance = 0.5 * share * other.tau
        for a in range(3):
            mean[a] = complex(
                share * (other.centre[a] - own.centre[a]), variance * (other.kappa[a] - own.kappa[a])
            )
        for a in range(3):
            out[1 + a] += overlap * mean[a]
            out[4 + 4 * a] += overlap * variance
            for b in range(3):
                out[4 + 3 * a + b] += overlap * mean[a] * mean[b]
