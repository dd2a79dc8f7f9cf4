"""Work over a collection, through joblib: on threads, or on whatever back end the caller has configured."""

import sys
from collections.abc import Callable, Sequence
from itertools import chain
from typing import TypeVar

from shapewave.errors import holding_warnings, warn
from shapewave.kernels.threads import SECONDS_BEFORE_PROGRESS, count_workers

Item = TypeVar("Item")
Result = TypeVar("Result")


def spread(
    task: Callable[[Item], Result], items: Sequence[Item], workers: int | None, label: str
) -> list[Result]:
    """The task's result for each item, and its warnings, in order. Both must pickle, to reach other processes."""
    if len(items) < 2 or count_workers(workers) == 1:
        return [task(item) for item in items]
    import joblib
    from tqdm import tqdm

    run = joblib.Parallel(n_jobs=workers or -1, prefer="threads", return_as="generator")
    outcomes = run(joblib.delayed(_with_warnings)(task, item) for item in items)
    silent = not (sys.stderr and sys.stderr.isatty())
    outcomes = list(
        tqdm(outcomes, label, len(items), leave=False, delay=SECONDS_BEFORE_PROGRESS, disable=silent)
    )
    for warning in chain.from_iterable(held for _, held in outcomes):
        warn(warning)
    return [result for result, _ in outcomes]


def _with_warnings(task: Callable[[Item], Result], item: Item) -> tuple[Result, list[Warning]]:
    with holding_warnings() as held:
        return task(item), held


def blocks(count: int, size: int) -> list[slice]:
    """Fixed cuts of range(count), so that results do not hang on the number of workers."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
