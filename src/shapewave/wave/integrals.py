"""Integrals of conj(ψ₁)·ψ₂: over pairs of atoms in closed form, or on a lattice when the pairs are too many.

A lattice costs the same for each atom, however many others it overlaps.
"""

import numpy as np

from shapewave.arrays import Complexes, Floats
from shapewave.runtime.jobs import blocks
from shapewave.runtime.threads import each
from shapewave.wave.backends import Atoms
from shapewave.wave.backends.protocol import tile_points
from shapewave.wave.lattice import Lattice

DEPTH = 30.0  # the lattice's aliasing, and each atom's tail on it, are cut at exp(−DEPTH)
FEW_PAIRS = 160_000  # which take less time than weighing up a lattice
MOMENTS_COST = 10  # in plain terms
NODES_AT_ONCE = 4096


def integrate(first: Atoms, second: Atoms, about: Floats | None = None) -> Complexes:
    """∫ conj(ψ₁) ψ₂ u uᵀ, where u is (1), or with `about` the homogeneous (1, x − about)."""
    if len(first.parameters.centres) * len(second.parameters.centres) > FEW_PAIRS:
        left, terms = [first.parameters], first.overlap_terms(second) * (1 if about is None else MOMENTS_COST)
        if lattice := Lattice.for_products(
            left, left if first is second else [second.parameters], DEPTH, terms
        ):
            parts = blocks(len(lattice.tiles), 1 + NODES_AT_ONCE // lattice.part(slice(1)).size)
            sums = each(
                lambda tiles: _on_lattice(first, second, lattice.part(tiles), about), parts, "integrating"
            )
            return np.asarray(np.sum(sums, axis=0) * lattice.cell)
    return first.overlap(second, about)


def _on_lattice(first: Atoms, second: Atoms, lattice: Lattice, about: Floats | None) -> Complexes:
    left = lattice.sample(first)
    density = left.conj() * (left if first is second else lattice.sample(second))
    if about is None:
        return np.array([[density.sum()]])
    offsets = tile_points([axis - centre for axis, centre in zip(lattice.axes(), about, strict=True)])
    u = np.vstack([np.ones(len(density)), offsets.T])
    return np.asarray((u * density) @ u.T)
