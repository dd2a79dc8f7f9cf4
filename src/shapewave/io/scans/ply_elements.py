"""The PLY container: a header that lists elements, and their records in ASCII or binary."""

import re
import struct
from codecs import BOM_UTF8
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from os import SEEK_END
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from shapewave.arrays import Array, Ints
from shapewave.errors import InputError
from shapewave.spools import slices

TYPES = {
    "char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4",
    "float": "f4", "double": "f8", "int8": "i1", "uint8": "u1", "int16": "i2", "uint16": "u2",
    "int32": "i4", "uint32": "u4", "int64": "i8", "uint64": "u8", "float32": "f4", "float64": "f8",
}  # fmt: skip
LONGEST_HEADER = 1 << 20
BYTE_ORDERS = {"ascii": None, "binary_little_endian": "<", "binary_big_endian": ">"}


class Lists(NamedTuple):
    """A list property: the length of each record's list, and all their items end to end."""

    sizes: Ints
    items: Array


Records = dict[str, Array | Lists]


class _Property(NamedTuple):
    name: str
    item: str
    size: str | None  # the type of a list's length


@dataclass
class _Element:
    name: str
    count: int
    properties: list[_Property] = field(default_factory=list)


def read_elements(data: bytes) -> dict[str, Records]:
    order, elements, start = _header(data)
    return _Body(data[start:], order).read_all(elements)


def cloud_size(file: BinaryIO) -> int:
    """The vertices that `read_in_chunks` would give: none unless they come first, with no lists and no faces."""
    _, elements, _ = _header(file.read(LONGEST_HEADER))
    has_lists = any(p.size for element in elements if element.count for p in element.properties)
    return 0 if has_lists or not elements or elements[0].name != "vertex" else elements[0].count


def read_in_chunks(file: BinaryIO) -> Iterator[dict[str, Records]]:
    """Some vertices at a time, each with the elements that follow them all."""
    order, (vertex, *others), start = _header(file.read(LONGEST_HEADER))
    lines = (line for line in file if line.strip())
    width = sum(np.dtype(p.item).itemsize for p in vertex.properties)
    file.seek(start + bool(order) * min(width * vertex.count, file.seek(0, SEEK_END)))
    if not order and others:
        deque(islice(lines, vertex.count), 0)
    rest = _Body(file.read(), order).read_all(others) if others else {}
    file.seek(start)
    for rows in slices(vertex.count):
        count = len(range(vertex.count)[rows])
        data = file.read(width * count) if order else b"".join(islice(lines, count))
        yield rest | _Body(data, order).read_all([replace(vertex, count=count)])
    if not others:
        _Body(file.read(LONGEST_HEADER), order).read_all([])


def _header(data: bytes) -> tuple[str | None, list[_Element], int]:
    """The byte order, the elements, and where their records start."""
    end = re.search(rb"[\r\n]end_header[ \t]*(\r\n|\n|\r|\Z)", data)
    if not re.match(rb"(\xef\xbb\xbf)?\s*ply\s", data, re.IGNORECASE) or not end:
        raise InputError("not a PLY file: it needs a header from 'ply' to 'end_header'")
    layout = None
    elements: list[_Element] = []
    for line in data[: end.start()].splitlines():
        text = line.decode(errors="replace")
        match text.split():
            case ["format", name, _] if name in BYTE_ORDERS:
                layout = name
            case ["element", name, count] if count.isdecimal() and len(count) < 20:
                elements.append(_Element(name, int(count)))
            case ["property", "list", size, item, name] if elements and {size, item} <= TYPES.keys():
                elements[-1].properties.append(_Property(name, TYPES[item], TYPES[size]))
            case ["property", item, *words] if elements and words and item in TYPES:
                elements[-1].properties.append(_Property(" ".join(words), TYPES[item], None))
            case ["format" | "element" | "property", *_]:
                raise InputError(f"cannot understand the header line {text[:80]!r}")
    if layout is None:
        raise InputError("the header has no format line")
    return BYTE_ORDERS[layout], elements, end.end()


class _Body:
    """The records, read in turn. ASCII is first turned into doubles, and then read like binary."""

    def __init__(self, data: bytes, order: str | None) -> None:
        self.order, self.offset = order, 0
        try:
            self.data = (
                data
                if order
                else np.fromstring(data.replace(BOM_UTF8, b"").strip(b"\0\x1a \r\n"), sep=" ").tobytes()
            )
        except ValueError as error:
            raise InputError("the data below the header has something other than numbers") from error

    def read_all(self, elements: list[_Element]) -> dict[str, Records]:
        records = {element.name: self._read(element) for element in elements}
        if self.data[self.offset :].strip(b"\0\r\n " if self.order else b""):
            raise InputError("the file holds more data than its header lists")
        return records

    def _read(self, element: _Element) -> Records:
        if not element.count or not element.properties:
            return {}
        try:
            least = sum(self._stored(p.size or p.item).itemsize for p in element.properties)
            if element.count * least > len(self.data) - self.offset:
                raise EOFError
            return self._read_alike(element) or self._read_varied(element)
        except (EOFError, struct.error) as error:
            message = f"the file ends before the {element.count:,} {element.name} records its header lists"
            raise InputError(message) from error

    def _read_alike(self, element: _Element) -> Records | None:
        """All records at once, if their lists are as long as the first record's."""
        first, _ = self._walk(element, 1)
        fields: list[tuple[str, np.dtype[Any], tuple[int, ...]]] = []
        for index, (p, (_, items)) in enumerate(zip(element.properties, first, strict=True)):
            if p.size:
                fields.append((f"size{index}", self._stored(p.size), ()))
            fields.append((f"items{index}", self._stored(p.item), (len(items),)))
        dtype = np.dtype(fields)
        if element.count * dtype.itemsize > len(self.data) - self.offset:
            return None
        table = np.frombuffer(self.data, dtype, element.count, self.offset)
        lists = [(index, len(first[index][1])) for index, p in enumerate(element.properties) if p.size]
        if any((table[f"size{index}"] != size).any() for index, size in lists):
            return None
        self.offset += table.nbytes
        return {
            p.name: self._column(p, table[f"size{i}"] if p.size else [], table[f"items{i}"].reshape(-1))
            for i, p in enumerate(element.properties)
        }

    def _read_varied(self, element: _Element) -> Records:
        columns, self.offset = self._walk(element, element.count)
        return {
            p.name: self._column(p, *column) for p, column in zip(element.properties, columns, strict=True)
        }

    def _walk(self, element: _Element, count: int) -> tuple[list[tuple[list[int], list[float]]], int]:
        """The list sizes and items of each property over some records, and where those end."""
        columns: list[tuple[list[int], list[float]]] = [([], []) for _ in element.properties]
        codes = [(p.size and self._code(p.size), self._code(p.item)) for p in element.properties]
        order, offset = self.order or "=", self.offset
        for _ in range(count):
            for (size_code, item_code), (sizes, items) in zip(codes, columns, strict=True):
                size = 1
                if size_code:
                    (size,) = struct.unpack_from(order + size_code, self.data, offset)
                    offset += struct.calcsize(order + size_code)
                    if size < 0 or size % 1:
                        raise InputError(f"a list in the {element.name} records has length {size}")
                    sizes.append(size)
                layout = f"{order}{int(size)}{item_code}"
                items += struct.unpack_from(layout, self.data, offset)
                offset += struct.calcsize(layout)
        return columns, offset

    def _column(self, p: _Property, sizes: Array | list[int], items: Array | list[float]) -> Array | Lists:
        values = np.asarray(items)
        # Text keeps all of its digits, even where the header says float, or says uchar of a fraction.
        with np.errstate(invalid="ignore"):
            typed = values.astype("f8" if p.item[0] == "f" else p.item)
        if self.order or np.array_equal(typed, values):
            values = typed
        return Lists(np.asarray(sizes, dtype=np.int64), values) if p.size else values

    def _stored(self, kind: str) -> np.dtype[Any]:
        return np.dtype(self.order + kind if self.order else "f8")

    def _code(self, kind: str) -> str:
        """The `struct` code. NumPy calls 64-bit integers l on some platforms, which `struct` reads as 32."""
        dtype = self._stored(kind)
        return {"i8": "q", "u8": "Q", "i4": "i", "u4": "I"}.get(dtype.str[1:], dtype.char)
