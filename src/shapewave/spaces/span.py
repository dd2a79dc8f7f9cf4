"""The waves of an aligned set, their real combinations, and vectors whose dot products are theirs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from shapewave.arrays import Complexes, Floats, dots, unit
from shapewave.geometry.shape import Shape
from shapewave.kernels.jobs import blocks, spread
from shapewave.spaces.specimens import Specimens
from shapewave.wave.calibration import calibrate
from shapewave.wave.lattice import Lattice, lattice_step
from shapewave.wave.wave import Wave

Vectors = NDArray[np.float32]

CALIBRATIONS = 4
DEPTH = 8.0
SIDE = {2: 8, 3: 6}
BLOCK = {2: 64, 3: 4}
MOST_ATOMS = 20_000  # of a combination at σ = 0.1, before it is condensed; wider atoms cost more each
CELL = 0.4  # of σ, and of a unit normal


@dataclass(frozen=True, eq=False)
class Span:
    """Calibrated waves of norm 1. Only real combinations are formed: complex ones would move the boundary."""

    specimens: Specimens
    amplitudes: Complexes  # (m, n)
    sigma: float  # and λ

    @classmethod
    def of(cls, specimens: Specimens, sigma: float, workers: int | None) -> Span:
        parts = [specimens[block] for block in blocks(len(specimens), BLOCK[specimens.dim])]
        amplitudes = spread(partial(_amplitudes, sigma), parts, workers, "making waves")
        return cls(specimens, np.vstack(amplitudes), sigma)

    def __len__(self) -> int:
        return len(self.specimens)

    def __getitem__(self, rows: int | slice) -> Span:
        return Span(self.specimens[rows], np.atleast_2d(self.amplitudes[rows]), self.sigma)

    def combination(self, coefficients: Floats) -> Wave:
        used = self.specimens.weights > 0
        points, normals = self.specimens.points[used], self.specimens.normals[used]
        amplitudes = (coefficients[:, None] * self.amplitudes)[used]
        if len(self) > 1 and len(points) * (self.sigma / 0.1) ** 2 > MOST_ATOMS:
            points, normals, amplitudes = _condensed(points, normals, amplitudes, self.sigma)
        return Wave(
            Shape(points, normals), tau=self.sigma**2, lam=self.sigma, amplitudes=amplitudes, workers=1
        )

    def lattice(self) -> Lattice:
        """One that holds all the waves."""
        return _lattice(self.specimens.points.reshape(-1, self.specimens.dim), self.sigma)

    def vectors(self, lattice: Lattice, workers: int | None) -> Vectors:
        """A row for each wave. Dot products are the real parts of inner products, within the lattice."""
        parts = [self[block] for block in blocks(len(self), BLOCK[self.specimens.dim])]
        return np.vstack(spread(partial(_vectors, lattice), parts, workers, "sampling waves"))


def _condensed(
    points: Floats, normals: Floats, amplitudes: Complexes, sigma: float
) -> tuple[Floats, Floats, Complexes]:
    """One atom for all those that lie close and face alike. The wave changes by a few per cent."""
    cells = np.floor(np.hstack([points / sigma, normals]) / CELL).astype(np.int64)
    cells -= cells.min(axis=0)
    groups = np.unique(np.ravel_multi_index(tuple(cells.T), cells.max(axis=0) + 1), return_inverse=True)[1]
    members = csr_array((np.ones(len(points)), (groups, np.arange(len(points)))))
    centres = members @ points / members.sum(axis=1)[:, None]
    phases = np.exp(1j * dots(normals, centres[groups] - points) / sigma)
    return centres, unit(members @ normals), members @ (amplitudes * phases)


def _lattice(points: Floats, sigma: float) -> Lattice:
    step = lattice_step(np.array([2 / sigma, 2 / sigma**2]), DEPTH)
    return Lattice.around(points, sigma * DEPTH**0.5, SIDE[points.shape[1]], step, DEPTH)


def _vectors(lattice: Lattice, span: Span) -> Vectors:
    samples = [lattice.sample(span[row].combination(np.ones(1)).atoms) for row in range(len(span))]
    return np.asarray(np.array(samples, np.complex64).view(np.float32) * lattice.cell**0.5)


def _amplitudes(sigma: float, specimens: Specimens) -> Complexes:
    amplitudes = np.zeros(specimens.weights.shape, np.complex128)
    for row, out in enumerate(amplitudes):
        wave = specimens.wave(row, sigma, sigma)
        wave = wave / np.abs(wave.amplitudes).mean()
        points, order = wave.shape.points, wave.tree.order
        out[order] = wave.amplitudes[order] * np.exp(
            1j * calibrate(wave.atoms, points[order], CALIBRATIONS, workers=1)
        )
        lattice = _lattice(points, sigma)
        samples = lattice.sample(wave.atoms).view(np.float64)
        out /= np.sqrt(np.square(samples).sum() * lattice.cell)
    return amplitudes
