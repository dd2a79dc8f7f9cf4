"""Inner products of atoms in closed form."""

import numpy as np

from shapewave.arrays import Arrays, Complexes, Floats
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.elementary import exponentiate
from shapewave.runtime.vectors import minus
from shapewave.spatial.tree import LEAF, STACK
from shapewave.wave.backends.cpu.formula import log_overlap
from shapewave.wave.backends.cpu.layout import ROWS, SILENT, Atom, atom_of, leaves_in_reach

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
        own = atom_of(first[row // LEAF], row % LEAF)
        if own.log_size == SILENT:
            continue
        count = leaves_in_reach(nodes, own.centre, own.centre, own.tau, floor, stack, found) * LEAF
        for at in range(0, count, LEAF):
            _exponents(own, leaves[found[at // LEAF]], dim, real[at:], imag[at:], volumes[at:])
        exponentiate(real, imag, count, 0.0)
        x = y = 0.0
        for i in range(count):
            x, y = x + real[i] * volumes[i], y + imag[i] * volumes[i]
        out[row, 0] = complex(x, y)
        if out.shape[1] > 1:
            for i in range(count):
                overlap = complex(real[i], imag[i]) * volumes[i]
                _add_moments(own, atom_of(leaves[found[i // LEAF]], i % LEAF), overlap, mean, out[row])
        terms += count
    return terms


@inline
def _exponents(own: Atom, leaf: Floats, dim: int, real: Floats, imag: Floats, volumes: Floats) -> None:
    for i in range(len(leaf) // ROWS):
        other = atom_of(leaf, i)
        offset = minus(own.centre, other.centre)
        decay, phase, tau = log_overlap(offset, own.tau, own.kappa, other.tau, other.kappa)
        real[i], imag[i] = own.log_size + other.log_size + decay, other.angle - own.angle + phase
        volumes[i] = np.pi * tau if dim == 2 else np.pi * tau * np.sqrt(np.pi * tau)


@inline
def _add_moments(own: Atom, other: Atom, overlap: complex, mean: Complexes, out: Complexes) -> None:
    """A product of two atoms is a Gaussian with a complex mean, and has a Gaussian's moments."""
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
