"""Bring a whole set into one frame, by turning each shape onto the set's mean wave."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from shapewave.arrays import Floats, dots
from shapewave.kernels.jobs import blocks, spread
from shapewave.spaces.specimens import Specimens, as_keep
from shapewave.spaces.turning import SIGMA, best_turns, climb, polar_spectra, turns_from_spectra

CANDIDATES = {2: 48, 3: 10}  # for the first reference
VOTERS = {2: 512, 3: 32}  # the most shapes that the mean is made of
ROUNDS = {2: 10, 3: 3}
ATOMS = {2: 128, 3: 256}  # of each shape, and twice as many of the mean
BLOCK = {2: 128, 3: 4}
SETTLED = 0.05  # no entry of a turn changed by more


@dataclass(frozen=True, eq=False)
class Alignment:
    """How a shape is brought into a set's frame, where the set as a whole is centred and has size 1."""

    reference: Specimens | None  # the mean shape, standardised; None if rotation is kept
    keep: tuple[str, ...]
    mirror: bool
    centre: Floats  # of the set, in its own units
    size: float  # of a typical shape
    spread: float  # of the set, with the shapes in their places if position is kept

    @classmethod
    def of(cls, specimens: Specimens, keep: Iterable[str], mirror: bool, workers: int | None) -> Alignment:
        kept = as_keep(keep, mirror)
        centre, size = specimens.centres.mean(axis=0), float(np.sqrt(np.mean(specimens.sizes**2)))
        offsets = (specimens.centres - centre) * ("position" in kept)
        reference = None if "rotation" in kept else _mean_shape(specimens, mirror, workers)
        total = float(np.sqrt(size**2 + dots(offsets, offsets).mean()))
        return cls(reference, tuple(sorted(kept)), bool(mirror), centre, size, total)

    def poses(self, specimens: Specimens, workers: int | None) -> Floats:
        """The homogeneous matrices (m, d + 1, d + 1) from each shape's own frame to the set's."""
        dim = specimens.matching(len(self.centre)).dim
        poses = np.tile(np.eye(dim + 1), (len(specimens), 1, 1))
        linear = poses[:, :dim, :dim]
        if self.reference is not None:
            linear[:] = _turns_onto(self.reference, _few(specimens), self.mirror, workers)
        if "size" not in self.keep:
            linear *= (self.size / specimens.sizes)[:, None, None]
        places = (specimens.centres - self.centre) * ("position" in self.keep)
        poses[:, :dim, dim] = places - (linear @ specimens.centres[..., None])[..., 0]
        poses[:, :dim] /= self.spread
        return poses


def posed(specimens: Specimens, poses: Floats) -> Specimens:
    return specimens.moved(poses[:, :-1, :-1], poses[:, :-1, -1])


def _few(specimens: Specimens) -> Specimens:
    return specimens.standardised().thinned(ATOMS[specimens.dim])


def _mean_shape(specimens: Specimens, mirror: bool, workers: int | None) -> Specimens:
    dim = specimens.dim
    shapes = _few(specimens[specimens.assorted(VOTERS[dim])])
    candidates = shapes[shapes.assorted(CANDIDATES[dim])]
    mean = _upright(candidates[int(best_turns(candidates, candidates, mirror)[1].sum(axis=0).argmax())])
    spectra = polar_spectra(shapes) if dim == 2 else None
    turns = np.zeros((len(shapes), dim, dim))
    for _ in range(ROUNDS[dim]):
        before = turns
        if spectra is None:
            turns = _turns_onto(mean, shapes, mirror, workers)
        else:
            turns = turns_from_spectra(spectra, polar_spectra(mean), mirror)[0][:, 0]
        mean = shapes.moved(turns).pooled().thinned(2 * ATOMS[dim])
        if np.abs(turns - before).max() < SETTLED:
            break
    if np.linalg.det(turns).mean() < -1e-9:  # the commoner hand is the unmirrored one
        mean = mean.moved(np.diag([-1.0, 1, 1][:dim]))
    return _upright(mean)


def _upright(shape: Specimens) -> Specimens:
    """Turned so that its long axis is x, and the next y, each with its more drawn-out end positive."""
    axes = np.linalg.eigh(shape.covariances[0])[1][:, ::-1]
    axes = axes * np.where(shape.weights[0] @ (shape.points[0] @ axes) ** 3 < 0, -1, 1)
    axes[:, -1] *= np.sign(np.linalg.det(axes))
    return shape.moved(axes.T)


def _turns_onto(reference: Specimens, shapes: Specimens, mirror: bool, workers: int | None) -> Floats:
    parts = [shapes[block] for block in blocks(len(shapes), BLOCK[shapes.dim])]
    return np.concatenate(spread(partial(_block_turns, reference, mirror), parts, workers, "aligning"))


def _block_turns(reference: Specimens, mirror: bool, shapes: Specimens) -> Floats:
    pairs = np.column_stack([np.arange(len(shapes)), np.zeros(len(shapes), np.int64)])
    return climb(shapes, reference, pairs, best_turns(shapes, reference, mirror)[0][:, 0], SIGMA, 6)[0]
