"""`shapewave compare`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

import shapewave as sw
from shapewave.cli.each_file import Job, Said, Source, drawn_rows, for_each_shape, in_memory
from shapewave.cli.files import FILE, OUTPUT, PATH, plot_option, read_options
from shapewave.cli.fits import UNRELIABLE, facts_of, verdict
from shapewave.cli.messages import counted, reporter
from shapewave.cli.outputs import WITH_COLUMNS, draw
from shapewave.cli.verb import Verb
from shapewave.errors import InputError
from shapewave.io.options import ReadOptions

POSITIVE = click.FloatRange(min=0, max=float("inf"), min_open=True, max_open=True)


@click.command(
    cls=Verb,
    short_help="Measure a scan's deviations from a reference.",
    epilog="Example: shapewave compare scan.ply part.stl --align --tolerance 0.1 -o deviations.csv --plot map.png",
)
@click.argument("scans", metavar="SCAN...", nargs=-1, required=True, type=PATH)
@click.argument("reference", type=FILE)
@click.option(
    "-o",
    "--output",
    type=OUTPUT,
    help="Also write the scan with its deviations, as .csv, .ply or .npz. For many scans, a folder or a pattern.",
)
@click.option(
    "--tolerance",
    type=click.FloatRange(min=0),
    help="Report the share within this distance, and the regions beyond.",
)
@click.option("--align", is_flag=True, help="First move the scan rigidly onto the reference.")
@click.option(
    "--scale", type=POSITIVE, metavar="FACTOR", help="Multiply the scan by this: 1000 from m to mm."
)
@click.option("--max-distance", type=POSITIVE, metavar="D", help="Leave out farther points, as not the part.")
@plot_option
@read_options
def compare(
    scans: tuple[Path, ...],
    reference: Path,
    output: Path | None,
    tolerance: float | None,
    align: bool,
    scale: float | None,
    max_distance: float | None,
    plot: Path | None,
    viewpoint: tuple[float, ...] | None,
    **reading: Any,
) -> None:
    """Measure how far each point of a scan lies from a reference, negative inside.

    Each may be a cloud, curves or a mesh. The exit status is 3 if an alignment is unreliable.
    --viewpoint is the scans', not the reference's.
    """
    from shapewave.streaming.large_cloud import LargeCloud

    part = LargeCloud.at(reference, reference) or sw.read(reference, **reading)
    work = partial(_compare, part, tolerance=tolerance, align=align, scale=scale, max_distance=max_distance)
    for_each_shape(
        work,
        scans,
        ReadOptions(**reading, viewpoint=viewpoint),
        output=output,
        extensions=WITH_COLUMNS,
        plot=plot,
        other_inputs=[reference],
        streams=True,
    )
    reporter().fail_if_errors()
    if any(facts.get("doubt") and not facts["symmetric"] for facts in reporter().results):
        reporter().warning("an alignment marked UNRELIABLE may be wrong, and so may its deviations")
        raise SystemExit(UNRELIABLE)


def _compare(
    reference: Source,
    scan: Source,
    job: Job,
    *,
    tolerance: float | None,
    align: bool,
    scale: float | None,
    max_distance: float | None,
) -> Said:
    import numpy as np

    from shapewave.cli.aligning import aligned, is_symmetric, units_advice
    from shapewave.cli.deviations import deviation_at, figures_of, regions_of
    from shapewave.inspection import without_far

    facts: dict[str, Any] = {}
    lines = {}
    if scale:
        scan = _moved(scan, sw.Affine.from_parts(scale * np.eye(in_memory(scan).dim)))
        facts["scale"] = scale
    if align:
        fit = aligned(in_memory(scan), in_memory(reference))
        scan = fit.moved if isinstance(scan, sw.Shape) else _moved(scan, fit.transform)
        facts |= facts_of(fit) | {"symmetric": is_symmetric(fit, tolerance)}
        lines["alignment"] = f"{verdict(fit)}, overlap {fit.overlap:.0%}"
        if facts["symmetric"]:
            lines["alignment"] += "; the reference is symmetric, so the deviations hold"
        elif fit.doubt and (advice := units_advice(in_memory(scan), fit.target, scale or 1)):
            facts["advice"] = lines["units"] = advice
    gap = sw.compare(in_memory(scan).boundary or scan, reference)
    if max_distance:
        facts |= {"max_distance": max_distance, "left_out": int((np.abs(gap.distances) > max_distance).sum())}
        lines["left out"] = f"{counted(facts['left_out'], 'point')} farther than {max_distance:g}"
        try:
            gap = without_far(gap, max_distance)
        except InputError as error:  # a failed alignment is the likely cause
            causes = [lines[name] for name in ("alignment", "units") if name in lines]
            raise InputError("; ".join([str(error), *causes])) from error
    figures, texts = figures_of(gap, tolerance)
    facts, lines = facts | figures, lines | texts
    if tolerance is not None:
        facts["regions"] = regions_of(_sampled(gap, scan), tolerance, facts["points"])
        for rank, region in enumerate(facts["regions"], 1):
            peak = deviation_at(region["peak"], region["peak_at"])
            lines[f"region {rank}"] = f"{counted(region['points'], 'point')}, peak {peak}"
    if job.destination:
        facts["output"] = job.points_output(gap.scan.dim)
        sw.write(facts["output"], gap.with_deviations)
        lines["written to"] = str(facts["output"])
    if path := job.picture():
        caveat = f", alignment {lines['alignment']}" if facts.get("doubt") else ""
        draw(path, _sampled(gap, scan), title=job.name.name + caveat, tolerance=tolerance)
    title = f"{job.source}: {counted(facts['points'], 'point')}, {'negative inside' if gap.signed else 'unsigned'}"
    return "\n".join([title, *(f"  {name:<12} {text}" for name, text in lines.items())]), facts


def _moved(scan: Source, transform: sw.Transform) -> Source:
    return transform(scan) if isinstance(scan, sw.Shape) else scan.moved(transform)


def _sampled(gap: sw.Comparison, scan: Source) -> sw.Comparison:
    """For a picture and the regions. It keeps the extremes, so that those agree with the printed ones."""
    import numpy as np

    if not isinstance(gap.scan, sw.Shape):
        return gap
    extremes = np.nanargmin(gap.distances), np.nanargmax(gap.distances)
    rows = np.union1d(drawn_rows(scan, len(gap.scan)), extremes)
    return replace(gap, scan=gap.scan.select(rows), distances=gap.distances[rows])
