"""`save` and `load`: results in one versioned .npz of plain arrays, so that loading never runs code."""

import zipfile
from os import PathLike
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from shapewave.errors import InputError, naming
from shapewave.io.atomic import replacing
from shapewave.io.folders import ZIP_ERRORS, check_unpacked_size
from shapewave.io.state import flattened, is_known, rebuilt

VERSION = 1
# A wrong entry fails in whatever first uses it, and NumPy allocates what an array's header claims.
DAMAGE = (*ZIP_ERRORS, LookupError, TypeError, AttributeError, MemoryError, SyntaxError, TokenError)


def save(path: str | PathLike[str], item: object) -> None:
    """Keep a shape, wave, transform, model or index in a .npz file, which appears whole or not at all."""
    if not is_known(item):
        raise InputError(f"can save a shape, wave, transform, model or index, not {type(item).__name__}")
    arrays = {"shapewave": np.array(VERSION), **flattened(item)}
    with replacing(Path(path)) as file:
        np.savez(file, allow_pickle=False, **arrays)


def is_saved(path: Path) -> bool:
    """Whether a file is for `load`, and not a .npz of points. A damaged .npz is, so that `load` says so."""
    if path.suffix.lower() != ".npz":
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return "shapewave.npy" in archive.namelist()
    except (OSError, *ZIP_ERRORS):
        return True


def load(path: str | PathLike[str]) -> Any:
    """What `save` kept."""
    with naming(path):
        try:
            with zipfile.ZipFile(path) as archive:
                check_unpacked_size(archive)
            with np.load(path, allow_pickle=False) as file:
                arrays = dict(file)
            if arrays["shapewave"] > VERSION:
                raise InputError("it was saved by a later release of shapewave")
            return rebuilt(arrays)
        except InputError:
            raise
        except DAMAGE as error:
            raise InputError("this is not a whole file from shapewave's save") from error
