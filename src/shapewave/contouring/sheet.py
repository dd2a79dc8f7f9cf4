"""A traced zero set before it becomes a boundary: segments or triangles, with the same operations for both."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from shapewave.arrays import Array, Bools, Floats, Ints, lengths
from shapewave.geometry.curves import Curves
from shapewave.geometry.mesh import Mesh
from shapewave.runtime.compiling import kernel
from shapewave.runtime.vectors import cross, minus, vector
from shapewave.spatial.connectivity import follow_chains, label_parts

RIM_SUPPORT = 0.4  # where an open boundary ends
MARKS = 2**47 - 115  # a prime small enough that sums of remainders are exact as doubles


@dataclass(frozen=True, eq=False)
class Sheet:
    vertices: Floats  # (n, d)
    simplices: Array  # (m, d), int32
    support: Floats  # (n,)

    @cached_property
    def parts(self) -> Ints:
        """Each vertex's connected part."""
        return self.regions(np.ones(len(self.vertices), bool))

    def regions(self, members: Bools) -> Ints:
        """Labels for the connected regions of some vertices, and −1 for the rest."""
        return label_parts(self.simplices, members)

    @cached_property
    def vector_areas(self) -> Floats:
        """Each vertex's outward normal times its share of the length or area."""
        out = np.zeros_like(self.vertices)
        _add_vertex_areas(self.vertices, self.simplices, out)
        return out

    @cached_property
    def areas(self) -> Floats:
        return lengths(self.vector_areas)

    def rim(self) -> Bools:
        """The vertices on an open end. At any other, the edges that arrive and leave cancel."""
        tails, balance = self.simplices, np.broadcast_to([1, -1], (len(self.simplices), 2))
        if tails.shape[1] == 3:
            marks = tails.astype(np.int64) ** 2 % MARKS  # plain numbers would cancel where two rims touch
            balance = np.roll(marks, -1, axis=1) - np.roll(marks, 1, axis=1)
        return np.asarray(np.bincount(tails.ravel(), balance.ravel(), len(self.vertices)) != 0)

    def keep(self, kept: Bools) -> Sheet:
        """The simplices whose vertices are all kept."""
        if kept.all():
            return self
        rows = np.logical_and.reduce([kept[corner] for corner in self.simplices.T])
        numbers = kept.cumsum(dtype=np.int32) - np.int32(1)
        return Sheet(self.vertices[kept], numbers[self.simplices.compress(rows, axis=0)], self.support[kept])

    def cut_out(self, marked: Bools) -> Sheet:
        """Without the regions of low support that hold a marked vertex.

        Simplices are split where the support crosses RIM_SUPPORT: dropping whole triangles would leave a
        ragged rim, and vertices where two fans touch.
        """
        regions = self.regions(self.support < RIM_SUPPORT)
        lost = np.isin(regions, regions[marked & (regions >= 0)])
        if not lost.any():
            return self
        flags = lost[self.simplices]
        split = flags.any(axis=1) & ~flags.all(axis=1)
        simplices, flags = self.simplices[split].astype(np.int64), flags[split]
        following = np.roll(simplices, -1, axis=1)
        crossed = flags != np.roll(flags, -1, axis=1)
        keys = np.where(flags, following * len(lost) + simplices, simplices * len(lost) + following)
        edges, numbers = np.unique(keys[crossed], return_inverse=True)
        inner, outer = np.divmod(edges, len(lost))
        share = ((self.support[inner] - RIM_SUPPORT) / (self.support[inner] - self.support[outer])).clip(
            0.01, 0.99
        )
        ends = self.vertices[inner] + share[:, None] * (self.vertices[outer] - self.vertices[inner])
        cuts = np.full(simplices.shape, -1)
        cuts[crossed] = len(lost) + numbers
        if simplices.shape[1] == 2:
            pieces = np.where(flags, cuts, simplices)
        else:  # what is left of a triangle, in order around it, is a triangle or a quadrilateral
            around = np.stack([np.where(flags, -1, simplices), cuts], axis=2).reshape(-1, 6)
            around = np.take_along_axis(around, np.argsort(around < 0, axis=1, kind="stable"), axis=1)
            pieces = np.vstack([around[:, :3], around[around[:, 3] >= 0][:, [0, 2, 3]]])
        grown = Sheet(
            np.vstack([self.vertices, ends]),
            np.vstack([self.simplices, pieces], dtype=np.int32),
            np.append(self.support, np.full(len(ends), RIM_SUPPORT)),
        )
        return grown.keep(np.append(~lost, np.ones(len(ends), bool)))

    def to_boundary(
        self, *, closed: bool, attributes: dict[str, Array], uncertainty: Floats | None = None, **details: Any
    ) -> Curves | Mesh:
        """The public form. `attributes` and `uncertainty` have a row for each vertex."""

        def at(rows: Ints | slice) -> dict[str, Any]:
            columns = {key: values[rows] for key, values in attributes.items()}
            return {
                "vertices": self.vertices[rows],
                "support": self.support[rows],
                "uncertainty": None if uncertainty is None else uncertainty[rows],
                "attributes": columns,
            }

        if self.vertices.shape[1] == 3:
            return Mesh(
                faces=self.simplices.astype(np.int64), closed=closed, **at(slice(None)), **details
            )._as_solid()
        following = np.full(len(self.vertices), -1)
        following[self.simplices[:, 0]] = self.simplices[:, 1]
        starts = following >= 0
        on_ring = np.bincount(self.parts, starts) > 0
        starts[self.simplices[:, 1]] = False
        arc_starts, sizes = np.flatnonzero(starts), np.bincount(self.parts)
        on_ring[self.parts[arc_starts]] = False
        rings = np.flatnonzero(on_ring)
        ring_starts = np.unique(self.parts, return_index=True)[1][
            rings[np.argsort(-sizes[rings], kind="stable")]
        ]
        order, offsets = follow_chains(following, np.append(ring_starts, arc_starts))
        return Curves(offsets=offsets, n_rings=len(rings), **at(order), **details)._as_solid()


def equivalent_radii(areas: Floats, dim: int) -> Floats:
    """Of the circles with these lengths, or the spheres with these areas."""
    return (areas / (2 * np.pi * (dim - 1))) ** (1 / (dim - 1))


@kernel
def _add_vertex_areas(vertices: Floats, simplices: Array, out: Floats) -> None:
    """Share each simplex's outward normal, times its length or area, among its vertices."""
    dim = simplices.shape[1]
    for row in range(len(simplices)):
        a, b = simplices[row, 0], simplices[row, 1]
        normal = (vertices[b, 1] - vertices[a, 1], vertices[a, 0] - vertices[b, 0], 0.0)
        if dim == 3:
            first = vector(vertices, a)
            normal = cross(
                minus(vector(vertices, b), first), minus(vector(vertices, simplices[row, 2]), first)
            )
        for corner in range(dim):
            for axis in range(dim):
                out[simplices[row, corner], axis] += normal[axis] / (dim * (dim - 1))
