"""The wave of a random sample. It tells each tile which side is outside, and what lies beyond its margin."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from shapewave.arrays import Floats
from shapewave.contouring.blocks import Cube
from shapewave.errors import holding_warnings
from shapewave.reconstruction.closing import cell_in_spacings, margin_for
from shapewave.reconstruction.fitting import FittedWave, fitted
from shapewave.reconstruction.repair import repaired
from shapewave.reconstruction.thin_walls import BACKED
from shapewave.spatial.neighbours import nearest_one
from shapewave.spatial.tree import Tree
from shapewave.spatial.winding import WindingNumber
from shapewave.streaming.large_cloud import LargeCloud
from shapewave.streaming.tiling import Tiling

COARSE_MARGIN, FINE_MARGIN = 2.0, 16.0  # spacings, of the sample's atoms and of all the points
LEAST_TRUST = 0.05


def coarse_wave(cloud: LargeCloud, folder: Path, *, closed: bool = False, repair: bool = True) -> FittedWave:
    """It is also saved in the folder, for `Coarse.load`."""
    with holding_warnings():  # they would count only the sample
        oriented = repaired(cloud.sample.replace(attributes=None), closed=closed, repair=repair)
        wave = fitted(oriented)
    trusts = (1 - wave.bends / BACKED).clip(LEAST_TRUST, 1)
    viewpoint = np.empty(0) if oriented.viewpoint is None else oriented.viewpoint
    np.savez(folder / "coarse.npz", *wave.tree, wave.normals, wave.areas, trusts, viewpoint)
    return wave


def fine_spacings(cloud: LargeCloud, wave: FittedWave) -> Floats:
    """Of all the points, at each of the sample's atoms."""
    return np.asarray(wave.spacings * np.sqrt(len(cloud.sample) / cloud.overview.n_finite / wave.masses))


def tiling_for(cloud: LargeCloud, wave: FittedWave, resolution: float | None = None) -> Tiling:
    spacings = fine_spacings(cloud, wave)
    cell = resolution or cell_in_spacings(cloud.count, 3) * float(np.median(spacings))
    cube = Cube.around(cloud.overview.box, cell, margin_for(wave, resolution))
    # A third is far from the tiles' faces at every level, so flat ground is not shredded between two layers of them.
    thin = np.ptp(cloud.overview.box, axis=0) < cube.side / 2
    cube = cube._replace(origin=cube.origin + thin * cube.side / 6)
    margins = np.maximum(COARSE_MARGIN * wave.spacings, FINE_MARGIN * spacings).clip(4 * cell)
    atoms = nearest_one(wave.tree, cloud.sample.points)[0]
    return Tiling.of(cube, cloud.sample.points, cloud.overview.n_finite, margins[atoms])


class Coarse(NamedTuple):
    tree: Tree
    normals: Floats
    areas: Floats
    trusts: Floats  # low where the sample cannot tell a wall's sides apart
    viewpoint: Floats | None

    @classmethod
    def load(cls, folder: Path) -> Coarse:
        with np.load(folder / "coarse.npz") as file:
            *tree, normals, areas, trusts, viewpoint = file.values()
        return cls(Tree(*tree), normals, areas, trusts, viewpoint if viewpoint.size else None)

    def outward(self, points: Floats) -> Floats:
        atoms = nearest_one(self.tree, points)[0]
        return np.asarray(self.normals[atoms] * self.trusts[atoms, None])

    def beyond(self, tiling: Tiling, tile: int) -> WindingNumber:
        """Of the atoms that lie outside the tile and its margin."""
        (rows, tiles, _), areas = tiling.members(self.tree.points), self.areas.copy()
        areas[self.tree.order[rows[tiles == tile]]] = 0
        return WindingNumber(self.tree, self.normals, areas, blurs=np.sqrt(self.areas) / 2)
