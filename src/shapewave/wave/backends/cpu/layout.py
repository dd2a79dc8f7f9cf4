"""Atoms in the leaves of a k-d tree, whose nodes bound how much their atoms can matter.

A leaf is ROWS rows of LEAF numbers, read as one flat array: with constant offsets, the compiler checks it for
aliasing once, and not once a row.
"""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Floats, Ints
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.vectors import Point, vector
from shapewave.spatial.tree import LEAF, box_gap

ROWS = 11
# Columns of a node, after its box: the largest log|a| and τ in it, and its squared diagonal over that τ.
TOP_LOG_SIZE, TOP_TAU, ACROSS = 6, 7, 8
# The log|a| of a zero amplitude and of the padding in the last leaf. Finite, so that differences are too.
SILENT = -1e300


class Atom(NamedTuple):
    """In the order of a leaf's rows."""

    centre: Point
    kappa: Point  # ν/λ
    rate: float  # 1/τ
    log_size: float
    angle: float
    tau: float
    lam: float


@inline
def atom_of(leaf: Floats, i: int) -> Atom:
    """What a caller does not use is never loaded."""
    centre = leaf[i], leaf[LEAF + i], leaf[2 * LEAF + i]
    kappa = leaf[3 * LEAF + i], leaf[4 * LEAF + i], leaf[5 * LEAF + i]
    rate, log_size, angle = leaf[6 * LEAF + i], leaf[7 * LEAF + i], leaf[8 * LEAF + i]
    return Atom(centre, kappa, rate, log_size, angle, leaf[9 * LEAF + i], leaf[10 * LEAF + i])


@kernel
def pack(points: Floats, order: Ints, boxes: Floats, table: Floats, nodes: Floats, leaves: Floats) -> None:
    """Fill `nodes` (2L, 9) and `leaves` from a tree, and a `table` of ν (3), Re a, Im a, τ and λ for each atom."""
    for node in range(len(nodes)):
        nodes[node, TOP_LOG_SIZE], nodes[node, TOP_TAU] = SILENT, 1e-300
    for place in range(len(leaves) * LEAF):
        row, node = min(place, len(points) - 1), len(nodes) // 2 + place // LEAF
        atom = table[order[row]]
        size, tau, lam = np.hypot(atom[3], atom[4]) if row == place else 0.0, atom[5], atom[6]
        log_size, angle = np.log(size) if size else SILENT, np.arctan2(atom[4], atom[3])
        kappa = atom[0] / lam, atom[1] / lam, atom[2] / lam
        for field, value in enumerate((*vector(points, row), *kappa, 1 / tau, log_size, angle, tau, lam)):
            leaves[place // LEAF, field * LEAF + place % LEAF] = value
        _raise_tops(nodes, node, log_size, tau)
    for node in range(len(nodes) - 1, 0, -1):
        diagonal = 0.0
        for axis in range(3):
            nodes[node, axis], nodes[node, 3 + axis] = boxes[node, axis], boxes[node, 3 + axis]
            diagonal += max(boxes[node, 3 + axis] - boxes[node, axis], 0.0) ** 2
        nodes[node, ACROSS] = diagonal / nodes[node, TOP_TAU]
        _raise_tops(nodes, node // 2, nodes[node, TOP_LOG_SIZE], nodes[node, TOP_TAU])


@inline
def _raise_tops(nodes: Floats, node: int, log_size: float, tau: float) -> None:
    nodes[node, TOP_LOG_SIZE] = max(nodes[node, TOP_LOG_SIZE], log_size)
    nodes[node, TOP_TAU] = max(nodes[node, TOP_TAU], tau)


@inline
def in_reach(nodes: Floats, node: int, low: Point, high: Point, tau: float, floor: float) -> bool:
    """Whether a node's atoms, widened by `tau`, may exceed exp(floor) in a box."""
    room = (nodes[node, TOP_LOG_SIZE] - floor) * (nodes[node, TOP_TAU] + tau)
    return bool(box_gap(nodes, node, low, high) < room)


@inline
def leaves_in_reach(
    nodes: Floats, low: Point, high: Point, tau: float, floor: float, stack: Ints, found: Ints
) -> int:
    """Count and list the leaves that are `in_reach`."""
    stack[0], size, count = 1, 1, 0
    while size:
        size -= 1
        node = stack[size]
        if in_reach(nodes, node, low, high, tau, floor):
            if 2 * node < len(nodes):
                stack[size], stack[size + 1] = 2 * node + 1, 2 * node
                size += 2
            else:
                found[count] = node - len(nodes) // 2
                count += 1
    return count
