"""The user's table of variables for each specimen, and the tests that `shapewave pca` makes of them."""

from __future__ import annotations

import csv
from collections import Counter
from pathlib import Path, PurePath
from typing import Any
from unicodedata import normalize

import shapewave as sw
from shapewave.cli.messages import reporter
from shapewave.errors import InputError, naming

NO_VALUE = {"", "NA", "N/A", "NaN", "nan", "#N/A"}


def variables_of(shapes: list[sw.Shape], path: Path) -> dict[str, list[Any]]:
    """Columns in the shapes' order. The table's first names each specimen, as its file does, or as `class/name`."""
    from shapewave.io.formats import READERS, extension, stem
    from shapewave.io.tables.dialects import as_utf8

    def key(name: str) -> str:
        place = PurePath(name.replace("\\", "/"))
        return normalize(
            "NFC", (place.with_name(stem(place)) if extension(place) in READERS else place).as_posix()
        )

    with naming(path):
        lines = [line for line in as_utf8(path, {}).decode("utf-8-sig").splitlines() if line.strip(" \t,;")]
        delimiter = max(",;\t", key=lines[0].count) if lines else ","
        header, *rows = [
            [cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter)
        ] or [[]]
        if len(header) < 2 or len(set(header)) < len(header) or any(len(row) != len(header) for row in rows):
            raise InputError(
                "it needs a header of distinct names, and then a specimen's name and variables on each row"
            )
        by_name = {key(row[0]): row for row in rows}
        names = [
            next((x for x in (key(f"{s.label}/{s.name}"), key(str(s.name))) if x in by_name), None)
            for s in shapes
        ]
        if lost := [str(shape.name) for shape, name in zip(shapes, names, strict=True) if name is None]:
            raise InputError(f"it has no row for {len(lost):,} specimens, such as {lost[0]}")
        if twice := [x for x, n in (Counter(names) | Counter(key(row[0]) for row in rows)).items() if n > 1]:
            raise InputError(f"{twice[0]} names more than one specimen or row; write it as class/name")
        columns = list(zip(*(by_name[name] for name in names if name), strict=True))
        return {
            title: _values(title, cells, delimiter)
            for title, cells in zip(header[1:], columns[1:], strict=True)
        }


def _values(title: str, cells: tuple[str, ...], delimiter: str) -> list[Any]:
    if missing := sum(cell in NO_VALUE for cell in cells):
        raise InputError(f"{title} has no value for {missing:,} of the specimens")
    try:
        return [float(cell if delimiter == "," else cell.replace(",", ".")) for cell in cells]
    except ValueError:
        return list(cells)


def tested(
    model: sw.ShapePCA, shapes: list[sw.Shape], variables: dict[str, list[Any]]
) -> sw.ShapeAnova | None:
    """Of the classes, size and the variables. A column that repeats the classes is left out."""
    labels = [shape.label or "no class" for shape in shapes]
    if (classes := len(set(labels))) > 1:
        variables = {
            k: x
            for k, x in variables.items()
            if not len(set(x)) == len({*zip(x, labels, strict=True)}) == classes
        }
    try:
        return sw.shape_anova(model, labels if classes > 1 else None, variables)
    except InputError as error:
        if variables:
            reporter().warning(f"no tests were made: {error}")
        return None
