"""Shapes as sets of weighted atoms, which do not hang on how densely each was sampled."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Array, Floats, Ints, dots, in_3d, lengths, unit
from shapewave.errors import InputError, naming
from shapewave.geometry.shape import Shape, as_shape
from shapewave.kernels.jobs import spread
from shapewave.kernels.thinning import group_by_farthest
from shapewave.reconstruction.repair import repair
from shapewave.wave.wave import Wave

MOST_ATOMS = {2: 256, 3: 2048}
NORMAL_WEIGHT = 0.06  # of the size: keeps the two sides of a thin part in separate atoms
KEEPABLE = ("position", "size", "rotation")


@dataclass(frozen=True, eq=False)
class Specimens:
    """m shapes of n atoms each. A shape's weights add up to 1; shorter ones end in atoms of weight 0."""

    points: Floats  # (m, n, d)
    normals: Floats  # (m, n, d)
    weights: Floats  # (m, n)

    @classmethod
    def join(cls, parts: Sequence[Specimens]) -> Specimens:
        if len({part.dim for part in parts}) > 1:
            raise InputError("2D and 3D shapes cannot be compared with each other")
        count = max(part.weights.shape[1] for part in parts)
        rows = [np.minimum(np.arange(count), part.weights.shape[1] - 1) for part in parts]
        padded = [
            (part.points[:, row], part.normals[:, row], part.weights[:, row] * (row == np.arange(count)))
            for part, row in zip(parts, rows, strict=True)
        ]
        return cls(*(np.ascontiguousarray(np.concatenate(arrays)) for arrays in zip(*padded, strict=True)))

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: int | slice | Array) -> Specimens:
        index = [rows] if isinstance(rows, int | np.integer) else rows
        return Specimens(self.points[index], self.normals[index], self.weights[index])

    @property
    def dim(self) -> int:
        return int(self.points.shape[2])

    @property
    def centres(self) -> Floats:
        return np.asarray(np.einsum("mn,mni->mi", self.weights, self.points))

    @property
    def covariances(self) -> Floats:
        offsets = self.points - self.centres[:, None]
        return np.asarray((offsets * self.weights[..., None]).mT @ offsets)

    @property
    def sizes(self) -> Floats:
        """The root mean square distance of each boundary from its centre."""
        return np.asarray(np.sqrt(np.trace(self.covariances, axis1=1, axis2=2)))

    def matching(self, dim: int) -> Specimens:
        if self.dim != dim:
            raise InputError(f"the model was fitted to {dim}D shapes, and these are {self.dim}D")
        return self

    def moved(self, linear: Floats, shift: Floats | None = None) -> Specimens:
        """Under x ↦ linear·x + shift, one map (d, d) and (d,) for all or one for each."""
        normals = self.normals @ np.linalg.inv(linear)
        weights = self.weights * lengths(normals)
        points = self.points @ linear.mT + (0 if shift is None else shift[..., None, :])
        return Specimens(points, unit(normals), weights / weights.sum(axis=1, keepdims=True))

    def standardised(self) -> Specimens:
        """Each about the origin, with size 1."""
        points = (self.points - self.centres[:, None]) / self.sizes[:, None, None]
        return Specimens(points, self.normals, self.weights)

    def thinned(self, count: int) -> Specimens:
        """With at most `count` atoms each."""
        if self.weights.shape[1] <= count:
            return self
        return Specimens.join([_merged(*self.atoms(row), count) for row in range(len(self))])

    def assorted(self, count: int) -> Ints:
        """Up to `count` rows, chosen and ordered by a number that neither pose nor the given order changes."""
        points = self.standardised().points
        order = np.argsort(dots(self.weights, dots(points, points) ** 2), kind="stable")
        return order.take(np.linspace(0, len(order) - 1, min(count, len(order))).round().astype(np.int64))

    def pooled(self) -> Specimens:
        """One shape of all the atoms."""
        points, normals = (array.reshape(1, -1, self.dim) for array in (self.points, self.normals))
        return Specimens(points, normals, self.weights.reshape(1, -1) / len(self))

    def atoms(self, row: int) -> tuple[Floats, Floats, Floats]:
        """One shape's points, normals and weights, without the padding."""
        used = self.weights[row] > 0
        return self.points[row, used], self.normals[row, used], self.weights[row, used]

    def wave(self, row: int, sigma: float, lam: float) -> Wave:
        points, normals, weights = self.atoms(row)
        return Wave(Shape(points, normals), tau=sigma**2, lam=lam, amplitudes=weights, workers=1)


Shapes = Iterable[Shape | ArrayLike] | Specimens

# Shapes are immutable, and cross-validation brings each of them many times.
_prepared: WeakKeyDictionary[Shape, Specimens] = WeakKeyDictionary()


def as_specimens(shapes: Shapes, workers: int | None, most: float = np.inf) -> Specimens:
    """Repaired, given normals if they have none, and weighted by length or area. Each keeps its place."""
    if isinstance(shapes, Specimens):
        return shapes
    if isinstance(shapes, Shape | str) or not isinstance(shapes, Iterable):
        raise InputError("give a list of shapes, such as read_many returns; put a single shape in a list")
    given = dict(enumerate(shapes))
    if not given:
        raise InputError("there are no shapes")
    if len(given) > most:
        raise InputError(
            f"{len(given):,} shapes are past the limit of {most:,}; search them with a ShapeIndex"
        )
    done = {n: _prepared[s] for n, s in given.items() if isinstance(s, Shape) and s in _prepared}
    new = [(number, shape) for number, shape in given.items() if number not in done]
    task = partial(_specimen, workers=workers if len(new) == 1 else 1)
    for (number, shape), specimen in zip(new, spread(task, new, workers, "preparing"), strict=True):
        done[number] = specimen
        if isinstance(shape, Shape):
            _prepared[shape] = specimen
    return Specimens.join([done[number] for number in given])


def as_keep(keep: str | Iterable[str], mirror: bool = False) -> frozenset[str]:
    kept = frozenset([keep] if isinstance(keep, str) else keep)
    if unknown := kept - set(KEEPABLE):
        raise InputError(f"keep takes any of {', '.join(KEEPABLE)}, not {', '.join(map(repr, unknown))}")
    if mirror and "rotation" in kept:
        raise InputError("a mirror image has to be turned: allow mirrors or keep the rotation, not both")
    return kept


def _specimen(numbered: tuple[int, Shape | ArrayLike], workers: int | None) -> Specimens:
    number, given = numbered
    with naming(getattr(given, "name", None) or f"shape {number}"):
        shape, cloud, normals, survey, _ = repair(as_shape(given), workers=workers)
    areas = cloud.unsort(survey.areas)
    return _merged(shape.points, cloud.unsort(normals), areas / areas.sum(), MOST_ATOMS[shape.dim])


def _merged(points: Floats, normals: Floats, weights: Floats, count: int) -> Specimens:
    """One shape, with atoms that lie close and face alike merged until `count` are left."""
    if len(points) > count:
        centre = weights @ points
        offsets = points - centre
        places = offsets / np.sqrt(weights @ dots(offsets, offsets))
        columns = np.vstack([in_3d(places).T, NORMAL_WEIGHT * in_3d(normals).T])
        groups = group_by_farthest(np.ascontiguousarray(columns), count)
        sums: Array = np.column_stack([np.bincount(groups, weights * c) for c in (*offsets.T, *normals.T, 1)])
        sums = sums[lengths(sums[:, len(centre) : -1]) > 0]
        offsets, normals = np.hsplit(sums[:, :-1] / sums[:, -1:], 2)
        points, normals, weights = centre + offsets, unit(normals), sums[:, -1] / sums[:, -1].sum()
    return Specimens(points[None], normals[None], weights[None])
