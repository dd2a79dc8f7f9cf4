"""A cloud's points in a file for each tile, and results for them back in the cloud's own order."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from shapewave.arrays import Array, Ints
from shapewave.errors import holding_warnings
from shapewave.geometry.shape import Shape
from shapewave.io.atomic import replacing
from shapewave.runtime.jobs import stream
from shapewave.runtime.settings import current
from shapewave.runtime.signals import scratch
from shapewave.spools import spooled
from shapewave.streaming.large_cloud import LargeCloud, shape_of
from shapewave.streaming.tiling import Tiling

AT_ONCE = 2  # tiles in one process, each of which takes about a gigabyte
MARGINAL = -1  # the row of a point that belongs to another tile


@contextmanager
def scratch_folder() -> Iterator[Path]:
    parent = current().scratch or Path(tempfile.gettempdir())
    with scratch(parent.absolute() / f".shapewave-{os.urandom(8).hex()}") as folder:
        folder.mkdir(0o700)
        yield folder


@dataclass(frozen=True, eq=False)
class Tiles:
    """It is small enough to send to workers, which read the files themselves."""

    folder: Path
    tiling: Tiling
    layout: np.dtype[Any]  # of a point's record
    like: Shape  # one point, with the cloud's name, frame and shared viewpoint
    counts: Ints  # (chunks, tiles) of each tile's own points

    @classmethod
    @holding_warnings()  # the file's, which its overview gave
    def of(cls, cloud: LargeCloud, tiling: Tiling, folder: Path) -> Tiles:
        counts, start = [], 0
        for columns in cloud.columns("sorting into tiles"):
            rows, tiles, own = tiling.members(columns["points"])
            records = as_records(
                {name: values.take(rows, axis=0) for name, values in columns.items()}
                | {"row": np.where(own, start + rows, MARGINAL)}
            )
            order, sizes = np.argsort(tiles.astype(np.int16), kind="stable"), np.bincount(tiles)
            for tile, some in enumerate(np.split(records.take(order), sizes.cumsum()[:-1])):
                if len(some):
                    with (folder / f"points-{tile}.bin").open("ab") as file:
                        file.write(some.data)
            counts.append(np.bincount(tiles[own], minlength=tiling.n_tiles))
            start += len(columns["points"])
        return cls(folder, tiling, records.dtype, cloud.sample.select(np.arange(1)), np.array(counts))

    def load(self, tile: int) -> tuple[Shape, Ints]:
        """Its points with those of its margin, and the row of each."""
        records = np.fromfile(self.folder / f"points-{tile}.bin", self.layout)
        return shape_of({name: records[name] for name in self.layout.names or ()}, self.like), records["row"]

    def save(self, name: str, tile: int, **arrays: Any) -> None:
        """Whole or not at all, as a worker may die and its task be run again."""
        with replacing(self.folder / f"{name}-{tile}.npz") as file:
            np.savez(file, **arrays)

    def saved(self, name: str, tile: int) -> Any:
        """The open .npz, whose arrays are read as they are asked for."""
        return np.load(self.folder / f"{name}-{tile}.npz")

    def discard(self, name: str, tile: int | str = "*") -> None:
        for path in self.folder.glob(f"{name}-{tile}.*"):
            path.unlink()

    def each[Result](self, task: Callable[[int], Result], label: str) -> list[Result]:
        """Tiles' warnings are dropped, as they count the margins again."""
        with holding_warnings():
            return list(stream(task, range(self.tiling.n_tiles), label, at_once=AT_ONCE))

    def annotated(
        self, cloud: LargeCloud, task: Callable[[int], dict[str, Array]], label: str
    ) -> dict[str, Array]:
        """The cloud's columns, spooled, and those that a task gives for each tile's own points.

        Points that are not finite are in no tile. They get NaN for a vector or a length, and 0 for the rest.
        """
        layout = self.each(partial(self._keep, task), label)[0]
        with holding_warnings():
            return spooled(self._joined(cloud, layout), self.folder.parent)

    def _keep(self, task: Callable[[int], dict[str, Array]], tile: int) -> np.dtype[Any]:
        records = as_records(task(tile))
        with replacing(self.folder / f"results-{tile}.bin") as file:
            file.write(records.data)
        return records.dtype

    def _joined(self, cloud: LargeCloud, layout: np.dtype[Any]) -> Iterator[dict[str, Array]]:
        start, offsets = 0, (self.counts.cumsum(axis=0) - self.counts) * layout.itemsize
        for columns, counts, firsts in zip(cloud.columns("gathering"), self.counts, offsets, strict=True):
            results = np.zeros(len(columns["points"]), layout)
            for tile in np.flatnonzero(counts):
                some = np.fromfile(
                    self.folder / f"results-{tile}.bin", layout, counts[tile], offset=firsts[tile]
                )
                results[some["row"] - start] = some
            for name in {"normals", "distances"} & {*(layout.names or ())}:
                results[name][~np.isfinite(columns["points"]).all(axis=1)] = np.nan
            yield columns | {name: results[name] for name in layout.names or () if name != "row"}
            start += len(results)


def as_records(columns: Mapping[str, Array]) -> Array:
    layout = [(name, values.dtype, values.shape[1:]) for name, values in columns.items()]
    return np.asarray(np.rec.fromarrays(list(columns.values()), dtype=np.dtype(layout)))
