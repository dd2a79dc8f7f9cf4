"""A MAT-file's structure, checked first: SciPy allocates what a header claims, and crashes on a wrong type.

The layouts are in MathWorks' "MAT-File Format". Level 5 has tagged elements, of which arrays hold others.
What SciPy only warns about is refused here, since a warning cannot be caught in one thread alone.
"""

import math
import struct
import zlib
from collections import Counter
from collections.abc import Iterator

from shapewave.errors import InputError
from shapewave.io.limits import check_unpacked

MATRIX, COMPRESSED = 14, 15
DATA_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
CELL, STRUCT, OBJECT, CHAR, SPARSE, FUNCTION, OPAQUE = 1, 2, 3, 4, 5, 16, 17
COMPLEX = 0x800
MAX_EMPTY = 1 << 20  # rows of an array with no columns, for which SciPy makes empty strings
SCIPY_KEYS = ["__header__", "__version__", "__globals__"]
LEVEL_4_ITEM_BYTES = (8, 4, 4, 2, 2, 1)


def names_in_level_4(content: bytes) -> list[str]:
    """Each matrix has five integers, a name and its numbers. The first integer's digits are its type."""
    order = "<" if 0 <= struct.unpack_from("<i", content)[0] <= 5000 else ">"
    names, at = [], 0
    while at < len(content):
        kind, rows, columns, imaginary, name_length = struct.unpack_from(order + "5I", content, at)
        if kind >= 2000:
            raise ValueError("its numbers are not in IEEE format")
        parts = 2 if imaginary == 1 and kind % 10 != 2 else 1  # a sparse matrix has a column for them
        start = at + 20 + name_length
        names.append(content[at + 20 : start].strip(b"\0").decode("latin1"))
        at = start + rows * columns * parts * LEVEL_4_ITEM_BYTES[kind // 10 % 100]
        if at > len(content) or max(rows, columns) > max(len(content), MAX_EMPTY):
            raise ValueError("a header claims more than the file holds")
    return _distinct(names)


def names_in_level_5(content: bytes) -> list[str]:
    """The variables, less MATLAB's own objects such as strings and tables, which SciPy cannot read."""
    order = "<" if content[126:128] == b"IM" else ">"
    names, unpacked = [], 0
    for kind, body in _elements(memoryview(content)[128:], order, padded=False):
        if kind == COMPRESSED:
            kind, size = struct.unpack(order + "II", zlib.decompressobj().decompress(body, 8))
            check_unpacked(unpacked := unpacked + size)
            body = memoryview(zlib.decompressobj().decompress(body, 8 + size))[8:]
        if kind != MATRIX or not body:
            raise ValueError("a variable is no array")
        names.append(_checked_name(body, order))
    return _distinct([name for name in names if name])


def _distinct(names: list[str]) -> list[str]:
    name, count = Counter([*SCIPY_KEYS, *names]).most_common(1)[0]
    if count > 1:
        raise InputError(f"two variables are named {name[:40]!r}")
    return names


def _elements(data: memoryview, order: str, *, padded: bool = True) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at < len(data):
        kind, size = struct.unpack_from(order + "II", data, at)
        if kind >> 16:  # up to four bytes share the tag
            kind, size, start, at = kind & 0xFFFF, kind >> 16, at + 4, at + 8
        else:
            start, at = at + 8, at + 8 + size + (-size % 8 if padded else 0)
        if start + size > min(at, len(data)):
            raise ValueError("a header claims more than the file holds")
        yield kind, data[start : start + size]


def _checked_name(data: memoryview, order: str) -> str:
    """An array must have just the elements that its class calls for: flags, size, name, data, then inner arrays."""
    kinds, parts = zip(*_elements(data, order), strict=True)
    flags, _ = struct.unpack(order + "II", parts[0])
    category, imaginary = flags & 0xFF, bool(flags & COMPLEX)
    sizes = (1, 1) if category in (OPAQUE, SPARSE) else _integers(parts[1], order)
    count = math.prod(sizes)
    plausible = len(sizes) >= 2 and math.prod(filter(None, sizes)) <= (len(data) if count else MAX_EMPTY)
    if category in (STRUCT, OBJECT):
        n_data = 5 if category == STRUCT else 6
        n_arrays = count * (len(parts[n_data - 1]) // _integers(parts[n_data - 2], order)[0])
    else:
        layouts = {
            CELL: (3, count),
            CHAR: (4, 0),
            SPARSE: (6 + imaginary, 0),
            FUNCTION: (3, 1),
            OPAQUE: (4, 1),
        }
        n_data, n_arrays = layouts.get(category, (4 + imaginary, 0))
    if not plausible or not CELL <= category <= OPAQUE or len(parts) != n_data + n_arrays:
        raise ValueError("an array's header does not match what it holds")
    if not set(kinds[:n_data]) <= DATA_TYPES or not set(kinds[n_data:]) <= {MATRIX}:
        raise ValueError("an element is of an unknown type")
    for inner in filter(None, parts[n_data:]):
        _checked_name(inner, order)
    return "" if category == OPAQUE else bytes(parts[2]).decode("latin1")


def _integers(data: memoryview, order: str) -> tuple[int, ...]:
    return struct.unpack(f"{order}{len(data[:128]) // 4}I", data)
