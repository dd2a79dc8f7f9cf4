"""Timing and tables."""

from time import perf_counter

import numpy as np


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
