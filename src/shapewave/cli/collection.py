"""What the verbs that work on collections share: their options, and going on past a bad file."""

import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

import shapewave as sw
from shapewave.cli.files import FILE, read_options, together
from shapewave.cli.messages import counted, reporter
from shapewave.cli.outputs import check_output
from shapewave.errors import InputError
from shapewave.io.options import ReadOptions

collection_options = together(
    click.option("--mirror", is_flag=True, help="Take a shape and its mirror image as the same."),
    click.option(
        "--keep",
        multiple=True,
        type=click.Choice(["position", "size", "rotation"]),
        help="Let this count as a difference between shapes. Repeat it to keep several.",
    ),
    click.option("--save", type=FILE, help="Keep the model for later, as .npz."),
    click.option(
        "--split/--no-split",
        default=None,
        help="Take each label of an image as a specimen, or not. By default, not if all have the same few.",
    ),
    read_options,
)


class Collection:
    """Reads shapes of one dimension. A bad file is named and left out, and fails the verb only at its end."""

    def __init__(
        self,
        options: ReadOptions,
        *,
        prepare: Callable[[sw.Shape], sw.Shape] | None = None,
        split: bool | None = True,
    ) -> None:
        self.options, self.prepare, self.split = options, prepare, split
        self.dim: int | None = None
        self.paths: list[Path] = []  # of the shapes so far

    @classmethod
    def of_specimens(cls, split: bool | None = None, **reading: Any) -> Collection:
        """For a model, to which each label, region or feature of a file is a shape of its own."""
        return cls(ReadOptions(**reading, split=True), prepare=_repaired, split=split)

    def read(self, sources: Sequence[Path], *, labelled: bool = False) -> list[sw.Shape]:
        from shapewave.io.many import read_each
        from shapewave.spaces.configurations import is_landmarks

        found = []
        for source in sources:
            try:
                found += read_each(
                    source, self.options, reporter().error, prepare=self.prepare, split=self.split
                )
            except InputError as error:
                if len(sources) == 1:
                    raise
                reporter().error(error)
        if (how := self.options.notes.pop("specimens", None)) and self.split is None:
            reporter().aside(f"A specimen is {how}; --split and --no-split choose.")
        marks = [is_landmarks(shape) for _, shape in found]
        if any(marks) and not all(marks):
            reporter().warning(f"left out {counted(sum(marks), 'set')} of landmarks among the shapes")
            found = [one for one, is_marks in zip(found, marks, strict=True) if not is_marks]
        if found and not self.dim:
            self.dim = Counter(shape.dim for _, shape in found).most_common(1)[0][0]
        if labelled and found and not any(shape.label for _, shape in found):
            raise InputError(
                f"{sources[0]}: give a folder with a sub-folder for each class, such as leaves for leaves/oak/1.png"
            )
        shapes = []
        for path, shape in found:
            if shape.dim != self.dim:
                reporter().error(InputError(f"{path}: it is {shape.dim}D, but the collection is {self.dim}D"))
            elif labelled and not shape.label:
                reporter().error(InputError(f"{path}: it is in no sub-folder, so it has no class"))
            else:
                shapes.append(shape)
                self.paths.append(path)
        if not shapes:
            raise InputError("none of the files could be used")
        return shapes


def check_destination(output: Path | None, extensions: Sequence[str], sources: Sequence[Path]) -> None:
    """Refuses another format, and a place over an input or where the next run would read it as one."""
    from shapewave.io.formats import READERS, by_extension, extension

    if output is None:
        return
    by_extension(dict.fromkeys(extensions), output, "write")
    check_output(output, sources)
    if extension(output) in READERS:
        for source in sources:
            check_outside(output, source)


def check_outside(output: Path, source: Path) -> None:
    if output.resolve().is_relative_to(source.resolve()):
        raise InputError(f"{output}: in {source} it would be taken for a specimen; put it outside")


def saved_model[Model](source: Path, kind: type[Model], training_options: Sequence[str]) -> Model | None:
    """The model that `save` kept, or None for any other source."""
    from shapewave.io.saved import is_saved

    if not is_saved(source):
        return None
    context = click.get_current_context()
    for option in context.command.params:
        given = context.get_parameter_source(str(option.name)) is click.core.ParameterSource.COMMANDLINE
        if given and option.name in training_options:
            raise InputError(f"{option.opts[-1]} applies to a folder, and {source} is already made")
    model: Any = sw.load(source)
    if not isinstance(model, kind):
        raise InputError(f"{source}: it holds a {type(model).__name__}, not a {kind.__name__}")
    return model


def save_model(path: Path | None, model: object) -> None:
    if path:
        sw.save(path, model)
        reporter().result(f"{path}: the saved {type(model).__name__}", {"model": path}, aside=True)


def write_table(output: Path | None, columns: Mapping[str, Any], summary: str) -> None:
    """As CSV, to the file or else to standard output."""
    from shapewave.io.atomic import replacing
    from shapewave.io.tables.text import write_columns

    if output is None and reporter().as_json:
        for row in zip(*columns.values(), strict=True):
            reporter().result("", dict(zip(columns, row, strict=True)))
    elif output is None:
        write_columns(sys.stdout.buffer, columns)
    else:
        with replacing(output) as file:
            write_columns(file, columns)
        reporter().result(f"{output}: {summary}", {"output": output})


def names_and_labels(shapes: Sequence[sw.Shape]) -> dict[str, Any]:
    return {"name": [shape.name for shape in shapes], "label": [shape.label for shape in shapes]}


def _repaired(shape: sw.Shape) -> sw.Shape:
    """A model would refuse the whole collection for one shape that cannot be repaired."""
    from shapewave.reconstruction.repair import repaired_shape
    from shapewave.spaces.configurations import is_landmarks

    if is_landmarks(shape):
        return shape
    return repaired_shape(shape).replace(attributes={}, boundary=shape.boundary)
