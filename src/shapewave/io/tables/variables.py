"""What the named arrays of a NumPy or MATLAB file stand for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import numpy as np

from shapewave.arrays import Array
from shapewave.errors import InputError, warn
from shapewave.geometry.shape import Shape
from shapewave.io.options import ReadOptions
from shapewave.io.roles import find_roles
from shapewave.io.tables.shapes import finished, shapes_from_columns

MAX_COLUMNS = 12  # a wider matrix is an image, or has a specimen a row
MAX_SHAPES = 1_000_000
PLAIN = (np.ndarray, str, int, float)
POINTS = ("points", "vertices", "verts", "coords", "coordinates", "xyz", "xy", "pts")
NORMALS = ("normals", "normal", "n")
FACES = ("faces", "triangles", "tri", "f")
NAMES = ("names", "name", "ids", "id")
LABELS = ("labels", "label", "classes", "class", "species", "y")


@dataclass(frozen=True)
class Variables:
    options: ReadOptions
    matlab: bool  # which counts from 1, and stacks matrices along the last axis

    def read(self, variables: Mapping[str, Any]) -> Shape | list[Shape]:
        with np.errstate(invalid="ignore", over="ignore"):  # in casts from other floats
            shapes = self._in_record(variables, "")
        if not shapes:
            held = ", ".join(f"{k} {getattr(v, 'shape', '')}".strip() for k, v in list(variables.items())[:8])
            raise InputError(
                f"found no array of points, (n, 2) or (n, 3), or stack of them; it holds {held or 'nothing'}. "
                "For a mask, use Shape.from_mask"
            )
        return finished(shapes, self.options)

    def _in(self, value: Any, name: str) -> list[Shape]:
        """The shapes in a struct, a cell array, a stack or a matrix. Anything else has none."""
        if isinstance(value, dict):
            return self._in_record(value, name)
        if isinstance(value, np.ndarray) and value.dtype == object:
            value = list(value.ravel(order="F"))
        if isinstance(value, list):
            if len(value) > MAX_SHAPES:
                raise InputError(f"it holds more than the limit of {MAX_SHAPES:,} shapes")
            return [s for i, item in enumerate(value, 1) for s in self._in(item, name and f"{name}-{i}")]
        if not isinstance(value, np.ndarray) or not value.size:
            return []
        if value.dtype.names:
            return self._in_record({field: value[field] for field in value.dtype.names}, name)
        array = value.squeeze() if value.ndim > 2 else value
        if array.dtype.kind == "c" and array.ndim == 1:
            array = np.column_stack([array.real, array.imag])
        if array.dtype.kind not in "iuf" or array.ndim not in (2, 3):
            return []
        return self._in_matrix(array, name) if array.ndim == 2 else self._in(self._unstacked(array), name)

    def _in_matrix(self, array: Array, name: str) -> list[Shape]:
        if len(array) in (2, 3) and array.shape[1] > 3:
            array = array.T
        if array.shape[1] in (2, 3):
            return [Shape(array, name=name or None)]
        if not 3 < array.shape[1] <= MAX_COLUMNS or len(array) < 4:
            return []
        return self._in_columns({f"column_{i}": c.astype(float) for i, c in enumerate(array.T, 1)}, name)

    def _in_columns(self, columns: dict[str, Array], name: str) -> list[Shape]:
        shapes = shapes_from_columns(columns, self.options.notes)
        return [shape.replace(name=shape.name or name or None) for shape in shapes]

    def _unstacked(self, stack: Array) -> list[Array]:
        if stack.dtype == np.uint8 and stack.shape[2] == 3 and min(stack.shape[:2]) > 3:  # a colour image
            return []
        if stack.shape[1] in (2, 3) and not self.matlab:
            raise InputError(f"a stack of shape {stack.shape} is ambiguous; save it as (shapes, points, d)")
        stack = np.moveaxis(stack, 2, 0) if stack.shape[1] in (2, 3) else stack
        return list(stack[: MAX_SHAPES + 1]) if stack.shape[2] in (2, 3) else []

    def _in_record(self, record: Mapping[str, Any], name: str) -> list[Shape]:
        """Variables or fields: the columns of a table, the parts of one shape, or a shape or more each."""
        arrays = {k: np.asarray(v) for k, v in record.items() if isinstance(v, PLAIN)}
        vectors = {k: array for k, array in arrays.items() if array.ndim == 1 and array.size > 1}
        if cuts := [k for k in vectors if k.lower().endswith("offsets")]:
            raise InputError(f"{cuts[0]!r} seems to cut the points into parts; save an array for each shape")
        key = _key(record, (*POINTS, "v") if _key(record, FACES) else POINTS)  # alone, v may be a velocity
        if key is None and (roles := find_roles(vectors)):
            columns = {
                k: np.array(list(map(_text, array))) if array.dtype.kind in "SU" else array
                for k, array in vectors.items()
                if len(array) == len(vectors[roles["x"]]) and array.dtype != object
            }
            return _titled(self._in_columns(columns, name), arrays)
        if key is None and (x := _key(arrays, ("x",))) and (y := _key(arrays, ("y",))):  # noqa: SIM102
            if arrays[x].shape == arrays[y].shape and arrays[x].ndim == 2 and min(arrays[x].shape) > 3:
                raise InputError(f"{x} and {y} are matrices; save the points as one array, a row each")
        if key is not None and (shapes := self._in(record[key], name)):
            self.options.notes["variables"] = key
            return _titled(self._completed(shapes, {k: v for k, v in arrays.items() if k != key}), arrays)
        found = {key: self._in(value, f"{name}-{key}" if name else key) for key, value in record.items()}
        found = {key: shapes for key, shapes in found.items() if shapes}
        # Beside real outlines, a tiny matrix is a rotation or a bounding box.
        large = {key: shapes for key, shapes in found.items() if max(map(len, shapes)) > 4} or found
        if small := [key for key in found if key not in large]:
            warn(UserWarning(f"left out as too small to be shapes: {', '.join(small)}"))
        if any(large):
            self.options.notes["variables"] = ", ".join(large)[:200]
        shapes = [shape for group in large.values() for shape in group]
        return _titled([shapes[0].replace(name=name or None)] if len(shapes) == 1 else shapes, arrays)

    def _completed(self, shapes: list[Shape], others: dict[str, Array]) -> list[Shape]:
        """With the normals, faces and attributes that lie beside the points."""
        if (key := _key(others, NORMALS)) and others[key].ndim and (normals := self._in(others[key], "")):
            if len(normals) != len(shapes):
                raise InputError(f"{key!r} does not match the points")
            shapes = [shape.replace(normals=n.points) for shape, n in zip(shapes, normals, strict=True)]
            del others[key]
        if len(shapes) > 1:
            return shapes
        shape, key = shapes[0], _key(others, FACES)
        faces = others.pop(key) if key and others[key].ndim == 2 and shape.dim == 3 else None
        if faces is not None and (owner := _key(others, ("vertices",))):
            warn(UserWarning(f"read the points, and left out the separate mesh of {owner!r} and {key!r}"))
            faces = None
        extra = {k: v for k, v in others.items() if v.shape[:1] == (len(shape),) and v.dtype != object}
        shape = shape.replace(attributes={**shape.attributes, **extra})
        if faces is None:
            return [shape]
        if faces.dtype.kind not in "iuf" or (faces != np.rint(faces)).any():
            raise InputError(f"{key!r} must hold whole numbers")
        faces = (faces.T if faces.shape[1] != 3 == len(faces) else faces).astype(np.int64) - self.matlab
        return [Shape.from_mesh(shape.points, faces, attributes=shape.attributes).replace(name=shape.name)]


def _titled(shapes: list[Shape], arrays: Mapping[str, Array]) -> list[Shape]:
    """With the names and labels of any variable that has one for each shape."""
    for field, keys in (("name", NAMES), ("label", LABELS)):
        if (key := _key(arrays, keys)) and arrays[key].size == len(shapes):
            texts = map(_text, arrays[key].ravel(order="F").tolist())
            shapes = [shape.replace(**{field: text}) for shape, text in zip(shapes, texts, strict=True)]
    return shapes


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"
    return normalize("NFC", cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)).strip()


def _key(record: Mapping[str, object], wanted: tuple[str, ...]) -> str | None:
    keys = {key.lower(): key for key in record}
    return next((keys[key] for key in wanted if key in keys), None)
