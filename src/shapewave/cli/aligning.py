"""How `compare --align` puts a scan on its reference, and whether to trust the result."""

from dataclasses import replace

import numpy as np

import shapewave as sw
from shapewave.arrays import longest_side
from shapewave.inspection import distances_to
from shapewave.registration.scans import Scan

MOST, WHOLE = 0.5, 0.9  # of a scan
UNITS = (25.4, 1000 / 25.4, 100, 304.8, 1000, 1e6)  # ratios of common units
OTHER_UNITS = 20  # the ratio of sizes from which they are suspected


def aligned(scan: sw.Shape, reference: sw.Shape) -> sw.Registration:
    """Where several poses fit most of the scan, what lies near the reference is fitted again alone.

    Only a scan with no clutter has its poses compared point by point, and it takes that to see a notch.
    """
    fit = sw.register(scan, reference)
    # Any wrong pose would look right, were enough of the scan cut away.
    if fit.doubt in (None, "weak") or fit.overlap < MOST:
        return fit
    near = np.abs(distances_to(reference, fit.moved.points)) < Scan(reference).cell
    if near.all() or near.mean() < MOST:
        return fit
    again = sw.register(scan.select(near), reference)
    return replace(again, source=scan, overlap=again.overlap * float(near.mean()))


def is_symmetric(fit: sw.Registration, tolerance: float | None) -> bool:
    """Whether each rival pose differs by a symmetry of the reference, and so gives the same deviations."""
    part = fit.target.boundary
    if not part or not fit.alternatives or fit.doubt in (None, "weak") or fit.overlap < WHOLE:
        return False
    noise = max(3 * fit.rmse, 1e-3 * longest_side(part.vertices))
    limit = min(tolerance or noise, noise)
    back = fit.transform.inverse()
    images = (rival(back(rows)) for rival in fit.alternatives for rows in (part.vertices, fit.target.points))
    return all(sw.compare(image, fit.target).share_within(limit) == 1 for image in images)


def units_advice(scan: sw.Shape, reference: sw.Shape, scale: float) -> str | None:
    """It names a ratio of units, and not the measured one, which would hide a wrong size."""
    ratio = Scan(reference).size / Scan(scan).size
    if (times := max(ratio, 1 / ratio)) < OTHER_UNITS:
        return None
    factors = np.array([1, *UNITS, *np.reciprocal(UNITS)])
    factor = factors[np.abs(np.log(factors / (ratio * scale))).argmin()]
    sizes = f"the scan is about {times:,.0f} times {'smaller' if ratio > 1 else 'larger'} than the reference"
    return f"{sizes}; if their units differ, try --scale {factor:g}"
