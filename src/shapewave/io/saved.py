"""`save` and `load`: results in one versioned .npz of plain arrays, so that loading never runs code."""

import zipfile
import zlib
from dataclasses import fields
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from shapewave.arrays import Array
from shapewave.errors import InputError
from shapewave.geometry.transform import Transform
from shapewave.io.atomic import replacing

VERSION = 1
MAX_UNPACKED_BYTES = 1 << 32
# The only classes that a file can name.
KINDS = {
    "Affine": "shapewave.geometry.transform:Affine",
    "Composed": "shapewave.geometry.transform:Composed",
    "Inverted": "shapewave.geometry.transform:Inverted",
    "Warp": "shapewave.geometry.warp:Warp",
}


def save(path: str | PathLike[str], item: Transform) -> None:
    """Keep a transform in a .npz file, which appears whole or not at all."""
    if type(item).__name__ not in KINDS:
        raise InputError(f"can save a transform, not {type(item).__name__}")
    arrays = {"shapewave": np.array(VERSION), **_flattened(item, "")}
    with replacing(Path(path)) as file:
        np.savez(file, allow_pickle=False, **arrays)


def load(path: str | PathLike[str]) -> Transform:
    """What `save` kept."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"it unpacks past the limit of {MAX_UNPACKED_BYTES:,} bytes")
        with np.load(path, allow_pickle=False) as arrays:
            if arrays["shapewave"] > VERSION:
                raise InputError("it was saved by a later release of shapewave")
            item: Transform = _rebuilt(arrays, "")
            return item
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (
        KeyError,
        ValueError,
        TypeError,
        EOFError,
        RecursionError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(f"{path}: this is not a whole file from shapewave's save") from error


def _flattened(item: Any, prefix: str) -> dict[str, Array]:
    arrays = {prefix + "kind": np.array(type(item).__name__)}
    for field in fields(item):
        value, key = getattr(item, field.name), prefix + field.name
        arrays |= _flattened(value, key + ".") if isinstance(value, Transform) else {key: np.asarray(value)}
    return arrays


def _rebuilt(arrays: Any, prefix: str) -> Any:
    kind = resolve_name(KINDS[str(arrays[prefix + "kind"])])
    keys = {field.name: prefix + field.name for field in fields(kind)}
    return kind(
        **{
            name: arrays[key][()] if key in arrays else _rebuilt(arrays, key + ".")
            for name, key in keys.items()
        }
    )
