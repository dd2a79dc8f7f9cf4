"""Find the shapes of a collection that are most like a given one."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from shapewave.arrays import Floats, Ints
from shapewave.geometry.shape import Shape
from shapewave.kernels.jobs import blocks, spread
from shapewave.spaces.basis import as_count
from shapewave.spaces.portraits import Portraits
from shapewave.spaces.reranking import LINKS, diffuse, neighbour_graph
from shapewave.spaces.similarity import Measure
from shapewave.spaces.specimens import Shapes, Specimens, as_keep, as_specimens

SHORTLIST = 64  # in 3D, where a pair is slow, only so many members are scored in full
POOL = {2: 320, 3: 32}  # the members whose neighbourhoods re-rank a query
ROWS = 128  # of an (m, m) table that are held at once


class ShapeIndex(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A collection of 2D or 3D shapes to search by `similarity`, with the same `mirror` and `keep`.

    Giving `shapes` is short for `fit(shapes)`. Members are numbered in the order they came, and `names_`
    and `labels_` hold each one's name and label, or "" if it has none.
    """

    specimens_: Specimens
    names_: tuple[str, ...]
    labels_: tuple[str, ...]

    def __init__(
        self,
        shapes: Shapes | None = None,
        *,
        mirror: bool = False,
        keep: tuple[str, ...] = (),
        workers: int | None = None,
    ) -> None:
        self.shapes = shapes
        self.mirror = mirror
        self.keep = keep
        self.workers = workers
        if shapes is not None:
            self.fit(shapes)

    def __len__(self) -> int:
        return len(getattr(self, "names_", ()))

    def fit(self, shapes: Shapes, y: Any = None) -> Self:
        """Replace the members."""
        as_keep(self.keep, self.mirror)
        if isinstance(shapes, Iterable) and not isinstance(shapes, str):
            shapes = list(shapes)  # a generator can be read only once
        self.specimens_ = as_specimens(shapes, self.workers)
        given = shapes if isinstance(shapes, list) else [None] * len(self.specimens_)
        self.names_, self.labels_ = (_texts(given, field) for field in ("name", "label"))
        self._members = Portraits.of(self.specimens_, self.workers)
        return self

    def add(self, shapes: Shapes) -> Self:
        """Append members."""
        if not len(self):
            return self.fit(shapes)
        new = ShapeIndex(shapes, workers=self.workers)
        specimens = Specimens.join([self.specimens_, new.specimens_])
        self._members = Portraits.join([self._members, new._members])
        self.specimens_ = specimens
        self.names_, self.labels_ = (*self.names_, *new.names_), (*self.labels_, *new.labels_)
        return self

    def transform(self, shapes: Shapes) -> Floats:
        """Each shape's similarity to each member (n, m)."""
        return np.exp(-self._measure.between(self._portray(shapes), self._members))

    def query(self, shape: Shape | ArrayLike, k: int = 10, *, rerank: bool = False) -> tuple[Ints, Floats]:
        """The indices and scores of the k members most like a shape, best first; all, if there are fewer.

        With `rerank`, scores spread among the nearest members, and are no longer similarities.
        """
        k, probe = as_count(k, "k"), self._portray([shape])
        (indices,), (distances,) = self._nearest(probe, max(k, POOL[probe.dim]) if rerank else k)
        if not rerank:
            return indices, np.exp(-distances)
        table = np.pad(self._measure.within(self._members[indices]), (1, 0))
        table[0, 1:] = table[1:, 0] = distances
        np.fill_diagonal(table, np.inf)
        graph = neighbour_graph(*_smallest(table, min(LINKS, len(indices))))
        scores = diffuse(graph, np.array([0]))[0, 1:]
        best = np.argsort(-scores, kind="stable")[:k]
        return indices[best], scores[best]

    def neighbours(self, k: int = 10, *, rerank: bool = False) -> tuple[Ints, Floats]:
        """Each member's k nearest others, as indices and scores (m, k), best first.

        With `rerank`, scores spread over the whole collection.
        """
        check_is_fitted(self)
        k = min(as_count(k, "k"), len(self) - 1)
        cuts, members = blocks(len(self), ROWS), np.arange(len(self))
        found = [self._nearest(self._members[cut], 1 + max(k, LINKS * rerank)) for cut in cuts]
        indices, distances = _stacked(found)
        # Among exact copies a member need not come first in its own list.
        others = np.argsort(indices == members[:, None], axis=1, kind="stable")[:, :-1]
        indices, distances = indices[members[:, None], others], distances[members[:, None], others]
        if not rerank:
            return indices, np.exp(-distances)
        task = partial(_reranked, neighbour_graph(indices, distances), k)
        return _stacked(spread(task, [(members[c], indices[c]) for c in cuts], self.workers, "re-ranking"))

    @cached_property
    def _members(self) -> Portraits:
        return Portraits.of(self.specimens_, self.workers)

    @property
    def _measure(self) -> Measure:
        return Measure.of(self.mirror, self.keep, self.workers)

    def _portray(self, shapes: Shapes) -> Portraits:
        check_is_fitted(self)
        specimens = as_specimens(shapes, self.workers).matching(self.specimens_.dim)
        return Portraits.of(specimens, self.workers)

    def _nearest(self, probes: Portraits, count: int) -> tuple[Ints, Floats]:
        measure, members, listed = self._measure, self._members, max(count, SHORTLIST)
        if probes.dim == 2 or len(members) <= listed or "rotation" in measure.keep:
            return _smallest(measure.between(probes, members), count)
        table = np.full((len(probes), len(members)), np.inf)
        for row, shortlist in enumerate(_smallest(measure.roughly(probes, members), listed)[0]):
            table[row, shortlist] = measure.between(probes[row : row + 1], members[shortlist])[0]
        return _smallest(table, count)


def _texts(shapes: Iterable[Any], field: str) -> tuple[str, ...]:
    values = (getattr(shape, field, None) for shape in shapes)
    return tuple("" if value is None else str(value) for value in values)


def _smallest(table: Floats, count: int) -> tuple[Ints, Floats]:
    indices = np.argsort(table, axis=1, kind="stable")[:, :count].copy()  # a view would hold whole rows
    return indices, np.take_along_axis(table, indices, axis=1)


def _stacked(parts: list[tuple[Ints, Floats]]) -> tuple[Ints, Floats]:
    return np.vstack([part[0] for part in parts]), np.vstack([part[1] for part in parts])


def _reranked(graph: csr_array, k: int, lists: tuple[Ints, Ints]) -> tuple[Ints, Floats]:
    sources, nearest = lists
    scores, rows = diffuse(graph, sources), np.arange(len(sources))[:, None]
    scores[rows, nearest] += 1e-30 / np.arange(1, nearest.shape[1] + 1)  # the order where nothing arrives
    scores[rows, sources[:, None]] = -1
    indices, negated = _smallest(-scores, k)
    return indices, -negated
