"""Shapes as sets of weighted atoms, which do not depend on how densely each was sampled."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from weakref import WeakKeyDictionary, ref

import numpy as np

from shapewave.arrays import Array, Floats, Ints, dots, group_sums, lengths, unit
from shapewave.errors import InputError, naming
from shapewave.geometry.curves import Curves
from shapewave.geometry.foreign import Geometry, as_shape
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.shape import Shape
from shapewave.reconstruction.repair import repaired
from shapewave.runtime.jobs import parallel_map
from shapewave.spaces.settings import DEFAULTS, Settings
from shapewave.spatial.axes import PrincipalAxes
from shapewave.spatial.farthest_points import farthest_point_groups
from shapewave.wave.backends import Parameters

OPEN = 0.08  # the length of the mean normal
CURVED = 0.1  # the tangent planes' mean height over the centre, in sizes, that makes a side convex
NOTHING = 0.01  # of a full weight
KEEPABLE = ("position", "size", "rotation")


@dataclass(frozen=True, eq=False)
class Specimens:
    """m shapes of n atoms each. A shape's weights add up to 1; shorter ones end in atoms of weight 0."""

    points: Floats  # (m, n, d)
    normals: Floats  # (m, n, d)
    weights: Floats  # (m, n)
    settings: Settings  # that they were made with, and are compared with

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
        points, normals, weights = (
            np.ascontiguousarray(np.concatenate(p)) for p in zip(*padded, strict=True)
        )
        return cls(points, normals, weights, parts[0].settings)

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: int | slice | Array) -> Specimens:
        index = [rows] if isinstance(rows, int | np.integer) else rows
        return Specimens(self.points[index], self.normals[index], self.weights[index], self.settings)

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
        return Specimens(points, unit(normals), weights / weights.sum(axis=1, keepdims=True), self.settings)

    def standardised(self) -> Specimens:
        """Each about the origin, with size 1."""
        return replace(self, points=(self.points - self.centres[:, None]) / self.sizes[:, None, None])

    def downsampled(self, count: int) -> Specimens:
        """With at most `count` atoms each."""
        if self.weights.shape[1] <= count:
            return self
        return Specimens.join([merged(*self.atoms(row), count, self.settings) for row in range(len(self))])

    def representatives(self, count: int) -> Ints:
        """Up to `count` rows, chosen and ordered by a number that neither pose nor the given order changes."""
        points = self.standardised().points
        order = np.argsort(dots(self.weights, dots(points, points) ** 2), kind="stable")
        return order.take(np.linspace(0, len(order) - 1, min(count, len(order))).round().astype(np.int64))

    def pooled(self) -> Specimens:
        """One shape of all the atoms."""
        points, normals = (array.reshape(1, -1, self.dim) for array in (self.points, self.normals))
        return Specimens(points, normals, self.weights.reshape(1, -1) / len(self), self.settings)

    def atoms(self, row: int) -> tuple[Floats, Floats, Floats]:
        """One shape's points, normals and weights, without the padding."""
        used = self.weights[row] > 0
        return self.points[row, used], self.normals[row, used], self.weights[row, used]

    def unpadded(self, row: int) -> Specimens:
        points, normals, weights = self.atoms(row)
        return Specimens(points[None], normals[None], weights[None], self.settings)

    def is_open(self, row: int) -> bool:
        """A closed boundary's normals cancel."""
        return bool(lengths(self.weights[row] @ self.normals[row]) > OPEN)

    def axes(self, row: int) -> Floats:
        """One shape's principal axes as columns, the longest last."""
        return PrincipalAxes.of(self.points[row], self.weights[row]).axes

    def wave(self, row: int, sigma: float, lam: float) -> Parameters:
        points, normals, weights = self.atoms(row)
        ones = np.ones(len(points))
        return Parameters(points, normals, weights.astype(complex), sigma**2 * ones, lam * ones)


Shapes = Iterable[Geometry] | Specimens

# Shapes are immutable, and cross-validation brings each of them many times.
_prepared: WeakKeyDictionary[Shape, Specimens] = WeakKeyDictionary()
_singles: WeakKeyDictionary[Specimens, list[ref[Specimens]]] = WeakKeyDictionary()


def as_specimens(shapes: Shapes, settings: Settings | None = None, most: float = np.inf) -> Specimens:
    """Repaired, given normals if they have none, and weighted by length or area. Each keeps its place."""
    if isinstance(shapes, Specimens):
        return replace(shapes, settings=settings or shapes.settings)
    settings = settings or DEFAULTS
    if isinstance(shapes, Shape | str) or not isinstance(shapes, Iterable):
        raise InputError("give a list of shapes, such as read_many returns; put a single shape in a list")
    given = dict(enumerate(shapes))
    if not given:
        raise InputError("there are no shapes")
    if len(given) > most:
        raise InputError(
            f"{len(given):,} shapes are past the limit of {most:,}; search them with a ShapeIndex"
        )
    known = {n: _prepared[s] for n, s in given.items() if isinstance(s, Shape) and s in _prepared}
    done = {number: specimen for number, specimen in known.items() if specimen.settings == settings}
    new = [(number, shape) for number, shape in given.items() if number not in done]
    task = partial(_specimen, settings)
    for (number, shape), specimen in zip(new, parallel_map(task, new, "preparing"), strict=True):
        done[number] = specimen
        if isinstance(shape, Shape):
            _prepared[shape] = specimen
    singles = [done[number] for number in given]
    _singles[joined := Specimens.join(singles)] = list(map(ref, singles))
    return joined


def singles_of(specimens: Specimens) -> list[Specimens]:
    """Each on its own. For a Shape that `as_specimens` was given, it is the same object as long as that lives."""
    known = [single() for single in _singles.get(specimens, [])] or [None] * len(specimens)
    return [single or specimens.unpadded(row) for row, single in enumerate(known)]


def as_keep(keep: str | Iterable[str], mirror: bool = False) -> frozenset[str]:
    kept = frozenset([keep] if isinstance(keep, str) else keep)
    if unknown := kept - set(KEEPABLE):
        raise InputError(f"keep takes any of {', '.join(KEEPABLE)}, not {', '.join(map(repr, unknown))}")
    if mirror and "rotation" in kept:
        raise InputError("a mirror image has to be rotated: allow mirrors or keep the rotation, not both")
    return kept


def _specimen(settings: Settings, numbered: tuple[int, Geometry]) -> Specimens:
    number, given = numbered
    with naming(getattr(given, "name", None) or f"shape {number}"):
        given = as_shape(given)
        if given.boundary and len(given) < settings.least_samples[given.dim - 2]:
            given = max(given, Shape._standing_for(given.boundary), key=len)
        oriented = repaired(given)
    shape, order = oriented.in_given_order()
    areas, normals = oriented.local.areas[order], oriented.normals[order]
    if (boundary := given.boundary) and boundary.closed and settings.speck:
        areas = areas * (worth := _worth(boundary.solid, shape.points, settings.speck))
        shape, normals, areas = shape.select(worth > 0), normals[worth > 0], areas[worth > 0]
    specimen = merged(shape.points, normals, areas / areas.sum(), settings.max_atoms[shape.dim - 2], settings)
    # Which side of an open surface is out depends only on its file, as on whether a tooth was mirrored.
    heights = dots(specimen.standardised().points[0], specimen.normals[0])
    if settings.convex_out and specimen.is_open(0) and specimen.weights[0] @ heights < -CURVED:
        return replace(specimen, normals=-specimen.normals)
    return specimen


def _worth(boundary: Curves | Mesh, points: Floats, speck: float) -> Floats:
    """How much each point counts. Pinholes and dust have much boundary for the little that they enclose."""
    simplices, vertices = boundary.simplices, boundary.vertices
    if isinstance(boundary, Mesh):
        labels = boundary._labels
    else:
        labels = np.searchsorted(boundary.offsets, simplices[:, 0], side="right") - 1
    enclosed = np.abs(
        np.bincount(labels, dots(vertices[simplices[:, 0]] - vertices[0], boundary._area_vectors))
    )
    worth = np.minimum(enclosed / (speck * enclosed.sum() + 1e-300), 1)
    if worth[labels].min() == 1 or not worth.any():
        return np.ones(len(points))
    worth = np.maximum((worth / worth.max()) ** 2 - NOTHING, 0)
    return np.asarray(worth[labels[boundary._proximity(points)[2]]])


def merged(points: Floats, normals: Floats, weights: Floats, count: int, settings: Settings) -> Specimens:
    """One shape, with atoms that lie close and face alike merged until `count` are left."""
    if len(points) > count:
        centre = weights @ points
        offsets = points - centre
        places = offsets / np.sqrt(weights @ dots(offsets, offsets))
        groups = farthest_point_groups(places, settings.normal_weight * normals, count)
        sums = group_sums(groups, (weights * np.vstack([offsets.T, normals.T, np.ones(len(points))])).T)
        sums = sums[lengths(sums[:, len(centre) : -1]) > 0]
        offsets, normals = np.hsplit(sums[:, :-1] / sums[:, -1:], 2)
        points, normals, weights = centre + offsets, unit(normals), sums[:, -1] / sums[:, -1].sum()
    return Specimens(points[None], normals[None], weights[None], settings)
