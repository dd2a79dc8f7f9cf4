"""Named columns as a Shape, and a Shape or a boundary as named columns. Tables and PLY share this."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from shapewave.arrays import Array, Floats
from shapewave.errors import InputError
from shapewave.geometry.boundary import Boundary
from shapewave.geometry.colors import as_color
from shapewave.geometry.shape import Shape

AXES = ("x", "y", "z")
NORMALS = ("nx", "ny", "nz")
COLORS = ("red", "green", "blue")

_UNIT = r"(?:px|pixels?|[nuµμmck]?m)?"
_PLACE = r"(?:pos|position|coord|coords|coordinate|point|points|vertex)"
_SPELLINGS = {
    **{
        axis: rf"{_PLACE}?{axis}{_PLACE}?{_UNIT}|points{index}|{geographic}"
        for index, (axis, geographic) in enumerate(
            zip(AXES, ["easting|lon|longitude", "northing|lat|latitude", "elevation|altitude"], strict=True)
        )
    },
    **{f"n{axis}": rf"n(?:orm|ormals?)?{axis}|{axis}normal|normals{i}" for i, axis in enumerate(AXES)},
    **{color: rf"(?:diffuse|colou?r)?(?:{color}|{color[0]})" for color in COLORS},
}


def find_roles(names: Iterable[str]) -> dict[str, str]:
    """The name that stands for each of x, y, z, nx, ny, nz, red, green and blue, where one does."""
    bare = {name: re.sub(r"\(.*?\)|\[.*?\]|[\W_]", "", name.lower()) for name in names}
    roles = {}
    for role, spelling in _SPELLINGS.items():
        exact = [name for name in bare if bare[name] == role]
        found = exact or [name for name in bare if re.fullmatch(spelling, bare[name])]
        if len(found) > 1:
            raise InputError(f"columns {found[0]!r} and {found[1]!r} could both be {role}")
        if found:
            roles[role] = found[0]
    return roles


def shape_from_columns(columns: Mapping[str, Array]) -> Shape:
    """Coordinates, normals and `color` by their names. Every other column becomes an attribute."""
    roles = find_roles(columns)
    rest = dict(columns)

    def take(wanted: tuple[str, ...]) -> Array:
        for role in wanted:
            if role not in roles:
                raise InputError(f"no column for {role} among {', '.join(map(repr, columns))}")
            if columns[roles[role]].dtype.kind not in "iuf":
                raise InputError(
                    f"column {roles[role]!r} holds {str(columns[roles[role]][0])!r}, not numbers"
                )
        return np.stack([rest.pop(roles[role]) for role in wanted], axis=1)

    dim = 3 if "z" in roles else 2
    points = take(AXES[:dim])
    normals = take(NORMALS[:dim]) if roles.keys() & NORMALS else None
    if roles.keys() >= set(COLORS):
        rest["color"] = as_color(take(COLORS))
    return Shape(points, normals, attributes=rest)


def columns_of(item: Shape | Boundary) -> dict[str, Array]:
    """One array (n,) a name, with a row for each point or vertex."""
    if isinstance(item, Shape):
        columns = dict(zip(AXES, item.points.T, strict=False))
        if item.normals is not None:
            columns.update(zip(NORMALS, item.normals.T, strict=False))
    else:
        columns = dict(zip(AXES, item.vertices.T, strict=False)) | quality_columns(item)
    for name, values in item.attributes.items():
        if name == "color" and values.shape[1:] in ((3,), (4,)):
            parts = dict(zip((*COLORS, "alpha"), as_color(values).T, strict=False))
        elif values.ndim > 1:
            parts = {f"{name}_{i}": part for i, part in enumerate(values.reshape(len(values), -1).T)}
        else:
            parts = {name: values}
        for key, part in parts.items():
            columns[unused_name(key, columns)] = part
    return columns


def quality_columns(boundary: Boundary) -> dict[str, Floats]:
    """Its support, and its uncertainty unless it is exact."""
    uncertainty = {"uncertainty": boundary.uncertainty} if boundary.uncertainty.any() else {}
    return {"support": boundary.support, **uncertainty}


def unused_name(name: str, taken: Iterable[str]) -> str:
    """The name, numbered if need be."""
    names, candidate, number = set(taken), name, 1
    while candidate in names:
        number += 1
        candidate = f"{name}_{number}"
    return candidate
