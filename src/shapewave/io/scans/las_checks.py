"""The sizes in a LAS or LAZ file that laspy and lazrs trust. A wrong one would hang or abort the process."""

import struct
from typing import Any, BinaryIO

import numpy as np

from shapewave.errors import InputError
from shapewave.io.extras import optional
from shapewave.io.limits import MAX_STREAMED, check_point_count

RECORD_HEADER_BYTES = 54
ITEMS_AT = 32  # in the LASzip record: a count, then each item's type, size and version
LAYERS = {6: 9, 7: 10, 8: 11, 9: 10, 10: 12}  # by point format; each extra byte adds one


def check_records(file: BinaryIO, size: int) -> None:
    signature, points_start, n_records = _at(file, 0, "<4s92xII")
    if signature != b"LASF":
        raise InputError("not a LAS file: it must start with LASF")
    if not n_records * RECORD_HEADER_BYTES <= points_start <= size:
        raise InputError("the file ends before the records its header lists")
    file.seek(0)


def check_points(header: Any, file: BinaryIO, size: int) -> None:
    count, start = header.point_count, header.offset_to_point_data
    check_point_count(count, MAX_STREAMED)
    if header.are_points_compressed:
        _check_items(header)
        whole = _has_chunk_table(file, start, size) and _has_layers(header, file, size)
    else:
        whole = start + count * header.point_format.size <= size
    if not whole:
        raise InputError(f"the file ends before the {count:,} points its header lists")
    file.seek(start)


def _check_items(header: Any) -> None:
    layout = header.point_format
    expected = optional("lazrs").LazVlr.new_for_compression(layout.id, layout.num_extra_bytes).record_data()
    found, wanted = (
        np.frombuffer(record, "<u2", offset=ITEMS_AT)
        for record in (header.vlrs.get("LasZipVlr")[0].record_data, expected)
    )
    if not np.array_equal(np.delete(found, np.s_[3::3]), np.delete(wanted, np.s_[3::3])):  # any version
        raise InputError("the file is damaged: its compression does not fit its point format")


def _has_chunk_table(file: BinaryIO, start: int, size: int) -> bool:
    (table,) = _at(file, start, "<q")
    if table == -1:  # a streamed file gives the place at its end
        (table,) = _at(file, size - 8, "<q")
    return bool(start < table <= size - 8 and _at(file, table, "<4xI")[0] <= size)


def _has_layers(header: Any, file: BinaryIO, size: int) -> bool:
    """From LAS 1.4, a chunk is one plain point, a count of points, its layers' sizes, and the layers."""
    layout = header.point_format
    if layout.id not in LAYERS:
        return True
    head = f"<{layout.size}xI{LAYERS[layout.id] + layout.num_extra_bytes}I"
    place, left = header.offset_to_point_data + 8, header.point_count
    while left > 0 and place + struct.calcsize(head) <= size:
        count, *layers = _at(file, place, head)
        place, left = place + struct.calcsize(head) + sum(layers), left - count
    return bool(left <= 0 and place <= size)


def _at(file: BinaryIO, place: int, layout: str) -> tuple[Any, ...]:
    file.seek(place)
    return struct.unpack(layout, file.read(struct.calcsize(layout)))
