"""One table of calls across the API. Each gives the same bits however it is run, and ignores pose and row order."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pytest
from families import leaf, lump, outline
from oracles import rotation
from threadpoolctl import threadpool_info, threadpool_limits

import shapewave as sw
from shapewave.runtime import threads
from shapewave.runtime.blas import one_blas_thread


@dataclass(frozen=True)
class View:
    """The same data in other units, turned, moved and shuffled. Seed 0 leaves it as it is."""

    dim: int
    seed: int = 0
    workers: int | None = 1

    @property
    def scale(self):
        return (1.0, 3.7e-5, 2.9e4)[self.seed % 3]

    @property
    def pose(self):
        rng, turn, shift = np.random.default_rng(self.seed), np.eye(self.dim), np.zeros(self.dim)
        if self.seed:
            turn, shift = rotation(rng, self.dim), rng.normal(0, 30, self.dim)
        return sw.Affine.from_parts(self.scale * turn, self.scale * shift)

    def rows(self, count):
        return np.random.default_rng(self.seed).permutation(count) if self.seed else np.arange(count)

    def shape(self, number=0):
        shape = specimen(self.dim, number)
        return self.pose(shape.select(self.rows(len(shape))))

    def shapes(self):
        return [self.shape(number) for number in range({2: 8, 3: 4}[self.dim])]

    def wave(self, number=0):
        return sw.Wave(self.shape(number), workers=self.workers)

    @property
    def x(self):
        """Places near the boundary."""
        points = specimen(self.dim, 0).points
        return self.pose(points + np.random.default_rng(0).normal(0, 0.03, points.shape))

    @property
    def far(self):
        return self.pose(2 * specimen(self.dim, 0).points)

    def places(self, points):
        return self.pose.inverse()(points)

    def directions(self, vectors):
        return vectors @ self.pose.linear / self.scale

    def by_row(self, values):
        return values[np.argsort(self.rows(len(values)))]

    def __getattr__(self, name):
        """A public name, with this view's workers."""
        return partial(getattr(sw, name), workers=self.workers)


@cache
def specimen(dim, number):
    if dim == 2:
        return leaf(0.1 + 0.01 * number, 1.3 + 0.07 * number**0.5)
    return lump(1.2 + 0.1 * number, 0.3 + 0.07 * number**0.5, seed=number, n=500)


def field(name, power=0):
    """A wave's field, which carries units of length to this power."""
    return lambda v: getattr(v.wave(), name)(v.x, workers=v.workers) / v.scale**power


def registered(model, v):
    source = sw.Affine.from_parts(rotation(np.random.default_rng(9), v.dim))(v.shape())
    return v.places(v.by_row(v.register(source, v.shape(1), model=model).moved.points))


def merged(v):
    whole, side = v.shape(), v.places(v.shape().points)[:, 0]
    parts = [whole, whole.select(side > -0.7), whole.select(side < 0.7)]
    return np.array([v.places(fit.transform(v.x)) for fit in v.register_all(parts)])


def classified(rule, v):
    shapes = v.shapes()
    model = v.ShapeClassifier(rule=rule).fit(shapes, np.arange(len(shapes)) % 2)
    return model.decision_function([v.shape(9)])


def many_points(v):
    """Enough to be cut into chunks for threads."""
    points = lump(n=5000).points
    return v.reconstruct(v.pose(points[v.rows(len(points))]))


def from_rings(v):
    ring = v.pose(outline((3, 0.15, 0), (4, 0.08, 1)))
    return v.reconstruct(sw.Shape.from_rings([np.roll(ring, 7 * v.seed, axis=0)[:: (-1) ** v.seed]]))


ROUNDING, SINGLE = 1e-9, 1e-4  # the spaces work in single precision
SPACING = {2: 0.05, 3: 0.16}
BOUNDARY = "a tenth of the spacing"

# Each call, with its result put back in the first frame, and how far that may move with the view.
CALLS = {
    "wave": (field("__call__"), ROUNDING),
    "phase": (field("phase"), ROUNDING),
    "modular_distance": (field("modular_distance", 1), ROUNDING),
    "unsigned_distance": (lambda v: v.wave().unsigned_distance(v.far, workers=v.workers) / v.scale, ROUNDING),
    "density": (lambda v: field("density", -v.dim)(v), ROUNDING),
    "log_density": (lambda v: field("log_density")(v) + v.dim * np.log(v.scale), ROUNDING),
    "gradient": (lambda v: v.directions(field("gradient", -1)(v)), ROUNDING),
    "normal": (lambda v: v.directions(field("normal")(v)), ROUNDING),
    "moments": (lambda v: v.places(v.wave().moments(workers=v.workers)[0]), ROUNDING),
    "inner": (lambda v: v.wave().inner(v.wave(1), workers=v.workers) / v.scale**v.dim, ROUNDING),
    "gram": (lambda v: v.gram([v.wave(n) for n in range(4)]) / v.scale**v.dim, 1e-8),
    "sample": (lambda v: v.wave().sample(500, seed=0, workers=v.workers), None),
    "grid": (lambda v: v.wave().grid(*[np.linspace(-1.5, 1.5, 40)] * v.dim, workers=v.workers), None),
    "smooth_distance": (lambda v: v.smooth_distance(v.shape(), v.x) / v.scale, ROUNDING),
    "estimate_normals": (
        lambda v: v.directions(v.by_row(v.estimate_normals(v.shape().points).normals)),
        ROUNDING,
    ),
    "fit_wave": (lambda v: v.fit_wave(v.shape()).phase(v.x, workers=v.workers), ROUNDING),
    "few_atoms": (
        lambda v: v.fit_wave(v.shape(), n_atoms=20).modular_distance(v.x) / v.scale,
        1e-6,
    ),
    "zero_phase": (lambda v: v.zero_phase(v.wave()), BOUNDARY),
    "reconstruct": (lambda v: v.reconstruct(v.shape()), BOUNDARY),
    "reconstruct_bare": (lambda v: v.reconstruct(v.shape().points), BOUNDARY),
    "many_points": (many_points, BOUNDARY),
    "from_rings": (from_rings, BOUNDARY),
    "signed_distance": (lambda v: v.signed_distance(v.shape(), v.x) / v.scale, BOUNDARY),
    **{
        model: (partial(registered, model), BOUNDARY)
        for model in ("rigid", "similarity", "affine", "deformable")
    },
    "register_all": (merged, BOUNDARY),
    "similarities": (lambda v: v.similarity(v.shapes()), SINGLE),
    "pca": (lambda v: v.ShapePCA(2).fit_transform(v.shapes()), SINGLE),
    "pca_of_many": (lambda v: v.ShapePCA(2).fit_transform(map(v.shape, np.linspace(0, 8, 40))), SINGLE),
    "project": (lambda v: v.ShapePCA(2).fit(v.shapes()).project(v.shape()).phase(v.x), SINGLE),
    "dictionary": (lambda v: v.ShapeDictionary(2, sparsity=1).fit(v.shapes()).residuals_, SINGLE),
    "ridge": (partial(classified, "ridge"), SINGLE),
    "projection": (partial(classified, "projection"), SINGLE),
    "index": (lambda v: np.array(v.ShapeIndex(v.shapes()).query(v.shape(9), 3)), SINGLE),
}
# Cases that belong to one dimension, or that are slow in 3D and run the same code in 2D.
ONLY = {"many_points": 3} | dict.fromkeys(
    [
        "from_rings",
        "pca_of_many",
        "similarity",
        "affine",
        "deformable",
        "project",
        "dictionary",
        "ridge",
        "projection",
        "index",
    ],
    2,
)
CASES = [(name, dim) for name in CALLS for dim in (2, 3) if ONLY.get(name, dim) == dim]

# These miss the promise under rotation. They are held to what they reach, and reported as expected failures.


@cache
def usual(name, dim):
    return CALLS[name][0](View(dim))


def bits(result):
    return np.asarray(getattr(result, "vertices", result)).tobytes()


def run(case, workers):
    return bits(CALLS[case[0]][0](View(case[1], workers=workers)))


def changed_by(pool, workers):
    expected = [bits(usual(*case)) for case in CASES]  # before a pool forks, so that BLAS has been used
    with pool:
        found = pool.map(partial(run, workers=workers), CASES)
        return [case for case, new, old in zip(CASES, found, expected, strict=True) if new != old]


def test_calls_from_several_threads_on_several_workers(monkeypatch):
    monkeypatch.setattr(threads, "SECONDS_WORTH_A_THREAD", 0)
    assert not changed_by(ThreadPoolExecutor(3), workers=3)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_calls_in_another_process(method, monkeypatch):
    run(("many_points", 3), workers=2)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # as joblib and Dask set for the workers that they spawn
    assert not changed_by(ProcessPoolExecutor(1, multiprocessing.get_context(method)), workers=2)


def test_blas_gets_its_threads_back_when_the_last_caller_leaves():
    def counts():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert counts() == {1}
        assert counts() == {2}


@pytest.mark.parametrize(("name", "dim"), [case for case in CASES if CALLS[case[0]][1]])
def test_units_pose_and_row_order_do_not_matter(name, dim):
    (call, tolerance), view, expected = CALLS[name], View(dim, seed=dim - 1), usual(name, dim)
    found = call(view)
    if isinstance(found, sw.Curves | sw.Mesh):
        change = expected.assign(view.places(found.vertices)).distance.max()
    else:
        change = np.abs(found - expected).max() / (1 if tolerance == BOUNDARY else np.abs(expected).max())
    if tolerance == BOUNDARY:
        tolerance = 0.1 * SPACING[dim] / (10**0.5 if name == "many_points" else 1)
    assert change < tolerance
