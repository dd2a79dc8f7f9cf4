"""`shapewave field`."""

from pathlib import Path

import click

from shapewave.cli.files import check_output, input_and_output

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
@click.option("--cells", type=click.IntRange(min=2), help="Along the longest side: 600, or 96 for a volume.")
@click.option("--slice", "plane", metavar="AXIS[=AT]", help="A plane of a 3D shape, such as x or z=0.25.")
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
    import numpy as np

    import shapewave as sw
    from shapewave.cli.field_grid import grid_axes, grid_values
    from shapewave.io.atomic import replacing
    from shapewave.io.formats import by_extension

    check_output(output, source)
    as_picture = by_extension({".png": True, ".npz": False}, output, "write")
    shape = sw.read(source, ordered=ordered, invert=invert)
    if name != "smooth-distance" or shape.normals is not None:
        from shapewave.reconstruction.repair import repair

        shape = repair(shape)
    if as_picture and shape.dim == 3:
        plane = plane or "z"
    axes = grid_axes(shape, cells, plane)
    values = grid_values(name, shape, axes, tau=tau, lam=lam, as_picture=as_picture)

    with replacing(output) as file:
        if as_picture:
            from shapewave.plot.fields import field_figure
            from shapewave.plot.figures import save_png

            place = "".join(f" at {axis} = {ticks[0]:.6g}" for axis, ticks in axes.items() if len(ticks) == 1)
            planar = {axis: ticks for axis, ticks in axes.items() if len(ticks) > 1}
            title = f"{shape.name}: {name.replace('-', ' ')}{place}"
            signed = name in ("modular-distance", "phase")
            save_png(file, field_figure(planar, values.squeeze(), title=title, signed=signed))
        else:
            np.savez(file, allow_pickle=False, values=values, **axes)
    click.echo(f"{output}: {name} on {' x '.join(str(len(ticks)) for ticks in axes.values())} cells")
