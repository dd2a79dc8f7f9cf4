"""How many cores to use, and what to show. A public call sets these once, and all within it inherits them."""

import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

from shapewave.errors import InputError

ALL_CORES = -1
MOST_THREADS = 4096  # a pool starts one only when none is idle


class Execution(NamedTuple):
    workers: int = ALL_CORES
    quiet: bool = False
    progress: bool = True  # off within a job's tasks, whose bars would overwrite each other
    # Only the command allows processes. A library cannot know that its host, which may be a GIS or a server
    # about to fork, can start copies of itself and leave them running.
    processes: bool = False
    compiles_ahead: str = ""  # a module for a second process to run, once there is compiling to do
    scratch: Path | None = None  # for large temporary files, in place of the system's folder


_execution = ContextVar("execution", default=Execution())  # noqa: B039
_pool: ContextVar[ThreadPoolExecutor] = ContextVar("pool")


class HasWorkers:
    """An object whose own `workers` serves each call that names none."""

    workers: int | None


def current() -> Execution:
    return _execution.get()


@contextmanager
def using(**changes: Any) -> Iterator[None]:
    """Changes fields of `Execution` for a block. None leaves a field as it is."""
    check_workers(changes.get("workers"))
    token = _execution.set(current()._replace(**{k: v for k, v in changes.items() if v is not None}))
    try:
        yield
    finally:
        _execution.reset(token)


@contextmanager
def thread_pool() -> Iterator[ThreadPoolExecutor]:
    """The outermost such block's pool, so that a call starts its threads once and leaves none running."""
    if pool := _pool.get(None):
        yield pool
        return
    with ThreadPoolExecutor(MOST_THREADS) as pool:
        token = _pool.set(pool)
        try:
            yield pool
        finally:
            _pool.reset(token)


def with_workers[**Arguments, Result](function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Runs a public function under its `workers` argument, or else under its first argument's own."""

    @wraps(function)
    def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        workers = options.get("workers")
        if workers is None and arguments and isinstance(arguments[0], HasWorkers):
            workers = arguments[0].workers
        with using(workers=workers), thread_pool():
            return function(*arguments, **options)

    return run


def check_workers(workers: Any) -> None:
    whole = isinstance(workers, Integral) and not isinstance(workers, bool)
    if workers is not None and not (whole and (workers >= 1 or workers == ALL_CORES)):
        raise InputError(
            f"workers must be a whole number of at least 1, or -1 for all cores, not {workers!r}"
        )


def count_workers() -> int:
    if current().workers != ALL_CORES:
        return int(current().workers)
    return os.process_cpu_count() or 1


def shows_progress() -> bool:
    return current().progress and not current().quiet and bool(sys.stderr and sys.stderr.isatty())
