"""The user's table of variables for each specimen, and the tests that `shapewave pca` makes of them."""

from collections import Counter
from pathlib import Path, PurePath
from typing import Any

import shapewave as sw
from shapewave.cli.messages import reporter
from shapewave.errors import InputError, naming

NO_VALUE = {"", "NA", "N/A", "NaN", "nan", "#N/A"}


def variables_of(shapes: list[sw.Shape], path: Path) -> dict[str, list[Any]]:
    """Columns in the shapes' order. The table's first names each specimen, as its file does, or as `class/name`."""
    from shapewave.io.formats import READERS, extension, stem
    from shapewave.io.tables.delimited import read_records
    from shapewave.io.tables.dialects import as_utf8

    def key(name: str) -> str:
        place = PurePath(name.replace("\\", "/"))
        return (place.with_name(stem(place)) if extension(place) in READERS else place).as_posix()

    with naming(path):
        (_, listed), *columns = read_records(as_utf8(path, {})).items()
        keys = [key(str(name)) for name in listed]
        rows = {name: row for row, name in enumerate(keys)}
        names = [
            next((x for x in (key(f"{s.label}/{s.name}"), key(str(s.name))) if x in rows), None)
            for s in shapes
        ]
        if lost := [str(shape.name) for shape, name in zip(shapes, names, strict=True) if name is None]:
            raise InputError(f"it has no row for {len(lost):,} specimens, such as {lost[0]}")
        if twice := [x for x, n in (Counter(names) | Counter(keys)).items() if n > 1]:
            raise InputError(f"{twice[0]} names more than one specimen or row; write it as class/name")
        variables = {
            title: values[[rows[name] for name in names if name]].tolist() for title, values in columns
        }
        for title, values in variables.items():
            if missing := sum(str(value) in NO_VALUE for value in values):
                raise InputError(f"{title} has no value for {missing:,} of the specimens")
        return variables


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
