"""Sums over atoms at scattered points. Each query gathers the exponents that matter, then sums them."""

import numpy as np

from shapewave.arrays import Arrays, Complexes, Floats, Ints
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.elementary import exponentiate
from shapewave.runtime.vectors import Point, along, minus, vector
from shapewave.spatial.cylinders import cylinder_gap
from shapewave.spatial.tree import LEAF, STACK, box_gap, leaf_range
from shapewave.wave.backends.cpu.formula import log_atom
from shapewave.wave.backends.cpu.layout import ACROSS, ROWS, SILENT, TOP_LOG_SIZE, TOP_TAU, atom_of


@kernel
def sum_at_points(
    atoms: Arrays,
    queries: Floats,
    floor: float,
    depth: float,
    laplacian: bool,
    out: Arrays,
    start: int,
    stop: int,
) -> int:
    """Write ψ = sums[:, 0]·exp(shifts), and return the number of terms taken.

    Terms are left out if their log size is under `floor` or, if that is SILENT, `depth` under the largest.
    With five columns, `sums` also takes ∇ψ (scaled like ψ) and the local λ.
    """
    (nodes, leaves, cylinders), (sums, shifts) = atoms, out
    real, imag = np.empty(len(leaves) * LEAF), np.empty(len(leaves) * LEAF)
    visited = np.empty(len(leaves), np.int64)
    stack, bounds = np.empty(STACK, np.int64), np.empty(STACK)
    first_leaf, terms = len(nodes) // 2, 0
    for query in range(start, stop):
        point = vector(queries, query)
        count, largest, least = 0, SILENT, floor
        stack[0], bounds[0], size = 1, _bound(nodes, cylinders, 1, point, laplacian), 1
        while size:
            size -= 1
            node, bound = stack[size], bounds[size]
            while bound > least and node < first_leaf:
                # A node that may raise the largest term is opened, as that would put most of it out of reach.
                settled = floor > SILENT or bound <= largest + 1
                if settled and not laplacian and _all_above(nodes, node, bound, least):
                    break
                left = _bound(nodes, cylinders, 2 * node, point, laplacian)
                right = _bound(nodes, cylinders, 2 * node + 1, point, laplacian)
                node, bound = 2 * node + (right > left), max(left, right)
                stack[size], bounds[size] = node ^ 1, min(left, right)
                size += min(left, right) > least
            if bound > least:
                first, end = leaf_range(node, first_leaf)
                began = count
                for leaf in range(first, min(end, len(leaves))):
                    visited[count // LEAF] = leaf
                    leaf_exponents(leaves[leaf], point, laplacian, real[count:], imag[count:])
                    count += LEAF
                if bound > largest + 1 and floor > SILENT:
                    largest = bound  # near enough: nothing above the floor can underflow
                elif bound > largest + 1:
                    for i in range(began, count):
                        largest = max(largest, real[i])
                    # The last factor keeps the largest term where its rounding error exceeds `depth`.
                    least = largest - depth - 1e-15 * abs(largest)
        for i in range(count if floor > SILENT else 0):  # or the sum would depend on where the boxes lie
            real[i] = real[i] if real[i] > floor else SILENT
        exponentiate(real, imag, count, largest)
        sums[query, 0], shifts[query] = _total(real, imag, count), largest
        if sums.shape[1] > 1:
            _derivatives(leaves, visited[: count // LEAF], point, real, imag, sums[query])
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
def _bound(nodes: Floats, cylinders: Floats, node: int, point: Point, laplacian: bool) -> float:
    gap = box_gap(nodes, node, point, point)
    if len(cylinders):
        gap = max(gap, cylinder_gap(cylinders, node, point))
    return float(nodes[node, TOP_LOG_SIZE] - (np.sqrt(gap) if laplacian else gap) / nodes[node, TOP_TAU])


@inline
def _all_above(nodes: Floats, node: int, bound: float, least: float) -> bool:
    """Whether even a node's far corner is in reach, so that looking inside it would spare nothing."""
    near, across = nodes[node, TOP_LOG_SIZE] - bound, nodes[node, ACROSS]
    slack = bound - least - across
    return bool(least > SILENT and slack > 0 and 4 * near * across < slack * slack)


@inline
def leaf_exponents(leaf: Floats, point: Point, laplacian: bool, real: Floats, imag: Floats) -> None:
    """The logarithm of each atom of a leaf at a point."""
    for i in range(len(leaf) // ROWS):
        atom = atom_of(leaf, i)
        decay, phase = log_atom(minus(point, atom.centre), atom.rate, atom.kappa, laplacian)
        real[i], imag[i] = atom.log_size + decay, atom.angle + phase


@inline
def _derivatives(
    leaves: Floats, visited: Ints, point: Point, real: Floats, imag: Floats, out: Complexes
) -> None:
    """An atom's gradient is its value times 2(μ − x)/τ + iκ."""
    re = im = (0.0, 0.0, 0.0)
    envelope = lam = 0.0
    for place in range(len(visited)):
        leaf, reals, imags = leaves[visited[place]], real[place * LEAF :], imag[place * LEAF :]
        for i in range(len(leaf) // ROWS):
            a, b, atom = reals[i], imags[i], atom_of(leaf, i)
            inward, size = minus(atom.centre, point), np.sqrt(a * a + b * b)
            re = along(along(re, 2 * a * atom.rate, inward), -b, atom.kappa)
            im = along(along(im, 2 * b * atom.rate, inward), a, atom.kappa)
            envelope, lam = envelope + size, lam + size * atom.lam
    out[1], out[2], out[3] = complex(re[0], im[0]), complex(re[1], im[1]), complex(re[2], im[2])
    out[4] = lam / envelope
