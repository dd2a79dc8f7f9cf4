"""Integrals of conj(ψ₁)·ψ₂: over pairs of atoms in closed form, or on a lattice when the pairs are too many.

A lattice costs the same for each atom, however many others it overlaps.
"""

import numpy as np

from shapewave.arrays import Complexes, Floats
from shapewave.runtime.jobs import blocks
from shapewave.runtime.threads import each
from shapewave.wave.backends import Atoms, Moments
from shapewave.wave.backends.protocol import tile_points
from shapewave.wave.lattice import Lattice

DEPTH = 30.0  # the lattice's aliasing, and each atom's tail on it, are cut at exp(−DEPTH)
FEW_PAIRS = 160_000  # which take less time than weighing up a lattice
COVARIANCE_COST = 4  # of a pair, in plain terms
ADJOINT_COST = 0.6  # of a pair, over that of sampling one wave and taking the adjoint
NODES_AT_ONCE = 4096


def integrate(
    first: Atoms, second: Atoms, about: Floats | None = None, *, depth: float | None = None
) -> Complexes:
    """∫ conj(ψ₁) ψ₂ u uᵀ, where u is (1), or with `about` the homogeneous (1, x − about).

    Terms under exp(−depth) of the largest are left out; by default, those that add up to the tolerance.
    """
    depth = depth or second.parameters.depth
    if lattice := _cheaper_lattice(first, second, depth, 1 if about is None else COVARIANCE_COST):
        sums = each(lambda part: _on_lattice(first, second, part, about), _parts(lattice), "integrating")
        return np.asarray(np.sum(sums, axis=0) * lattice.cell)
    return first.overlap(second, depth, about)


def integrate_moments(first: Atoms, second: Atoms, *, depth: float | None = None) -> Moments:
    """The moments of the first wave's atoms against the second wave, which give the inner product's gradient."""
    depth = depth or second.parameters.depth
    if lattice := _cheaper_lattice(first, second, depth, ADJOINT_COST * (1 if first is second else 2)):
        values = np.concatenate(each(lambda part: part.sample(second), _parts(lattice), "integrating"))
        weights = lattice.cell * values.reshape(-1, *[lattice.side] * lattice.tiles.shape[1])
        return first.tile_moments(lattice.axes(), weights, lattice.depth)
    return first.overlap_moments(second, depth)


def _cheaper_lattice(first: Atoms, second: Atoms, depth: float, pair_cost: float) -> Lattice | None:
    if len(first.parameters.centres) * len(second.parameters.centres) <= FEW_PAIRS:
        return None
    left, budget = [first.parameters], pair_cost * first.overlap_terms(second, depth)
    return Lattice.for_products(
        left, left if first is second else [second.parameters], min(depth, DEPTH), budget
    )


def _parts(lattice: Lattice) -> list[Lattice]:
    size = 1 + NODES_AT_ONCE // lattice.part(slice(1)).size
    return [lattice.part(tiles) for tiles in blocks(len(lattice.tiles), size)]


def _on_lattice(first: Atoms, second: Atoms, lattice: Lattice, about: Floats | None) -> Complexes:
    left = lattice.sample(first)
    density = left.conj() * (left if first is second else lattice.sample(second))
    if about is None:
        return np.array([[density.sum()]])
    offsets = tile_points([axis - centre for axis, centre in zip(lattice.axes(), about, strict=True)])
    u = np.vstack([np.ones(len(density)), offsets.T])
    return np.asarray((u * density) @ u.T)
