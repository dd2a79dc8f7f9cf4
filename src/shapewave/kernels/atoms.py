"""Atoms laid out for the kernels: sorted into a tree whose nodes bound how much their atoms can matter."""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Complexes, Floats, dots
from shapewave.kernels.tree import LEAF, Tree, node_totals

# Rows of a leaf: centre μ, wave vector ν/λ, 1/τ, log|a|, arg a, τ, λ.
ROWS = 11
X, Y, Z, KX, KY, KZ, RATE, LOG_SIZE, ANGLE, TAU, LAM = range(ROWS)
# Columns of a node, after its box: the largest log|a| and τ in it, and its squared diagonal over that τ.
TOP_LOG_SIZE, TOP_TAU, ACROSS = 6, 7, 8
# The log|a| of a zero amplitude and of the padding in the last leaf. Finite, so that differences are too.
SILENT = -1e300


class Atoms(NamedTuple):
    nodes: Floats  # (2L, 9)
    leaves: Floats  # (ceil(n / LEAF), ROWS, LEAF)


def pack_atoms(tree: Tree, normals: Floats, amplitudes: Complexes, tau: Floats, lam: Floats) -> Atoms:
    """The atoms centred on a tree's points. The other arrays are in the given order, not the tree's."""
    count, dim = normals.shape
    padded = np.minimum(np.arange(count + -count % LEAF), count - 1)
    order = tree.order.take(padded)
    amplitudes, rows = amplitudes.take(order), np.zeros((ROWS, len(order)))
    amplitudes[count:] = 0
    rows[X : Z + 1] = tree.points.take(padded, axis=0).T
    rows[TAU], rows[LAM], rows[LOG_SIZE], rows[ANGLE] = tau[order], lam[order], SILENT, np.angle(amplitudes)
    rows[KX : KX + dim], rows[RATE] = normals.take(order, axis=0).T / rows[LAM], 1 / rows[TAU]
    np.log(np.abs(amplitudes), out=rows[LOG_SIZE], where=amplitudes != 0)
    leaves = rows.reshape(ROWS, -1, LEAF).swapaxes(0, 1).copy()
    tops = [
        node_totals(rows[row], len(tree.boxes), np.maximum, empty)
        for row, empty in ((LOG_SIZE, SILENT), (TAU, 1e-300))
    ]
    sides = np.maximum(tree.boxes[:, 3:] - tree.boxes[:, :3], 0)
    return Atoms(np.column_stack([tree.boxes, *tops, dots(sides, sides) / tops[1]]), leaves)
