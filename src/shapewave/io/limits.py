"""Sizes that are checked before anything is allocated for them."""

from pathlib import Path
from typing import BinaryIO
from zipfile import ZipFile

from shapewave.errors import InputError
from shapewave.geometry.parts import MAX_POINTS

MAX_UNPACKED_BYTES = 1 << 32
MAX_STREAMED = 2_000_000_000  # points; a PLY's faces number their vertices in 31 bits


def read_at_most(path: Path, limit: int) -> bytes:
    if path.stat().st_size > limit:
        raise InputError(f"it is larger than the limit of {limit:,} bytes for its format")
    return path.read_bytes()


def check_unpacked(n_bytes: int) -> None:
    if n_bytes > MAX_UNPACKED_BYTES:
        raise InputError(f"it unpacks past the limit of {MAX_UNPACKED_BYTES:,} bytes")


def open_zip(file: BinaryIO) -> ZipFile:
    """zipfile gives no more of an entry than its stated size, so the sum of those is a true bound."""
    archive = ZipFile(file)
    check_unpacked(sum(entry.file_size for entry in archive.infolist()))
    return archive


def check_point_count(count: int, most: int = MAX_POINTS) -> None:
    if not 0 < count <= most:
        raise InputError(f"the header lists {count:,} points, and there must be 1 to {most:,}")
