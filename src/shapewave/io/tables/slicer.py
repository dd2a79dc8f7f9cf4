"""3D Slicer's point lists, as .mrk.json and the older .fcsv. Points are kept in LPS, as its models are saved."""

import csv
import io
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from shapewave.arrays import Floats, as_floats
from shapewave.errors import InputError
from shapewave.geometry.shape import Shape
from shapewave.io.damage import refusing
from shapewave.io.options import ReadOptions
from shapewave.io.tables.dialects import as_utf8

SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/"
    "Modules/Loadable/Markups/Resources/Schema/markups-schema-v1.0.3.json#"
)
COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
OTHER_HAND = np.array([-1.0, -1, 1])  # between RAS and LPS
TO_LPS = {"LPS": np.ones(3), "1": np.ones(3), "RAS": OTHER_HAND, "0": OTHER_HAND}
LABEL, STATUS, DEFINED = 11, 14, "2"  # columns of an .fcsv, and the status of a point that was placed


def read_markups(path: Path, options: ReadOptions) -> Shape:
    points, labels = list[Floats](), []
    with refusing("this is not a whole markups file"):
        for markup in json.loads(path.read_bytes())["markups"]:
            signs = _signs(markup.get("coordinateSystem", "LPS"))
            for point in markup.get("controlPoints", []):
                placed = "position" in point and point.get("positionStatus", "defined") == "defined"
                points.append(
                    signs * (as_floats(point["position"], "a position").reshape(3) if placed else np.nan)
                )
                labels.append(str(point.get("label", "")))
    return _shape(points, labels, options)


def read_fcsv(path: Path, options: ReadOptions) -> Shape:
    text = as_utf8(path, options.notes).decode("utf-8-sig")
    system = re.search(r"^#\s*CoordinateSystem\s*=\s*(\w+)", text, re.MULTILINE)
    signs, points, labels = _signs(system[1] if system else "RAS"), list[Floats](), []
    with refusing("this is not a whole .fcsv file"):
        for row in csv.reader(
            line for line in io.StringIO(text, newline=None) if line.strip() and line[0] != "#"
        ):
            placed = row[STATUS : STATUS + 1] in ([], [""], [DEFINED])
            points.append(signs * (np.array(row[1:4], float).reshape(3) if placed else np.nan))
            labels.append("".join(row[LABEL : LABEL + 1]))
    return _shape(points, labels, options)


def write_markups(file: BinaryIO, points: Floats, labels: Sequence[str]) -> None:
    def entry(number: int, point: Floats) -> dict[str, Any]:
        place = {"position": point.tolist()} if np.isfinite(point).all() else {"positionStatus": "missing"}
        return {"id": str(number + 1), "label": labels[number], "positionStatus": "defined"} | place

    entries = [entry(*numbered) for numbered in enumerate(points)]
    markup = {"type": "Fiducial", "coordinateSystem": "LPS", "controlPoints": entries}
    file.write(json.dumps({"@schema": SCHEMA, "markups": [markup]}, indent=1).encode())


def write_fcsv(file: BinaryIO, points: Floats, labels: Sequence[str]) -> None:
    text = io.StringIO()
    text.write(f"# Markups fiducial file version = 5.0\n# CoordinateSystem = LPS\n# columns = {COLUMNS}\n")
    for number, (point, label) in enumerate(zip(points, labels, strict=True), 1):
        status = DEFINED if np.isfinite(point).all() else "3"
        row = [
            number,
            *np.nan_to_num(point).tolist(),
            0,
            0,
            0,
            1,
            1,
            1,
            0,
            " ".join(label.splitlines()),
            "",
            "",
            status,
            0,
        ]
        csv.writer(text, lineterminator="\n").writerow(row)
    file.write(text.getvalue().encode())


def _signs(system: str) -> Floats:
    if system not in TO_LPS:
        raise InputError(f"its coordinate system is {system[:20]!r}, and not LPS or RAS")
    return TO_LPS[system]


def _shape(points: list[Floats], labels: list[str], options: ReadOptions) -> Shape:
    if not points:
        raise InputError("it has no points")
    options.notes["coordinates"] = "LPS"
    return Shape(np.array(points), attributes={"landmark": np.array(labels)})
