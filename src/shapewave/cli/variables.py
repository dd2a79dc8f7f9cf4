"""The user's table of variables for each specimen, and the tests that `shapewave pca` makes of them."""

from collections import Counter
from pathlib import Path, PurePath
from typing import Any

import shapewave as sw
from shapewave.cli.messages import reporter
from shapewave.errors import InputError, naming

NO_VALUE = {"", "NA", "N/A", "NaN", "nan", "#N/A"}
MOSTLY = 0.75  # of the specimens


def variables_of(shapes: list[sw.Shape], path: Path) -> dict[str, list[Any]]:
    """Columns in the shapes' order. The table's first names each specimen, as its file does, or as `class/name`."""
    from shapewave.io.formats import READERS, extension, stem
    from shapewave.io.tables.delimited import read_records
    from shapewave.io.tables.dialects import as_utf8
    from shapewave.io.tables.workbooks import sheets_of

    def key(name: str) -> str:
        place = PurePath(name.replace("\\", "/"))
        return (place.with_name(stem(place)) if extension(place) in READERS else place).as_posix()

    with naming(path):
        text = next(sheets_of(path), ("", b""))[1] if extension(path) == ".xlsx" else as_utf8(path, {})
        (_, listed), *columns = read_records(text).items()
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
        return {title: values for title, values in variables.items() if _is_filled(title, values, shapes)}


def _is_filled(title: str, values: list[Any], shapes: list[sw.Shape]) -> bool:
    """A column that is mostly empty holds notes. Any other must be whole."""
    missing = [shape.name for shape, value in zip(shapes, values, strict=True) if str(value) in NO_VALUE]
    if 2 * len(missing) > len(values):
        reporter().warning(f"{title} is mostly empty, so it is not tested")
    elif missing:
        raise InputError(f"{title} has no value for {len(missing):,} of the specimens, such as {missing[0]}")
    return not missing


def grouped_by(column: str, shapes: list[sw.Shape], variables: dict[str, list[Any]]) -> list[sw.Shape]:
    if column not in variables:
        raise InputError(f"--groups takes a column of the --table: {', '.join(variables) or 'there is none'}")
    labels = (f"{value:g}" if isinstance(value, float) else value for value in variables[column])
    return [shape.replace(label=label) for shape, label in zip(shapes, labels, strict=True)]


def checked(shapes: list[sw.Shape], variables: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """The variables that do not repeat the classes. It says what each factor holds, and what looks like a slip."""
    labels, kept = [shape.label or "no class" for shape in shapes], {}
    for title, values in variables.items():
        if isinstance(values[0], str):
            _describe(title, Counter(values))
        pairs = list(zip(labels, values, strict=True))
        usual = dict(pair for pair, _ in reversed(Counter(pairs).most_common()))
        odd = [str(x.name) for x, (label, value) in zip(shapes, pairs, strict=True) if value != usual[label]]
        if odd or not 1 < len(usual) == len({*usual.values()}):
            kept[title] = values
        if odd and len(usual) > 1 and sum(a == b for a, b in pairs) >= MOSTLY * len(pairs):
            reporter().warning(f"{title} names the classes, but disagrees for {', '.join(odd[:5])}")
    return kept


def _describe(title: str, levels: Counter[str]) -> None:
    reporter().aside(f"{title}: {', '.join(f'{count} {level}' for level, count in levels.most_common(12))}")
    # They are not merged, since Aa and AA are different genotypes.
    folded = Counter(level.casefold() for level in levels)
    if alike := [level for level in levels if folded[level.casefold()] > 1]:
        reporter().warning(f"{title} has {' and '.join(alike)}, which count as different")


def tested(
    model: sw.ShapePCA, shapes: list[sw.Shape], variables: dict[str, list[Any]]
) -> sw.ShapeAnova | None:
    """Of the classes, size and the variables."""
    labels = [shape.label or "no class" for shape in shapes]
    try:
        return sw.shape_anova(model, labels if len(set(labels)) > 1 else None, variables)
    except InputError as error:
        if variables:
            reporter().warning(f"no tests were made: {error}")
        return None
