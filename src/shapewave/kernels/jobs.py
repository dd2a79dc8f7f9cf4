"""Work over a collection, through joblib: on threads, or on whatever back end the caller has configured."""

import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from time import perf_counter, process_time
from typing import Generic, TypeVar

from shapewave.errors import holding_warnings, warn
from shapewave.kernels.blas import one_blas_thread
from shapewave.kernels.settings import count_workers, shows_progress, using
from shapewave.kernels.threads import SECONDS_BEFORE_PROGRESS

Item = TypeVar("Item")
Result = TypeVar("Result")

TRIAL_SECONDS = 2.0  # on threads, before their pace is judged
SECONDS_WORTH_PROCESSES = 10.0  # each has to import the library and load its kernels
ITEMS_WORTH_A_PROCESS = 16
BUSY = 0.75  # of the cores: threads that use less are waiting for the GIL
BYTES_WORTH_SHARING = 100_000

_may_start_processes = ContextVar("processes", default=False)


def spread(
    task: Callable[[Item], Result], items: Sequence[Item], workers: int | None, label: str
) -> list[Result]:
    """The task's result for each item, and its warnings, in order. Both must pickle, to reach other processes."""
    return list(stream(task, items, workers, label))


def stream(
    task: Callable[[Item], Result], items: Sequence[Item], workers: int | None, label: str
) -> Iterator[Result]:
    """`spread`, as the results come."""
    if len(items) < 2:
        yield from map(task, items)
        return
    from tqdm import tqdm

    outcomes = _outcomes(task, items, count_workers(workers))
    for result, held in tqdm(
        outcomes, label, len(items), leave=False, delay=SECONDS_BEFORE_PROGRESS, disable=not shows_progress()
    ):
        for warning in held:
            warn(warning)
        yield result


def blocks(count: int, size: int) -> list[slice]:
    """Fixed cuts of range(count), so that results do not hang on the number of workers."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


@contextmanager
def allowing_processes() -> Iterator[None]:
    """Lets long jobs move from threads to processes.

    Only the command does so. A library cannot know that its host, which may be a GIS or a server about to fork,
    can start copies of itself and leave them running.
    """
    token = _may_start_processes.set(True)
    try:
        yield
    finally:
        _may_start_processes.reset(token)


@dataclass(frozen=True)
class _Job(Generic[Item, Result]):
    """What all the items have in common."""

    task: Callable[[Item], Result]
    cores: int

    def run(self, item: Item) -> tuple[Result, list[Warning]]:
        from joblib import parallel_config

        # A task's own collections stay with the worker that it was sent to.
        with (
            using(workers=self.cores, quiet=True),
            parallel_config("threading"),
            one_blas_thread(),  # as in a worker process, or sums would round another way there
            holding_warnings() as held,
        ):
            return self.task(item), held

    def __sizeof__(self) -> int:
        """Dask sends an argument that looks large once to each worker, and any other with every batch."""
        return self._bytes if self._bytes > BYTES_WORTH_SHARING else 0

    @cached_property
    def _bytes(self) -> int:
        return len(pickle.dumps(self.task))


def _outcomes(
    task: Callable[[Item], Result], items: Sequence[Item], cores: int
) -> Iterator[tuple[Result, list[Warning]]]:
    from joblib import Parallel, delayed

    def run(some: Iterable[Item], prefer: str) -> Iterator[tuple[Result, list[Warning]]]:
        # Any back end that the caller has configured overrides `prefer`. Mapped arrays would be read-only.
        parallel = Parallel(cores, prefer=prefer, return_as="generator", max_nbytes=None)
        yield from parallel(delayed(_Job.run)(job, item) for item in some)

    job, pending = _Job(task, max(1, cores // len(items))), deque(items)
    if cores == 1 or not _may_start_processes.get():
        yield from run(items, "threads")
        return
    yield from run(_while_threads_pay(pending, cores), "threads")
    if pending:
        yield from run(pending, "processes")


def _while_threads_pay(pending: deque[Item], cores: int) -> Iterator[Item]:
    """Takes items, until it is plain that the rest will take long and leave cores idle."""
    count, began, used = len(pending), perf_counter(), process_time()
    while pending:
        yield pending.popleft()
        seconds = perf_counter() - began
        if (
            seconds > TRIAL_SECONDS
            and len(pending) >= ITEMS_WORTH_A_PROCESS * cores
            and seconds * len(pending) / (count - len(pending)) > SECONDS_WORTH_PROCESSES
            and process_time() - used < BUSY * cores * seconds
        ):
            return
