"""Run a kernel over a range in short chunks, on threads.

Numba's own `parallel=True` aborts when two threads call it, or after a fork. Short chunks also let
Ctrl-C through and move the progress bar.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from functools import partial
from time import perf_counter

from shapewave.runtime.settings import count_workers, shows_progress, thread_pool, using

CHUNK_SECONDS = 0.03
SECONDS_WORTH_A_THREAD = 1.5e-3
SECONDS_BEFORE_PROGRESS = 1.0


def in_chunks[Result](
    task: Callable[[int, int], Result], count: int, *, label: str, first: int = 64
) -> list[Result]:
    """The results of `task(start, stop)` over range(count), in order.

    Chunks start at `first` items and are then sized by the clock, so an item's result must not depend on
    which others share its chunk.
    """
    if count <= first:
        return [task(0, count)] if count else []
    threads = count_workers()
    results: dict[int, Result] = {}
    lock = threading.Lock()
    taken = 0

    def run_chunk(size: int) -> int:
        """Run the next chunk, and return the size for the one after it."""
        nonlocal taken
        with lock:
            start = taken
            taken = stop = min(count, start + min(size, max(first, (count - start) // (2 * threads))))
        if start == stop:
            return size
        began = perf_counter()
        results[start] = task(start, stop)
        return int(min(4 * size, 1 + (stop - start) * CHUNK_SECONDS / (perf_counter() - began + 1e-9)))

    def run_to_end(size: int) -> None:
        while taken < count:
            size = run_chunk(size)

    def abandon() -> None:
        nonlocal taken
        with lock:
            taken = count

    began = perf_counter()
    size = run_chunk(first)
    remaining = (perf_counter() - began) * (count - taken) / first
    with ExitStack() as stack:
        helpers = []
        if threads > 1 and remaining > SECONDS_WORTH_A_THREAD:
            stack.enter_context(using(workers=1))  # the cores are taken, so tasks start no threads
            helpers = [stack.enter_context(_started(partial(run_to_end, size))) for _ in range(threads - 1)]
            stack.callback(abandon)
        began, bar = perf_counter(), None
        while taken < count:
            size = run_chunk(size)
            if bar is not None:
                bar.update(taken - bar.n)
            elif perf_counter() - began > SECONDS_BEFORE_PROGRESS and shows_progress():
                from tqdm import tqdm

                bar = stack.enter_context(tqdm(desc=label, total=count, initial=taken, leave=False))
        for helper in helpers:
            helper()
    return [results[start] for start in sorted(results)]


def each[Item, Result](task: Callable[[Item], Result], items: Sequence[Item], label: str) -> list[Result]:
    """The results of a task on items that are each worth a thread."""
    if len(items) == 2 and count_workers() > 1:  # too few to time the first alone
        with using(workers=count_workers() // 2), _started(partial(task, items[1])) as second:
            return [task(items[0]), second()]
    chunks = in_chunks(lambda a, b: [task(item) for item in items[a:b]], len(items), label=label, first=1)
    return [result for chunk in chunks for result in chunk]


@contextmanager
def _started[Result](task: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
    """Gives a function for the task's result, which runs it if no thread has begun to. It ends with the block."""
    with thread_pool() as pool:
        future = pool.submit(copy_context().run, task)
        try:
            yield lambda: task() if future.cancel() else future.result()
        finally:
            if not future.cancel():
                future.exception()
