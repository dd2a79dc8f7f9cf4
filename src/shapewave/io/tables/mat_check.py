"""A MAT-file's structure, checked first: SciPy allocates what a header claims, and crashes on a wrong type.

This is for level 5, as SciPy checks level 4 itself. The layout is in MathWorks' "MAT-File Format":
tagged elements, of which arrays hold others.
"""

import math
import struct
import zlib
from collections.abc import Iterator

from shapewave.errors import InputError
from shapewave.io.limits import check_unpacked

MATRIX, COMPRESSED = 14, 15
DATA_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
CELL, STRUCT, OBJECT, CHAR, SPARSE, FUNCTION, OPAQUE = 1, 2, 3, 4, 5, 16, 17
HOLDERS = {CELL: 3, FUNCTION: 3, OPAQUE: 4}  # of arrays, and how many elements come before those
COMPLEX = 0x800
MAX_EMPTY = 1 << 20  # rows of an array with no columns, for which SciPy makes empty strings
SCIPY_KEYS = ("__header__", "__version__", "__globals__")


def checked_names(content: bytes) -> list[str]:
    """The variables, less MATLAB's own objects such as strings and tables, which SciPy cannot read."""
    order = "<" if content[126:128] == b"IM" else ">"
    names, unpacked = list[str](), 0
    for kind, body in _elements(memoryview(content)[128:], order, padded=False):
        if kind == COMPRESSED:
            kind, size = struct.unpack(order + "II", zlib.decompressobj().decompress(body, 8))
            check_unpacked(unpacked := unpacked + size)
            body = memoryview(zlib.decompressobj().decompress(body, 8 + size))[8:]
        if kind != MATRIX or not body:
            raise ValueError("a variable is no array")
        if name := _checked_name(body, order):
            if name in names or name in SCIPY_KEYS:  # SciPy only warns, which one thread alone cannot catch
                raise InputError(f"two variables are named {name[:40]!r}")
            names.append(name)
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
    elif category in HOLDERS:
        n_data, n_arrays = HOLDERS[category], count if category == CELL else 1
    else:
        n_data, n_arrays = (6 if category == SPARSE else 4) + (imaginary and category != CHAR), 0
    if not plausible or not CELL <= category <= OPAQUE or len(parts) != n_data + n_arrays:
        raise ValueError("an array's header does not match what it holds")
    if not set(kinds[:n_data]) <= DATA_TYPES or not set(kinds[n_data:]) <= {MATRIX}:
        raise ValueError("an element is of an unknown type")
    for inner in filter(None, parts[n_data:]):
        _checked_name(inner, order)
    return "" if category == OPAQUE else bytes(parts[2]).decode("latin1")


def _integers(data: memoryview, order: str) -> tuple[int, ...]:
    return struct.unpack(f"{order}{len(data[:128]) // 4}I", data)
