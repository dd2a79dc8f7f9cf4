"""Atoms laid out for the kernels: sorted into a tree whose nodes bound how much their atoms can matter."""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Complexes, Floats, dots
from shapewave.kernels.tree import LEAF, Tree, in_3d, node_totals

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
    count = len(tau)
    amplitudes, tau, lam = amplitudes[tree.order], tau[tree.order], lam[tree.order]
    log_size = np.log(np.abs(amplitudes), out=np.full(count, SILENT), where=amplitudes != 0)
    vectors = in_3d(normals.take(tree.order, axis=0)).T / lam
    leaves = np.empty((-(-count // LEAF), ROWS, LEAF))
    for row, values in enumerate(
        [*tree.points.T, *vectors, 1 / tau, log_size, np.angle(amplitudes), tau, lam]
    ):
        padding = np.full(-count % LEAF, SILENT if row == LOG_SIZE else values[-1])
        leaves[:, row] = np.concatenate([values, padding]).reshape(-1, LEAF)
    tops = [
        node_totals(values, len(tree.boxes), np.maximum, empty)
        for values, empty in ((log_size, SILENT), (tau, 1e-300))
    ]
    sides = np.maximum(tree.boxes[:, 3:] - tree.boxes[:, :3], 0)
    return Atoms(np.column_stack([tree.boxes, *tops, dots(sides, sides) / tops[1]]), leaves)
