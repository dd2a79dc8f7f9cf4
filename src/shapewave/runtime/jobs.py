"""Work over a collection, through joblib: on threads, or on whatever back end the caller has configured."""

import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from time import perf_counter, process_time

from shapewave.errors import holding_warnings, warn
from shapewave.runtime.blas import one_blas_thread
from shapewave.runtime.settings import count_workers, current, shows_progress, using
from shapewave.runtime.threads import SECONDS_BEFORE_PROGRESS

type Outcome[Result] = tuple[Result, list[Warning]]

TRIAL_SECONDS = 0.25  # on threads, before their pace is judged
BUSY = 0.75  # of the cores: threads that use less are waiting for the GIL, or for other programs
CORES_WORTH_THREADS = 1.5  # under this, contending for the GIL costs more than the threads gain
SECONDS_WORTH_PROCESSES = 10.0  # each has to import the library and load its kernels
ITEMS_WORTH_A_PROCESS = 16
BYTES_WORTH_SHARING = 100_000


def parallel_map[Item, Result](
    task: Callable[[Item], Result], items: Sequence[Item], label: str
) -> list[Result]:
    """The task's result for each item, and its warnings, in order. Both must pickle, to reach other processes."""
    return list(stream(task, items, label))


def stream[Item, Result](
    task: Callable[[Item], Result], items: Sequence[Item], label: str, *, at_once: int | None = None
) -> Iterator[Result]:
    """`parallel_map`, as the results come. Tasks that are large in memory share this machine only `at_once`."""
    if len(items) < 2:
        yield from map(task, items)
        return
    for result, held in with_progress(_outcomes(task, items, at_once), label, len(items)):
        for warning in held:
            warn(warning)
        yield result


def with_progress[Item](items: Iterable[Item], label: str, count: int | None = None) -> Iterable[Item]:
    from tqdm import tqdm

    return tqdm(items, label, count, leave=False, delay=SECONDS_BEFORE_PROGRESS, disable=not shows_progress())


def blocks(count: int, size: int) -> list[slice]:
    """Fixed cuts of range(count), so that results do not depend on the number of workers."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


@dataclass(frozen=True)
class _Job[Item, Result]:
    """What all the items have in common."""

    task: Callable[[Item], Result]
    cores: int
    quiet: bool
    is_long: bool  # sending it with each item costs little, and no copy is lost with a worker

    def run(self, item: Item) -> Outcome[Result]:
        from joblib import parallel_config

        with (
            using(workers=self.cores, quiet=self.quiet, progress=False, processes=False),
            parallel_config("threading"),  # a task's own collections stay with the worker that it was sent to
            one_blas_thread(),  # as in a worker process, or sums would round another way there
            holding_warnings() as held,
        ):
            return self.task(item), held

    def __sizeof__(self) -> int:
        """Dask sends an argument that looks large once to each worker, and any other with every batch."""
        return self._bytes if not self.is_long and self._bytes > BYTES_WORTH_SHARING else 0

    @cached_property
    def _bytes(self) -> int:
        return len(pickle.dumps(self.task))


def _outcomes[Item, Result](
    task: Callable[[Item], Result], items: Sequence[Item], at_once: int | None
) -> Iterator[Outcome[Result]]:
    """Starts on threads. If they leave cores idle, the rest goes wherever it should end soonest."""
    from joblib.parallel import Parallel, ThreadingBackend, delayed, get_active_backend

    cores, backend = count_workers(), get_active_backend(prefer="threads")[0]

    def run(some: Iterable[Item], n_jobs: int, prefer: str = "threads") -> Iterator[Outcome[Result]]:
        job = _Job(task, cores // min(n_jobs, len(items)), current().quiet, bool(at_once))
        return_as = "generator" if backend.supports_return_generator else "list"
        # Any back end that the caller has configured overrides `prefer`. Mapped arrays would be read-only.
        parallel = Parallel(n_jobs, prefer=prefer, return_as=return_as, max_nbytes=None)
        yield from parallel(delayed(_Job.run)(job, item) for item in some)

    if cores == 1 or at_once or not isinstance(backend, ThreadingBackend):
        yield from run(items, min(cores, at_once or cores))
        return
    trial = _Trial(deque(items), cores)
    yield from run(trial, cores)
    if trial.pending and current().processes and trial.favours_processes():
        yield from run(trial.pending, cores, "processes")
    elif trial.pending:
        yield from run(trial.pending, cores if trial.cores_used > CORES_WORTH_THREADS else 1)


@dataclass
class _Trial[Item]:
    """Hands out items for as long as the threads keep the cores busy, and notes their pace."""

    pending: deque[Item]
    cores: int
    cores_used: float = 0.0
    seconds_left: float = 0.0

    def __iter__(self) -> Iterator[Item]:
        # joblib queues two items a thread, and the first to run spend their time on imports.
        for _ in range(min(3 * self.cores, len(self.pending))):
            yield self.pending.popleft()
        count, began, used = len(self.pending), perf_counter(), process_time()
        while self.pending:
            yield self.pending.popleft()
            if (seconds := perf_counter() - began) > TRIAL_SECONDS:
                self.cores_used = (process_time() - used) / seconds
                self.seconds_left = seconds * len(self.pending) / (count - len(self.pending))
                if self.cores_used < BUSY * self.cores:
                    return

    def favours_processes(self) -> bool:
        long = self.seconds_left > SECONDS_WORTH_PROCESSES
        many = len(self.pending) >= ITEMS_WORTH_A_PROCESS * self.cores
        return long and many and BUSY * _idle_cores(self.cores) > max(self.cores_used, 1.2)


def _idle_cores(cores: int) -> float:
    """How many of them other programs leave to us, measured by hashing, which releases the GIL."""
    work, began, used = [bytes(1 << 24)] * (4 * cores), perf_counter(), process_time()
    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(sha256, work))
    return (process_time() - used) / (perf_counter() - began)
