"""`shapewave normals`."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import click

import shapewave as sw
from shapewave.cli.each_file import Job, Said, for_each_shape
from shapewave.cli.files import each_file_options, inputs_argument, output_option
from shapewave.cli.verb import Verb
from shapewave.errors import InputError
from shapewave.io.options import ReadOptions

WITH_NORMALS = (".ply", ".csv", ".xyz", ".npy", ".npz", ".obj", ".svg")


@click.command(
    cls=Verb,
    short_help="Estimate or repair outward normals.",
    epilog="Example: shapewave normals scan.ply --viewpoint 0,0,1 -o oriented.ply",
)
@inputs_argument
@output_option("The same rows with normals; .ply, .csv and .npz also get a confidence and an outlier mark.")
@click.option("--viewpoint", metavar="X,Y[,Z]", help="Where the scanner stood, for a single scan.")
@each_file_options
def normals(
    sources: tuple[Path, ...], output: Path, viewpoint: str | None, plot: Path | None, **reading: Any
) -> None:
    """Estimate outward normals, or repair those that the file has."""
    try:
        position = None if viewpoint is None else [float(part) for part in viewpoint.split(",")]
    except ValueError as error:
        raise InputError(f"--viewpoint takes numbers with commas between them, not {viewpoint!r}") from error
    work = partial(_normals, position)
    for_each_shape(work, sources, ReadOptions(**reading), output=output, extensions=WITH_NORMALS, plot=plot)


def _normals(viewpoint: list[float] | None, shape: sw.Shape, job: Job) -> Said:
    output = job.output(".csv" if shape.dim == 2 else ".ply")
    shape = sw.estimate_normals(shape, viewpoint=viewpoint)
    sw.write(output, shape)
    job.draw(shape)
    strays, confidence = shape.attributes["stray"].sum(), shape.attributes["confidence"].mean()
    return (
        f"{output}: {len(shape):,} normals, {strays:,} outliers, mean confidence {confidence:.2f}",
        {"output": output, "points": len(shape), "strays": strays, "confidence": confidence},
    )
