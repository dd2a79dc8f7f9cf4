"""`shapewave compare`."""

from collections.abc import Iterable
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
from shapewave.cli.outputs import WITH_COLUMNS, draw
from shapewave.cli.verb import Verb
from shapewave.errors import InputError
from shapewave.io.options import ReadOptions

MOST, WHOLE = 0.5, 0.9  # of a scan
UNITS = (25.4, 1000 / 25.4, 100, 304.8, 1000, 1e6)  # ratios of common units
OTHER_UNITS = 20  # the ratio of sizes from which they are suspected
REGIONS = 5
POSITIVE = click.FloatRange(min=0, max=float("inf"), min_open=True, max_open=True)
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

    from shapewave.inspection import without_far

    facts: dict[str, Any] = {}
    lines = {}
    if scale:
        scan = _moved(scan, sw.Affine.from_parts(scale * np.eye(in_memory(scan).dim)))
        facts["scale"] = scale
    if align:
        fit = _aligned(in_memory(scan), in_memory(reference))
        scan = fit.moved if isinstance(scan, sw.Shape) else _moved(scan, fit.transform)
        facts |= facts_of(fit) | {"symmetric": _is_symmetric(fit, tolerance)}
        lines["alignment"] = f"{verdict(fit)}, overlap {fit.overlap:.0%}"
        if facts["symmetric"]:
            lines["alignment"] += "; the reference is symmetric, so the deviations hold"
        elif fit.doubt and (advice := _units_advice(in_memory(scan), fit.target, scale or 1)):
            facts["advice"] = lines["units"] = advice
    gap = sw.compare(in_memory(scan).boundary or scan, reference)
    if max_distance:
        facts |= {"max_distance": max_distance, "left_out": int((np.abs(gap.distances) > max_distance).sum())}
        lines["left out"] = f"{_points(facts['left_out'])} farther than {max_distance:g}"
        try:
            gap = without_far(gap, max_distance)
        except InputError as error:  # a failed alignment is the likely cause
            causes = [lines[name] for name in ("alignment", "units") if name in lines]
            raise InputError("; ".join([str(error), *causes])) from error
    figures, texts = _figures(gap, tolerance)
    facts, lines = facts | figures, lines | texts
    if tolerance is not None:
        facts["regions"] = _regions(_sampled(gap, scan), tolerance, facts["points"])
        for rank, region in enumerate(facts["regions"], 1):
            peak = _at(region["peak"], region["peak_at"])
            lines[f"region {rank}"] = f"{_points(region['points'])}, peak {peak}"
    if job.destination:
        facts["output"] = job.points_output(gap.scan.dim)
        sw.write(facts["output"], gap.with_deviations)
        lines["written to"] = str(facts["output"])
    if path := job.picture():
        caveat = f", alignment {lines['alignment']}" if facts.get("doubt") else ""
        draw(path, _sampled(gap, scan), title=job.name.name + caveat, tolerance=tolerance)
    title = f"{job.source}: {_points(facts['points'])}, {'negative inside' if gap.signed else 'unsigned'}"
    return "\n".join([title, *(f"  {name:<12} {text}" for name, text in lines.items())]), facts


def _aligned(scan: sw.Shape, reference: sw.Shape) -> sw.Registration:
    """Where several poses fit most of the scan, what lies near the reference is fitted again alone.

    Only a scan with no clutter has its poses compared point by point, and it takes that to see a notch.
    """
    import numpy as np

    from shapewave.inspection import distances_to
    from shapewave.registration.scans import Scan

    fit = sw.register(scan, reference)
    # Any wrong pose would look right, were enough of the scan cut away.
    if fit.doubt in (None, "weak") or fit.overlap < MOST:
        return fit
    near = np.abs(distances_to(reference, fit.moved.points)) < Scan(reference).cell
    if near.all() or near.mean() < MOST:
        return fit
    again = sw.register(scan.select(near), reference)
    return replace(again, source=scan, overlap=again.overlap * float(near.mean()))


def _is_symmetric(fit: sw.Registration, tolerance: float | None) -> bool:
    """Whether each rival pose differs by a symmetry of the reference, and so gives the same deviations."""
    from shapewave.arrays import longest_side

    part = fit.target.boundary
    if not part or not fit.alternatives or fit.doubt in (None, "weak") or fit.overlap < WHOLE:
        return False
    noise = max(3 * fit.rmse, 1e-3 * longest_side(part.vertices))
    limit = min(tolerance or noise, noise)
    back = fit.transform.inverse()
    images = (rival(back(rows)) for rival in fit.alternatives for rows in (part.vertices, fit.target.points))
    return all(sw.compare(image, fit.target).share_within(limit) == 1 for image in images)


def _units_advice(scan: sw.Shape, reference: sw.Shape, scale: float) -> str | None:
    """It names a ratio of units, and not the measured one, which would hide a wrong size."""
    import numpy as np

    from shapewave.registration.scans import Scan

    ratio = Scan(reference).size / Scan(scan).size
    if (times := max(ratio, 1 / ratio)) < OTHER_UNITS:
        return None
    factors = np.array([1, *UNITS, *np.reciprocal(UNITS)])
    factor = factors[np.abs(np.log(factors / (ratio * scale))).argmin()]
    sizes = f"the scan is about {times:,.0f} times {'smaller' if ratio > 1 else 'larger'} than the reference"
    return f"{sizes}; if their units differ, try --scale {factor:g}"


def _moved(scan: Source, transform: sw.Transform) -> Source:
    """A streamed file takes its overview along, since a new one would read all of it again."""
    import numpy as np

    from shapewave.arrays import bounds

    if isinstance(scan, sw.Shape):
        return transform(scan)
    corners = transform(np.array(list(product(*scan.overview.box.T))))
    moved = replace(scan, transform=transform @ scan.transform if scan.transform else transform)
    vars(moved)["overview"] = scan.overview._replace(sample=transform(scan.sample), box=bounds(corners))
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
        lines[name] = _at(deviation, place)
    facts["quantiles"] = {f"{q:.0%}": x for q, x in zip(QUANTILES, gap.quantile(QUANTILES), strict=True)}
    lines["quantiles"] = ", ".join(f"{q} {x:.3g}" for q, x in facts["quantiles"].items())
    lines["chamfer"] = f"{gap.chamfer:.4g}, both ways"
    lines["hausdorff"] = f"{gap.hausdorff:.4g}, both ways, so gaps in the scan count"
    if tolerance is not None:
        facts |= {"tolerance": tolerance, "share_within": gap.share_within(tolerance)}
        lines["within"] = f"{facts['share_within']:.2%} are within {tolerance:g}"
    return facts, lines


def _regions(sample: sw.Comparison, tolerance: float, total: int) -> list[dict[str, Any]]:
    """The largest beyond the tolerance, each on one side. Counts are scaled from the sample to the `total`."""
    import numpy as np

    from shapewave.inspection import largest_regions, rows_of

    points, distances = rows_of(sample.scan), sample.distances
    found = [
        rows for side in (-1, 1) for rows in largest_regions(points, side * distances > tolerance, REGIONS)
    ]
    each, regions = total / np.isfinite(distances).sum(), []
    for rows in sorted(found, key=len, reverse=True)[:REGIONS]:
        peak = rows[np.abs(distances[rows]).argmax()]
        regions.append(
            {
                "points": round(each * len(rows)),
                "peak": float(distances[peak]),
                "peak_at": points[peak].copy(),
            }
        )
    return regions


def _at(deviation: float, place: Iterable[float]) -> str:
    return f"{deviation:.4g} at ({', '.join(f'{x:.7g}' for x in place)})"


def _points(count: int) -> str:
    return f"{count:,} point{'s' * (count != 1)}"


def _sampled(gap: sw.Comparison, scan: Source) -> sw.Comparison:
    """For a picture and the regions. It keeps the extremes, so that those agree with the printed ones."""
    import numpy as np

    if not isinstance(gap.scan, sw.Shape):
        return gap
    extremes = np.nanargmin(gap.distances), np.nanargmax(gap.distances)
    rows = np.union1d(drawn_rows(scan, len(gap.scan)), extremes)
    return replace(gap, scan=gap.scan.select(rows), distances=gap.distances[rows])
