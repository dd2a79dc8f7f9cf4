"""What curves and meshes share: vertices joined by simplices, with the solid on one side."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import (
    MAX_COORDINATE,
    Array,
    Floats,
    Ints,
    as_floats,
    as_length,
    as_queries,
    dots,
    frozen,
    group_sums,
    lengths,
    unit,
)
from shapewave.errors import InputError
from shapewave.geometry.attributes import blended, frozen_columns
from shapewave.geometry.displayed import Displayed
from shapewave.geometry.frame import Frame
from shapewave.geometry.immutable import Immutable

if TYPE_CHECKING:
    from shapewave.spatial.proximity import Closest, Proximity


class Assignment(NamedTuple):
    """Where points belong on a boundary, as `Curves.assign` and `Mesh.assign` return it.

    Attributes
    ----------
    part : ndarray of int (m,)
        The nearest curve (rings, then arcs), or connected part of a mesh.
    position : ndarray (m,) or None
        In 2D, the length along that curve from its first vertex.
    distance : ndarray (m,)
        To the boundary, in the data's units.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> sw.reconstruct(examples.circle()).assign([[3, 0]]).distance.round(2)
    array([2.])
    """

    part: Ints
    position: Floats | None
    distance: Floats

    @property
    def order(self) -> Ints:
        """The rows sorted by part and, in 2D, along it."""
        return np.lexsort([self.part] if self.position is None else [self.position, self.part])


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Boundary(Immutable, Displayed, ABC):
    """Vertices (n, d), each with its `support` (0 to 1: how far the data vouches for it) and attributes.

    A vertex's `uncertainty` is one standard deviation along its normal. `invented` is the share of the length
    or area that closes gaps in the data, and `missed` is the share of the data that it does not pass through.
    """

    vertices: Floats
    support: Floats
    uncertainty: Floats
    attributes: Mapping[str, Array]
    frame: Frame | None
    invented: float
    missed: float
    closed: bool

    def _keep(
        self,
        vertices: Floats,
        support: ArrayLike | None,
        uncertainty: ArrayLike | None,
        attributes: Mapping[str, ArrayLike] | None,
        **fields: Any,
    ) -> None:
        deviations = _for_each_vertex(uncertainty, 0.0, len(vertices), "uncertainty")
        if not (np.isfinite(deviations) & (deviations >= 0)).all():
            raise InputError("uncertainty must be finite and not negative")
        vars(self).update(
            vertices=frozen(vertices),
            support=_for_each_vertex(support, 1.0, len(vertices), "support"),
            uncertainty=deviations,
            attributes=frozen_columns(attributes, len(vertices), "vertices"),
            **fields,
        )

    @property
    def dim(self) -> int:
        return int(self.vertices.shape[1])

    @property
    def boundary(self) -> Self:
        """Itself, so that it can stand wherever a Shape does."""
        return self

    @property
    @abstractmethod
    def simplices(self) -> Ints:
        """The segments (m, 2) or triangles (m, 3), as rows of `vertices`."""

    @cached_property
    @abstractmethod
    def _area_vectors(self) -> Floats:
        """Each simplex's outward normal times its length or area."""

    @property
    def _measure(self) -> float:
        """The length or area of all its simplices."""
        return float(lengths(self._area_vectors).sum())

    @property
    def normals(self) -> Floats:
        """The outward unit normal at each vertex (n, d): the mean of its simplices', weighted by their size."""
        return unit(
            group_sums(
                self.simplices.ravel(), self._area_vectors.repeat(self.dim, axis=0), len(self.vertices)
            )
        )

    @property
    def solid(self) -> Self:
        """The boundary of the union of bodies that overlap or touch. Without any, itself."""
        return self._union or self

    @cached_property
    def _union(self) -> Self | None:
        return self._united() if self.closed and len(self.simplices) else None

    @abstractmethod
    def _united(self) -> Self | None: ...

    @abstractmethod
    def _reversed(self) -> Self: ...

    def _as_solid(self) -> Self:
        """Itself, spared the search for overlaps, as its maker knows that there are none."""
        vars(self)["_union"] = None
        return self

    def replace(self, **changes: Any) -> Self:
        """A copy with some of the constructor's arguments changed, and nothing repaired."""
        copy = type(self)(**(self._arguments() | changes))
        known = (
            changes.keys() <= {"support", "uncertainty", "attributes", "frame", "invented", "missed"}
            and vars(self).get("_union", self) is None
        )
        return copy._as_solid() if known else copy

    def _arguments(self) -> dict[str, Any]:
        return self.__getstate__()

    def _check_usable(self, purpose: str) -> None:
        if not len(self.simplices) or not np.isfinite(self.vertices).all():
            raise InputError(f"a boundary needs vertices, all finite, to be {purpose}")

    @cached_property
    def _proximity(self) -> Proximity:
        from shapewave.spatial.proximity import Proximity  # writing a file needs no Numba

        self._check_usable("measured")
        return Proximity(self.vertices, self.simplices, closed=self.closed)

    def _closest(self, points: Any) -> Closest:
        """For coordinates, or for the points or vertices of any library's object."""
        points = points.to_legacy() if hasattr(points, "to_legacy") else points
        if hasattr(points, "geom_type"):
            import shapely

            points = shapely.get_coordinates(points, include_z=self.dim == 3)
        points = getattr(points, "points", getattr(points, "vertices", points))
        return self._proximity(as_queries(points, self.dim).reshape(-1, self.dim))

    def _rows(self, rows: Array) -> dict[str, Any]:
        """The constructor's arguments that have a row for each vertex."""
        return {
            "vertices": self.vertices[rows],
            "support": self.support[rows],
            "uncertainty": self.uncertainty[rows],
            "attributes": {key: values[rows] for key, values in self.attributes.items()},
        }

    def _carried_to(self, points: Floats) -> dict[str, Any]:
        """The constructor's arguments for new vertices, with what is known of the nearest places."""
        details = {"frame": self.frame, "invented": self.invented, "missed": self.missed}
        if not len(points) or not (self.attributes or (self.support != 1).any() or self.uncertainty.any()):
            return details
        _, feet, nearest = self._proximity(points)
        rows = self.simplices[nearest]
        spokes = self.vertices[rows] - feet[:, None]
        # Barycentric weights: the length or area opposite each corner.
        weights = lengths(
            spokes[:, ::-1] if self.dim == 2 else np.cross(spokes[:, [1, 2, 0]], spokes[:, [2, 0, 1]])
        )
        weights[np.arange(len(rows)), lengths(spokes).argmin(axis=1)] += 1e-300
        weights /= weights.sum(axis=1, keepdims=True)
        return details | {
            "support": dots(weights, self.support[rows]),
            "uncertainty": dots(weights, self.uncertainty[rows]),
            "attributes": blended(self.attributes, rows, weights),
        }


def _for_each_vertex(values: ArrayLike | None, default: float, count: int, what: str) -> Floats:
    column = frozen(np.full(count, default) if values is None else as_floats(values, what))
    if column.shape != (count,):
        raise InputError(f"{what} needs one number for each of the {count} vertices")
    return column


def simplification_goal(tolerance: float | None, n_faces: int | None) -> tuple[float | None, int]:
    if tolerance is None and n_faces is None:
        raise InputError("give a tolerance or a number of faces to simplify to")
    if n_faces is not None and not (isinstance(n_faces, int | np.integer) and n_faces > 0):
        raise InputError(f"n_faces must be a positive whole number, not {n_faces!r}")
    return None if tolerance is None else as_length(tolerance, "tolerance"), int(n_faces or 0)


def offset_distance(boundary: Boundary, distance: float) -> float:
    if not boundary.closed:
        raise InputError("an open boundary has no inside to offset; reconstruct with closed=True")
    value = as_floats(distance, "the distance")
    if value.ndim or not abs(value) < MAX_COORDINATE:
        raise InputError("the distance must be one finite number")
    return float(value)
