"""Named columns as a Shape, and a Shape or a boundary as named columns. Tables and scans share this."""

from collections.abc import Iterable, Mapping

import numpy as np

from shapewave.arrays import Array
from shapewave.errors import InputError
from shapewave.geometry.boundary import Boundary
from shapewave.geometry.colors import as_color
from shapewave.geometry.curves import Curves
from shapewave.geometry.shape import Shape
from shapewave.io.roles import AXES, COLORS, NORMALS, find_roles
from shapewave.spools import sampled


def shape_from_columns(columns: Mapping[str, Array]) -> Shape:
    """Coordinates, normals and `color` by their names. Every other column becomes an attribute."""
    roles, rest = find_roles(columns), dict(columns)
    if not roles:
        raise InputError(f"no column for x or for y among {', '.join(map(repr, columns))}")
    for name in roles.values():
        if columns[name].dtype.kind not in "iuf":
            raise InputError(f"column {name!r} holds {str(columns[name][0])!r}, not numbers")

    def take(group: tuple[str, ...]) -> Array:
        return np.stack([rest.pop(roles[role]) for role in group if role in roles], axis=1)

    if "red" in roles:
        rest["color"] = as_color(take(COLORS))
    return Shape(take(AXES), take(NORMALS) if "nx" in roles else None, attributes=rest)


def columns_of(item: Shape | Boundary) -> dict[str, Array]:
    """One array (n,) a name, with a row for each point or vertex."""
    if isinstance(item, Shape):
        columns = dict(zip(AXES, item.points.T, strict=False))
        if item.normals is not None:
            columns.update(zip(NORMALS, item.normals.T, strict=False))
    else:
        columns = dict(zip(AXES, item.vertices.T, strict=False))
    for name, values in attributes_of(item).items():
        if name == "color" and values.shape[1:] in ((3,), (4,)):
            parts = dict(zip((*COLORS, "alpha"), as_color(values).T, strict=False))
        elif values.ndim > 1:
            parts = {f"{name}_{i}": part for i, part in enumerate(values.reshape(len(values), -1).T)}
        else:
            parts = {name: values}
        for key, part in parts.items():
            columns[unused_name(key, columns)] = part
    return columns


def curve_columns(item: Shape | Boundary) -> dict[str, Array]:
    if not isinstance(item, Curves):
        return {}
    curve = np.repeat(np.arange(len(item.offsets) - 1), np.diff(item.offsets))
    return {"curve": curve, "closed": curve < item.n_rings}


def role_columns(item: Shape | Boundary, roles: tuple[str, ...]) -> dict[str, Array]:
    return {name: values for name, values in columns_of(item).items() if name in roles}


def attributes_of(item: Shape | Boundary) -> Mapping[str, Array]:
    """A boundary's start with its support, and its uncertainty unless that is all zero."""
    if isinstance(item, Shape):
        return item.attributes
    named = {"support": item.support}
    if sampled(item.uncertainty).any():
        named["uncertainty"] = item.uncertainty
    elif (sampled(item.support) == 1).all():  # it is exact, and any support is that of the file it came from
        return {**named, **item.attributes}
    for name, values in item.attributes.items():
        named[unused_name(name, named)] = values
    return named


def unused_name(name: str, taken: Iterable[str]) -> str:
    """The name, numbered if need be."""
    names, candidate, number = set(taken), name, 1
    while candidate in names:
        number += 1
        candidate = f"{name}_{number}"
    return candidate
