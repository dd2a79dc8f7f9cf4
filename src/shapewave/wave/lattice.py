"""Lattices on which a sum is an integral. A wave is band-limited to within rounding, so a fine enough one exists."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from shapewave.arrays import Complexes, Floats, distinct_rows
from shapewave.kernels.atoms import KX, RATE, TOP_TAU, Atoms
from shapewave.wave import sums


class Lattice(NamedTuple):
    """Tiles of side^d nodes. Aliasing, and each atom's tail, are cut at exp(−depth)."""

    tiles: Floats  # (t, d) whole numbers
    side: int
    step: float
    depth: float

    @classmethod
    def around(cls, points: Floats, radius: float, side: int, step: float, depth: float) -> Lattice:
        """The tiles that may lie within `radius` of the points."""
        tiles, dim = np.floor(points / (side * step)), points.shape[1]
        tiles = tiles[np.diff(tiles, axis=0, prepend=np.inf).any(axis=1)]  # most repeats follow each other
        tiles = tiles[distinct_rows(tiles)[0]]
        margin = int(np.ceil(radius / (side * step)))
        around = np.array(list(product(range(-margin, margin + 1), repeat=dim)))
        tiles = (tiles[:, None] + around).reshape(-1, dim)
        return cls(tiles[distinct_rows(tiles)[0]], side, step, depth)

    @property
    def cell(self) -> float:
        return float(self.step ** self.tiles.shape[1])

    @property
    def size(self) -> int:
        return int(len(self.tiles) * self.side ** self.tiles.shape[1])

    def part(self, tiles: slice) -> Lattice:
        return self._replace(tiles=self.tiles[tiles])

    def axes(self) -> list[Floats]:
        """For each dimension, the coordinates (t, side)."""
        return [(corners[:, None] * self.side + np.arange(self.side)) * self.step for corners in self.tiles.T]

    def sample(self, atoms: Atoms) -> Complexes:
        least = sums.floor(atoms) + sums.depth(atoms) - self.depth
        return sums.on_tiles(atoms, self.axes(), least).ravel()


def centres(atoms: Atoms, dim: int) -> Floats:
    return atoms.leaves[:, :dim].mT.reshape(-1, dim)


def reach(atoms: Atoms, depth: float) -> float:
    return float(np.sqrt(depth * atoms.nodes[1, TOP_TAU]))


def bandwidth(waves: Sequence[Atoms]) -> Floats:
    """The largest component of any ν/λ, and the largest 1/τ. Those of a product are its factors' sums."""
    leaves = np.concatenate([atoms.leaves[:, KX : RATE + 1] for atoms in waves])
    return np.array([np.abs(leaves[:, :-1]).max(), leaves[:, -1].max()])


def lattice_step(band: Floats, depth: float) -> float:
    """Fine enough for a product of this bandwidth."""
    mantissa, exponent = np.frexp(2 * np.pi / (band[0] + 2 * np.sqrt(depth * band[1])))
    return float(
        np.ldexp(np.floor(mantissa * 64) / 64, exponent)
    )  # few bits, so that its multiples are exact
