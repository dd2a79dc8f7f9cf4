"""`shapewave reconstruct`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

import shapewave as sw
from shapewave.cli.each_file import Job, Said, Source, for_each_shape, in_memory
from shapewave.cli.files import each_file_options, inputs_argument, output_option
from shapewave.cli.messages import counted
from shapewave.cli.verb import Verb
from shapewave.io.options import ReadOptions
from shapewave.runtime.settings import current, using


@click.command(
    cls=Verb,
    short_help="Make closed curves or a watertight mesh.",
    epilog="Example: shapewave reconstruct scan.xyz -o scan.stl --plot scan.png",
)
@inputs_argument
@output_option(
    "A mesh (.ply .obj .off .stl .glb), outlines (.svg .geojson), a mask (.png .tif .nii) or a table."
)
@click.option(
    "--closed/--open",
    default=None,
    help="Close every gap, as printing needs, or none. By default, small ones.",
)
@click.option(
    "--resolution", type=float, help="Cell size, in the data's units. By default, from the spacing."
)
@click.option(
    "--noise",
    type=click.FloatRange(min=0),
    help="The points' standard deviation, in the data's units. By default, estimated.",
)
@click.option(
    "--max-gap", type=click.FloatRange(min=0), help="The widest gap to bridge, in the data's units."
)
@click.option(
    "--no-repair",
    is_flag=True,
    help="Take points and normals as they are: keep outliers, flip no normals, smooth only with --noise.",
)
@click.option(
    "--faces", type=click.IntRange(min=1), help="Simplify to at most this many faces, or segments in 2D."
)
@click.option(
    "--tolerance", type=click.FloatRange(min=0, min_open=True), help="Simplify, moving no further than this."
)
@each_file_options
def reconstruct(
    sources: tuple[Path, ...],
    output: Path,
    closed: bool | None,
    resolution: float | None,
    noise: float | None,
    max_gap: float | None,
    no_repair: bool,
    faces: int | None,
    tolerance: float | None,
    plot: Path | None,
    **reading: Any,
) -> None:
    """Make closed curves or a watertight surface from points, masks or meshes.

    Each input gives a result of its own. To make one surface of several scans, first merge them with register --all.
    """
    from shapewave.io.formats import WRITERS

    work = partial(
        _reconstruct,
        tolerance,
        faces,
        closed=closed,
        resolution=resolution,
        noise=noise,
        max_gap=max_gap,
        repair=not no_repair,
    )
    for_each_shape(
        work, sources, ReadOptions(**reading), output=output, extensions=WRITERS, plot=plot, streams=True
    )


def _reconstruct(
    tolerance: float | None, faces: int | None, source: Source, job: Job, **options: Any
) -> Said:
    sample = in_memory(source)
    job.check_dimension(sample)
    with using(compiles_ahead="shapewave.reconstruction.compiling_ahead" if current().processes else None):
        boundary = sw.reconstruct(source, **options)
    if tolerance or faces:
        boundary = boundary.simplified(tolerance, faces)
    output = job.output(".svg" if isinstance(boundary, sw.Curves) else ".ply")
    sw.write(output, boundary)
    if job.plot:
        too_large = sample is not source and not (tolerance or faces)
        job.draw(sw.reconstruct(sample, **options) if too_large else boundary, over=sample)
    text, facts = summary(output, boundary)
    if not boundary.closed and options["closed"] is None:
        text += "; if this is a solid object, --closed invents the rest of it"
    return text, facts


def summary(output: Path, boundary: sw.Curves | sw.Mesh) -> Said:
    import numpy as np

    from shapewave.arrays import bounds
    from shapewave.spools import sampled

    facts: dict[str, Any] = {
        "output": output,
        "closed": boundary.closed,
        "invented": boundary.invented,
        "uncertainty": float(np.median(sampled(boundary.uncertainty))),
        "missed": boundary.missed,
    }
    if isinstance(boundary, sw.Mesh):
        kind = "surface"
        counts = {"parts": boundary._n_parts, "handles": boundary.genus, "faces": len(boundary.faces)}
        facts["volume"] = boundary.volume if boundary.closed else None
    else:
        kind, counts = "curves", {"rings": boundary.n_rings, "arcs": len(boundary.arcs)}
        facts["area"] = boundary.area if boundary.closed else None
    sizes = ", ".join(
        counted(count, name[:-1]) for name, count in counts.items() if count or name == "handles"
    )
    facts["extent"] = np.ptp(bounds(boundary.vertices), axis=0)
    box = " x ".join(f"{side:.4g}" for side in facts["extent"])
    state = "closed" if boundary.closed else "open"
    checks = "{invented:.1%} invented, {missed:.1%} missed, uncertainty {uncertainty:.2g}".format_map(facts)
    return f"{output}: {state} {kind}, {sizes}, size {box}, {checks}", facts | counts
