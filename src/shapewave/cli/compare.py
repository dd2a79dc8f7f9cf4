"""`shapewave compare`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

import shapewave as sw
from shapewave.cli.distance import WITH_COLUMNS
from shapewave.cli.each_file import Job, Said, for_each_shape
from shapewave.cli.files import FILE, OUTPUT, PATH, plot_option, read_options
from shapewave.cli.messages import reporter
from shapewave.cli.register import UNRELIABLE, verdict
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


def _compare(reference: Any, tolerance: float | None, align: bool, scan: Any, job: Job) -> Said:
    import numpy as np

    from shapewave.inspection import rows_of

    facts: dict[str, Any] = {}
    lines = []
    if align:
        fit = sw.register(job.in_memory(scan), job.in_memory(reference))
        scan = fit.moved if isinstance(scan, sw.Shape) else replace(scan, transform=fit.transform)
        facts |= {
            "reliable": fit.reliable,
            "confidence": fit.confidence,
            "doubt": fit.doubt,
            "overlap": fit.overlap,
            "matrix": getattr(fit.transform, "matrix", None),
        }
        lines.append(("alignment", f"{verdict(fit)}, overlap {fit.overlap:.0%}"))
    seen = job.in_memory(scan)
    gap = sw.compare(seen.boundary or scan, reference)
    points = rows_of(gap.scan)
    facts |= {
        name: getattr(gap, name)
        for name in ("signed", "mean", "mean_absolute", "rms", "chamfer", "hausdorff")
    }
    lines.append(("mean", f"{gap.mean:.4g}, or {gap.mean_absolute:.4g} without signs"))
    lines.append(("rms", f"{gap.rms:.4g}"))
    for name, row in ("lowest", np.nanargmin(gap.distances)), ("highest", np.nanargmax(gap.distances)):
        facts |= {name: float(gap.distances[row]), f"{name}_at": points[row]}
        lines.append((name, f"{gap.distances[row]:.4g} at ({', '.join(f'{x:.7g}' for x in points[row])})"))
    facts["quantiles"] = {
        f"{q:.0%}": value for q, value in zip(QUANTILES, gap.quantile(QUANTILES).tolist(), strict=True)
    }
    lines.append(("quantiles", ", ".join(f"{q} {value:.3g}" for q, value in facts["quantiles"].items())))
    lines += [("chamfer", f"{gap.chamfer:.4g}"), ("hausdorff", f"{gap.hausdorff:.4g}")]
    if tolerance is not None:
        facts |= {"tolerance": tolerance, "share_within": gap.share_within(tolerance)}
        lines.append(("within", f"{facts['share_within']:.2%} are within {tolerance:g}"))
    if job.destination:
        facts["output"] = job.output(".csv" if seen.dim == 2 else ".ply")
        sw.write(facts["output"], gap.with_deviations)
        lines.append(("written to", str(facts["output"])))
    if job.plot:
        whole = isinstance(scan, sw.Shape) and isinstance(reference, sw.Shape)
        job.draw(gap if whole else sw.compare(seen, job.in_memory(reference)), tolerance=tolerance)
    facts["points"] = int(np.isfinite(gap.distances).sum())
    title = f"{job.source}: {facts['points']:,} points, {'negative inside' if gap.signed else 'unsigned'}"
    return "\n".join([title, *(f"  {name:<12} {text}" for name, text in lines)]), facts
