"""`shapewave normals`."""

from pathlib import Path

import click

import shapewave as sw
from shapewave.cli.files import check_output, input_and_output
from shapewave.errors import InputError


@click.command(epilog="Example: shapewave normals scan.ply --viewpoint 0,0,1 -o oriented.ply")
@input_and_output("The same rows with normals, confidence and a stray mark, as .csv or .ply.")
@click.option("--viewpoint", metavar="X,Y[,Z]", help="Where the scanner stood, for a single scan.")
def normals(source: Path, output: Path, ordered: bool, invert: bool, viewpoint: str | None) -> None:
    """Estimate outward normals, or repair those that the file has."""
    from shapewave.io.formats import check_writable

    check_output(output, source)
    check_writable(output)
    try:
        position = None if viewpoint is None else [float(part) for part in viewpoint.split(",")]
    except ValueError as error:
        raise InputError(f"--viewpoint takes numbers with commas between them, not {viewpoint!r}") from error
    shape = sw.estimate_normals(sw.read(source, ordered=ordered, invert=invert), viewpoint=position)
    sw.write(output, shape)
    strays, confidence = shape.attributes["stray"].sum(), shape.attributes["confidence"].mean()
    click.echo(f"{output}: {len(shape):,} normals, {strays:,} stray points, mean confidence {confidence:.2f}")
