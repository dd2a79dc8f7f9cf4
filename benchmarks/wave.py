"""The wave's fields against KeOps on the CPU, and their growth with the number of atoms."""

import numpy as np
from pykeops.numpy import LazyTensor

import shapewave as sw
from benchmarks.common import header, row, timed


def blob(n, dim, rng):
    """A lobed outline or surface of size about 1."""
    directions = rng.normal(size=(n, dim))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    x, y = directions[:, 0], directions[:, 1]
    radius = 0.42 + 0.1 * (x**3 - 3 * x * y * y)
    slope = np.zeros((n, dim))
    slope[:, :2] = 0.1 * np.column_stack([3 * x * x - 3 * y * y, -6 * x * y])
    normals = directions * (radius + (slope * directions).sum(axis=1))[:, None] - slope
    return sw.Shape(directions * radius[:, None], normals / np.linalg.norm(normals, axis=1, keepdims=True))


def keops_values(shape, x, tau, lam):
    offsets = LazyTensor(x[:, None]) - LazyTensor(shape.points[None].copy())
    phase = offsets | LazyTensor(shape.normals[None] / lam)
    terms = (offsets.sqnorm2() * (-1 / tau)).exp() * phase.cos().concat(phase.sin())
    return terms.sum(axis=1) @ [1, 1j]


def against_keops(dim, tau, lam, rng):
    shape = blob(5000, dim, rng)
    x = rng.uniform(shape.points.min(axis=0), shape.points.max(axis=0), (40_000, dim))
    ours, our_time = timed(lambda: sw.Wave(shape, tau=tau, lam=lam)(x), 9)
    theirs, their_time = timed(lambda: keops_values(shape, x, tau, lam), 2)
    difference = np.abs(ours - theirs).max() / np.abs(theirs).max()
    row(dim, tau, lam, 1e3 * our_time, 1e3 * their_time, their_time / our_time, difference)


def other_fields(dim, tau, rng):
    shape, x = blob(5000, dim, rng), rng.uniform(-0.5, 0.5, (40_000, dim))
    calls = [
        lambda wave: wave.modular_distance(x),
        lambda wave: wave.normal(x),
        lambda wave: wave.log_density(x),
        lambda wave: wave.unsigned_distance(x),
        lambda wave: sw.smooth_distance(shape, x),
        lambda wave: wave.sample(len(x)),
        lambda wave: wave.moments(),
    ]
    row(dim, tau, *(1e3 * timed(lambda call=call: call(sw.Wave(shape, tau=tau)), 3)[1] for call in calls))


def growth(dim, n, tau, rng):
    shape, other = blob(n, dim, rng), blob(n, dim, rng)
    axes = [np.linspace(-0.6, 0.6, 1024 if dim == 2 else 128)] * dim
    calls = [lambda w: w.grid(*axes), lambda w: w.norm(), lambda w: w.inner(sw.Wave(other, tau=tau))]
    times = [timed(lambda call=call: call(sw.Wave(shape, tau=tau)), 1 + (n < 10**6))[1] for call in calls]
    row(dim, tau or "default", n, *times)


def main():
    rng = np.random.default_rng(0)
    header("d", "τ", "λ", "ours, ms", "KeOps, ms", "ratio", "difference / peak")
    for dim in (2, 3):
        for tau, lam in ((4, 4), (4, 0.04), (4e-4, 0.04)):
            against_keops(dim, tau, lam, rng)
    header("d", "τ", "modular, ms", "normal", "log density", "unsigned", "eq. 2", "samples", "moments")
    for dim in (2, 3):
        for tau in (4, 4e-4):
            other_fields(dim, tau, rng)
    header("d", "τ", "atoms", "grid, s", "norm, s", "inner product, s")
    for dim in (2, 3):
        for tau in (4e-4, None):
            for n in (10**4, 10**5, 10**6):
                growth(dim, n, tau, rng)


if __name__ == "__main__":
    main()
