"""3D Slicer's point lists, as .mrk.json and the older .fcsv. Points are kept in LPS, as its models are saved."""

import json
import re
from itertools import count
from pathlib import Path
from typing import BinaryIO

import numpy as np

from shapewave.arrays import Floats
from shapewave.errors import InputError
from shapewave.geometry.shape import Shape
from shapewave.io.damage import refusing
from shapewave.io.options import ReadOptions
from shapewave.io.tables.delimited import filled_lines
from shapewave.io.tables.dialects import Dialect, as_utf8
from shapewave.io.tables.text import write_rows

SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/"
    "Modules/Loadable/Markups/Resources/Schema/markups-schema-v1.0.3.json#"
)
FCSV_HEADER = b"""# Markups fiducial file version = 5.0
# CoordinateSystem = LPS
# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID
"""
RAS_TO_LPS = np.array([-1.0, -1, 1])  # and back
TO_LPS = {"LPS": np.ones(3), "1": np.ones(3), "RAS": RAS_TO_LPS, "0": RAS_TO_LPS}
LABEL, STATUS = 11, 14  # columns of an .fcsv
DEFINED, MISSING = "2", "3"  # of a point's status
DISPLAY = (0, 0, 0, 1, 1, 1, 0)  # not rotated, visible, selected and unlocked


def read_markups(path: Path, options: ReadOptions) -> Shape:
    content, points, labels = path.read_bytes(), [], []
    with refusing("this is not a whole markups file"):
        for markup in json.loads(content)["markups"]:
            signs = _signs(markup.get("coordinateSystem", "LPS"))
            for point in markup.get("controlPoints", []):
                placed = "position" in point and point.get("positionStatus", "defined") == "defined"
                points.append(signs * (np.array(point["position"], float).reshape(3) if placed else np.nan))
                labels.append(str(point.get("label", "")))
    return _shape(points, labels, options)


def read_fcsv(path: Path, options: ReadOptions) -> Shape:
    lines, signs, points, labels = filled_lines(as_utf8(path, options.notes)), RAS_TO_LPS, [], []
    with refusing("this is not a whole .fcsv file"):
        for _, line in lines:
            if system := re.match(r"#\s*CoordinateSystem\s*=\s*(\w+)", line):
                signs = _signs(system[1])
            elif not line.startswith("#"):
                row = Dialect(",", ".").split(line) + [""] * STATUS  # older versions write fewer columns
                points.append(signs * (np.array(row[1:4], float) if row[STATUS] in ("", DEFINED) else np.nan))
                labels.append(row[LABEL])
    return _shape(points, labels, options)


def write_markups(file: BinaryIO, shape: Shape) -> None:
    entries = []
    for number, point, label in zip(count(1), shape.points, shape.attributes["landmark"]):
        place = {"position": point.tolist()} if np.isfinite(point).all() else {"positionStatus": "missing"}
        entries.append({"id": str(number), "label": label, "positionStatus": "defined"} | place)
    markup = {"type": "Fiducial", "coordinateSystem": "LPS", "controlPoints": entries}
    file.write(json.dumps({"@schema": SCHEMA, "markups": [markup]}, indent=1).encode())


def write_fcsv(file: BinaryIO, shape: Shape) -> None:
    file.write(FCSV_HEADER)
    for number, point, label in zip(count(1), shape.points, shape.attributes["landmark"]):
        status, label = DEFINED if np.isfinite(point).all() else MISSING, " ".join(label.splitlines())
        row = [number, *np.nan_to_num(point).tolist(), *DISPLAY, label, "", "", status, 0]
        write_rows(file, [row], lineterminator="\n")


def _signs(system: str) -> Floats:
    if system not in TO_LPS:
        raise InputError(f"its coordinate system is {system[:20]!r}, and not LPS or RAS")
    return TO_LPS[system]


def _shape(points: list[Floats], labels: list[str], options: ReadOptions) -> Shape:
    if not points:
        raise InputError("it has no points")
    options.notes["coordinates"] = "LPS"
    return Shape(points, attributes={"landmark": labels})
