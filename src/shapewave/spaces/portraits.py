"""What search compares of each shape: its wave, the wave of its outside, and its chords."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shapewave.arrays import Array, Floats, in_3d
from shapewave.kernels.chords import count_chords
from shapewave.kernels.jobs import blocks, spread
from shapewave.spaces.specimens import Specimens
from shapewave.spaces.turning import STAGES, Spectra, polar_spectra

CHORD_ATOMS, OUTSIDE_ATOMS = {2: 128, 3: 768}, 768
BLOCK = {2: 32, 3: 2}
THINNEST = 0.01  # added to each variance, so that a needle is not stretched without limit
DEPTH, INNER_WEIGHT = 0.15, 0.02  # how an atom's weight in the outside falls with its depth, and to what
ROUND_WEIGHT = 0.5  # of the part of a wave that no turn changes, which most shapes share


@dataclass(frozen=True, eq=False)
class Portraits:
    """m shapes. The waves are Spectra in 2D and Specimens in 3D, as the search for a turn needs them."""

    whole: Any
    outside: Any
    chords: NDArray[np.float32]  # (m, bins), of norm 1, with the two hands side by side
    centres: Floats
    sizes: Floats

    @classmethod
    def of(cls, specimens: Specimens, workers: int | None) -> Portraits:
        parts = [specimens[block] for block in blocks(len(specimens), BLOCK[specimens.dim])]
        return cls.join(spread(_portray, parts, workers, "describing"))

    @classmethod
    def join(cls, parts: Sequence[Portraits]) -> Portraits:
        fields = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*((Specimens.join if isinstance(f[0], Specimens) else np.concatenate)(f) for f in fields))  # type: ignore[arg-type]

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, rows: slice | Array) -> Portraits:
        return Portraits(*(field[rows] for field in vars(self).values()))

    @property
    def dim(self) -> int:
        return int(self.centres.shape[1])


def _portray(specimens: Specimens) -> Portraits:
    shapes = specimens.standardised()
    whole = _rounder(shapes)
    outside = _rounder(_outside(shapes.thinned(OUTSIDE_ATOMS)))
    few = whole.thinned(CHORD_ATOMS[shapes.dim])
    chords = np.array([_chords(*few.atoms(row)) for row in range(len(few))], np.float32)
    return Portraits(_waves(whole), _waves(outside), chords, specimens.centres, specimens.sizes)


def _rounder(shapes: Specimens) -> Specimens:
    """Stretched halfway to equal spread in all directions, so that proportions count but do not rule."""
    variances, axes = np.linalg.eigh(shapes.covariances)
    return shapes.moved(axes * (variances[:, None] + THINNEST) ** -0.25 @ axes.mT).standardised()


def _outside(shapes: Specimens) -> Specimens:
    """With the weight on the atoms that lie near the convex hull and face the way it does."""
    weights = shapes.weights.copy()
    for row, (points, normals) in enumerate(zip(shapes.points, shapes.normals, strict=True)):
        reaches = (points @ normals.T).max(axis=0)  # along its own normals, as those turn with the shape
        depths = reaches + 0.5 - (points + 0.5 * normals) @ normals.T  # plus ½(1 − cos) for facing away
        weights[row] *= INNER_WEIGHT + np.exp(-depths.min(axis=1) / DEPTH)
    return Specimens(shapes.points, shapes.normals, weights / weights.sum(axis=1)[:, None]).standardised()


def _waves(shapes: Specimens) -> Spectra | Specimens:
    if shapes.dim == 3:
        return shapes.thinned(STAGES[-1][0])
    spectra = polar_spectra(shapes)
    spectra[:, 0] *= ROUND_WEIGHT
    return np.asarray(spectra / np.linalg.norm(spectra, axis=(1, 2), keepdims=True))


def _chords(points: Floats, normals: Floats, weights: Floats) -> Floats:
    """Square roots of the shares at each length, whose dot product is the Bhattacharyya coefficient."""
    counts = count_chords(in_3d(points), in_3d(normals), weights, points.shape[1] == 2)
    counts = (counts + counts.swapaxes(1, 2)).reshape(len(counts), -1)  # each chord from both ends
    roots = np.sqrt(counts / (counts.sum(axis=1, keepdims=True) + 1e-4)).ravel()
    return np.asarray(roots / np.linalg.norm(roots))
