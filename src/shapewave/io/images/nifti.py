"""NIfTI-1 and NIfTI-2 volumes, through nibabel."""

import gzip
import io
import logging
import math
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from shapewave.arrays import Array
from shapewave.errors import InputError
from shapewave.geometry.frame import Frame
from shapewave.geometry.sampling.masks import check_size
from shapewave.geometry.shape import Shape
from shapewave.io.damage import refusing
from shapewave.io.extras import optional
from shapewave.io.images.outlining import outline
from shapewave.io.images.pixels import as_rows
from shapewave.io.images.segmenting import Picture
from shapewave.io.limits import check_unpacked
from shapewave.io.options import ReadOptions

UNITS = {1: "m", 2: "mm", 3: "um"}  # by the low three bits of xyzt_units
PLACING = (
    "dim", "pixdim", "qform_code", "sform_code", "srow_x", "srow_y", "srow_z",
    "quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z",
)  # fmt: skip
LONGEST_HEADER = 540
CHUNK = 1 << 24
# For nibabel's notes on the header fields that it repairs.
SILENT = logging.Logger("nifti", logging.CRITICAL + 1)


def read_nifti(path: Path, options: ReadOptions) -> Shape | list[Shape]:
    with path.open("rb") as file, refusing("the NIfTI is damaged or truncated"), np.errstate(all="ignore"):
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        header = _header(stream.read(LONGEST_HEADER))
        frame = _frame(header)
        values = _values(stream, header).reshape(frame.size)
    return outline(Picture(as_rows(values)[..., None], on_zero=True), frame, options)


def save_nifti(file: BinaryIO | gzip.GzipFile, values: Array, frame: Frame) -> None:
    nibabel, affine = optional("nibabel"), frame.matrix
    # Most tools expect NIfTI-1, but its affine is in float32 and its sizes in int16.
    fits = (
        np.abs(affine.astype(np.float32) - affine).max() < min(frame.spacing) / 1000
        and max(frame.size) < 1 << 15
    )
    source = dict(frame.header)
    if source:
        values = values.reshape(source["dim"][1 : 1 + source["dim"][0]])
    image = (nibabel.Nifti1Image if fits else nibabel.Nifti2Image)(values, None)
    image.header.set_qform(affine, frame.space)
    image.header.set_sform(affine, frame.space)
    for name, value in source.items():  # programs differ in which of the two forms they place a volume by
        image.header[name] = value
    image.header["xyzt_units"] = {unit: code for code, unit in UNITS.items()}.get(frame.unit or "", 0)
    image.to_stream(file)


def _header(start: bytes) -> Any:
    nibabel = optional("nibabel")
    for kind in (nibabel.Nifti1Header, nibabel.Nifti2Header):
        if kind.may_contain_header(start):
            header = kind(start[: kind.sizeof_hdr], check=False)
            header.check_fix(logger=SILENT)
            if header["magic"] != kind.single_magic:
                raise InputError("it is only a header, whose voxels are in another file")
            header.set_data_offset(max(header.get_data_offset(), kind.single_vox_offset))
            return header
    raise InputError("not a NIfTI file")


def _frame(header: Any) -> Frame:
    shape, affine = header.get_data_shape(), header.get_best_affine()
    space = int(header["sform_code"] or header["qform_code"])
    if not space:  # method 1 of nifti1.h; nibabel guesses at Analyze's
        affine = np.diag([*header["pixdim"][1:4], 1.0])
    if min(shape) < 1:
        raise InputError("its header gives it no voxels")
    if (count := math.prod(shape[3:])) > 1:
        raise InputError(f"it holds {count:,} volumes; save one alone")
    size = (*shape, 1, 1)[:3]
    if size[2] == 1 and not affine[2, :2].any():  # a single plane at one z is an image
        size = size[:2]
    check_size(size)
    frame = Frame.from_affine(size, affine, UNITS.get(int(header["xyzt_units"]) & 7), space or 1)
    return replace(frame, header=tuple((name, header[name].tolist()) for name in PLACING))


def _values(stream: BinaryIO | gzip.GzipFile, header: Any) -> Array:
    dtype = header.get_data_dtype()
    if dtype.kind not in "iuf":
        raise InputError(f"its voxels are {header.get_value_label('datatype')}, not real numbers")
    end = header.get_data_offset() + math.prod(header.get_data_shape()) * dtype.itemsize
    check_unpacked(end)
    # In chunks, so that memory follows what the file has. Asking for one byte more makes gzip check its sum.
    data = io.BytesIO()
    stream.seek(0)
    while chunk := stream.read(min(CHUNK, end + 1 - data.tell())):
        data.write(chunk)
    if data.tell() < end:
        raise ValueError(f"its header needs {end:,} bytes, and it has {data.tell():,}")
    values: Array = header.data_from_fileobj(data)
    if values.dtype.kind != dtype.kind and np.abs(values - np.rint(values)).max() < 0.01:
        return np.asarray(np.rint(values))  # labels that were stored with a scale factor
    return values
