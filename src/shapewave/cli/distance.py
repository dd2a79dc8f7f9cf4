"""`shapewave distance`."""

from pathlib import Path

import click

import shapewave as sw
from shapewave.cli.files import check_output, grid_options, input_and_output
from shapewave.errors import InputError


@click.command(epilog="Example: shapewave distance scan.xyz --at probes.csv -o distances.csv")
@input_and_output("With --at, the points as .csv or .ply; otherwise a grid as .npz, or a picture as .png.")
@click.option(
    "--at", "queries", type=click.Path(path_type=Path, dir_okay=False), help="A file of points to measure."
)
@grid_options
def distance(
    source: Path,
    output: Path,
    ordered: bool,
    invert: bool,
    queries: Path | None,
    cells: int | None,
    plane: str | None,
) -> None:
    """Measure the signed distance to a shape, negative inside, at given points or on a grid."""
    from shapewave.cli.field_grid import grid_axes, write_grid
    from shapewave.io.formats import by_extension

    check_output(output, source)
    if queries:
        check_output(output, queries)
        by_extension(dict.fromkeys([".csv", ".ply"]), output, "write distances at points to")
        if cells or plane:
            raise InputError("--cells and --slice describe a grid, which --at does not use")
    else:
        by_extension(dict.fromkeys([".npz", ".png"]), output, "write a grid to")
    points = sw.read(queries) if queries else None
    shape = sw.read(source, ordered=ordered, invert=invert)
    field = sw.SignedDistance(shape)
    if points is not None:
        sw.write(output, _measured(points, field))
        size = f"{len(points):,} points"
    else:
        if output.suffix.lower() == ".png" and field.dim == 3:
            plane = plane or "z"
        axes = grid_axes(sw.Shape(field.boundary.vertices), cells, plane)
        write_grid(
            output, axes, field.grid(*axes.values()), title=f"{shape.name}: signed distance", signed=True
        )
        size = " x ".join(str(len(ticks)) for ticks in axes.values()) + " cells"
    click.echo(f"{output}: signed distance at {size}; {field.invented:.1%} of the boundary is invented")


def _measured(points: "sw.Shape", field: "sw.SignedDistance") -> "sw.Shape":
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
