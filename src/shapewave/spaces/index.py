"""Find the shapes of a collection that are most like a given one."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, partial
from math import isqrt
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils.validation import check_is_fitted

from shapewave.arrays import Floats, Ints
from shapewave.geometry.foreign import Geometry
from shapewave.runtime.jobs import blocks, parallel_map
from shapewave.runtime.settings import with_workers
from shapewave.spaces.descriptors import Descriptors
from shapewave.spaces.estimator import Transformer, as_count
from shapewave.spaces.reranking import diffuse, neighbour_graph
from shapewave.spaces.settings import Settings
from shapewave.spaces.similarity import Dissimilarity
from shapewave.spaces.specimens import Shapes, Specimens, as_keep, as_specimens

ROWS = 128  # of an (m, m) table that are held at once
SHORTLIST_IN_ROOTS = 4  # of the number of members, as a larger collection has more near misses


@dataclass(eq=False, repr=False)
class ShapeIndex(Transformer):
    """A collection of 2D or 3D shapes to search by `similarity`. Members are numbered in the order they came.

    Parameters
    ----------
    shapes : iterable of Shape or array_like (n, d), optional
        Short for `fit(shapes)`.
    mirror, keep
        As for `similarity`.
    workers : int, optional
        Cores to use; -1 means all, which is the default.

    Attributes
    ----------
    names_, labels_ : tuple of str (m,)
        Each member's name and label, or "" if it has none.
    specimens_ : object
        The members' atoms.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> index = sw.ShapeIndex([examples.aircraft(kind) for kind in examples.AIRCRAFT])
    >>> indices, scores = index.query(examples.aircraft("swing", 9), k=1)
    >>> index.labels_[indices[0]]
    'swing'
    """

    shapes: Shapes | None = None
    _: KW_ONLY
    mirror: bool = False
    keep: tuple[str, ...] = ()
    workers: int | None = None

    def __post_init__(self) -> None:
        if self.shapes is not None:
            self.fit(self.shapes)

    def __len__(self) -> int:
        return len(getattr(self, "names_", ()))

    @with_workers
    def fit(self, shapes: Shapes, y: Any = None) -> Self:
        """Replace the members."""
        as_keep(self.keep, self.mirror)
        self.specimens_, self.names_, self.labels_ = _with_names(shapes)
        self._members = Descriptors.of(self.specimens_)
        return self

    @with_workers
    def add(self, shapes: Shapes) -> Self:
        """Append members."""
        if not len(self):
            return self.fit(shapes)
        new, names, labels = _with_names(shapes, self.specimens_.settings)
        specimens = Specimens.join([self.specimens_, new])
        self._members = Descriptors.join([self._members, Descriptors.of(new)])
        self.specimens_ = specimens
        self.names_, self.labels_ = (*self.names_, *names), (*self.labels_, *labels)
        return self

    @with_workers
    def transform(self, shapes: Shapes) -> Floats:
        """Each shape's similarity to each member (n, m)."""
        return np.exp(-self._measure.between(self._describe(shapes), self._members))

    @with_workers
    def query(self, shape: Geometry, k: int = 10, *, rerank: bool = False) -> tuple[Ints, Floats]:
        """The indices and scores of the k members most like a shape, best first; all, if there are fewer.

        With `rerank`, scores spread among the nearest members, and are no longer similarities.
        """
        k, probe = as_count(k, "k"), self._describe([shape])
        (indices,), (distances,) = self._nearest(
            probe, max(k, probe.settings.rerank_pool[probe.dim - 2]) if rerank else k
        )
        if not rerank:
            return indices, np.exp(-distances)
        table = np.pad(self._measure.within(self._members[indices]), (1, 0))
        table[0, 1:] = table[1:, 0] = distances
        np.fill_diagonal(table, np.inf)
        graph = neighbour_graph(*_smallest(table, min(probe.settings.links, len(indices))), probe.settings)
        scores = diffuse(graph, np.array([0]), probe.settings)[0, 1:]
        best = np.argsort(-scores, kind="stable")[:k]
        return indices[best], scores[best]

    @with_workers
    def neighbours(self, k: int = 10, *, rerank: bool = False) -> tuple[Ints, Floats]:
        """Each member's k nearest others, as indices and scores (m, k), best first.

        With `rerank`, scores spread over the whole collection.
        """
        check_is_fitted(self)
        k, settings = min(as_count(k, "k"), len(self) - 1), self.specimens_.settings
        cuts, members = blocks(len(self), ROWS), np.arange(len(self))
        found = [self._nearest(self._members[cut], 1 + max(k, settings.links * rerank)) for cut in cuts]
        indices, distances = _stacked(found)
        # Among exact copies a member need not come first in its own list.
        others = np.argsort(indices == members[:, None], axis=1, kind="stable")[:, :-1]
        indices, distances = indices[members[:, None], others], distances[members[:, None], others]
        if not rerank:
            return indices, np.exp(-distances)
        task = partial(_reranked, neighbour_graph(indices, distances, settings), settings, k)
        return _stacked(parallel_map(task, [(members[c], indices[c]) for c in cuts], "re-ranking"))

    @cached_property
    def _members(self) -> Descriptors:
        return Descriptors.of(self.specimens_)

    @property
    def _measure(self) -> Dissimilarity:
        return Dissimilarity.of(self.mirror, self.keep)

    def _describe(self, shapes: Shapes) -> Descriptors:
        check_is_fitted(self)
        specimens = as_specimens(shapes, self.specimens_.settings).matching(self.specimens_.dim)
        return Descriptors.of(specimens)

    def _nearest(self, probes: Descriptors, count: int) -> tuple[Ints, Floats]:
        measure, members = self._measure, self._members
        listed = max(count, probes.settings.shortlist, SHORTLIST_IN_ROOTS * isqrt(len(members)))
        if probes.dim == 2 or len(members) <= listed or "rotation" in measure.keep:
            return _smallest(measure.between(probes, members), count)
        table = np.full((len(probes), len(members)), np.inf)
        for row, shortlist in enumerate(_smallest(measure.roughly(probes, members), listed)[0]):
            table[row, shortlist] = measure.between(probes[row : row + 1], members[shortlist])[0]
        return _smallest(table, count)


def _with_names(
    shapes: Shapes, settings: Settings | None = None
) -> tuple[Specimens, tuple[str, ...], tuple[str, ...]]:
    """The specimens, their names and their labels."""
    if isinstance(shapes, Iterable) and not isinstance(shapes, str):
        shapes = list(shapes)  # a generator can be read only once
    specimens = as_specimens(shapes, settings)
    given = shapes if isinstance(shapes, list) else [None] * len(specimens)
    fields = ([getattr(shape, field, None) for shape in given] for field in ("name", "label"))
    names, labels = (tuple("" if value is None else str(value) for value in values) for values in fields)
    return specimens, names, labels


def _smallest(table: Floats, count: int) -> tuple[Ints, Floats]:
    indices = np.argsort(table, axis=1, kind="stable")[:, :count].copy()  # a view would hold whole rows
    return indices, np.take_along_axis(table, indices, axis=1)


def _stacked(parts: list[tuple[Ints, Floats]]) -> tuple[Ints, Floats]:
    return np.vstack([part[0] for part in parts]), np.vstack([part[1] for part in parts])


def _reranked(graph: csr_array, settings: Settings, k: int, lists: tuple[Ints, Ints]) -> tuple[Ints, Floats]:
    sources, nearest = lists
    scores, rows = diffuse(graph, sources, settings), np.arange(len(sources))[:, None]
    scores[rows, nearest] += 1e-30 / np.arange(1, nearest.shape[1] + 1)  # the order where nothing arrives
    scores[rows, sources[:, None]] = -1
    indices, negated = _smallest(-scores, k)
    return indices, -negated
