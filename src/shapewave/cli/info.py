"""`shapewave info`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import shapewave as sw
from shapewave.cli.collection import check_destination, write_table
from shapewave.cli.each_file import Job, Said, for_each_shape
from shapewave.cli.files import FILE, each_file_options, inputs_argument
from shapewave.cli.messages import counted, one_line, reporter
from shapewave.cli.verb import Verb
from shapewave.errors import InputError, holding_warnings
from shapewave.io.options import ReadOptions

if TYPE_CHECKING:
    from shapewave.arrays import Floats


@click.command(
    cls=Verb,
    short_help="Say how files are understood, and draw them.",
    epilog="Example: shapewave info outline.xlsx --plot outline.png",
)
@inputs_argument
@click.option("-o", "--output", type=FILE, help="Also write a row for each shape, as .csv.")
@each_file_options
def info(sources: tuple[Path, ...], output: Path | None, plot: Path | None, **reading: Any) -> None:
    """Say how files are understood: points, normals, viewpoint, spacing, noise and the columns used."""
    check_destination(output, [".csv"], sources)
    for_each_shape(_info, sources, ReadOptions(**reading), plot=plot)
    if output and (rows := reporter().results):
        names = dict.fromkeys(name for row in rows for name in row)
        columns = {name: [row.get(name) for row in rows] for name in names}
        table = {n: [v if isinstance(v, int | float) else _text(v) for v in c] for n, c in columns.items()}
        write_table(output, table, "a row for each shape")


def _info(shape: sw.Shape, job: Job) -> Said:
    facts: dict[str, Any] = {
        "points": len(shape),
        "dimension": shape.dim,
        "normals": shape.normals is not None,
    }
    if (viewpoint := shape.viewpoint) is not None:
        facts["viewpoint"] = viewpoint.tolist() if viewpoint.ndim == 1 else _coverage(viewpoint)
    facts |= {"label": shape.label, "attributes": list(shape.attributes)}
    with holding_warnings() as repairs:
        try:
            facts |= _measured(shape)
        except InputError as error:
            facts["problem"] = str(error)
    facts["repairs"] = "; ".join(map(str, repairs))
    facts |= {f"file {key}" if key in facts else key: note for key, note in job.options.notes.items()}
    job.draw(shape)
    lines = [f"  {key:<12} {text}" for key, value in facts.items() if (text := _text(value))]
    return "\n".join([f"{job.source}: {one_line(shape.name)}", *lines]), facts


def _coverage(viewpoints: Floats) -> str:
    import numpy as np

    return f"one for each of {counted(np.isfinite(viewpoints[:, 0]).sum(), 'point')}"


def _measured(shape: sw.Shape) -> dict[str, Any]:
    """As reconstruction sees the points, after its repairs."""
    import numpy as np

    wave = sw.fit_wave(shape)
    spacing = np.median(wave.areas / wave.masses) ** (1 / (wave.dim - 1))
    low, high = wave.shape.points.min(axis=0).tolist(), wave.shape.points.max(axis=0).tolist()
    return {"from": low, "to": high, "spacing": float(spacing), "noise": float(wave.noise)}


def _text(value: Any) -> str:
    match value:
        case list():
            return ", ".join(f"{part:.10g}" if isinstance(part, float) else one_line(part) for part in value)
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:.3g}"
    return "" if value is None else one_line(value)
