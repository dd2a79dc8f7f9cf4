"""`save` and `load`: results in one versioned .npz of plain arrays, so that loading never runs code."""

import json
import zipfile
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import read_array

from shapewave.errors import InputError, naming
from shapewave.io.atomic import replacing
from shapewave.io.damage import refusing
from shapewave.io.limits import open_zip
from shapewave.io.saved import format_1
from shapewave.io.saved.records import as_json, from_record, to_record

VERSION = 2


def save(path: str | PathLike[str], item: object) -> None:
    """Keep a shape, wave, transform, model or index in a .npz file, which appears whole or not at all."""
    arrays = {"shapewave": np.array(VERSION)}
    arrays["record"] = np.array(as_json(to_record(item, arrays)).encode())
    with replacing(Path(path)) as file:
        np.savez(file, allow_pickle=False, **arrays)


def is_saved(path: Path) -> bool:
    """Whether a file is for `load`, and not a .npz of points. A damaged .npz is, so that `load` says so."""
    if path.suffix.lower() != ".npz":
        return False
    try:
        with refusing("no zip"), zipfile.ZipFile(path) as archive:
            return "shapewave.npy" in archive.namelist()
    except InputError:
        return True


def load(path: str | PathLike[str]) -> Any:
    """What `save` kept."""
    with (
        naming(path),
        Path(path).open("rb") as file,
        refusing("this is not a whole file from shapewave's save"),
        open_zip(file) as archive,
    ):
        arrays = {
            name.removesuffix(".npy"): read_array(archive.open(name), allow_pickle=False)
            for name in archive.namelist()
        }
        if arrays["shapewave"] > VERSION:
            raise InputError("it was saved by a later release of shapewave")
        record = (
            format_1.migrated(arrays) if arrays["shapewave"] == 1 else json.loads(arrays["record"].item())
        )
        return from_record(record, arrays)
