"""Integrals of conj(ψ₁)·ψ₂: over pairs of atoms in closed form, or on a lattice when the pairs are too many.

A lattice costs the same for each atom, however many others it overlaps.
"""

from functools import partial

import numpy as np

from shapewave.arrays import Complexes, Floats
from shapewave.kernels.atoms import Atoms
from shapewave.kernels.overlaps import sum_overlaps
from shapewave.kernels.threads import in_chunks
from shapewave.kernels.tree import LEAF
from shapewave.wave import sums
from shapewave.wave.lattice import Lattice, bandwidth, centres, lattice_step, reach
from shapewave.wave.values import CELL_COST, PROBES

DEPTH = 30.0  # the lattice's aliasing, and each atom's tail on it, are cut at exp(−DEPTH)


def integrate(
    first: Atoms, second: Atoms, dim: int, *, workers: int | None, about: Floats | None = None
) -> Complexes:
    """∫ conj(ψ₁) ψ₂ u uᵀ, where u is (1), or with `about` the homogeneous (1, x − about)."""
    count = len(first.leaves) * LEAF
    overlaps = np.zeros((count, 1 if about is None else 13), np.complex128)
    pairs = partial(sum_overlaps, first.leaves, *second, dim, sums.floor(second))
    if count * len(second.leaves) > 10_000:
        probes = np.linspace(0, count - LEAF, PROBES).astype(int)
        scratch = np.zeros((count, 1), np.complex128)
        terms = count * np.mean([pairs(scratch, row, row + 1) for row in probes])
        step = lattice_step(bandwidth([first]) + bandwidth([second]), DEPTH)
        waves = [first] if first is second else [first, second]
        cells = sum(
            len(w.leaves) * LEAF * (2 * reach(w, DEPTH) / step + sums.TILE[dim] / 2) ** dim for w in waves
        )
        if CELL_COST * cells < terms * (1 if about is None else 10):
            return _on_lattice(first, second, dim, step, about, workers)
    in_chunks(partial(pairs, overlaps), count, workers=workers, label="integrating")
    if about is None:
        return np.array([[overlaps.sum()]])
    local = np.empty((count, dim + 1, dim + 1), np.complex128)
    local[:, 0, :] = local[:, :, 0] = overlaps[:, : dim + 1]
    local[:, 1:, 1:] = overlaps[:, 4:].reshape(-1, 3, 3)[:, :dim, :dim]
    shifts = np.tile(np.eye(dim + 1), (count, 1, 1))
    shifts[:, 1:, 0] = centres(first, dim) - about
    return np.asarray((shifts @ local @ shifts.mT).sum(axis=0))


def _on_lattice(
    first: Atoms, second: Atoms, dim: int, step: float, about: Floats | None, workers: int | None
) -> Complexes:
    narrower = min(first, second, key=partial(reach, depth=DEPTH))
    lattice = Lattice.around(centres(narrower, dim), reach(narrower, DEPTH), sums.TILE[dim], step, DEPTH)

    def integrate_tile(tile: Lattice) -> Complexes:
        left = tile.sample(first)
        density = left.conj() * (left if first is second else tile.sample(second))
        if about is None:
            return np.array([[density.sum()]])
        offsets = np.meshgrid(
            *(axis - centre for axis, centre in zip(tile.axes(), about, strict=True)), indexing="ij"
        )
        u = np.vstack([np.ones(len(density)), np.reshape(offsets, (dim, -1))])
        return np.asarray((u * density) @ u.T)

    chunks = in_chunks(
        lambda start, stop: [integrate_tile(lattice.part(slice(i, i + 1))) for i in range(start, stop)],
        len(lattice.tiles),
        workers=workers,
        label="integrating",
        first=1,
    )
    return np.asarray(np.concatenate(chunks).sum(axis=0) * lattice.cell)
