"""NumPy and MATLAB files. Nothing in them is unpickled, and no header is taken at its word."""

import io
import math
import shutil
import warnings
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy

from shapewave.arrays import Array
from shapewave.errors import InputError
from shapewave.geometry.curves import Curves
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.shape import Shape
from shapewave.io.columns import attributes_of, curve_columns, role_columns, unused_name
from shapewave.io.damage import refusing
from shapewave.io.limits import open_zip
from shapewave.io.options import ReadOptions
from shapewave.io.roles import AXES, NORMALS
from shapewave.io.tables.mat_check import checked_names
from shapewave.io.tables.unnamed import is_evident
from shapewave.io.tables.variables import Variables

RESERVED = {"points", "normals", "faces", "shapewave", "file", "allow_pickle"}  # the last two by np.savez


def read_npy(path: Path, options: ReadOptions) -> Shape | list[Shape]:
    with path.open("rb") as file, refusing("this is not a whole .npy file"):
        array = _array_in(file)
    return Variables(options, matlab=False).read({"": array})


def read_npz(path: Path, options: ReadOptions) -> Shape | list[Shape]:
    arrays = {}
    with path.open("rb") as file, refusing("this is not a whole .npz file"), open_zip(file) as archive:
        if "shapewave.npy" in archive.namelist():
            raise InputError("this was made by shapewave's save; open it with sw.load")
        for entry in archive.infolist():
            with archive.open(entry) as packed, io.BytesIO() as content:
                shutil.copyfileobj(packed, content)  # the entry's stated size is only a claim too
                arrays[entry.filename.removesuffix(".npy")] = _array_in(content)
    return Variables(options, matlab=False).read(arrays)


def read_mat(path: Path, options: ReadOptions) -> Shape | list[Shape]:
    from scipy.io import matlab

    # Of a VAX's or Cray's numbers. The filter stays, since taking one off is not safe among threads.
    warnings.filterwarnings("error", "We do not support byte ordering", module="scipy.io.matlab")
    file = io.BytesIO(content := path.read_bytes())
    with refusing("this is not a whole .mat file"), np.errstate(invalid="raise"):
        version, _ = matlab.matfile_version(file)
        if version == 2:
            raise InputError("this is MATLAB's v7.3, which is HDF5; save it again with save(name, '-v7')")
        names = checked_names(content) if version else None
        found = matlab.loadmat(file, variable_names=names, simplify_cells=True, spmatrix=False)
    return Variables(options, matlab=True).read({k: v for k, v in found.items() if not k.startswith("__")})


def write_npy(file: BinaryIO, item: Shape | Curves | Mesh) -> None:
    """(n, d), or (n, 2d) with normals. Where those could be misread, the columns are named fields."""
    columns = role_columns(item, AXES + NORMALS)
    if "nx" not in columns or (len(columns["x"]) > 3 and is_evident(columns)):
        np.save(file, np.column_stack(list(columns.values())))
    else:
        np.save(file, np.rec.fromarrays(list(columns.values()), names=list(columns)))


def write_npz(file: BinaryIO, item: Shape | Curves | Mesh) -> None:
    if isinstance(item, Shape):
        arrays = {"points": item.points} | ({} if item.normals is None else {"normals": item.normals})
    else:
        parts = {"faces": item.faces} if isinstance(item, Mesh) else curve_columns(item)
        arrays = {"points": item.vertices, **parts}
    for name, values in attributes_of(item).items():
        plain = values.astype(str) if values.dtype == object else values
        arrays[unused_name(name, RESERVED | arrays.keys())] = plain
    np.savez(file, **arrays)  # type: ignore[arg-type]


def _array_in(file: BinaryIO) -> Array:
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    head = io.BytesIO(file.read(1 << 16))  # the header's own length is a claim
    read_header = npy.read_array_header_1_0 if npy.read_magic(head) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(head)
    if dtype.hasobject:
        raise InputError("it holds pickled objects, which could run code; use np.savez, an array a shape")
    if math.prod(map(abs, shape)) * max(dtype.itemsize, 1) > size - head.tell():
        raise ValueError("its header claims more than the file holds")
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)
