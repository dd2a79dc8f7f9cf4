"""`shapewave landmarks`."""

from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath
from typing import Any

import click

import shapewave as sw
from shapewave.cli.collection import Collection, check_outside
from shapewave.cli.files import FILE, inputs_argument, output_option, read_options
from shapewave.cli.messages import counted, reporter
from shapewave.cli.outputs import Destination, Inputs, file_names
from shapewave.cli.verb import Verb
from shapewave.errors import InputError, naming
from shapewave.io.options import ReadOptions


@click.command(
    cls=Verb,
    short_help="Carry landmarks from templates to specimens.",
    epilog="Example: shapewave landmarks skulls/ --template a.ply a.mrk.json -o landmarks.csv",
)
@inputs_argument
@click.option(
    "--template",
    "templates",
    required=True,
    multiple=True,
    type=(FILE, FILE),
    metavar="SHAPE LANDMARKS",
    help="A shape and its landmarks. Repeat it to average several, and to get each landmark's spread.",
)
@output_option("All landmarks as .csv or .tps, or one specimen's as .mrk.json or .fcsv.")
@click.option("--mirror", is_flag=True, help="Try mirror images too.")
@read_options
def landmarks(
    sources: tuple[Path, ...],
    templates: tuple[tuple[Path, Path], ...],
    output: Path,
    mirror: bool,
    **reading: Any,
) -> None:
    """Warp one or several templates onto each specimen, and write where their landmarks land."""
    from shapewave.io.formats import extension
    from shapewave.io.landmarks import SLICER, WRITTEN
    from shapewave.runtime.jobs import parallel_map

    place = Destination.of(output, WRITTEN)
    for source in sources:
        check_outside(output, source)
    options = ReadOptions(**reading)
    shapes, marks, signs = zip(*(_template(*pair, options) for pair in templates), strict=True)
    files = Collection(options, prepare=_registrable)
    files.dim = shapes[0].dim
    specimens = files.read(sources)
    inputs = Inputs.of([*files.paths, *(path for pair in templates for path in pair)])
    usual = extension(templates[0][1]) if extension(templates[0][1]) in WRITTEN else ".csv"
    paths = [
        inputs.protect(place.path(PurePath(name), usual)) for name in file_names(x.name for x in specimens)
    ]
    if extension(paths[0]) in SLICER and len(specimens) > 1:
        place.require_many(f"there are {len(specimens):,} specimens")
    found = parallel_map(partial(_transferred, shapes, marks, mirror), specimens, "warping")
    if extension(paths[0]) in SLICER:
        found = [shape.replace(points=shape.points * signs[0]) for shape in found]
    for path in dict.fromkeys(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        sw.write_landmarks(path, [shape for shape, own in zip(found, paths, strict=True) if own == path])
    for shape, path in zip(found, paths, strict=True):
        _report(shape, path)


def _template(shape_path: Path, marks_path: Path, options: ReadOptions) -> tuple[sw.Shape, sw.Shape, Any]:
    """The shape, its landmarks in its frame, and the signs that took them there."""
    from shapewave.io.formats import extension, only_shape_in
    from shapewave.io.landmarks import SLICER
    from shapewave.io.tables.slicer import RAS_TO_LPS
    from shapewave.registration.landmarks import distance_from

    shape = only_shape_in(shape_path, replace(options, viewpoint=None))
    sets = sw.read_landmarks(marks_path)
    if len(sets) != 1 or sets[0].dim != shape.dim:
        raise InputError(f"{marks_path}: give the landmarks of one specimen, in {shape.dim}D")
    # A mesh does not say whether it is in LPS or RAS, but its landmarks lie on it.
    choices: list[Any] = [1.0, RAS_TO_LPS] if extension(marks_path) in SLICER else [1.0]
    signs = min(choices, key=lambda signs: distance_from(shape.points, sets[0].points * signs))
    return shape, sets[0].replace(points=sets[0].points * signs), signs


def _registrable(specimen: sw.Shape) -> sw.Shape:
    """One with too few points is left out as it is read, so that the others' landmarks are still written."""
    from shapewave.registration.register import checked

    return checked([specimen])[0]


def _transferred(
    templates: tuple[sw.Shape, ...], marks: tuple[sw.Shape, ...], mirror: bool, specimen: sw.Shape
) -> sw.Shape:
    with naming(specimen.name or "a specimen"):
        points, spread = sw.transfer_landmarks(templates, marks, specimen, mirror=mirror, return_spread=True)
    columns = {"landmark": marks[0].attributes["landmark"]}
    if len(templates) > 1:
        columns["spread"] = spread
    return sw.Shape(points, attributes=columns, name=specimen.name)


def _report(shape: sw.Shape, path: Path) -> None:
    import numpy as np

    text = f"{shape.name}: {counted(len(shape), 'landmark')} in {path}"
    spread = shape.attributes.get("spread")
    if spread is not None and np.isfinite(spread).any():
        worst = shape.attributes["landmark"][np.nanargmax(spread)]
        text += f"; median spread {np.nanmedian(spread):.3g}, and {np.nanmax(spread):.3g} at {worst}"
    reporter().result(text, {"name": shape.name, "output": path, "points": shape.points, "spread": spread})
