"""`shapewave compare`."""

from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import click

import shapewave as sw
from shapewave.cli.each_file import Job, Said, Source, drawn_rows, for_each_shape, in_memory
from shapewave.cli.files import FILE, OUTPUT, PATH, plot_option, read_options
from shapewave.cli.fits import UNRELIABLE, facts_of, verdict
from shapewave.cli.messages import reporter
from shapewave.cli.outputs import WITH_COLUMNS
from shapewave.cli.verb import Verb
from shapewave.io.options import ReadOptions

WHOLE = 0.9  # of a scan
QUANTILES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)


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
@click.option("--tolerance", type=click.FloatRange(min=0), help="Report the share within this distance.")
@click.option("--align", is_flag=True, help="First move the scan rigidly onto the reference.")
@plot_option
@read_options
def compare(
    scans: tuple[Path, ...],
    reference: Path,
    output: Path | None,
    tolerance: float | None,
    align: bool,
    plot: Path | None,
    viewpoint: tuple[float, ...] | None,
    **reading: Any,
) -> None:
    """Measure how far each point of a scan lies from a reference, negative inside.

    Each may be a cloud, curves or a mesh. The exit status is 3 if an alignment is unreliable.
    --viewpoint is the scans', not the reference's.
    """
    from shapewave.streaming.large_cloud import LargeCloud

    work = partial(
        _compare, LargeCloud.at(reference, reference) or sw.read(reference, **reading), tolerance, align
    )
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
    if any(_is_misplaced(facts) for facts in reporter().results):
        reporter().warning("an alignment marked UNRELIABLE is probably wrong, and so are its deviations")
        raise SystemExit(UNRELIABLE)


def _is_misplaced(facts: dict[str, Any]) -> bool:
    """Each pose of a symmetric part that the whole scan lies on gives the same deviations."""
    return bool(facts.get("doubt")) and (facts["doubt"] == "weak" or facts["overlap"] < WHOLE)


def _compare(reference: Source, tolerance: float | None, align: bool, scan: Source, job: Job) -> Said:
    facts: dict[str, Any] = {}
    lines = {}
    if align:
        fit = sw.register(in_memory(scan), in_memory(reference))
        scan, facts = _moved(scan, fit), facts_of(fit)
        lines["alignment"] = f"{verdict(fit)}, overlap {fit.overlap:.0%}"
    gap = sw.compare(in_memory(scan).boundary or scan, reference)
    figures, texts = _figures(gap, tolerance)
    facts, lines = facts | figures, lines | texts
    if job.destination:
        facts["output"] = job.points_output(gap.scan.dim)
        sw.write(facts["output"], gap.with_deviations)
        lines["written to"] = str(facts["output"])
    if job.plot:
        job.draw(_sampled(gap, scan), tolerance=tolerance)
    title = f"{job.source}: {facts['points']:,} points, {'negative inside' if gap.signed else 'unsigned'}"
    return "\n".join([title, *(f"  {name:<12} {text}" for name, text in lines.items())]), facts


def _moved(scan: Source, fit: sw.Registration) -> Source:
    """A streamed file takes its overview along, since a new one would read all of it again."""
    import numpy as np

    from shapewave.arrays import bounds

    if isinstance(scan, sw.Shape):
        return fit.moved  # type: ignore[no-any-return]
    corners = fit.transform(np.array(list(product(*scan.overview.box.T))))
    moved = replace(scan, transform=fit.transform)
    vars(moved)["overview"] = scan.overview._replace(sample=fit.transform(scan.sample), box=bounds(corners))
    return moved


def _figures(gap: sw.Comparison, tolerance: float | None) -> tuple[dict[str, Any], dict[str, str]]:
    """For scripts, and as titled lines."""
    import numpy as np

    from shapewave.inspection import rows_of

    names = "signed", "mean", "mean_absolute", "rms", "chamfer", "hausdorff"
    facts = {name: getattr(gap, name) for name in names}
    facts["points"] = int(np.isfinite(gap.distances).sum())
    lines = {"mean": f"{gap.mean:.4g}, or {gap.mean_absolute:.4g} without signs", "rms": f"{gap.rms:.4g}"}
    for name, row in ("lowest", np.nanargmin(gap.distances)), ("highest", np.nanargmax(gap.distances)):
        deviation, place = float(gap.distances[row]), rows_of(gap.scan)[row].copy()
        facts |= {name: deviation, f"{name}_at": place}
        lines[name] = f"{deviation:.4g} at ({', '.join(f'{x:.7g}' for x in place)})"
    facts["quantiles"] = {f"{q:.0%}": x for q, x in zip(QUANTILES, gap.quantile(QUANTILES), strict=True)}
    lines["quantiles"] = ", ".join(f"{q} {x:.3g}" for q, x in facts["quantiles"].items())
    lines |= {"chamfer": f"{gap.chamfer:.4g}", "hausdorff": f"{gap.hausdorff:.4g}"}
    if tolerance is not None:
        facts |= {"tolerance": tolerance, "share_within": gap.share_within(tolerance)}
        lines["within"] = f"{facts['share_within']:.2%} are within {tolerance:g}"
    return facts, lines


def _sampled(gap: sw.Comparison, scan: Source) -> sw.Comparison:
    """For a picture. It keeps the extremes, which set the colours' scale."""
    import numpy as np

    if not isinstance(gap.scan, sw.Shape):
        return gap
    extremes = np.nanargmin(gap.distances), np.nanargmax(gap.distances)
    rows = np.union1d(drawn_rows(scan, len(gap.scan)), extremes)
    return replace(gap, scan=gap.scan.select(rows), distances=gap.distances[rows])
