"""A long table, in which a column says whose point each row is, as a shape for each specimen."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

import numpy as np

from shapewave.arrays import Array, Ints
from shapewave.errors import InputError
from shapewave.geometry.shape import Shape
from shapewave.io.tables.ordered import RING_COLUMNS, groups_of

_SUFFIX = "(id|name|no|nr|number|code)?"
SPECIMEN = [rf"(specimen|individual|indiv){_SUFFIX}", rf"shape{_SUFFIX}"]
# These may as well count or name the points.
PERHAPS_SPECIMEN = [rf"(sample|subject|object|outline|image|file){_SUFFIX}", "id", "name", "column1"]
CLASS = [rf"{word}{_SUFFIX}" for word in ("class", "species", "taxon", "genus", "group", "category", "label")]
FEWEST_ROWS = 3


def is_key(name: str) -> bool:
    return _first([name], [*SPECIMEN, *PERHAPS_SPECIMEN, *CLASS]) is not None


def specimens_in(rows: Shape, *, sure_only: bool, notes: dict[str, str]) -> list[Shape]:
    """The specimens in order of first appearance, or the rows as one shape with no name."""
    columns = {name: values for name, values in rows.attributes.items() if values.ndim == 1}
    class_key = _first(columns, CLASS)
    labels = as_text(columns[class_key]) if class_key else np.full(len(rows), "")
    key = _first(columns, SPECIMEN) or (None if sure_only else _likely_key(columns, labels))
    if key is None:
        return [_without(rows)]
    notes["specimens"] = f"by column {key}"
    names = _filled_down(columns[key], key)
    groups = groups_of(names)
    if class_key is not None:
        if not any((labels[group[1:]] != "").any() for group in groups):  # on each one's first row alone
            labels = _filled_down(labels, class_key)
        pairs = groups_of(labels + "\n" + names)
        if len(pairs) > len(groups) and "label" in class_key.lower():  # of points, not of specimens
            class_key, labels = None, np.full_like(labels, "")
        else:
            notes["specimens"] += f", labelled by {class_key}"
            if len(pairs) > len(groups):  # the numbering starts again in each class
                groups, names = pairs, labels + "-" + names
    if len(fewest := min(groups, key=len)) < FEWEST_ROWS <= np.median(list(map(len, groups))):
        raise InputError(
            f"specimen {str(names[fewest[0]])!r} has fewer than {FEWEST_ROWS} rows; "
            "check that its name and class are spelled the same in every row"
        )
    rows = _without(rows, key, class_key)
    shapes = [rows.select(group).replace(name=str(names[group[0]])) for group in groups]
    return [s.replace(label=str(labels[group[0]]) or None) for s, group in zip(shapes, groups, strict=True)]


def _likely_key(columns: Mapping[str, Array], labels: Array) -> str | None:
    """A column such as `id`, if it parts the rows into several unbroken runs."""
    doubtful = None
    for key in filter(None, (_first(columns, [pattern]) for pattern in PERHAPS_SPECIMEN)):
        values = columns[key]
        if key == "column_1" and values.dtype == float:
            continue
        counts = np.unique(values, return_counts=True)[1]
        if np.median(counts) < FEWEST_ROWS:
            continue
        if _are_runs(values) or _are_runs(labels + "\n" + as_text(values)):
            return key
        doubtful = key if len(counts) > 1 else doubtful
    if doubtful and not any(name.lower() in RING_COLUMNS for name in columns):
        raise InputError(
            f"column {doubtful!r} repeats out of order, so it may name specimens or count their points; "
            "call the specimens' column 'specimen', or this one 'point' if there is one shape"
        )
    return None


def _are_runs(values: Array) -> bool:
    starts: Ints = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    return 1 < len(np.unique(values[starts])) == len(starts) <= len(values) / FEWEST_ROWS


def _first(names: Iterable[str], patterns: list[str]) -> str | None:
    bare = {re.sub(r"[\W_]", "", name.lower()): name for name in names}
    return next((bare[name] for pattern in patterns for name in bare if re.fullmatch(pattern, name)), None)


def as_text(values: Array) -> Array:
    if values.dtype.kind == "f":
        return np.array([str(value).removesuffix(".0") for value in values.tolist()])
    return values.astype(str)


def _filled_down(values: Array, key: str) -> Array:
    """People write a name once, or merge its cells, and leave the rows below it blank."""
    text = as_text(values)
    if not text[0]:
        raise InputError(f"the first row has nothing in column {key!r}")
    filled: Array = text[np.maximum.accumulate(np.where(text != "", np.arange(len(text)), 0))]
    return filled


def _without(rows: Shape, *keys: str | None) -> Shape:
    """Less these columns. Others that were kept as text, in case they named specimens, are numbers again."""
    rest = {name: values for name, values in rows.attributes.items() if name not in keys}
    for name, values in rest.items():
        if is_key(name) and values.dtype.kind == "U":
            padded = np.strings.startswith(values, "0") & np.strings.isdigit(values) & (values != "0")
            with suppress(ValueError):
                rest[name] = values if padded.any() else values.astype(float)
    return rows.replace(attributes=rest)
