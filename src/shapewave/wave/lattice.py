"""Lattices on which a sum is an integral. A wave is band-limited to within rounding, so a fine enough one exists."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from shapewave.arrays import Complexes, Floats, distinct_rows
from shapewave.wave.backends import Atoms, Parameters
from shapewave.wave.grids import TILE

CELL_COST = 0.15  # of one atom's product on a grid, in terms summed at a point
SMALLEST_TILE = {2: 8, 3: 6}


class Lattice(NamedTuple):
    """Tiles of side^d nodes. Aliasing, and each atom's tail, are cut at exp(−depth)."""

    tiles: Floats  # (t, d) whole numbers
    side: int
    step: float
    depth: float

    @classmethod
    def for_products(
        cls, first: Sequence[Parameters], second: Sequence[Parameters], depth: float, budget: float = np.inf
    ) -> Lattice | None:
        """One for the product of any first and any second wave, unless sampling them costs over `budget` terms."""
        dim, groups = first[0].centres.shape[1], [first] if first is second else [first, second]
        carrier, rate = np.sum(
            [np.max([wave.band for wave in group], axis=0) for group in (first, second)], axis=0
        )
        mantissa, exponent = np.frexp(2 * np.pi / bandwidth(carrier, rate, depth))
        step = float(
            np.ldexp(np.floor(mantissa * 64) / 64, exponent)
        )  # few bits, so that its multiples are exact
        reaches = [[wave.reach(depth) / step for wave in group] for group in groups]
        # A product vanishes outside its narrower factor. Tiles are about as wide as that one's atoms reach.
        reach, narrower = min(zip(map(max, reaches), groups, strict=True), key=lambda pair: pair[0])
        side = int(np.clip(2 * np.ceil(reach / 2), SMALLEST_TILE[dim], TILE[dim]))
        side = side if side <= 8 else -(-side // 8) * 8  # long rows run fastest in whole SIMD blocks
        counts = [len(wave.centres) for group in groups for wave in group]
        if CELL_COST * (2 * np.concatenate(reaches) + side / 2) ** dim @ counts > budget:
            return None
        tiles = np.floor(np.vstack([wave.centres for wave in narrower]) / (side * step))
        tiles = tiles[np.diff(tiles, axis=0, prepend=np.inf).any(axis=1)]  # repeats often follow each other
        margin = int(np.ceil(reach / side))
        around = np.array(list(product(range(-margin, margin + 1), repeat=dim)))
        tiles = (tiles[distinct_rows(tiles)[0], None] + around).reshape(-1, dim)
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
        return atoms.on_tiles(self.axes(), atoms.log_peak - self.depth).ravel()


def bandwidth(carrier: float, rate: float, depth: float) -> float:
    """The frequency past which a spectrum is under exp(−depth). A product's `band` is its factors' sum."""
    return float(carrier + 2 * np.sqrt(depth * rate))
