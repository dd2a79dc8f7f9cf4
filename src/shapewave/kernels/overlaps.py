"""Inner products of atoms in closed form (Table I's kernel, for atoms of any two scales)."""

import numpy as np

from shapewave.arrays import Complexes, Floats
from shapewave.kernels.atoms import ANGLE, KX, KY, KZ, LOG_SIZE, SILENT, TAU, X, Y, Z
from shapewave.kernels.compiling import inline, kernel
from shapewave.kernels.exponential import exponentiate
from shapewave.kernels.grids import leaves_in_reach
from shapewave.kernels.tree import LEAF, STACK


@kernel
def sum_overlaps(
    first: Floats,
    nodes: Floats,
    leaves: Floats,
    dim: int,
    floor: float,
    out: Complexes,
    start: int,
    stop: int,
) -> int:
    """Write ∫ conj(gⱼ) ψ to out[j, 0] for the atoms j of the leaves `first`; return the number of terms.

    With 13 columns, `out` also takes the integrals weighted by x − μⱼ and by its outer product.
    """
    real, imag, volumes = (
        np.empty(len(leaves) * LEAF),
        np.empty(len(leaves) * LEAF),
        np.empty(len(leaves) * LEAF),
    )
    stack, found = np.empty(STACK, np.int64), np.empty(len(leaves), np.int64)
    mean = np.empty(3, np.complex128)
    terms = 0
    for row in range(start, stop):
        atom = first[row // LEAF, :, row % LEAF]
        if atom[LOG_SIZE] == SILENT:
            continue
        centre = atom[X], atom[Y], atom[Z]
        count = leaves_in_reach(nodes, centre, centre, atom[TAU], floor, stack, found) * LEAF
        for at in range(0, count, LEAF):
            _exponents(atom, leaves[found[at // LEAF]], dim, real[at:], imag[at:], volumes[at:])
        exponentiate(real, imag, count, 0.0)
        x = y = 0.0
        for i in range(count):
            x, y = x + real[i] * volumes[i], y + imag[i] * volumes[i]
        out[row, 0] = complex(x, y)
        if out.shape[1] > 1:
            for i in range(count):
                overlap = complex(real[i], imag[i]) * volumes[i]
                _add_moments(atom, leaves[found[i // LEAF], :, i % LEAF], overlap, mean, out[row])
        terms += count
    return terms


@inline
def _exponents(atom: Floats, leaf: Floats, dim: int, real: Floats, imag: Floats, volumes: Floats) -> None:
    tau, log_size, angle = atom[TAU], atom[LOG_SIZE], atom[ANGLE]
    cx, cy, cz, kx, ky, kz = atom[X], atom[Y], atom[Z], atom[KX], atom[KY], atom[KZ]
    for i in range(leaf.shape[1]):
        x, y, z = cx - leaf[X, i], cy - leaf[Y, i], cz - leaf[Z, i]
        u, v, w = leaf[KX, i] - kx, leaf[KY, i] - ky, leaf[KZ, i] - kz
        rate = 1 / (tau + leaf[TAU, i])
        share = leaf[TAU, i] * rate
        decay = (x * x + y * y + z * z) * rate + (u * u + v * v + w * w) * (0.25 * tau * share)
        real[i] = log_size + leaf[LOG_SIZE, i] - decay
        imag[i] = leaf[ANGLE, i] - angle + x * (kx + share * u) + y * (ky + share * v) + z * (kz + share * w)
        area = np.pi * tau * share
        volumes[i] = area if dim == 2 else area * np.sqrt(area)


@inline
def _add_moments(atom: Floats, other: Floats, overlap: complex, mean: Complexes, out: Complexes) -> None:
    """A product of two atoms is a Gaussian with a complex mean, and has a Gaussian's moments."""
    share = atom[TAU] / (atom[TAU] + other[TAU])
    variance = 0.5 * share * other[TAU]
    for a in range(3):
        mean[a] = complex(share * (other[X + a] - atom[X + a]), variance * (other[KX + a] - atom[KX + a]))
    for a in range(3):
        out[1 + a] += overlap * mean[a]
        out[4 + 4 * a] += overlap * variance
        for b in range(3):
            out[4 + 3 * a + b] += overlap * mean[a] * mean[b]
