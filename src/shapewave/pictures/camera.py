"""Where a 3D picture is seen from."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Floats, as_floats, lengths, unit
from shapewave.errors import InputError
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.meshes.topology import area_vectors
from shapewave.geometry.shape import Shape
from shapewave.pictures.layers import Layer, some_rows

Direction = str | ArrayLike

AXES = {
    sign + name: float(sign + "1") * np.eye(3)[k] for k, name in enumerate("xyz") for sign in ("", "+", "-")
}
# A little to the right of each axis and above it, which shows depth.
OBLIQUE = np.array([[1, 0.35, 0.35], [0.35, -1, 0.35], [0.3, 0.3, 1]])
ABOVE_GROUND = np.array([0.25, -0.8, 1])
FLAT = 0.5  # a shape this much thinner along z than along x and y lies on the ground
ONE_SIDED = 0.1  # a mean normal shorter than this along an axis faces neither way
LEAN = 1.5  # of the mean normal
SAMPLE = 5000


def camera(layers: Sequence[Layer], view: Direction | None = None, up: Direction | None = None) -> Floats:
    """A rotation whose rows point right, up and toward the eye."""
    if view is None:
        eye, top = _usual_view(layers)
    else:
        eye = _direction(view, "view")
        top = AXES["y" if np.abs(eye).argmax() == 2 else "z"]
    right = np.cross(top if up is None else _direction(up, "up"), eye)
    if lengths(right) < 1e-9:
        raise InputError("view and up cannot lie along one line")
    return unit(np.array([right, np.cross(eye, right), eye]))


def thinnest_axis(extents: Floats) -> int:
    """Near ties go to z, then to y."""
    return int(np.argmin(extents * [1.15, 1.1, 1]))


def _usual_view(layers: Sequence[Layer]) -> tuple[Floats, Floats]:
    """Nearly along the axis on which the shapes are thinnest, and from the side that an open surface faces."""
    spread = np.vstack([layer.points[some_rows(len(layer.points), SAMPLE)] for layer in layers]).std(axis=0)
    axis = thinnest_axis(spread)
    on_ground = spread[2] < FLAT * spread[:2].min()
    eye = unit(ABOVE_GROUND if on_ground else OBLIQUE[axis])
    top = AXES["y" if axis == 2 and not on_ground else "z"]
    # Axis by axis, since a floor that faces the eye would otherwise make up for a wall that hides it.
    facing = np.mean([_facing(layer) for layer in layers], axis=0)
    eye = np.where(np.abs(facing) > ONE_SIDED, np.copysign(eye, facing), eye)
    # Leaning the way that the walls face keeps them from being seen edge on.
    return unit(eye + LEAN * facing * (np.arange(3) != axis)), top


def _facing(layer: Layer) -> Floats:
    """The mean unit normal, which is zero for a closed mesh."""
    item = layer.item
    if isinstance(item, Mesh) and len(item.faces) and not item.closed:
        normals = area_vectors(item.vertices[item.faces[some_rows(len(item.faces), SAMPLE)]])
    elif isinstance(item, Shape) and item.normals is not None:
        normals = np.nan_to_num(item.normals[some_rows(len(item), SAMPLE)], posinf=0, neginf=0)
    else:
        return np.zeros(3)
    return np.asarray(unit(normals).mean(axis=0))


def _direction(value: Direction, what: str) -> Floats:
    vector = AXES.get(value, np.zeros(3)) if isinstance(value, str) else as_floats(value, what)
    if vector.shape != (3,) or not 0 < lengths(vector) < np.inf:
        raise InputError(f'{what} is an axis such as "z" or "-y", or a direction (x, y, z), not {value!r}')
    return unit(vector)
