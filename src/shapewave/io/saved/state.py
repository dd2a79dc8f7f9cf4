"""An object as plain arrays under dotted names, and back again.

An array, number or string is kept under its own name. Anything else has NAME.kind, and its parts as NAME.PART.
"""

import json
from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from pkgutil import resolve_name
from typing import Any

import numpy as np

from shapewave.arrays import Array
from shapewave.errors import InputError

# The only classes that a file can name, and their modules, which load on use.
KINDS = {
    **dict.fromkeys(["Affine", "Composed", "Inverted"], "geometry.transform"),
    "Warp": "geometry.warp",
    "Frame": "geometry.frame",
    "Page": "geometry.page",
    "Shape": "geometry.shape",
    "Wave": "wave.wave",
    "FittedWave": "reconstruction.fitting",
    "Specimens": "spaces.specimens",
    "Alignment": "spaces.alignment",
    "Span": "spaces.span",
    "ShapePCA": "spaces.pca",
    "ShapeClassifier": "spaces.classifier",
    "ShapeDictionary": "spaces.dictionary",
    "ShapeIndex": "spaces.index",
}
# What a wave's constructor takes, and what is set on it afterwards.
WAVE_ARGUMENTS = ["shape", "tau", "lam", "amplitudes"]
WAVE_ATTRIBUTES = {"Wave": [], "FittedWave": ["areas", "bends", "noise", "strays"]}
UNSAVED_PARAMETERS = {"workers", "shapes"}


def class_of(kind: str) -> Any:
    return resolve_name(f"shapewave.{KINDS[kind]}:{kind}")


def is_known(item: object) -> bool:
    return type(item).__name__ in KINDS and class_of(type(item).__name__) is type(item)


def flattened(item: Any, prefix: str = "") -> dict[str, Array]:
    if np.isscalar(item) or (isinstance(item, np.ndarray) and item.dtype != object):
        return {prefix.removesuffix("."): np.asarray(item)}
    kind, parts = _taken_apart(item)
    arrays = {prefix + "kind": np.array(kind)}
    for name, part in parts.items():
        arrays |= flattened(part, f"{prefix}{name}.")
    return arrays


def rebuilt(arrays: Mapping[str, Array], prefix: str = "") -> Any:
    def part(name: object) -> Any:
        return rebuilt(arrays, f"{prefix}{name}.")

    if (key := prefix.removesuffix(".")) in arrays:
        array = arrays[key]
        return array if array.ndim else array.item()
    match kind := str(arrays[prefix + "kind"]):
        case "None":
            return None
        case "plain":
            return json.loads(part("json"))
        case "list":
            return [part(number) for number in range(part("length"))]
        case "tuple":
            return tuple(part("items"))
        case "objects":
            return np.fromiter(part("items"), object).reshape(part("shape"))
        case "dict":
            return {name: part(number) for number, name in enumerate(part("names"))}
    cls = class_of(kind)
    if isinstance(cls, type) and is_dataclass(cls):
        # A field that was added after the file was saved takes its default.
        absent = {
            field.name
            for field in fields(cls)
            if field.default is not MISSING
            and not {prefix + field.name, f"{prefix}{field.name}.kind"} & arrays.keys()
        }
        return cls(**{field.name: part(field.name) for field in fields(cls) if field.name not in absent})
    if kind in WAVE_ATTRIBUTES:
        item = cls(**{name: part(name) for name in WAVE_ARGUMENTS})
        vars(item).update({name: part(name) for name in WAVE_ATTRIBUTES[kind]})
    else:
        item = cls(**part("parameters"))
        vars(item).update(part("learned"))
    return item


def _taken_apart(item: Any) -> tuple[str, dict[Any, Any]]:
    if item is None:
        return "None", {}
    if isinstance(item, np.ndarray):
        return "objects", {"items": list(item.flat), "shape": item.shape}
    if isinstance(item, tuple | set | frozenset):
        return "tuple", {"items": list(item)}
    if isinstance(item, Mapping):
        return "dict", {"names": list(item), **dict(enumerate(item.values()))}
    if isinstance(item, list):
        values = [value.item() if isinstance(value, np.generic) else value for value in item]
        if all(isinstance(value, str | int | float | None) for value in values):
            return "plain", {"json": json.dumps(values)}  # one entry, even for thousands of names
        return "list", {"length": len(item), **dict(enumerate(item))}
    kind = type(item).__name__
    if not is_known(item):
        raise InputError(f"cannot save an object of type {kind}")
    if is_dataclass(item):
        return kind, {field.name: getattr(item, field.name) for field in fields(item)}
    if kind in WAVE_ATTRIBUTES:
        return kind, {name: getattr(item, name) for name in WAVE_ARGUMENTS + WAVE_ATTRIBUTES[kind]}
    parameters = item.get_params(deep=False)
    return kind, {
        "parameters": {name: value for name, value in parameters.items() if name not in UNSAVED_PARAMETERS},
        "learned": {name: value for name, value in vars(item).items() if name.endswith("_")},
    }
