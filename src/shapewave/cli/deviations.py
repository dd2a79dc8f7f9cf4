"""The figures that `compare` prints."""

from collections.abc import Iterable
from typing import Any

import numpy as np

import shapewave as sw
from shapewave.geometry.foreign import rows_of
from shapewave.inspection import largest_regions

REGIONS = 5
QUANTILES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)


def figures_of(gap: sw.Comparison, tolerance: float | None) -> tuple[dict[str, Any], dict[str, str]]:
    """For scripts, and as titled lines."""
    names = "signed", "mean", "mean_absolute", "rms", "chamfer", "hausdorff"
    facts = {name: getattr(gap, name) for name in names}
    facts["points"] = int(np.isfinite(gap.distances).sum())
    lines = {"mean": f"{gap.mean:.4g}, or {gap.mean_absolute:.4g} without signs", "rms": f"{gap.rms:.4g}"}
    for name, row in ("lowest", np.nanargmin(gap.distances)), ("highest", np.nanargmax(gap.distances)):
        deviation, place = float(gap.distances[row]), rows_of(gap.scan)[row].copy()
        facts |= {name: deviation, f"{name}_at": place}
        lines[name] = deviation_at(deviation, place)
    facts["quantiles"] = {f"{q:.0%}": x for q, x in zip(QUANTILES, gap.quantile(QUANTILES), strict=True)}
    lines["quantiles"] = ", ".join(f"{q} {x:.3g}" for q, x in facts["quantiles"].items())
    lines["chamfer"] = f"{gap.chamfer:.4g}, both ways"
    lines["hausdorff"] = f"{gap.hausdorff:.4g}, both ways, so gaps in the scan count"
    if tolerance is not None:
        facts |= {"tolerance": tolerance, "share_within": gap.share_within(tolerance)}
        lines["within"] = f"{facts['share_within']:.2%} are within {tolerance:g}"
    return facts, lines


def regions_of(sample: sw.Comparison, tolerance: float, total: int) -> list[dict[str, Any]]:
    """The largest beyond the tolerance, each on one side. Counts are scaled from the sample to the `total`."""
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


def deviation_at(deviation: float, place: Iterable[float]) -> str:
    return f"{deviation:.4g} at ({', '.join(f'{x:.7g}' for x in place)})"
