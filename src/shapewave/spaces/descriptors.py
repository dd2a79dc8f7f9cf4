"""What search compares of each shape: its wave, the wave of what lies near its convex hull, and its chords."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from shapewave.arrays import Array, Floats, in_3d
from shapewave.runtime.jobs import blocks, parallel_map
from shapewave.spaces.chords import count_chords
from shapewave.spaces.rotation_search import Spectra, polar_spectra
from shapewave.spaces.settings import Settings
from shapewave.spaces.specimens import Specimens, singles_of

BLOCK = {2: 32, 3: 2}


@dataclass(frozen=True, eq=False)
class Descriptors:
    """m shapes. The waves are Spectra in 2D and Specimens in 3D, as the search for a rotation needs them."""

    settings: Settings
    whole: Any
    hull: Any
    chords: NDArray[np.float32]  # (m, bins), of norm 1, with the two chiralities side by side
    centres: Floats
    sizes: Floats

    @classmethod
    def of(cls, specimens: Specimens) -> Descriptors:
        parts = [specimens[block] for block in blocks(len(specimens), BLOCK[specimens.dim])]
        return cls.join(parallel_map(_describe, parts, "describing"))

    @classmethod
    def remembered(cls, specimens: Specimens) -> Descriptors:
        """Cross-validation brings each shape once a fold. Each is described alone, so its company changes no bit."""
        singles = singles_of(specimens)
        new = [single for single in singles if single not in _described]
        _described.update(zip(new, parallel_map(_describe, new, "describing"), strict=True))
        return cls.join([_described[single] for single in singles])

    @classmethod
    def join(cls, parts: Sequence[Descriptors]) -> Descriptors:
        settings, *fields = zip(*(vars(part).values() for part in parts), strict=True)
        joined: list[Any] = [
            Specimens.join(f) if isinstance(f[0], Specimens) else np.concatenate(f) for f in fields
        ]
        return cls(settings[0], *joined)

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, rows: slice | Array) -> Descriptors:
        settings, *fields = vars(self).values()
        return Descriptors(settings, *(field[rows] for field in fields))

    @property
    def dim(self) -> int:
        return int(self.centres.shape[1])


_described: WeakKeyDictionary[Specimens, Descriptors] = WeakKeyDictionary()


def _describe(specimens: Specimens) -> Descriptors:
    shapes, settings = specimens.standardised(), specimens.settings
    whole = _half_whitened(shapes)
    hull = _half_whitened(_hull_weighted(shapes.downsampled(settings.hull_atoms)))
    few = whole.downsampled(settings.chord_atoms[shapes.dim - 2])
    chords = np.array([_chords(*few.atoms(row), settings) for row in range(len(few))], np.float32)
    return Descriptors(settings, _waves(whole), _waves(hull), chords, specimens.centres, specimens.sizes)


def _half_whitened(shapes: Specimens) -> Specimens:
    """Stretched halfway to equal spread in all directions, so that proportions count but do not rule."""
    variances, axes = np.linalg.eigh(shapes.covariances)
    return shapes.moved(
        axes * (variances[:, None] + shapes.settings.min_variance) ** -0.25 @ axes.mT
    ).standardised()


def _hull_weighted(shapes: Specimens) -> Specimens:
    """With the weight on the atoms that lie near the convex hull and face the way it does."""
    weights = shapes.weights.copy()
    for row, (points, normals) in enumerate(zip(shapes.points, shapes.normals, strict=True)):
        reaches = (points @ normals.T).max(axis=0)  # along its own normals, as those rotate with the shape
        depths = reaches + 0.5 - (points + 0.5 * normals) @ normals.T  # plus ½(1 − cos) for facing away
        weights[row] *= shapes.settings.inner_weight + np.exp(
            -depths.min(axis=1) / shapes.settings.hull_depth
        )
    return replace(shapes, weights=weights / weights.sum(axis=1)[:, None]).standardised()


def _waves(shapes: Specimens) -> Spectra | Specimens:
    if shapes.dim == 3:
        return shapes.downsampled(shapes.settings.stages[-1][0])
    spectra = polar_spectra(shapes)
    spectra[:, 0] *= shapes.settings.invariant_weight
    return np.asarray(spectra / np.linalg.norm(spectra, axis=(1, 2), keepdims=True))


def _chords(points: Floats, normals: Floats, weights: Floats, settings: Settings) -> Floats:
    """Square roots of the shares at each length, whose dot product is the Bhattacharyya coefficient."""
    bins = settings.chord_range, settings.chord_bins
    counts = count_chords(in_3d(points), in_3d(normals), weights, points.shape[1] == 2, *bins)
    counts = (counts + counts.swapaxes(1, 2)).reshape(len(counts), -1)  # each chord from both ends
    roots = np.sqrt(counts / (counts.sum(axis=1, keepdims=True) + 1e-4)).ravel()
    return np.asarray(roots / np.linalg.norm(roots))
