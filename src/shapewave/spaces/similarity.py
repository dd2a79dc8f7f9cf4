"""How alike two shapes are, whatever their pose."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from shapewave.arrays import Floats, dots
from shapewave.runtime.jobs import blocks, parallel_map
from shapewave.runtime.settings import with_workers
from shapewave.spaces.descriptors import Descriptors
from shapewave.spaces.rotation_search import (
    overlaps_of,
    pairs_across,
    rotations_from_spectra,
    rotations_in_3d,
)
from shapewave.spaces.specimens import Shapes, Specimens, as_keep, as_specimens

MOST_SHAPES = 30_000  # whose table takes 7 GB
SIDE = {2: 64, 3: 6}  # of a square block of pairs
WIDEST = {2: 1024, 3: 16}  # of a block with few rows
TASKS_ACROSS, LARGEST_TASK = 8, 8  # of a table, if it has so many blocks; and in blocks along a side


@with_workers
def similarity(
    shapes: Shapes, *, mirror: bool = False, keep: Iterable[str] = (), workers: int | None = None
) -> Floats:
    """How alike each pair of shapes is, whatever their poses. No score depends on a third shape.

    Parameters
    ----------
    shapes : iterable of Shape or array_like (n, d)
        m shapes of one dimension.
    mirror : bool
        A shape equals its mirror image.
    keep : iterable of {"position", "size", "rotation"}
        What counts as a difference. By default none of these does.
    workers : int, optional
        Cores to use; -1 means all, which is the default.

    Returns
    -------
    ndarray (m, m)
        Symmetric, above 0, and 1 for equal shapes.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> fish = examples.fish()
    >>> sw.similarity([fish, fish.replace(points=3 * fish.points), examples.circle()])[0] > 0.99
    array([ True,  True, False])
    """
    measure = Dissimilarity.of(mirror, keep)
    return np.exp(-measure.within(Descriptors.of(as_specimens(shapes, most=MOST_SHAPES))))


@dataclass(frozen=True)
class Dissimilarity:
    """The distance −log similarity."""

    mirror: bool
    keep: frozenset[str]

    @classmethod
    def of(cls, mirror: bool, keep: Iterable[str]) -> Self:
        return cls(bool(mirror), as_keep(keep, mirror))

    def within(self, shapes: Descriptors) -> Floats:
        # A task's pairs grow as the square of the shapes that are sent with it.
        side = SIDE[shapes.dim]
        cuts = blocks(len(shapes), side * int(np.clip(len(shapes) // (TASKS_ACROSS * side), 1, LARGEST_TASK)))
        upper = self._table(shapes, shapes, [(a, b) for i, a in enumerate(cuts) for b in cuts[i:]])
        upper = np.triu(upper, 1)
        return upper + upper.T

    def between(self, first: Descriptors, second: Descriptors) -> Floats:
        return self._table(first, second, _cells(first, second))

    def roughly(self, first: Descriptors, second: Descriptors) -> Floats:
        """A guess that needs no search for a rotation."""
        return self._chords(first, second) + self._placement(first, second)

    def _table(self, first: Descriptors, second: Descriptors, cells: list[tuple[slice, slice]]) -> Floats:
        table = np.zeros((len(first), len(second)))
        results = parallel_map(self._blocks, [(first[a], second[b]) for a, b in cells], "comparing")
        for cell, result in zip(cells, results, strict=True):
            table[cell] = result
        return table

    def _blocks(self, pair: tuple[Descriptors, Descriptors]) -> Floats:
        (first, second), table = pair, np.empty(tuple(map(len, pair)))
        for rows, columns in _cells(first, second):
            table[rows, columns] = self._block(first[rows], second[columns])
        return table

    def _block(self, first: Descriptors, second: Descriptors) -> Floats:
        mismatches = [1 - overlaps for overlaps in self._overlaps(first, second)]
        if "rotation" not in self.keep:  # chords are blind to it
            mismatches.append(self._chords(first, second))
        floor = first.settings.mismatch_floor
        mean = np.exp(np.log(np.maximum(mismatches, 0) + floor).mean(axis=0))
        return np.asarray(np.maximum(mean - floor, 0) + self._placement(first, second))

    def _overlaps(self, first: Descriptors, second: Descriptors) -> list[Floats]:
        """Of the whole waves, and of those near the hulls."""
        views = (first.whole, second.whole), (first.hull, second.hull)
        if first.dim == 3:
            return self._overlaps_in_3d(Specimens.join(views[0]), Specimens.join(views[1]), len(first))
        if "rotation" in self.keep:
            return [np.tensordot(a.conj(), b, ((1, 2), (1, 2))).real.astype(np.float64) for a, b in views]
        return [rotations_from_spectra(a, b, self.mirror)[1] for a, b in views]

    def _overlaps_in_3d(self, whole: Specimens, hull: Specimens, count: int) -> list[Floats]:
        """Of the first `count` shapes with the rest. One search serves both views, as it is slow."""
        pairs = pairs_across(count, len(whole) - count)
        # The search may end elsewhere if the two swap roles, so the flatter one always moves.
        pairs = np.take_along_axis(
            pairs, np.linalg.det(whole.covariances)[pairs].argsort(stable=True), axis=1
        )
        rotations = None if "rotation" in self.keep else rotations_in_3d(whole, pairs, self.mirror)[0]
        return [overlaps_of(view, pairs, rotations).reshape(count, -1) for view in (whole, hull)]

    def _chords(self, first: Descriptors, second: Descriptors) -> Floats:
        reflections = [first.chords.copy()]  # NumPy rounds a @ a.T another way, but not once pickled apart
        if self.mirror:
            reflections.append(first.chords.reshape(len(first), -1, 2)[..., ::-1].reshape(len(first), -1))
        return 1 - np.asarray(
            np.max([chords @ second.chords.T for chords in reflections], axis=0), np.float64
        )

    def _placement(self, first: Descriptors, second: Descriptors) -> Floats:
        distances = np.zeros((len(first), len(second)))
        if "size" in self.keep:
            distances += np.log(first.sizes[:, None] / second.sizes) ** 2
        if "position" in self.keep:
            offsets = first.centres[:, None] - second.centres
            distances += np.log1p(dots(offsets, offsets) / np.outer(first.sizes, second.sizes))
        return distances


def _cells(first: Descriptors, second: Descriptors) -> list[tuple[slice, slice]]:
    side = SIDE[first.dim]
    columns = blocks(len(second), max(side, WIDEST[first.dim] // len(first)))
    return [(a, b) for a in blocks(len(first), side) for b in columns]
