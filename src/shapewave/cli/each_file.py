"""Run a verb on every shape in its inputs. In a batch, a bad file is named and the rest go on."""

from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

import shapewave as sw
from shapewave.cli.messages import described, reporter
from shapewave.cli.outputs import PICTURES, Destination, Inputs, draw, file_names, output_names
from shapewave.errors import InputError, naming
from shapewave.io.options import ReadOptions
from shapewave.runtime.settings import using

if TYPE_CHECKING:
    from shapewave.arrays import Ints
    from shapewave.io.many import Listed
    from shapewave.streaming.large_cloud import LargeCloud

type Said = tuple[str, dict[str, Any]]  # a line for people, and the same facts for scripts
type Source = sw.Shape | LargeCloud
type Work = Callable[[Any, Job], Said]  # on a Shape or, if the verb streams, any Source


@dataclass(frozen=True)
class Job:
    """One shape's source, and the places for its results."""

    source: Path
    name: PurePath
    options: ReadOptions
    inputs: Inputs
    destination: Destination | None
    plot: Destination | None
    streams: bool

    def output(self, usual_extension: str) -> Path:
        assert self.destination
        return self._ready(self.destination.path(self.name, usual_extension))

    def points_output(self, dim: int) -> Path:
        return self.output(".csv" if dim == 2 else ".ply")

    def check_dimension(self, shape: sw.Shape) -> None:
        """Refuses a flat format before the work, where the result is sure to be 3D."""
        from shapewave.io.formats import check_writable

        if shape.dim == 3 and (shape.boundary or (shape.points[:, 2] > shape.points[0, 2]).any()):
            check_writable(self.output(".ply"), dim=3)

    def picture(self) -> Path | None:
        return self._ready(self.plot.path(self.name, ".plot.png")) if self.plot else None

    def draw(self, item: Any, **details: Any) -> None:
        if path := self.picture():
            draw(path, item, title=self.name.name, **details)

    def _ready(self, path: Path) -> Path:
        path.parent.mkdir(parents=True, exist_ok=True)
        return self.inputs.protect(path)


def in_memory(source: Source) -> sw.Shape:
    """The shape itself, or a sample of one that is streamed."""
    return source if isinstance(source, sw.Shape) else source.sample


def drawn_rows(source: Source, count: int) -> Ints:
    """Which of a result's `count` rows a picture shows: all of a Shape's, and a sample of a streamed file's."""
    import numpy as np

    return np.sort(np.random.default_rng(0).choice(count, min(count, len(in_memory(source))), replace=False))


def for_each_shape(
    work: Work,
    sources: Sequence[Path],
    options: ReadOptions,
    *,
    output: Path | None = None,
    extensions: Collection[str] = (),
    plot: Path | None = None,
    other_inputs: Sequence[Path | None] = (),
    streams: bool = False,
) -> None:
    from shapewave.runtime.jobs import stream

    destination = Destination.of(output, extensions) if output else None
    picture = Destination.of(plot, PICTURES) if plot else None
    if destination and picture and destination == picture and not picture.is_folder:
        raise InputError(f"{plot}: the picture would replace the output; choose another name")
    with ExitStack() as stack:
        files = _files_in(sources, stack)
        inputs = Inputs.of([*sources, *other_inputs, *(file.path for file in files)])
        for place in filter(None, [destination, picture]):
            if len(files) > 1:
                place.require_many(f"there are {len(files):,} inputs")
            elif not place.takes_many:
                inputs.protect(place.given)
        job = partial(
            Job, options=options, inputs=inputs, destination=destination, plot=picture, streams=streams
        )
        named = list(zip(files, output_names(files), strict=True))
        alone = len(files) == len(sources) == 1
        for outcomes in stream(partial(_outcomes, work, job, alone), named, "files"):
            for outcome in outcomes:
                if isinstance(outcome, str):
                    reporter().error(outcome)
                else:
                    reporter().result(*outcome)


def _files_in(sources: Sequence[Path], stack: ExitStack) -> list[Listed]:
    from shapewave.io.many import listed

    files: dict[Path, Listed] = {}
    for source in sources:
        try:
            files |= {f.known_as.absolute(): f for f in stack.enter_context(listed(source, reporter().error))}
        except InputError as error:
            if len(sources) == 1:
                raise
            reporter().error(error)
    return list(files.values())


def _outcomes(
    work: Work, job_for: Callable[[Path, PurePath], Job], alone: bool, named: tuple[Listed, PurePath]
) -> list[Said | str]:
    """What to say of each shape in a file, or why it failed."""
    (path, source, _), name = named
    job = job_for(source, name)
    try:
        tasks = _tasks(path, replace(job, options=replace(job.options, notes={})), alone)
    except Exception as error:  # even a fault of ours should cost a batch only one file
        if alone:
            raise
        return [_failure(error, str(source))]
    outcomes: list[Said | str] = []
    for shape, job, title in tasks:
        try:
            outcomes.append(_said(work, shape, job, title))
        except Exception as error:
            if alone and len(tasks) == 1:
                raise
            outcomes.append(_failure(error, title))
    return outcomes


def _failure(error: Exception, title: str) -> str:
    """An InputError names its source already."""
    return described(error) if isinstance(error, InputError) else f"{title}: {described(error)}"


def _tasks(path: Path, job: Job, alone: bool) -> list[tuple[Source, Job, str]]:
    """Each shape of a file, with its own job and its title in messages."""
    from shapewave.io.formats import shapes_in

    if job.streams and not job.options.split:
        from shapewave.streaming.large_cloud import LargeCloud

        if cloud := LargeCloud.at(path, job.source, job.options.viewpoint):
            return [(cloud, job, str(job.source))]
    shapes = shapes_in(path, job.options, known_as=job.source)
    if len(shapes) == 1:
        return [(shapes[0], job, str(job.source))]
    for place in filter(None, [job.destination, job.plot]):
        place.require_many(f"{job.source} holds {len(shapes):,} shapes")
    folder = PurePath() if alone else job.name
    return [
        (shape, replace(job, name=folder / name), f"{job.source}, {shape.name}")
        for shape, name in zip(shapes, file_names(shape.name for shape in shapes), strict=True)
    ]


def _said(work: Work, shape: Source, job: Job, title: str) -> Said:
    # The system's temporary folder is often in memory, and a cluster's workers do not share it.
    beside = job.output(".ply").parent if job.destination and not isinstance(shape, sw.Shape) else None
    with naming(title), using(scratch=beside):
        try:
            text, facts = work(shape, job)
        except OSError as error:  # it is about an output, so that is named too
            raise InputError(described(error)) from error
    return text, {"input": job.source, "name": shape.name} | facts
