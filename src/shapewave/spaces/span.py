"""The waves of an aligned set, their real combinations, and vectors whose dot products are theirs."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from shapewave.arrays import Complexes, Floats, dots, group_means, unit
from shapewave.geometry.shape import Shape
from shapewave.geometry.transform import Affine
from shapewave.runtime.jobs import blocks, parallel_map
from shapewave.spaces.settings import Settings
from shapewave.spaces.specimens import Specimens
from shapewave.spatial.downsampling import voxel_groups
from shapewave.spatial.tree import build_tree
from shapewave.wave.backends import Parameters, prepare
from shapewave.wave.calibration import Calibration
from shapewave.wave.lattice import Lattice
from shapewave.wave.wave import Wave

Vectors = NDArray[np.float32]

BLOCK = {2: 64, 3: 4}


@dataclass(frozen=True, eq=False)
class Span:
    """Calibrated waves of norm 1. Only real combinations are formed: complex ones would move the boundary."""

    specimens: Specimens
    amplitudes: Complexes  # (m, n)
    sigma: float  # and λ

    @classmethod
    def of(cls, specimens: Specimens, sigma: float) -> Span:
        parts = [specimens[block] for block in blocks(len(specimens), BLOCK[specimens.dim])]
        amplitudes = parallel_map(partial(_amplitudes, sigma), parts, "making waves")
        return cls(specimens, np.vstack(amplitudes), sigma)

    def __len__(self) -> int:
        return len(self.specimens)

    def __getitem__(self, rows: int | slice) -> Span:
        return Span(self.specimens[rows], np.atleast_2d(self.amplitudes[rows]), self.sigma)

    def like(self, aligned: Specimens) -> tuple[Span, Floats]:
        """That of other shapes, and the correction to their poses, which is none."""
        return Span.of(aligned, self.sigma), np.eye(aligned.dim + 1)

    def unexplained(self, vectors: Vectors) -> Floats:
        """The squared part of each wave that its vector lacks, as it lies off the lattice."""
        return np.asarray(np.maximum(1 - np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64), 0))

    def as_residuals(self, squares: Floats) -> Floats:
        return np.sqrt(squares)

    def combination(
        self, coefficients: Floats, workers: int | None = None, pose: Affine | None = None
    ) -> Wave:
        """In the aligned frame, or where a similarity takes that."""
        used, settings = self.specimens.weights > 0, self.specimens.settings
        points, normals = self.specimens.points[used], self.specimens.normals[used]
        amplitudes = (coefficients[:, None] * self.amplitudes)[used]
        if len(self) > 1 and len(points) * (self.sigma / 0.1) ** 2 > settings.condense_above:
            points, normals, amplitudes = _condensed(
                points, normals, amplitudes, self.sigma, settings.condense_cell
            )
        atoms, sigma = Shape(points, normals), self.sigma
        if pose:
            atoms, sigma = pose(atoms), sigma * float(np.linalg.norm(pose.linear[0]))
        return Wave(atoms, tau=sigma**2, lam=sigma, amplitudes=amplitudes, workers=workers)

    def lattice(self) -> Lattice:
        """One that holds all the waves."""
        return _lattice(self.specimens.pooled().wave(0, self.sigma, self.sigma), self.specimens.settings)

    def vectors(self, lattice: Lattice) -> Vectors:
        """A row for each wave. Dot products are the real parts of inner products, within the lattice."""
        parts = [self[block] for block in blocks(len(self), BLOCK[self.specimens.dim])]
        return np.vstack(parallel_map(partial(_vectors, lattice), parts, "sampling waves"))


def _condensed(
    points: Floats, normals: Floats, amplitudes: Complexes, sigma: float, cell: float
) -> tuple[Floats, Floats, Complexes]:
    """One atom for all those that lie close and face alike. The wave changes by a few per cent."""
    groups = voxel_groups(np.hstack([points / sigma, normals]), cell)[1]
    members = csr_array((np.ones(len(points)), (groups, np.arange(len(points)))))
    centres = group_means(groups, points)
    phases = np.exp(1j * dots(normals, centres[groups] - points) / sigma)
    return centres, unit(members @ normals), members @ (amplitudes * phases)


def _lattice(wave: Parameters, settings: Settings) -> Lattice:
    waves = [wave]
    lattice = Lattice.for_products(waves, waves, settings.lattice_depth)
    assert lattice  # it has no budget to exceed
    return lattice


def _vectors(lattice: Lattice, span: Span) -> Vectors:
    samples = np.empty((len(span), lattice.size), np.complex64)
    for row, amplitudes in enumerate(span.amplitudes):
        wave = span.specimens.wave(row, span.sigma, span.sigma)
        samples[row] = lattice.sample(prepare(wave._replace(amplitudes=amplitudes[: len(wave.centres)])))
    return np.asarray(samples.view(np.float32) * lattice.cell**0.5)


def _amplitudes(sigma: float, specimens: Specimens) -> Complexes:
    amplitudes = np.zeros(specimens.weights.shape, np.complex128)
    calibration = Calibration(*specimens.settings.calibration)
    for row, out in enumerate(amplitudes):
        wave = specimens.wave(row, sigma, sigma)
        tree, lattice = build_tree(wave.centres), _lattice(wave, specimens.settings)
        wave = wave._replace(amplitudes=wave.amplitudes / wave.amplitudes.mean())
        wave = wave._replace(amplitudes=calibration.amplitudes(wave, tree))
        samples = lattice.sample(prepare(wave, tree)).view(np.float64)
        out[: len(wave.centres)] = wave.amplitudes / np.sqrt(np.square(samples).sum() * lattice.cell)
    return amplitudes
