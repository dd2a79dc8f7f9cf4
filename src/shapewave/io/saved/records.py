"""An object as a record of the schema, which is JSON that names its arrays, and back again."""

import json
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from pkgutil import resolve_name
from typing import Any

import numpy as np

from shapewave.arrays import Array
from shapewave.errors import InputError

SCHEMA = tomllib.loads((files(__package__) / "schema.toml").read_text(encoding="utf-8"))
SCALARS = {"bool": bool, "int": int, "float": float, "str": str, "complex": complex}


def to_record(item: object, arrays: dict[str, Array], prefix: str = "") -> dict[str, Any]:
    """Adds the item's arrays to `arrays`, under dotted names."""
    kind = type(item).__name__
    if kind not in SCHEMA or _class_of(kind) is not type(item):
        raise InputError(f"can save a shape, boundary, wave, transform, registration or model, not {kind}")

    def encoded(fields: dict[str, str], suffix: str = "") -> dict[str, Any]:
        values = {key: getattr(item, key + suffix, None) for key in fields}
        return {key: _encoded(values[key], fields[key].rstrip("?"), arrays, prefix + key) for key in fields}

    record = {"kind": kind, **encoded(SCHEMA[kind]["fields"])}
    if learned := SCHEMA[kind].get("learned"):
        record["learned"] = encoded(learned, "_") if hasattr(item, next(iter(learned)) + "_") else None
    return record


def from_record(record: Mapping[str, Any], arrays: Mapping[str, Array]) -> Any:
    """Raises for a field that is missing, or that does not have its type and sizes."""
    layout, sizes = SCHEMA[record["kind"]], {"2": 2, "3": 3}
    values = {name: _decoded(record[name], kind, arrays, sizes) for name, kind in layout["fields"].items()}
    if sizes.get("d", 2) not in (2, 3):
        raise ValueError("its points are neither 2D nor 3D")
    item = _class_of(record["kind"])(**values)
    if "learned" in layout and record["learned"] is not None:
        for name, kind in layout["learned"].items():
            setattr(item, name + "_", _decoded(record["learned"][name], kind, arrays, sizes))
    return item


def as_json(record: Mapping[str, Any]) -> str:
    def plain(value: object) -> Any:
        if not isinstance(value, np.generic | set | frozenset):
            raise InputError(f"cannot save an object of type {type(value).__name__}")
        return value.item() if isinstance(value, np.generic) else sorted(value)

    return json.dumps(record, default=plain)


def _class_of(kind: str) -> Any:
    return resolve_name(f"shapewave.{SCHEMA[kind]['module']}:{kind}")


def _encoded(value: Any, kind: str, arrays: dict[str, Array], name: str) -> Any:
    if value is None or kind == "json":
        return value
    if kind in SCALARS:
        return SCALARS[kind](value)
    if kind == "columns":
        return [[key, _encoded(value[key], "any[]", arrays, f"{name}.{i}")] for i, key in enumerate(value)]
    if kind.startswith("["):
        return [to_record(part, arrays, f"{name}.{i}.") for i, part in enumerate(value)]
    if not kind.endswith("]"):
        return to_record(value, arrays, f"{name}.")
    if (array := np.asarray(value)).dtype == object:  # which NumPy would pickle
        return {"items": list(array.flat), "shape": array.shape}
    arrays[name] = array
    return name


def _decoded(value: Any, kind: str, arrays: Mapping[str, Array], sizes: dict[str, int]) -> Any:
    if value is None and kind.endswith("?"):
        return None
    match kind.rstrip("?]").partition("["):
        case "json", _, _:
            return _with_tuples(value)
        case "columns", _, _:
            return {key: _array(entry, arrays) for key, entry in value}
        case "", _, member:
            return [_decoded(part, member, arrays, sizes) for part in value]
        case element, "[", letters:
            array, axes = _array(value, arrays), letters.split(",")
            if letters != "..." and (
                array.ndim != len(axes)
                or array.shape != tuple(map(sizes.setdefault, axes, array.shape, strict=True))
            ):
                raise ValueError(f"an array of shape {array.shape} is no {kind}")
            return array.astype(SCALARS.get(element, array.dtype), casting="same_kind", copy=False)
        case name, _, _:
            item = value if name in SCALARS else from_record(value, arrays)
            if not {base.__name__ for base in type(item).__mro__} & {*name.split("|")}:
                raise ValueError(f"a {type(item).__name__} is no {name}")
            return item


def _array(entry: Any, arrays: Mapping[str, Array]) -> Array:
    if isinstance(entry, str):
        return arrays[entry]
    return np.fromiter(_with_tuples(entry["items"]), object).reshape(entry["shape"])


def _with_tuples(value: Any) -> Any:
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value
