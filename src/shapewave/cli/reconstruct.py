"""`shapewave reconstruct`."""

from __future__ import annotations

from pathlib import Path

import click

import shapewave as sw
from shapewave.cli.files import check_output, input_and_output


@click.command(epilog="Example: shapewave reconstruct scan.xyz -o scan.ply")
@input_and_output("The result, as .ply, .svg or .csv.")
@click.option("--closed/--open", default=None, help="Close every gap, or none. By default, close small ones.")
@click.option(
    "--resolution", type=float, help="Cell size, in the data's units. By default, from the spacing."
)
def reconstruct(
    source: Path, output: Path, ordered: bool, invert: bool, closed: bool | None, resolution: float | None
) -> None:
    """Make curves or a surface from a table, a PLY file or an image mask."""
    from shapewave.io.formats import check_writable

    check_output(output, source)
    check_writable(output)
    shape = sw.read(source, ordered=ordered, invert=invert)
    check_writable(output, dim=shape.dim)
    boundary = sw.reconstruct(shape, closed=closed, resolution=resolution)
    sw.write(output, boundary)
    click.echo(f"{output}: {summary(boundary)}")


def summary(boundary: sw.Curves | sw.Mesh) -> str:
    if isinstance(boundary, sw.Mesh):
        kind, counts = "surface", {"faces": len(boundary.faces)}
    else:
        kind, counts = "curves", {"rings": boundary.n_rings, "arcs": len(boundary.arcs)}
    sizes = ", ".join(f"{n:,} {name[:-1] if n == 1 else name}" for name, n in counts.items() if n)
    return f"{'closed' if boundary.closed else 'open'} {kind}, {sizes}, {boundary.invented:.1%} invented"
