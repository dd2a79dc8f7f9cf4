"""`shapewave distance`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

import shapewave as sw
from shapewave.cli.each_file import Job, Said, for_each_shape
from shapewave.cli.files import FILE, each_file_options, grid_options, inputs_argument, output_option
from shapewave.cli.outputs import GRID_FORMATS, WITH_COLUMNS
from shapewave.cli.verb import Verb
from shapewave.errors import InputError
from shapewave.io.options import ReadOptions


@click.command(
    cls=Verb,
    short_help="Measure the signed distance to a shape.",
    epilog="Example: shapewave distance scan.xyz --at probes.csv -o distances.csv",
)
@inputs_argument
@output_option(
    "With --at, the points as .csv, .ply or .npz; otherwise a grid as .npz, .tif or .nii, or a picture."
)
@click.option("--at", "queries", type=FILE, help="A file of points to measure.")
@grid_options
@each_file_options
def distance(
    sources: tuple[Path, ...],
    output: Path,
    queries: Path | None,
    cells: int | None,
    plane: str | None,
    plot: Path | None,
    **reading: Any,
) -> None:
    """Measure the signed distance to a shape, negative inside, at given points or on a grid."""
    if queries and (cells or plane):
        raise InputError("--cells and --slice describe a grid, which --at does not use")
    for_each_shape(
        partial(_distance, sw.read(queries) if queries else None, cells, plane),
        sources,
        ReadOptions(**reading),
        output=output,
        extensions=WITH_COLUMNS if queries else GRID_FORMATS,
        plot=plot,
        other_inputs=[queries],
    )


def _distance(
    points: sw.Shape | None, cells: int | None, plane: str | None, shape: sw.Shape, job: Job
) -> Said:
    from shapewave.cli.field_grid import VOLUMES, write_field
    from shapewave.io.formats import extension

    output, field = job.output(".csv" if points else ".npz"), sw.SignedDistance(shape)
    write = partial(
        write_field,
        around=sw.Shape(field.boundary.vertices),
        cells=cells,
        plane=plane,
        values=lambda axes, _: field.grid(*axes.values()),
        title=f"{shape.name}: signed distance",
        signed=True,
    )
    if points:
        sw.write(output, _measured(points, field))
        places = f"at {len(points):,} points"
    elif shape.frame and shape.frame.size and extension(output) in VOLUMES and not (cells or plane):
        sw.write(output, field)
        places = "over the source image"
    else:
        places = f"at {' x '.join(map(str, write(output)))} cells"
    if picture := job.picture():
        write(picture)
    text = f"{output}: signed distance {places}; {field.invented:.1%} of the boundary is invented"
    return text, {"output": output, "invented": field.invented}


def _measured(points: sw.Shape, field: sw.SignedDistance) -> sw.Shape:
    """The same rows with more columns, which are NaN where a coordinate is."""
    import numpy as np

    finite = np.isfinite(points.points).all(axis=1)
    x = points.points[finite]
    if field.dim == 2 and points.dim == 3 and (x[:, 2] == x[:1, 2]).all():
        x = x[:, :2]
    values = np.full((len(points), 1 + 2 * field.dim), np.nan)
    values[finite] = np.column_stack(field.measure(x))
    names = [
        "distance",
        *(f"{name}_{axis}" for name in ("gradient", "closest") for axis in "xyz"[: field.dim]),
    ]
    return points.replace(attributes={**points.attributes, **dict(zip(names, values.T, strict=True))})
