"""What each atom adds to a weighted sum of ψ over points: the transpose of the scattered sum."""

import numpy as np

from shapewave.arrays import Complexes, Floats
from shapewave.kernels.atoms import ROWS, X, Y, Z
from shapewave.kernels.compiling import inline, kernel
from shapewave.kernels.exponential import exponentiate
from shapewave.kernels.grids import leaves_in_reach
from shapewave.kernels.scattered import leaf_exponents
from shapewave.kernels.tree import LEAF, STACK, Point, vector

MOMENTS = 5  # of 1, the three coordinates of x − μ, and |x − μ|²


@kernel
def sum_shares(
    nodes: Floats, leaves: Floats, points: Floats, weights: Complexes, shifts: Floats, depth: float
) -> Floats:
    """Σⱼ weightsⱼ·gₖ(xⱼ)·exp(−shiftsⱼ) times each moment, without terms `depth` under the shift.

    The result is indexed [leaf, moment, real or imaginary, atom].
    """
    out = np.zeros((len(leaves), MOMENTS * 2 * LEAF))
    real, imag = np.empty(len(leaves) * LEAF), np.empty(len(leaves) * LEAF)
    stack, found = np.empty(STACK, np.int64), np.empty(len(leaves), np.int64)
    flat = leaves.reshape(len(leaves), -1)
    for row in range(len(points)):
        point = vector(points, row)
        count = leaves_in_reach(nodes, point, point, 0.0, shifts[row] - depth, stack, found)
        for at in range(count):
            leaf_exponents(flat[found[at]], point, False, real[at * LEAF :], imag[at * LEAF :])
        exponentiate(real, imag, count * LEAF, shifts[row])
        for at in range(count):
            _add(flat[found[at]], point, weights[row], real[at * LEAF :], imag[at * LEAF :], out[found[at]])
    return out.reshape(len(leaves), MOMENTS, 2, LEAF)


@inline
def _add(leaf: Floats, point: Point, weight: complex, real: Floats, imag: Floats, out: Floats) -> None:
    for i in range(len(leaf) // ROWS):
        x, y, z = point[0] - leaf[X * LEAF + i], point[1] - leaf[Y * LEAF + i], point[2] - leaf[Z * LEAF + i]
        a, b = real[i] * weight.real - imag[i] * weight.imag, real[i] * weight.imag + imag[i] * weight.real
        factors = 1.0, x, y, z, x * x + y * y + z * z
        for moment in range(MOMENTS):
            out[2 * moment * LEAF + i] += a * factors[moment]
            out[(2 * moment + 1) * LEAF + i] += b * factors[moment]
