"""Work over a collection on one core, by default, on processes and on a local Dask cluster.

Run with `python -m benchmarks.cluster`. Workers are started and warmed before they are timed.
"""

import argparse
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import dask
import joblib
from distributed import Client

import shapewave as sw
from benchmarks.common import header, row, timed
from shapewave import examples
from shapewave.cli import main as command
from shapewave.runtime.settings import count_workers


def jobs(folder, count):
    """Each takes a number of workers, on `count` outlines of 200 points."""
    shapes = [examples.aircraft(("delta", "swing")[seed % 2], seed) for seed in range(count)]
    folder.mkdir()
    for number, shape in enumerate(shapes):
        sw.write(folder / f"{number}.csv", shape)

    def fresh():  # a Shape that has been prepared once is remembered
        return [shape.replace() for shape in shapes]

    def reconstruct(workers):
        arguments = ["reconstruct", str(folder), "-o", f"{folder}-out", "-q", "--workers", str(workers)]
        command(arguments, standalone_mode=False)

    return {
        "batch reconstruct": reconstruct,
        "PCA": lambda workers: sw.ShapePCA(workers=workers).fit(fresh()),
        "similarity": lambda workers: sw.similarity(fresh(), workers=workers),
        "building an index": lambda workers: sw.ShapeIndex(fresh(), workers=workers),
    }


@contextmanager
def local_cluster(cores):
    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        dask.config.set(
            {"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}
        ),  # as the manual advises
        Client(n_workers=cores, threads_per_worker=1, **local) as client,
        joblib.parallel_config("dask"),
    ):
        yield client


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--shapes", type=int, default=2000)
    count, cores = parser.parse_args().shapes, count_workers()
    ways = {
        "one core": (1, lambda: joblib.parallel_config("threading")),
        "default": (cores, nullcontext),
        "processes": (cores, lambda: joblib.parallel_config("loky")),
        "Dask": (cores, lambda: local_cluster(cores)),
    }
    with TemporaryDirectory() as folder:
        small, large = jobs(Path(folder, "small"), 32), jobs(Path(folder, "large"), count)
        times = {name: [] for name in large}
        for workers, backend in ways.values():
            with backend():
                for name, job in large.items():
                    small[name](workers)
                    times[name].append(timed(lambda: job(workers))[1])
    print(f"{count:,} outlines on {cores} cores: seconds, and the speed-up over one core")
    header("job", *ways)
    for name, seconds in times.items():
        row(name, *(f"{each:.2f} ({seconds[0] / each:.2f}×)" for each in seconds))


if __name__ == "__main__":
    main()
