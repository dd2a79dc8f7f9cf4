"""The Point Cloud Library's PCD. pypcd4 would accept truncated files, and mix up compressed vector fields."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from shapewave.arrays import Array
from shapewave.errors import InputError, warn
from shapewave.geometry.shape import Shape
from shapewave.io.columns import shape_from_columns, unused_name
from shapewave.io.extras import optional
from shapewave.io.limits import check_point_count
from shapewave.io.options import ReadOptions
from shapewave.io.roles import COLORS
from shapewave.io.scans.mesh_text import lines_of, numbers
from shapewave.io.scans.sensors import with_viewpoint

TYPES = {"f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"}
MAX_COLUMNS = 10_000
LZF_RATIO = 88  # at best, three bytes stand for 264
OPAQUE = 0xFF000000
# What writers put when they know no pose: the identity, the same with w last, and zeros.
NO_POSE = [(0, 0, 0, 1, 0, 0, 0), (0, 0, 0, 0, 0, 0, 1), (0, 0, 0, 0, 0, 0, 0)]


class _Field(NamedTuple):
    name: str
    kind: np.dtype[Any]
    width: int

    @property
    def size(self) -> int:
        return self.width * self.kind.itemsize


def read_pcd(path: Path, options: ReadOptions) -> Shape:
    data = path.read_bytes()
    end = re.search(rb"[\r\n][ \t]*DATA[ \t]+(ascii|binary|binary_compressed)[ \t]*(\r\n|\n|\r)", data, re.I)
    if not end:
        raise InputError("not a PCD file: its header must end with DATA ascii, binary or binary_compressed")
    header = {key.upper(): words for key, *words in map(str.split, lines_of(data[: end.start()]))}
    fields, count, organised = _layout(header)
    read = {b"ascii": _text, b"binary": _binary, b"binary_compressed": _compressed}[end[1].lower()]

    columns: dict[str, Array] = {}
    for field, values in zip(fields, read(data[end.end() :], fields, count), strict=True):
        if field.name.lower() in ("rgb", "rgba") and field.size == 4:
            columns.update(zip(COLORS, _unpacked(values, field).T, strict=True))
        elif field.name != "_":  # padding
            columns[unused_name(field.name, columns)] = values[:, 0] if field.width == 1 else values
    with np.errstate(invalid="ignore"):  # a signalling NaN
        shape = with_viewpoint(shape_from_columns(columns), _sensor_origin(header))
    options.notes["fields"] = " ".join(field.name for field in fields if field.name != "_")
    if organised:  # an image, in which NaN marks the pixels that saw nothing
        shape = shape.select(np.flatnonzero(~np.isnan(shape.points).any(axis=1)))
        options.notes["organised"] = f"{count - len(shape):,} of {count:,} pixels are empty"
    return shape


def _sensor_origin(header: dict[str, list[str]]) -> tuple[float, ...] | None:
    """VIEWPOINT's translation. As in PCL's normal estimation, it is in the points' frame, and moves nothing."""
    try:
        pose = tuple(map(float, header.get("VIEWPOINT", NO_POSE[0])))
    except ValueError:
        pose = ()
    if len(pose) != 7:
        warn(UserWarning("VIEWPOINT is not seven numbers, so it is left out"))
        return None
    return None if pose in NO_POSE else pose[:3]


def _layout(header: dict[str, list[str]]) -> tuple[list[_Field], int, bool]:
    try:
        names = header["FIELDS"]
        kinds = [kind.lower() + size for kind, size in zip(header["TYPE"], header["SIZE"], strict=True)]
        widths = [int(width) for width in header.get("COUNT", ["1"] * len(names))]
        if not (set(kinds) <= TYPES and min(widths) > 0 and sum(widths) <= MAX_COLUMNS):
            raise ValueError
        fields = [_Field(n, np.dtype("<" + k), w) for n, k, w in zip(names, kinds, widths, strict=True)]
        height = int(header.get("HEIGHT", ["1"])[0])
        count = int(header["POINTS"][0]) if "POINTS" in header else int(header["WIDTH"][0]) * height
    except (LookupError, ValueError) as error:
        raise InputError(
            "the header needs POINTS, and FIELDS that each have a valid SIZE, TYPE and COUNT"
        ) from error
    check_point_count(count)
    return fields, count, height > 1


def _text(data: bytes, fields: list[_Field], count: int) -> list[Array]:
    sizes, items = numbers(lines_of(data), "point")
    ends = np.cumsum([field.width for field in fields])
    if len(sizes) != count or (sizes != ends[-1]).any():
        raise InputError(f"the file does not hold the {count:,} rows of {ends[-1]} numbers its header lists")
    return np.split(items.reshape(count, -1), ends[:-1], axis=1)


def _binary(data: bytes, fields: list[_Field], count: int) -> list[Array]:
    record = np.dtype([(str(i), field.kind, (field.width,)) for i, field in enumerate(fields)])
    _check_length(len(data), count * record.itemsize, count)  # PCL pads the file to a whole page
    records = np.frombuffer(data, record, count)
    return [records[str(i)] for i in range(len(fields))]


def _compressed(data: bytes, fields: list[_Field], count: int) -> list[Array]:
    """Two lengths, then LZF of one field after another."""
    packed, size = int.from_bytes(data[:4], "little"), int.from_bytes(data[4:8], "little")
    starts = np.cumsum([0, *(count * field.size for field in fields)])
    _check_length(len(data), 8 + packed, count)
    _check_length(min(size, LZF_RATIO * packed), starts[-1], count)
    lzf = optional("lzf")
    try:
        plain = lzf.decompress(data[8 : 8 + packed], int(starts[-1]))
    except ValueError:
        plain = None
    if plain is None or len(plain) != size:
        raise InputError("the compressed data is damaged")
    return [
        np.frombuffer(plain, field.kind, count * field.width, start).reshape(count, -1)
        for field, start in zip(fields, starts[:-1], strict=True)
    ]


def _check_length(length: int, needed: int, count: int) -> None:
    if length < needed:
        raise InputError(f"the file ends before the {count:,} points its header lists")


def _unpacked(values: Array, field: _Field) -> Array:
    """Red, green and blue, from the bits of 0xAARRGGBB."""
    if values.dtype != field.kind:  # text, where opaque colours are written as integers even under TYPE F
        with np.errstate(all="ignore"):
            whole = (field.kind.kind != "f") | ((values >= OPAQUE) & (values < 1 << 32))
            values = np.where(whole, values.astype(np.int64).astype("<u4"), values.astype("<f4").view("<u4"))
    return np.ascontiguousarray(values).view(np.uint8).reshape(len(values), -1)[:, 2::-1]
