"""`shapewave field`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

import shapewave as sw
from shapewave.cli.each_file import Job, Said, for_each_shape
from shapewave.cli.files import each_file_options, grid_options, inputs_argument, output_option
from shapewave.cli.outputs import GRID_FORMATS
from shapewave.cli.verb import Verb
from shapewave.io.options import ReadOptions

FIELDS = [
    "modular-distance", "unsigned-distance", "smooth-distance",
    "phase", "normal", "density", "log-density", "wave",
]  # fmt: skip


@click.command(
    cls=Verb,
    short_help="Draw or save one of the wave's fields.",
    epilog="Example: shapewave field leaf.png --field density -o density.png",
)
@inputs_argument
@output_option("A picture as .png, .svg or .pdf, or the values as .npz, .tif or .nii.")
@click.option("--field", "name", type=click.Choice(FIELDS), default=FIELDS[0], show_default=True)
@click.option("--tau", type=float, help="The atoms' squared width. By default, from the spacing.")
@click.option(
    "--lam", type=float, help="The phase repeats every 2 pi lam. By default, from tau and the size."
)
@grid_options
@each_file_options
def field(
    sources: tuple[Path, ...],
    output: Path,
    name: str,
    tau: float | None,
    lam: float | None,
    cells: int | None,
    plane: str | None,
    plot: Path | None,
    **reading: Any,
) -> None:
    """Draw or save one of the wave's fields.

    A picture of a 3D shape shows its middle z plane, and other files hold the volume, unless --slice is given.
    """
    work = partial(_field, name=name, tau=tau, lam=lam, cells=cells, plane=plane)
    for_each_shape(work, sources, ReadOptions(**reading), output=output, extensions=GRID_FORMATS, plot=plot)


def _field(
    shape: sw.Shape, job: Job, *, name: str, tau: float | None, lam: float | None, **grid: Any
) -> Said:
    from shapewave.cli.field_grid import grid_values, write_field
    from shapewave.reconstruction.repair import repaired_shape

    output = job.output(".npz")
    if name != "smooth-distance" or shape.normals is not None:
        shape = repaired_shape(shape)
    write = partial(
        write_field,
        around=shape,
        values=partial(grid_values, name, shape, tau=tau, lam=lam),
        title=f"{shape.name}: {name.replace('-', ' ')}",
        signed=name in ("modular-distance", "phase"),
        cells=grid["cells"],
        plane=grid["plane"],
    )
    counts = write(output)
    if picture := job.picture():
        write(picture)
    return f"{output}: {name} on {' x '.join(map(str, counts))} cells", {"output": output, "cells": counts}
