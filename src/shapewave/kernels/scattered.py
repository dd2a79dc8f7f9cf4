"""Sums over atoms at scattered points. Each query gathers the exponents that matter, then sums them.

Leaves are read as flat arrays: with constant offsets, the compiler checks them for aliasing once, not once a row.
"""

import numpy as np

from shapewave.arrays import Complexes, Floats, Ints
from shapewave.kernels.atoms import (
    ACROSS,
    ANGLE,
    KX,
    KY,
    KZ,
    LAM,
    LOG_SIZE,
    RATE,
    ROWS,
    SILENT,
    TOP_LOG_SIZE,
    TOP_TAU,
    X,
    Y,
    Z,
)
from shapewave.kernels.compiling import inline, kernel
from shapewave.kernels.exponential import exponentiate
from shapewave.kernels.tree import LEAF, STACK, Point, box_gap, leaf_range, vector


@kernel
def sum_at_points(
    nodes: Floats,
    leaves: Floats,
    queries: Floats,
    floor: float,
    depth: float,
    cones: bool,
    sums: Complexes,
    shifts: Floats,
    start: int,
    stop: int,
) -> int:
    """Write ψ = sums[:, 0]·exp(shifts), and return the number of terms taken.

    Terms are left out if their log size is under `floor` or, if that is SILENT, `depth` under the largest.
    With five columns, `sums` also takes ∇ψ (scaled like ψ) and the local λ. `cones` decay with distance
    instead of its square.
    """
    real, imag = np.empty(len(leaves) * LEAF), np.empty(len(leaves) * LEAF)
    visited = np.empty(len(leaves), np.int64)
    stack, bounds = np.empty(STACK, np.int64), np.empty(STACK)
    flat = leaves.reshape(len(leaves), -1)
    first_leaf, terms = len(nodes) // 2, 0
    for query in range(start, stop):
        point = vector(queries, query)
        count, largest, least = 0, SILENT, floor
        stack[0], bounds[0], size = 1, _bound(nodes, 1, point, cones), 1
        while size:
            size -= 1
            node, bound = stack[size], bounds[size]
            while (
                bound > least and node < first_leaf and (cones or not _all_above(nodes, node, bound, least))
            ):
                left, right = _bound(nodes, 2 * node, point, cones), _bound(nodes, 2 * node + 1, point, cones)
                node, bound = 2 * node + (right > left), max(left, right)
                stack[size], bounds[size] = node ^ 1, min(left, right)
                size += min(left, right) > least
            if bound > least:
                first, end = leaf_range(node, first_leaf)
                began = count
                for leaf in range(first, min(end, len(leaves))):
                    visited[count // LEAF] = leaf
                    leaf_exponents(flat[leaf], point, cones, real[count:], imag[count:])
                    count += LEAF
                if bound > largest + 1 and floor > SILENT:
                    largest = bound  # near enough: nothing above the floor can underflow
                elif bound > largest + 1:
                    for i in range(began, count):
                        largest = max(largest, real[i])
                    # The last factor keeps the largest term where its rounding error exceeds `depth`.
                    least = largest - depth - 1e-15 * abs(largest)
        for i in range(count if floor > SILENT else 0):  # or the sum would hang on where the boxes lie
            real[i] = real[i] if real[i] > floor else SILENT
        exponentiate(real, imag, count, largest)
        sums[query, 0], shifts[query] = _total(real, imag, count), largest
        if sums.shape[1] > 1:
            _derivatives(flat, visited[: count // LEAF], point, real, imag, sums[query])
        terms += count
    return terms


@inline
def _total(real: Floats, imag: Floats, count: int) -> complex:
    x = y = 0.0
    for i in range(count):
        x += real[i]
        y += imag[i]
    return complex(x, y)


@inline
def _bound(nodes: Floats, node: int, point: Point, cones: bool) -> float:
    gap = box_gap(nodes, node, point, point)
    return float(nodes[node, TOP_LOG_SIZE] - (np.sqrt(gap) if cones else gap) / nodes[node, TOP_TAU])


@inline
def _all_above(nodes: Floats, node: int, bound: float, least: float) -> bool:
    """Whether even a node's far corner is in reach, so that looking inside it would spare nothing."""
    near, across = nodes[node, TOP_LOG_SIZE] - bound, nodes[node, ACROSS]
    slack = bound - least - across
    return bool(least > SILENT and slack > 0 and 4 * near * across < slack * slack)


@inline
def leaf_exponents(leaf: Floats, point: Point, cones: bool, real: Floats, imag: Floats) -> None:
    """The logarithm of each atom of a leaf at a point (eq. 4)."""
    for i in range(len(leaf) // ROWS):
        x, y, z = point[0] - leaf[X * LEAF + i], point[1] - leaf[Y * LEAF + i], point[2] - leaf[Z * LEAF + i]
        gap = x * x + y * y + z * z
        real[i] = leaf[LOG_SIZE * LEAF + i] - (np.sqrt(gap) if cones else gap) * leaf[RATE * LEAF + i]
        imag[i] = (
            leaf[ANGLE * LEAF + i]
            + x * leaf[KX * LEAF + i]
            + y * leaf[KY * LEAF + i]
            + z * leaf[KZ * LEAF + i]
        )


@inline
def _derivatives(
    leaves: Floats, visited: Ints, point: Point, real: Floats, imag: Floats, out: Complexes
) -> None:
    xr = xi = yr = yi = zr = zi = envelope = lam = 0.0
    for place in range(len(visited)):
        leaf, reals, imags = leaves[visited[place]], real[place * LEAF :], imag[place * LEAF :]
        for i in range(len(leaf) // ROWS):
            a, b, rate = reals[i], imags[i], 2 * leaf[RATE * LEAF + i]
            x, y, z = (
                rate * (leaf[X * LEAF + i] - point[0]),
                rate * (leaf[Y * LEAF + i] - point[1]),
                rate * (leaf[Z * LEAF + i] - point[2]),
            )
            xr, xi = xr + (a * x - b * leaf[KX * LEAF + i]), xi + (b * x + a * leaf[KX * LEAF + i])
            yr, yi = yr + (a * y - b * leaf[KY * LEAF + i]), yi + (b * y + a * leaf[KY * LEAF + i])
            zr, zi = zr + (a * z - b * leaf[KZ * LEAF + i]), zi + (b * z + a * leaf[KZ * LEAF + i])
            size = np.sqrt(a * a + b * b)
            envelope, lam = envelope + size, lam + size * leaf[LAM * LEAF + i]
    out[1], out[2], out[3], out[4] = complex(xr, xi), complex(yr, yi), complex(zr, zi), lam / envelope
