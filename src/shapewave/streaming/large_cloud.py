"""A file of points that is read in chunks, as often as needed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from shapewave.arrays import Array, Floats, bounds
from shapewave.errors import InputError, naming
from shapewave.geometry.concatenation import concatenate
from shapewave.geometry.shape import Shape
from shapewave.geometry.transform import Transform
from shapewave.io.formats import extension, stem
from shapewave.io.limits import MAX_STREAMED, check_point_count
from shapewave.io.scans.las import OPTIONAL
from shapewave.runtime.jobs import with_progress

LARGE = 3_000_000  # points, which would take over 3 GB to reconstruct at once
SAMPLE = 300_000
FORMATS = {".ply": "ply", ".las": "las", ".laz": "las", ".e57": "e57"}
ATTRIBUTE = "attribute "  # before a column's name, so that it cannot be taken for the points or normals


class Overview(NamedTuple):
    sample: Shape  # random finite points, with what all of the file's have
    n_finite: int
    box: Floats


@dataclass(frozen=True)
class LargeCloud:
    path: Path
    format: str
    count: int
    name: str
    viewpoint: tuple[float, ...] | None = None  # in place of the file's
    transform: Transform | None = None

    @classmethod
    def at(cls, path: Path, known_as: Path, viewpoint: tuple[float, ...] | None = None) -> LargeCloud | None:
        """None unless it is a cloud in space that is worth streaming. `known_as` gives the format and the name."""
        with naming(known_as):
            format = FORMATS.get(extension(known_as))
            if (
                not format
                or path.stat().st_size < LARGE // 100
                or (count := _reader(format, "count")(path)) <= LARGE
            ):
                return None
            check_point_count(count, MAX_STREAMED)
            cloud = cls(path.absolute(), format, count, stem(known_as), viewpoint)
            return cloud if cloud.sample.dim == 3 and np.ptp(cloud.overview.box[:, 2]) else None

    @cached_property
    def overview(self) -> Overview:
        rng, samples, boxes, count, filled = np.random.default_rng(0), [], [], 0, set()
        for chunk in self._chunks("surveying"):
            filled |= {name for name, values in chunk.attributes.items() if values.any()}
            if len(rows := np.flatnonzero(np.isfinite(chunk.points).all(axis=1))):
                count += len(rows)
                boxes.append(bounds(chunk.points.take(rows, axis=0)))
                chosen = rng.choice(rows, -(-len(rows) * SAMPLE // self.count), replace=False, shuffle=False)
                samples.append(chunk.select(chosen))
        if not count:
            raise InputError("no point has finite coordinates")
        sample, unfilled = concatenate(samples), set(OPTIONAL if self.format == "las" else ()) - filled
        attributes = {name: values for name, values in sample.attributes.items() if name not in unfilled}
        return Overview(
            sample.replace(attributes=attributes, name=self.name), count, bounds(np.vstack(boxes))
        )

    @property
    def sample(self) -> Shape:
        return self.overview.sample

    def moved(self, transform: Transform) -> LargeCloud:
        """It takes the overview along, since a new one would read all of the file again."""
        corners = transform(np.array(list(product(*self.overview.box.T))))
        moved = replace(self, transform=transform @ self.transform if self.transform else transform)
        vars(moved)["overview"] = self.overview._replace(sample=transform(self.sample), box=bounds(corners))
        return moved

    def columns(self, label: str) -> Iterator[dict[str, Array]]:
        """Each chunk's rows, as the sample has them."""
        sample = self.sample
        for chunk in self._chunks(label):
            columns = {"points": chunk.points}
            if sample.normals is not None and chunk.normals is not None:
                columns["normals"] = chunk.normals
            if sample.viewpoint is not None and sample.viewpoint.ndim == 2:
                viewpoint = np.nan if chunk.viewpoint is None else chunk.viewpoint
                columns["viewpoint"] = np.broadcast_to(viewpoint, chunk.points.shape)
            for name, values in sample.attributes.items():
                columns[ATTRIBUTE + name] = chunk.attributes[name].astype(values.dtype, copy=False)
            yield columns

    def _chunks(self, label: str) -> Iterator[Shape]:
        for chunk in with_progress(_reader(self.format, "chunks")(self.path), label):
            seen = chunk.replace(viewpoint=self.viewpoint) if self.viewpoint is not None else chunk
            yield self.transform(seen) if self.transform else seen


def shape_of(columns: dict[str, Array], like: Shape) -> Shape:
    """The inverse of `LargeCloud.columns`, with the name, frame and shared viewpoint of a sample."""
    shared = like.viewpoint if like.viewpoint is not None and like.viewpoint.ndim == 1 else None
    return Shape(
        columns["points"],
        columns.get("normals"),
        viewpoint=columns.get("viewpoint", shared),
        attributes=attributes_in(columns),
        name=like.name,
        frame=like.frame,
    )


def attributes_in(columns: dict[str, Array]) -> dict[str, Array]:
    return {key.removeprefix(ATTRIBUTE): columns[key] for key in columns if key.startswith(ATTRIBUTE)}


def _reader(format: str, what: str) -> Any:
    return resolve_name(f"shapewave.io.scans.{format}:{format}_{what}")
