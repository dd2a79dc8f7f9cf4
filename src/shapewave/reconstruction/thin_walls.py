"""Walls thinner than a cell, which a grid would riddle with holes. They are contoured thick, and pressed back."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shapewave.arrays import Floats, dots
from shapewave.contouring.sheet import Sheet
from shapewave.geometry.shape import Shape
from shapewave.reconstruction.fitting import FittedWave
from shapewave.spatial.neighbours import nearest, nearest_one

THICK, THINNEST = 1.3, 0.05  # spacings: a wall as it is contoured, and the least that is left of it
BACKED = 0.3  # bend of an atom with another sheet close behind it
OPPOSED = -0.8  # cosine
NEIGHBOURS = 10


class Thickened(NamedTuple):
    wave: FittedWave
    returns: Floats  # how far each atom's sheet goes back

    @classmethod
    def of(cls, wave: FittedWave) -> Thickened:
        if wave.dim == 2:  # where cells are far finer than the spacing
            return cls(wave, np.zeros(len(wave)))
        rows, points, normals = np.flatnonzero(wave.bends > BACKED), wave.shape.points, wave.normals
        others, spacings = nearest(wave.tree, points[rows], NEIGHBOURS)[0], wave.spacings[rows]
        opposed = dots(normals[rows, None], normals[others]) < OPPOSED
        depths = dots(points[others] - points[rows, None], normals[others] - normals[rows, None]) / 2
        depths = (depths * opposed).sum(axis=1) / opposed.sum(axis=1).clip(1)
        # Noise can push the two sides through each other. Any further apart, they bound a gap.
        is_wall = opposed.any(axis=1) & (depths > -wave.noises[rows]) & (depths < THICK * spacings)
        moves, returns = np.zeros((2, len(wave)))
        if not is_wall.any():
            return cls(wave, returns)
        moves[rows] = is_wall * (THICK * spacings - depths) / 2
        returns[rows] = np.minimum(moves[rows], (THICK - THINNEST) * spacings / 2)
        shape = Shape(points + moves[:, None] * normals, normals)
        # Their phases were calibrated against the other side, which is no longer near.
        amplitudes = np.where(moves > 0, np.abs(wave.amplitudes), wave.amplitudes)
        return cls(wave._with(shape=shape, amplitudes=amplitudes), returns)

    def pressed(self, sheet: Sheet) -> Sheet:
        """With the vertices on thickened walls moved onto their atoms' own planes."""
        if not self.returns.any():
            return sheet
        atoms = nearest_one(self.wave.tree, sheet.vertices)[0]
        rows = np.flatnonzero(self.returns[atoms] > 0)
        atoms, vertices, normals = atoms[rows], sheet.vertices.copy(), self.wave.normals[atoms[rows]]
        heights = dots(vertices[rows] - self.wave.shape.points[atoms], normals)
        vertices[rows] -= (self.returns[atoms] + heights).clip(0)[:, None] * normals
        return replace(sheet, vertices=vertices)
