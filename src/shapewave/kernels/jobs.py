"""Work over a collection, through joblib: on threads, or on whatever back end the caller has configured."""

import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

from shapewave.kernels.threads import SECONDS_BEFORE_PROGRESS, count_workers

Item = TypeVar("Item")
Result = TypeVar("Result")


def spread(
    task: Callable[[Item], Result], items: Sequence[Item], workers: int | None, label: str
) -> list[Result]:
    """The task's result for each item, in order. Both must pickle, to reach other processes."""
    if len(items) < 2 or count_workers(workers) == 1:
        return [task(item) for item in items]
    import joblib
    from tqdm import tqdm

    run = joblib.Parallel(n_jobs=workers or -1, prefer="threads", return_as="generator")
    results = run(joblib.delayed(task)(item) for item in items)
    silent = not (sys.stderr and sys.stderr.isatty())
    return list(tqdm(results, label, len(items), leave=False, delay=SECONDS_BEFORE_PROGRESS, disable=silent))


def blocks(count: int, size: int) -> list[slice]:
    """Fixed cuts of range(count), so that results do not hang on the number of workers."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
