"""`shapewave register`."""

from __future__ import annotations

from pathlib import Path

import click

import shapewave as sw
from shapewave.cli.files import check_output
from shapewave.errors import InputError

MODELS = ["rigid", "similarity", "anisotropic", "affine", "deformable"]
UNRELIABLE = 3  # exit status
FILE = click.Path(path_type=Path, dir_okay=False)


@click.command(epilog="Example: shapewave register left.ply right.ply -o moved.ply --plot fit.png")
@click.argument("inputs", metavar="SOURCE TARGET | SCAN...", nargs=-1, required=True, type=FILE)
@click.option("-o", "--output", required=True, type=FILE, help="The moved points, as .csv or .ply.")
@click.option("--model", type=click.Choice(MODELS), default=MODELS[0], show_default=True)
@click.option("--mirror", is_flag=True, help="Try mirror images too.")
@click.option("--init", type=FILE, help="A saved transform to start from, in place of the search.")
@click.option("--all", "merge", is_flag=True, help="Merge all the scans, rigidly, in the first one's frame.")
@click.option("--plot", type=FILE, help="Draw before and after, as .png.")
def register(
    inputs: tuple[Path, ...],
    output: Path,
    model: str,
    mirror: bool,
    init: Path | None,
    merge: bool,
    plot: Path | None,
) -> None:
    """Move a source onto a target from any pose, or merge many scans.

    Each transform is saved beside the output, as NAME.transform.npz. The exit status is 3 if a fit is unreliable.
    """
    from shapewave.io.atomic import replacing
    from shapewave.io.formats import by_extension, check_writable

    if merge and (model != "rigid" or mirror or init):
        raise InputError("--all is rigid, and takes no --model, --mirror or --init")
    if not merge and len(inputs) != 2:
        raise InputError("give a source and a target, or --all to merge several scans")
    tags = [f".{number}" for number in range(1, len(inputs) + 1)] if merge else [""]
    saved = [output.with_name(f"{output.stem}{tag}.transform.npz") for tag in tags]
    for path in filter(None, [output, plot, *saved]):
        for source in filter(None, [*inputs, init]):
            check_output(path, source)
    if plot:
        by_extension({".png": None}, plot, "draw to")
    check_writable(output)
    shapes = [sw.read(path) for path in inputs]
    check_writable(output, dim=shapes[0].dim)
    if merge:
        fits = sw.register_all(shapes)
    else:
        fits = [sw.register(*shapes, model=model, mirror=mirror, init=sw.load(init) if init else None)]
    sw.write(output, _merged(fits) if merge else fits[0].moved)
    for source, path, fit in zip(inputs, saved, fits, strict=False):
        sw.save(path, fit.transform)
        click.echo(f"{source}: {_summary(fit)}; transform in {path}")
    if plot:
        from shapewave.pictures.figures import save_png
        from shapewave.pictures.registration import registration_figure

        with replacing(plot) as file:
            save_png(file, registration_figure(fits))
    if not all(fit.reliable for fit in fits):
        raise SystemExit(UNRELIABLE)


def _summary(fit: sw.Registration) -> str:
    notes = [
        f"overlap {fit.overlap:.0%}",
        f"rmse {fit.rmse:.3g}",
        "reliable" if fit.reliable else "UNRELIABLE",
    ]
    folds = fit.folds.sum()
    return ", ".join(notes + ["mirrored"] * fit.mirrored + [f"folds at {folds:,} points"] * bool(folds))


def _merged(fits: list[sw.Registration]) -> sw.Shape:
    """The scans that were placed, with what they all carry, and each point's `scan`, counted from 1."""
    import numpy as np

    from shapewave.geometry.shape import concatenate

    placed = [(number, fit.moved) for number, fit in enumerate(fits, 1) if fit.reliable]
    if not placed:
        raise InputError("no two of these scans fit each other")
    return concatenate(
        [s.replace(attributes={**s.attributes, "scan": np.full(len(s), n)}) for n, s in placed]
    )
