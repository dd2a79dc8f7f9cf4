"""Defaults that the command, or work over a collection, sets for the calls made within it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from shapewave.errors import InputError

_workers: ContextVar[int | None] = ContextVar("workers", default=None)
_quiet = ContextVar("quiet", default=False)


@contextmanager
def using(*, workers: int | None, quiet: bool) -> Iterator[None]:
    tokens = _workers.set(workers), _quiet.set(quiet)
    try:
        yield
    finally:
        _workers.reset(tokens[0])
        _quiet.reset(tokens[1])


def count_workers(workers: int | None) -> int:
    workers = _workers.get() if workers is None else workers
    if workers is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}")
    return workers


def shows_progress() -> bool:
    return not _quiet.get() and bool(sys.stderr and sys.stderr.isatty())
