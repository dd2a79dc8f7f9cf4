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
    """Keep an object in a .npz file of plain arrays, which appears whole or not at all.

    Parameters
    ----------
    path : str or path
        The file to write.
    item : object
        A Shape, Curves, Mesh, Wave, Transform, Registration, model or index.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> sw.save("fish.npz", sw.Wave(examples.fish()))
    >>> len(sw.load("fish.npz"))
    600
    """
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
    """Open a file that `save` wrote, in this release or an earlier one. No code in it is run.

    Parameters
    ----------
    path : str or path
        The file to read.

    Returns
    -------
    object
        What was saved. A model gives the answers that it gave then.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> sw.save("fish.npz", examples.fish())
    >>> sw.load("fish.npz")
    Shape('fish', 600 oriented points, 2D)
    """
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
        if arrays["shapewave"] == 1:
            return from_record(*format_1.migrated(arrays))
        return from_record(json.loads(arrays["record"].item()), arrays)
