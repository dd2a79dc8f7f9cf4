"""Work over a collection, through joblib: on threads, or on whatever back end the caller has configured."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from shapewave.errors import holding_warnings, warn
from shapewave.kernels.settings import count_workers, shows_progress, using
from shapewave.kernels.threads import SECONDS_BEFORE_PROGRESS

Item = TypeVar("Item")
Result = TypeVar("Result")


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
    import joblib
    from tqdm import tqdm

    cores = count_workers(workers)
    job = joblib.delayed(partial(_run, task, max(1, cores // len(items))))
    outcomes = joblib.Parallel(n_jobs=cores, prefer="threads", return_as="generator")(map(job, items))
    for result, held in tqdm(
        outcomes, label, len(items), leave=False, delay=SECONDS_BEFORE_PROGRESS, disable=not shows_progress()
    ):
        for warning in held:
            warn(warning)
        yield result


def blocks(count: int, size: int) -> list[slice]:
    """Fixed cuts of range(count), so that results do not hang on the number of workers."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def _run(task: Callable[[Item], Result], cores: int, item: Item) -> tuple[Result, list[Warning]]:
    from joblib import parallel_config

    # A task's own collections stay with the worker that it was sent to.
    with using(workers=cores, quiet=True), parallel_config("threading"), holding_warnings() as held:
        return task(item), held
