"""Bring a whole set into one frame, by rotating each shape onto the set's mean wave: generalised Procrustes."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from shapewave.arrays import Floats, dots
from shapewave.runtime.jobs import blocks, parallel_map
from shapewave.spaces import rotation_search
from shapewave.spaces.specimens import Specimens, as_keep
from shapewave.spatial.axes import right_handed

CANDIDATES = {2: 48, 3: 10}  # for the first reference
MEAN_SHAPES = {2: 512, 3: 32}  # the most shapes that the mean is made of
ROUNDS = {2: 10, 3: 3}
BLOCK = {2: 128, 3: 4}
CONVERGED = 0.05  # no entry of a rotation changed by more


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
    def of(cls, specimens: Specimens, keep: Iterable[str], mirror: bool) -> Alignment:
        kept = as_keep(keep, mirror)
        centre, size = specimens.centres.mean(axis=0), float(np.sqrt(np.mean(specimens.sizes**2)))
        offsets = (specimens.centres - centre) * ("position" in kept)
        reference = None if "rotation" in kept else _mean_shape(specimens, mirror)
        total = float(np.sqrt(size**2 + dots(offsets, offsets).mean()))
        return cls(reference, tuple(sorted(kept)), bool(mirror), centre, size, total)

    def poses(self, specimens: Specimens) -> Floats:
        """The homogeneous matrices (m, d + 1, d + 1) from each shape's own frame to the set's."""
        dim = specimens.matching(len(self.centre)).dim
        poses = np.tile(np.eye(dim + 1), (len(specimens), 1, 1))
        linear = poses[:, :dim, :dim]
        if self.reference is not None:
            linear[:] = _rotations_onto(self.reference, _few(specimens), self.mirror)
        if "size" not in self.keep:
            linear *= (self.size / specimens.sizes)[:, None, None]
        places = (specimens.centres - self.centre) * ("position" in self.keep)
        poses[:, :dim, dim] = places - (linear @ specimens.centres[..., None])[..., 0]
        poses[:, :dim] /= self.spread
        return poses


def posed(specimens: Specimens, poses: Floats) -> Specimens:
    return specimens.moved(poses[:, :-1, :-1], poses[:, :-1, -1])


def _few(specimens: Specimens) -> Specimens:
    return specimens.standardised().downsampled(specimens.settings.alignment_atoms[specimens.dim - 2])


def _mean_shape(specimens: Specimens, mirror: bool) -> Specimens:
    dim = specimens.dim
    shapes = _few(specimens[specimens.representatives(MEAN_SHAPES[dim])])
    candidates = shapes[shapes.representatives(CANDIDATES[dim])]
    mean = _on_principal_axes(
        candidates[
            int(rotation_search.best_rotations(candidates, candidates, mirror)[1].sum(axis=0).argmax())
        ]
    )
    spectra = rotation_search.polar_spectra(shapes) if dim == 2 else None
    rotations = np.zeros((len(shapes), dim, dim))
    for _ in range(ROUNDS[dim]):
        before = rotations
        if spectra is None:
            rotations = _rotations_onto(mean, shapes, mirror)
        else:
            rotations = rotation_search.rotations_from_spectra(
                spectra, rotation_search.polar_spectra(mean), mirror
            )[0][:, 0]
        mean = shapes.moved(rotations).pooled().downsampled(2 * shapes.settings.alignment_atoms[dim - 2])
        if np.abs(rotations - before).max() < CONVERGED:
            break
    if np.linalg.det(rotations).mean() < -1e-9:  # the commoner chirality is the unmirrored one
        mean = mean.moved(np.diag([-1.0, 1, 1][:dim]))
    return _on_principal_axes(mean)


def _on_principal_axes(shape: Specimens) -> Specimens:
    """Rotated so that its long axis is x, and the next y, each with its longer tail positive."""
    return shape.moved(right_handed(shape.axes(0)[:, ::-1]).T)


def _rotations_onto(reference: Specimens, shapes: Specimens, mirror: bool) -> Floats:
    parts = [shapes[block] for block in blocks(len(shapes), BLOCK[shapes.dim])]
    return np.concatenate(parallel_map(partial(_block_rotations, reference, mirror), parts, "aligning"))


def _block_rotations(reference: Specimens, mirror: bool, shapes: Specimens) -> Floats:
    pairs = np.column_stack([np.arange(len(shapes)), np.zeros(len(shapes), np.int64)])
    starts, settings = rotation_search.best_rotations(shapes, reference, mirror)[0][:, 0], shapes.settings
    return rotation_search.maximise_overlap(
        shapes, reference, pairs, starts, settings.sigma, settings.alignment_steps
    )[0]
