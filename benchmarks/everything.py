"""Every public function and verb, in 2D and 3D, at a small size and at 10 and 100 times it.

Each row has a process of its own. "Cold" is its first call, with imports and the loading of kernels; with
--compile, their compiling too. A verb's other times are of whole commands. Memory is the process's peak.
"""

import argparse
import os
import resource
import subprocess
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from multiprocessing import get_context
from tempfile import TemporaryDirectory

from benchmarks.cases import FUNCTIONS, VERBS, Inputs, pebble, points_on
from benchmarks.common import header, row, timed

SCALES = (1, 10, 100)


def command(*arguments, env=None):
    return lambda: subprocess.run([sys.executable, *arguments], capture_output=True, check=True, env=env)


def verb(name):
    def case(inputs):
        getattr(inputs, VERBS[name][0])
        return command("-m", "shapewave", *VERBS[name][1].split())

    return case


def measure(name, dim, patience):
    """The cold time, a warm time for each size that is likely to end within `patience`, and the peak in MB."""
    warnings.simplefilter("ignore")
    case, times = FUNCTIONS.get(name) or verb(name.split()[1]), []
    for scale in SCALES:
        if len(times) == 3 and times[2] * max(times[2] / times[1], 3) > patience:
            times.append("too long")
            continue
        with TemporaryDirectory() as folder, chdir(folder):
            call = case(Inputs(dim, scale))
            first = timed(call)[1]
            if scale == 1:
                times += [first, timed(call, 3 if first < 1 else 1)[1]]
            else:
                times.append(min(first, timed(call, 2)[1]) if first < 1 else first)
    who = resource.RUSAGE_SELF if name in FUNCTIONS else resource.RUSAGE_CHILDREN
    return times, resource.getrusage(who).ru_maxrss // 1024


def start_up():
    import shapewave as sw

    header("command", "seconds", "over importing Numba and scipy.spatial")
    with TemporaryDirectory() as folder, chdir(folder):
        for dim in (2, 3):
            sw.write(f"{dim}d.csv", points_on(pebble(dim, 0), dim, 400, 0))
        base = timed(command("-c", "import numba, scipy.spatial"), 7)[1]
        row("import numba, scipy.spatial", base, 1)
        for words in "--help", "reconstruct 2d.csv -o a.svg", "reconstruct 3d.csv -o a.ply", "demo -o out":
            time = timed(command("-m", "shapewave", *words.split()), 2 if "demo" in words else 7)[1]
            row(words, time, time / base)
        for words in "reconstruct 2d.csv -o a.svg", "reconstruct 3d.csv -o a.ply":
            empty = os.environ | {"NUMBA_CACHE_DIR": words[-3:]}
            time = timed(command("-m", "shapewave", *words.split(), env=empty))[1]
            row(f"{words}, compiling", time, time / base)


def main():
    names = [*FUNCTIONS, *(f"shapewave {name}" for name in VERBS), "start-up"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=[""], help="the rows whose names hold any of these")
    parser.add_argument("--compile", action="store_true", help="start each row from an empty cache")
    parser.add_argument(
        "--patience", type=float, default=40, help="seconds that a call may be expected to take"
    )
    arguments = parser.parse_args()
    names = [name for name in names if any(part in name for part in arguments.only)]
    header("call", "d", "cold, s", "small, s", "× 10, s", "× 100, s", "last step", "peak, MB")
    for name, dim in [(name, dim) for name in names for dim in (2, 3) if name != "start-up"]:
        with TemporaryDirectory() as cache:
            if arguments.compile:
                os.environ["NUMBA_CACHE_DIR"] = cache
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                times, peak = pool.submit(measure, name, dim, arguments.patience).result()
        before, last = [time for time in times if time != "too long"][-2:]
        row(name, dim, *(t if t == "too long" else f"{t:.2g}" for t in times), f"{last / before:.1f}", peak)
    if "start-up" in names:
        start_up()


if __name__ == "__main__":
    main()
