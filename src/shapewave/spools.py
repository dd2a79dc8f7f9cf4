"""Arrays that are larger than memory: read-only maps of temporary files that have no name."""

import mmap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

ROWS_AT_ONCE = 1 << 19


class _Spool(mmap.mmap):
    """Nothing can change its file, so its array needs no defensive copy."""


_spools: WeakSet[_Spool] = WeakSet()


def spooled(chunks: Iterable[Mapping[str, NDArray[Any]]], folder: Path | None) -> dict[str, NDArray[Any]]:
    """Each name's chunks end to end, in the type of its first. A file goes when its array does."""
    with ExitStack() as stack:
        files: dict[str, Any] = {}
        kinds: dict[str, np.dtype[Any]] = {}
        for chunk in chunks:
            for name, values in chunk.items():
                if name not in files:
                    files[name] = stack.enter_context(TemporaryFile(dir=folder))
                    kinds[name] = np.dtype((values.dtype, values.shape[1:]))
                files[name].write(np.ascontiguousarray(values, kinds[name].base).data)
        return {name: _mapped(file, kinds[name]) for name, file in files.items()}


def _mapped(file: Any, row: np.dtype[Any]) -> NDArray[Any]:
    file.flush()
    _spools.add(spool := _Spool(file.fileno(), 0, access=mmap.ACCESS_READ))
    return np.ndarray(len(spool) // row.itemsize, row, spool)


def is_spooled(values: Any) -> bool:
    while isinstance(values, np.ndarray):
        values = values.base
    return isinstance(values, _Spool)


def slices(count: int, size: int = ROWS_AT_ONCE) -> Iterator[slice]:
    """Cuts of range(count). After each, the pages of spools that were read are given back to the system."""
    for start in range(0, count, size):
        yield slice(start, start + size)
        for spool in list(_spools) if hasattr(mmap, "MADV_DONTNEED") else ():
            spool.madvise(mmap.MADV_DONTNEED)


def sampled(values: NDArray[Any]) -> NDArray[Any]:
    """An array in memory as it is, or evenly spaced rows of a spooled one."""
    if not is_spooled(values):
        return values
    step = 1 + len(values) // ROWS_AT_ONCE
    return np.concatenate([values[rows][::step].copy() for rows in slices(len(values))])
