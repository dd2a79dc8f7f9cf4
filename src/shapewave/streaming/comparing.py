"""Deviations, tile by tile. They are exact: a point visits every tile that could hold a nearer one."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import numpy as np

from shapewave.arrays import Array, Floats, bounds, frozen, lengths, longest_side
from shapewave.contouring.blocks import Cube
from shapewave.errors import InputError
from shapewave.geometry.curves import Curves
from shapewave.geometry.foreign import as_shape, rows_of
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.shape import Shape
from shapewave.inspection import Comparison, distances_to, has_sides, mean_and_largest
from shapewave.streaming.large_cloud import LargeCloud, shape_of
from shapewave.streaming.tiles import MARGINAL, Tiles, scratch_folder
from shapewave.streaming.tiling import Tiling


@dataclass(frozen=True, eq=False)
class _Tiled:
    """A cloud in tiles with no margins, as a target to measure to."""

    tiles: Tiles
    boxes: Floats  # (tiles, 2, 3)

    @classmethod
    def of(cls, cloud: LargeCloud, stack: ExitStack) -> _Tiled:
        sample, count, box = cloud.overview
        tiling = Tiling.of(
            Cube.around(box, longest_side(box), 0), sample.points, count, np.zeros(len(sample))
        )
        tiles = Tiles.of(cloud, tiling, stack.enter_context(scratch_folder()))
        return cls(tiles, np.array([bounds(tiles.load(tile)[0].points) for tile in range(tiling.n_tiles)]))

    def distances(self, points: Floats) -> Floats:
        best, finite = np.full(len(points), np.inf), np.isfinite(points).all(axis=1)
        low, high = bounds(points[finite])
        apart = lengths(np.maximum(self.boxes[:, 0] - high, low - self.boxes[:, 1]).clip(0))
        for tile in np.lexsort([lengths(self.boxes.mean(axis=1) - (low + high) / 2), apart]):
            if apart[tile] > np.abs(best[finite]).max():
                break
            rows = np.flatnonzero(lengths(points - points.clip(*self.boxes[tile])) < np.abs(best))
            if len(rows):
                found = distances_to(self.tiles.load(tile)[0], points[rows])
                best[rows] = np.where(np.abs(found) < np.abs(best[rows]), found, best[rows])
        return np.where(finite, best, np.nan)


def streamed_comparison(
    scan: LargeCloud | Shape | Curves | Mesh, reference: LargeCloud | Shape | Curves | Mesh
) -> Comparison:
    """One of the two at least is large. Both directions are measured now, while its tiles are on disk."""
    if not all(isinstance(one, LargeCloud) or one.dim == 3 for one in (scan, reference)):
        raise InputError("one of the scan and the reference is 2D, and the other 3D")
    with ExitStack() as stack:
        first, second = (
            _Tiled.of(one, stack) if isinstance(one, LargeCloud) else as_shape(one)
            for one in (scan, reference)
        )
        scanned, distances, forth = _measured(scan, first, second)
        referred, _, back = _measured(reference, second, first)
    comparison = Comparison(scanned, referred, distances, has_sides(as_shape(referred)))
    vars(comparison)["_both_ways"] = [forth, back]
    return comparison


def _measured(
    given: LargeCloud | Shape | Curves | Mesh, source: _Tiled | Shape, target: _Tiled | Shape
) -> tuple[Shape | Curves | Mesh, Floats, tuple[float, float]]:
    """The source, the distance of each of its rows, and the mean and largest."""
    measure = target.distances if isinstance(target, _Tiled) else partial(distances_to, target)
    if not isinstance(given, LargeCloud):
        distances = frozen(measure(rows_of(given)))
        return (
            given,
            distances,
            mean_and_largest(as_shape(given), measure, distances if given is source else None),
        )
    assert isinstance(source, _Tiled)
    columns = source.tiles.annotated(given, partial(_of_tile, source.tiles, measure), "measuring")
    shape = shape_of(columns, given.sample)
    return shape, columns["distances"], mean_and_largest(shape, measure, columns["distances"])


def _of_tile(tiles: Tiles, measure: Callable[[Floats], Floats], tile: int) -> dict[str, Array]:
    shape, rows = tiles.load(tile)
    return {"row": rows[rows != MARGINAL], "distances": measure(shape.points[rows != MARGINAL])}
