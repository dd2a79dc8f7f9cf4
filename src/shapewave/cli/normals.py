"""`shapewave normals`."""

from pathlib import Path
from typing import Any

import click

import shapewave as sw
from shapewave.cli.each_file import Job, Said, Source, drawn_rows, for_each_shape, in_memory
from shapewave.cli.files import each_file_options, inputs_argument, output_option
from shapewave.cli.verb import Verb
from shapewave.io.options import ReadOptions

WITH_NORMALS = (".ply", ".csv", ".xyz", ".npy", ".npz", ".obj", ".svg", ".las", ".laz", ".pcd")


@click.command(
    cls=Verb,
    short_help="Estimate or repair outward normals.",
    epilog="Example: shapewave normals scan.ply --viewpoint 0,0,1 -o oriented.ply",
)
@inputs_argument
@output_option("The same rows with normals; .ply, .csv and .npz also get a confidence and an outlier mark.")
@each_file_options
def normals(sources: tuple[Path, ...], output: Path, plot: Path | None, **reading: Any) -> None:
    """Estimate outward normals, or repair those that the file has."""
    for_each_shape(
        _normals,
        sources,
        ReadOptions(**reading),
        output=output,
        extensions=WITH_NORMALS,
        plot=plot,
        streams=True,
    )


def _normals(source: Source, job: Job) -> Said:
    output = job.points_output(in_memory(source).dim)
    shape = sw.estimate_normals(source)
    sw.write(output, shape)
    if job.plot:
        job.draw(shape.select(drawn_rows(source, len(shape))))
    strays, confidence = shape.attributes["stray"].sum(), shape.attributes["confidence"].mean()
    return (
        f"{output}: {len(shape):,} normals, {strays:,} outliers, mean confidence {confidence:.2f}",
        {"output": output, "points": len(shape), "strays": strays, "confidence": confidence},
    )
