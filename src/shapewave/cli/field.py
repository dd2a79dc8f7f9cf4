"""`shapewave field`."""

from pathlib import Path

import click

from shapewave.cli.files import check_output, grid_options, input_and_output

FIELDS = [
    "modular-distance", "unsigned-distance", "smooth-distance",
    "phase", "normal", "density", "log-density", "wave",
]  # fmt: skip


@click.command(epilog="Example: shapewave field leaf.png --field density -o density.png")
@input_and_output("A picture as .png, or the values and their axes as .npz.")
@click.option("--field", "name", type=click.Choice(FIELDS), default=FIELDS[0], show_default=True)
@click.option("--tau", type=float, help="The atoms' squared width. By default, from the spacing.")
@click.option(
    "--lam", type=float, help="The phase repeats every 2 pi lam. By default, from tau and the size."
)
@grid_options
def field(
    source: Path,
    output: Path,
    ordered: bool,
    invert: bool,
    name: str,
    tau: float | None,
    lam: float | None,
    cells: int | None,
    plane: str | None,
) -> None:
    """Draw or save one of the wave's fields.

    A picture of a 3D shape shows its middle z plane, and a .npz holds the volume, unless --slice is given.
    """
    import shapewave as sw
    from shapewave.cli.field_grid import grid_axes, grid_values, write_grid
    from shapewave.io.formats import by_extension

    check_output(output, source)
    as_picture = by_extension({".png": True, ".npz": False}, output, "write")
    shape = sw.read(source, ordered=ordered, invert=invert)
    if name != "smooth-distance" or shape.normals is not None:
        from shapewave.reconstruction.repair import repair

        shape = repair(shape).shape
    if as_picture and shape.dim == 3:
        plane = plane or "z"
    axes = grid_axes(shape, cells, plane)
    values = grid_values(name, shape, axes, tau=tau, lam=lam, as_picture=as_picture)

    signed = name in ("modular-distance", "phase")
    write_grid(output, axes, values, title=f"{shape.name}: {name.replace('-', ' ')}", signed=signed)
    click.echo(f"{output}: {name} on {' x '.join(str(len(ticks)) for ticks in axes.values())} cells")
