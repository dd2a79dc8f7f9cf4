"""Timing and tables."""

import argparse
import warnings
from pathlib import Path
from time import perf_counter

import numpy as np


def run(*benchmarks):
    """Run all the benchmarks, or those named on the command line, on a data folder."""
    by_name = {benchmark.__name__: benchmark for benchmark in benchmarks}
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path, help="the folder described in docs/benchmarks.md")
    parser.add_argument("--only", nargs="+", choices=by_name, default=list(by_name))
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", module="benchmarks|__main__")
    for name in arguments.only:
        by_name[name](arguments.data)


def timed(call, repeats=1):
    """The call's result and its shortest time."""
    times = []
    for _ in range(repeats):
        began = perf_counter()
        result = call()
        times.append(perf_counter() - began)
    return result, min(times)


def row(*cells):
    print("| " + " | ".join(f"{c:.4g}" if isinstance(c, float) else str(c) for c in cells) + " |", flush=True)


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))
