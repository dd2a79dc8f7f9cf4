"""What the columns of a table are when no header says so."""

import numpy as np

from shapewave.arrays import Array, Floats, lengths, longest_side
from shapewave.errors import InputError
from shapewave.io.roles import AXES, COLORS, NORMALS

JUDGED_ROWS = 20_000
ID_NAMES = {"id", "index", "no", "nr", "#", "point", "landmark"}


@np.errstate(all="ignore")  # values near the largest float overflow, and are then no normals
def guess_roles(columns: dict[str, Array]) -> dict[str, str]:
    """A new name for each column that holds a coordinate, a normal or a colour.

    Coordinates come first, after any id. Normals and colours are told apart by their values.
    """
    names = [name for name, values in columns.items() if values.dtype == float]
    if len(names) > 2 and (names[0].lower() in ID_NAMES or _is_id(*(columns[name] for name in names[:3]))):
        names = names[1:]
    if len(names) < 2:
        raise InputError("found fewer than two columns of numbers")
    if len(names) > 2 and _may_be_specimens(*(columns[name] for name in names[:2])):
        raise InputError(f"{names[0]} may be x or number the specimens; add a header, such as specimen,x,y")
    stride = 1 + len(columns[names[0]]) // JUDGED_ROWS
    table = np.stack([columns[name][::stride] for name in names], axis=1)
    table = table[np.isfinite(table[:, :6]).all(axis=1)]
    if not len(table):
        raise InputError("every row has a missing value; add a header that names x, y and z")

    width = len(names)
    start = next((i for i in range(3, width - 2) if _are_normals(table[:, i : i + 3], table[:, :3])), None)
    if start is None and width >= 4 and _are_unit(table[:, 2:4]) and np.ptp(table[:, 2:4], axis=0).all():
        roles = dict(enumerate(AXES[:2] + NORMALS[:2]))
    else:
        roles = dict(enumerate(AXES[:width]))
        if start is None and width >= 6 and (table[:, 3:6].min(axis=0) < 0).sum() >= 2:
            start = 3  # not of unit length, but no colour is negative
        if start is not None:
            roles.update(enumerate(NORMALS, start))
        if width == 5 and _are_bytes(table[:, 2:]) and not _are_bytes(table[:, :2]):
            raise InputError("five columns may be x y z and two more, or x y and a colour; add a header")

    # An intensity comes before a colour, and an alpha, which is all the same, after it.
    free = {i: table[:, i : i + 3] for i in range(width - 2) if not roles.keys() & {i, i + 1, i + 2}}
    colors = [i for i, trio in free.items() if _are_bytes(trio) or ((trio >= 0) & (trio <= 1)).all()]
    if colors:
        roles.update(enumerate(COLORS, colors[-1] if np.ptp(table[:, colors[-1] + 2]) else colors[0]))
    return {names[index]: role for index, role in roles.items()}


def is_evident(columns: dict[str, Array]) -> bool:
    """Whether columns that are named for their roles would be given the same ones without their names."""
    try:
        return guess_roles({n: v.astype(float) for n, v in columns.items()}) == {n: n for n in columns}
    except InputError:
        return False


def _may_be_specimens(first: Floats, second: Floats) -> bool:
    """Runs of 0, 1, 2 or 1, 2, 3 and so on. On a grid, the second column would repeat from run to run."""
    steps = np.diff(first)
    if first[0] not in (0, 1) or not np.isin(steps, (0, 1)).all() or not 0 < 5 * steps.sum() < len(steps):
        return False
    return not np.isin(second[first == first[0]], second[first == first[0] + 1]).all()


def _is_id(first: Floats, *others: Floats) -> bool:
    """Whole numbers that count the rows, or that only rise beside coordinates that are not whole."""
    steps = np.diff(first)
    if len(first) < 3 or not _are_whole(first) or not (steps > 0).all():
        return False
    return bool((steps == 1).all()) or not any(map(_are_whole, others))


def _are_normals(vectors: Floats, points: Floats) -> bool:
    if not _are_unit(vectors):
        return False
    if not np.isin(vectors, (0, 1)).all():
        return True
    # Pure red, green and blue have unit length too. As normals, they would have to face across a plane.
    depths = [np.ptp(points[vectors[:, axis] == 1, axis]) for axis in range(3) if vectors[:, axis].any()]
    return bool(max(depths) <= 0.01 * longest_side(points))


def _are_unit(vectors: Floats) -> bool:
    length = lengths(vectors)
    length = length[length > 0]
    return bool(2 * len(length) > len(vectors) and np.mean(np.abs(length - 1) < 0.02) > 0.8)


def _are_bytes(values: Floats) -> bool:
    return _are_whole(values) and bool(((values >= 0) & (values <= 255)).all())


def _are_whole(values: Floats) -> bool:
    return bool((values == np.rint(values)).all())
