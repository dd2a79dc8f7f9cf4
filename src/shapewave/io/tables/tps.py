"""tpsDig: specimens with landmarks, curves and outlines, in pixels with y up."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import compress, islice
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

import numpy as np

from shapewave.arrays import Bools, Floats, lengths
from shapewave.errors import InputError, naming, warn, warn_of_repair
from shapewave.geometry.outlines.polylines import edges
from shapewave.geometry.outlines.rings import closed_up
from shapewave.geometry.shape import Shape
from shapewave.io.options import ReadOptions
from shapewave.io.tables.dialects import as_utf8
from shapewave.io.tables.ordered import as_rings

MISSING = -1  # in every coordinate
MAX_CURVES = 1000  # of a specimen
LARGEST = 1e50  # of a coordinate or a scale


@dataclass
class _Specimen:
    landmarks: Floats
    curves: list[Floats] = field(default_factory=list)
    outlines: list[Floats] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)
    promised: int = 0  # curves and outlines
    scale: float = 0.0

    @property
    def points(self) -> Floats:
        return np.vstack([self.landmarks, *self.curves, *self.outlines])


def read_tps(path: Path, options: ReadOptions) -> Shape | list[Shape]:
    specimens = _parsed(as_utf8(path, options.notes))
    kept = [np.ones(len(s.landmarks), bool) if options.landmarks else _present(s.points) for s in specimens]
    warn_of_repair(sum(np.sum(~rows) for rows in kept), "left out {} points that are marked as missing")
    used = list(compress(specimens, map(np.any, kept)))
    if not used:
        raise InputError("no specimen has any points")
    warn_of_repair(len(specimens) - len(used), "left out {} specimens that have no points")
    unscaled = sum(not specimen.scale for specimen in used)
    if 0 < unscaled < len(used):  # scaling the others would mix units
        warn(UserWarning(f"{unscaled:,} of {len(used):,} specimens have no SCALE, so all stay in pixels"))
    options.notes["units"] = "pixels" if unscaled else "pixels times SCALE"
    shapes, kinds = [], Counter[str]()
    for number, (specimen, name) in enumerate(zip(used, _names(used), strict=True), 1):
        with naming(name or f"specimen {number}"):
            shape, kind = _shape(specimen, 1 if unscaled else specimen.scale, options)
        shapes.append(shape.replace(name=name))
        kinds[kind] += 1
    options.notes["read from"] = ", ".join(f"{kind} ({count:,})" for kind, count in kinds.items())
    if "landmarks" in kinds and len(kinds) > 1:
        warn(UserWarning(f"{kinds['landmarks']:,} specimens have no curves, and give their landmarks"))
    return shapes[0] if len(shapes) == 1 else shapes


def write_tps(file: BinaryIO, *specimens: Shape) -> None:
    for shape in specimens:
        points = shape.points.copy()
        points[(points == MISSING).all(axis=1)] = np.nextafter(MISSING, 0)  # or it would be read as missing
        points[~np.isfinite(points).all(axis=1)] = MISSING
        rows = "".join(" ".join(map(repr, point)) + "\n" for point in points.tolist())
        keyword, name = "LM3" if shape.dim == 3 else "LM", " ".join(str(shape.name).splitlines())
        file.write(f"{keyword}={len(points)}\n{rows}ID={name}\n".encode())


def _parsed(utf8: bytes) -> list[_Specimen]:
    stripped = (line.decode().strip(" \t\x1a\xa0") for line in utf8.splitlines())
    lines = ((number, line) for number, line in enumerate(stripped, 1) if line)
    specimens: list[_Specimen] = []
    target: list[Floats] = []
    for number, line in lines:
        key, equals, value = (part.strip() for part in line.partition("="))
        key = key.upper()
        if key in ("LM", "LM3"):
            specimens.append(_Specimen(_points(lines, _count(number, value), 3 if key == "LM3" else 2)))
            target = specimens[-1].curves
            continue
        if not equals or not specimens:
            expected = "a keyword; check the count above it" if specimens else "LM=, as in a tpsDig file"
            raise InputError(f"line {number} has {line[:40]!r} where there should be {expected}")
        specimen = specimens[-1]
        if key in ("CURVES", "OUTLINES"):
            target = specimen.curves if key == "CURVES" else specimen.outlines
            specimen.promised += _count(number, value)
        elif key == "POINTS":
            target.append(_points(lines, _count(number, value), specimen.landmarks.shape[1]))
        elif key.startswith(("CHAIN", "RADII")):
            raise InputError(f"line {number}: cannot read {key}; save the outlines as coordinates")
        elif key == "SCALE" and value:
            specimen.scale = max(0, _numbers(number, value, 1)[0])  # 0 for NA too
        else:
            specimen.fields[key] = value
    for index, specimen in enumerate(specimens, 1):
        found = len(specimen.curves) + len(specimen.outlines)
        if found < specimen.promised:
            message = f"specimen {index} has {found} of its {specimen.promised:,} curves"
            if not specimen.fields:  # ID and IMAGE come after the curves, so the file was cut short
                raise InputError(message)
            warn(UserWarning(message))
        if found > MAX_CURVES:
            raise InputError(f"specimen {index} has more than the limit of {MAX_CURVES:,} curves")
    return specimens


def _count(number: int, value: str) -> int:
    if not value.isdecimal() or len(value) > 15:
        raise InputError(f"line {number} has {value[:40]!r} where a count should be")
    return int(value)


def _points(lines: Iterator[tuple[int, str]], count: int, dim: int) -> Floats:
    points = np.array([_numbers(*line, dim) for line in islice(lines, count)], float).reshape(-1, dim)
    if len(points) < count:
        raise InputError(f"the file ends after {len(points):,} of {count:,} points")
    return np.where((points == MISSING).all(axis=1, keepdims=True), np.nan, points)


def _numbers(number: int, line: str, count: int) -> list[float]:
    try:
        values = list(map(float, line.replace(",", ".").replace("NA", "nan").split()))
    except ValueError:
        values = []
    if len(values) != count or any(abs(value) > LARGEST for value in values):
        raise InputError(f"line {number} has {line[:40]!r} where {count} numbers should be")
    return values


def _present(points: Floats) -> Bools:
    return np.asarray(~np.isnan(points).any(axis=1))


def _names(specimens: list[_Specimen]) -> list[str | None]:
    """IDs, unless they are numbers, as tpsDig's own are, or repeat, and the images tell more."""
    ids = [specimen.fields.get("ID", "") for specimen in specimens]
    images = [PureWindowsPath(specimen.fields.get("IMAGE", "")).stem for specimen in specimens]
    telling = len(set(ids)) == len(ids) and not all(map(str.isdecimal, ids))
    if not telling and len(set(images)) == len(images):
        ids, images = images, ids
    return [first or second or None for first, second in zip(ids, images, strict=True)]


def _shape(specimen: _Specimen, scale: float, options: ReadOptions) -> tuple[Shape, str]:
    """Landmarks often lie inside the outline, so they are used only where there is nothing else."""
    curves, outlines = (
        [scale * curve[rows] for curve in group if (rows := _present(curve)).any()]
        for group in (specimen.curves, specimen.outlines)
    )
    if options.landmarks or not (curves or outlines):
        kept = np.flatnonzero(_present(specimen.landmarks) | options.landmarks)
        points, numbers = scale * specimen.landmarks[kept], {"landmark": kept + 1}
        return as_rings(Shape(points)) if options.ordered else Shape(points, attributes=numbers), "landmarks"
    if specimen.landmarks.shape[1] == 2:
        rings = outlines or (closed_up(curves)[0] if len(curves) > 1 else curves)
        if outlines or options.ordered or _have_no_gap(rings, curves):
            return Shape.from_rings(rings), "outlines" if outlines else "closed curves"
    curves = outlines or curves
    index = np.repeat(np.arange(len(curves)), list(map(len, curves)))
    return Shape(np.vstack(curves), attributes={"curve": index}), "open curves"


def _have_no_gap(rings: list[Floats], curves: list[Floats]) -> bool:
    """Whether joining the curves into these rings added only short edges."""
    steps = lengths(np.vstack([np.diff(curve, axis=0) for curve in curves]))
    joined = lengths(np.vstack(list(map(edges, rings))))
    reach = min(2 * steps.max(initial=0), steps.sum() / 8)
    return min(map(len, rings)) >= 3 and bool(np.sum(joined > reach) == np.sum(steps > reach))
