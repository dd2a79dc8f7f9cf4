"""Integrals of conj(ψ₁)·ψ₂: over pairs of atoms in closed form, or on a lattice when the pairs are too many.

A wave is band-limited to within rounding, so a sum on a fine enough lattice is its integral. That costs
the same for each atom, however many others it overlaps.
"""

from functools import partial
from itertools import product

import numpy as np

from shapewave.arrays import Complexes, Floats
from shapewave.kernels.atoms import KX, KZ, RATE, TOP_TAU, Atoms
from shapewave.kernels.overlaps import sum_overlaps
from shapewave.kernels.threads import in_chunks
from shapewave.kernels.tree import LEAF
from shapewave.wave import sums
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
        step = _lattice_step(first, second)
        waves = [first] if first is second else [first, second]
        cells = sum(len(w.leaves) * LEAF * (2 * _reach(w) / step + sums.TILE[dim] / 2) ** dim for w in waves)
        if CELL_COST * cells < terms * (1 if about is None else 10):
            return _on_lattice(first, second, dim, step, about, workers)
    in_chunks(partial(pairs, overlaps), count, workers=workers, label="integrating")
    if about is None:
        return np.array([[overlaps.sum()]])
    local = np.empty((count, dim + 1, dim + 1), np.complex128)
    local[:, 0, :] = local[:, :, 0] = overlaps[:, : dim + 1]
    local[:, 1:, 1:] = overlaps[:, 4:].reshape(-1, 3, 3)[:, :dim, :dim]
    shifts = np.tile(np.eye(dim + 1), (count, 1, 1))
    shifts[:, 1:, 0] = _centres(first, dim) - about
    return np.asarray((shifts @ local @ shifts.mT).sum(axis=0))


def _centres(atoms: Atoms, dim: int) -> Floats:
    return atoms.leaves[:, :dim].mT.reshape(-1, dim)


def _reach(atoms: Atoms) -> float:
    return float(np.sqrt(DEPTH * atoms.nodes[1, TOP_TAU]))


def _lattice_step(first: Atoms, second: Atoms) -> float:
    carrier = sum(np.abs(atoms.leaves[:, KX : KZ + 1]).max() for atoms in (first, second))
    rate = sum(atoms.leaves[:, RATE].max() for atoms in (first, second))
    mantissa, exponent = np.frexp(2 * np.pi / (carrier + 2 * np.sqrt(DEPTH * rate)))
    return float(
        np.ldexp(np.floor(mantissa * 64) / 64, exponent)
    )  # few bits, so that its multiples are exact


def _on_lattice(
    first: Atoms, second: Atoms, dim: int, step: float, about: Floats | None, workers: int | None
) -> Complexes:
    side = sums.TILE[dim]
    narrower = min(first, second, key=_reach)
    tiles = np.floor(_centres(narrower, dim) / (side * step))
    tiles = np.unique(tiles[np.diff(tiles, axis=0, prepend=np.inf).any(axis=1)], axis=0)
    margin = int(np.ceil(_reach(narrower) / (side * step)))
    around = np.array(list(product(range(-margin, margin + 1), repeat=dim)))
    tiles = np.unique((tiles[:, None] + around).reshape(-1, dim), axis=0)

    def values(atoms: Atoms, axes: list[Floats]) -> Complexes:
        return sums.on_tiles(atoms, axes, sums.floor(atoms) + sums.depth(atoms) - DEPTH)

    def integrate_tile(tile: Floats) -> Complexes:
        axes = [(corner * side + np.arange(side)[None]) * step for corner in tile]
        left = values(first, axes)
        density = (left.conj() * (left if first is second else values(second, axes))).ravel()
        if about is None:
            return np.array([[density.sum()]])
        offsets = np.meshgrid(
            *(axis - centre for axis, centre in zip(axes, about, strict=True)), indexing="ij"
        )
        u = np.vstack([np.ones(len(density)), np.reshape(offsets, (dim, -1))])
        return np.asarray((u * density) @ u.T)

    chunks = in_chunks(
        lambda start, stop: [integrate_tile(tile) for tile in tiles[start:stop]],
        len(tiles),
        workers=workers,
        label="integrating",
        first=1,
    )
    return np.asarray(np.concatenate(chunks).sum(axis=0) * step**dim)
