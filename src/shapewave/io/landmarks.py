"""Files of landmarks: tpsDig, 3D Slicer and tables."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from shapewave.errors import InputError
from shapewave.geometry.foreign import Geometry, as_shape
from shapewave.geometry.shape import Shape
from shapewave.io.atomic import replacing
from shapewave.io.formats import by_extension, extension, shapes_in
from shapewave.io.options import ReadOptions
from shapewave.io.tables.slicer import write_fcsv, write_markups
from shapewave.io.tables.specimens import as_text
from shapewave.io.tables.text import write_long_table
from shapewave.io.tables.tps import write_tps

SLICER = {".mrk.json": write_markups, ".fcsv": write_fcsv}  # these hold one specimen, in 3D
WRITTEN: dict[str, Callable[..., None]] = {".tps": write_tps, ".csv": write_long_table, **SLICER}


def read_landmarks(path: str | PathLike[str]) -> list[Shape]:
    """Read the landmarks of each specimen in a .tps, .mrk.json, .fcsv or a table.

    Parameters
    ----------
    path : str or path
        Its extension chooses the format.

    Returns
    -------
    list of Shape
        With a row for each landmark, which is NaN if it is missing, and their names as the attribute `landmark`.

    Examples
    --------
    >>> import shapewave as sw
    >>> sw.write_landmarks("wing.tps", [[[0, 0], [4, 1], [2, 3]]])
    >>> sw.read_landmarks("wing.tps")[0].points.tolist()
    [[0.0, 0.0], [4.0, 1.0], [2.0, 3.0]]
    """
    shapes = shapes_in(Path(path), ReadOptions(landmarks=True))
    if any(shape.boundary for shape in shapes):
        raise InputError(f"{path}: it holds a boundary, and not landmarks")
    return list(map(_labelled, shapes))


def write_landmarks(path: str | PathLike[str], specimens: Sequence[Geometry]) -> None:
    """Write landmarks as .tps or .csv, which geomorph reads, or those of one specimen as .mrk.json or .fcsv.

    Parameters
    ----------
    path : str or path
        Its extension chooses the format.
    specimens : list of Shape or array_like (k, d)
        A table has a row for each landmark, with the attributes that all specimens have.

    Examples
    --------
    >>> import shapewave as sw
    >>> sw.write_landmarks("skull.mrk.json", [[[0, 0, 1], [4, 1, 0]]])
    >>> len(sw.read_landmarks("skull.mrk.json")[0])
    2
    """
    path, shapes = Path(path), [_labelled(as_shape(specimen)) for specimen in specimens]
    writer = by_extension(WRITTEN, path, "write landmarks to")
    if len({shape.dim for shape in shapes}) != 1:
        raise InputError("give a list with the landmarks of each specimen, all 2D or all 3D")
    if extension(path) in SLICER and (len(shapes), shapes[0].dim) != (1, 3):
        raise InputError(f"{path}: Slicer's files hold one specimen in 3D; use .tps or .csv")
    named = [shape.replace(name=shape.name or str(number)) for number, shape in enumerate(shapes, 1)]
    with replacing(path) as file:
        writer(file, *named)


def _labelled(shape: Shape) -> Shape:
    """With each landmark's name as text, which by default is its number."""
    labels = as_text(shape.attributes.get("landmark", np.arange(1, len(shape) + 1)))
    return shape.replace(attributes={**shape.attributes, "landmark": labels})
