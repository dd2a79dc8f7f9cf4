"""What each atom adds to a weighted sum of ψ over points: the adjoint of the scattered sum."""

import numpy as np

from shapewave.arrays import Complexes, Floats
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.elementary import exponentiate
from shapewave.runtime.vectors import Point, minus, vector
from shapewave.spatial.tree import LEAF, STACK
from shapewave.wave.backends.cpu.layout import ROWS, atom_of, leaves_in_reach
from shapewave.wave.backends.cpu.scattered import leaf_exponents
from shapewave.wave.backends.moments import LOUDEST

MOMENTS = 5  # of 1, the three coordinates of x − μ, and |x − μ|²


@kernel
def sum_moments(
    nodes: Floats, leaves: Floats, points: Floats, weights: Complexes, shifts: Floats, depth: float
) -> Floats:
    """Σⱼ weightsⱼ·gₖ(xⱼ)·exp(−shiftsⱼ) times each moment, without terms `depth` under the shift.

    The result is indexed [leaf, moment, real or imaginary, atom].
    """
    out = np.zeros((len(leaves), MOMENTS * 2 * LEAF))
    real, imag = np.empty(len(leaves) * LEAF), np.empty(len(leaves) * LEAF)
    stack, found = np.empty(STACK, np.int64), np.empty(len(leaves), np.int64)
    for row in range(len(points)):
        point = vector(points, row)
        count = leaves_in_reach(nodes, point, point, 0.0, shifts[row] - depth, stack, found)
        for at in range(count):
            leaf_exponents(leaves[found[at]], point, False, real[at * LEAF :], imag[at * LEAF :])
        for i in range(count * LEAF):
            real[i] = min(real[i], shifts[row] + LOUDEST)
        exponentiate(real, imag, count * LEAF, shifts[row])
        for at in range(count):
            _add(leaves[found[at]], point, weights[row], real[at * LEAF :], imag[at * LEAF :], out[found[at]])
    return out.reshape(len(leaves), MOMENTS, 2, LEAF)


@inline
def _add(leaf: Floats, point: Point, weight: complex, real: Floats, imag: Floats, out: Floats) -> None:
    for i in range(len(leaf) // ROWS):
        x, y, z = minus(point, atom_of(leaf, i).centre)
        a, b = real[i] * weight.real - imag[i] * weight.imag, real[i] * weight.imag + imag[i] * weight.real
        factors = 1.0, x, y, z, x * x + y * y + z * z
        for moment in range(MOMENTS):
            out[2 * moment * LEAF + i] += a * factors[moment]
            out[(2 * moment + 1) * LEAF + i] += b * factors[moment]
