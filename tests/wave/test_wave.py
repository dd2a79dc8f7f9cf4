"""Each test runs on arrays, and on each path that tensors can take."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import ball, exponents, plain_sum, random_wave, rotation
from scipy.special import logsumexp
from tensors import PATHS, Dressed, taking

import shapewave as sw
from shapewave.wave import values

both = pytest.mark.parametrize("dim", [2, 3])
seeded = settings(derandomize=True, deadline=None, max_examples=30, database=None)
seeds, dims = st.integers(0, 2**32 - 1), st.sampled_from([2, 3])


@pytest.fixture(scope="module", params=["arrays", *PATHS], autouse=True)
def path(request):
    with taking(request.param) as device, pytest.MonkeyPatch.context() as patch:
        if request.param != "arrays":
            patch.setattr(sw, "Wave", Dressed.maker(device))
        yield request.param


def compiled(path):
    """Only the compiled kernels have a choice of methods."""
    return path in ("arrays", "compiled")


def lattice(dim, half=2.0, count=70):
    axis = np.linspace(-half, half, count)
    return np.stack(np.meshgrid(*[axis] * dim, indexing="ij"), axis=-1), (axis[1] - axis[0]) ** dim


@seeded
@given(seeds, dims, st.integers(1, 300), st.floats(-2.5, 1))
def test_values_match_the_plain_sum(seed, dim, n, log_sigma):
    rng = np.random.default_rng(seed)
    wave = random_wave(rng, n, dim, 10**log_sigma)
    x = np.vstack([wave.shape.points, rng.uniform(-0.7, 0.7, (600, dim))])
    expected = plain_sum(wave, x)
    assert np.abs(wave(x) - expected).max() < 1e-10 * np.abs(expected).max()


@pytest.mark.parametrize(
    ("dim", "tau", "lam", "centre"),
    [(2, 4, 4, 0), (2, 4, 0.03, 0), (2, 0.05, 1, 0), (2, 1e4, 1e3, 0), (2, 1, 1, 4.5e6), (3, 4, 1, 0)],
)
def test_wide_atoms_are_interpolated_to_the_same_accuracy(dim, tau, lam, centre, monkeypatch, path):
    calls, interpolate = [], values._interpolate
    monkeypatch.setattr(values, "_interpolate", lambda *args: calls.append(1) or interpolate(*args))
    wave = sw.Wave(ball(4000, dim, 0.5, centre), tau=tau, lam=lam)
    x = centre + np.random.default_rng(0).uniform(-0.5, 0.5, (20000 if compiled(path) else 300, dim))
    expected = plain_sum(wave, x[:300])
    assert np.abs(wave(x)[:300] - expected).max() < 1e-10 * np.abs(expected).max()
    assert bool(calls) == compiled(path)
    np.testing.assert_allclose(wave.normal(x)[:200], wave.normal(x[:200]), atol=1e-7)
    np.testing.assert_allclose(wave.log_density(x)[:200], wave.log_density(x[:200]), atol=1e-8)


def test_queries_on_one_line_interpolate():
    wave = sw.Wave(ball(2000, 2), tau=4)
    x = np.column_stack([np.linspace(-1, 1, 1000), np.full(1000, 0.3)])
    np.testing.assert_allclose(wave(x), plain_sum(wave, x), rtol=1e-11)


@seeded
@given(seeds, dims, st.floats(-1.7, 0.5))
def test_uneven_unsorted_grids_match_the_plain_sum(seed, dim, log_sigma):
    rng = np.random.default_rng(seed)
    wave = random_wave(rng, 25, dim, 10**log_sigma)
    axes = [
        np.append(rng.uniform(-1, 1, rng.integers(70 if dim == 2 else 25)), c) for c in wave.shape.points[0]
    ]
    expected = plain_sum(wave, np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1))
    assert np.abs(wave.grid(*axes) - expected).max() < 1e-10 * np.abs(expected).max()


@both
@pytest.mark.parametrize("distance", [0.3, 30, 1000])
def test_fields_stay_right_far_away(dim, distance):
    rng = np.random.default_rng(1)
    wave = random_wave(rng, 200, dim, 0.05)
    x = distance * ball(50, dim, seed=2).points
    logs = exponents(wave, x, np.longdouble) + np.log(wave.amplitudes)
    shift = logs.real.max(axis=1)
    terms = np.exp(logs - shift[:, None])
    value = terms.sum(axis=1)
    slopes = -2 * (x[:, None] - wave.shape.points) / wave.tau[:, None] + 1j * wave.normals / wave.lam[:, None]
    normal = ((terms[..., None] * slopes).sum(axis=1) / value[:, None]).imag.astype(float)
    lam = np.abs(terms) @ wave.lam / np.abs(terms).sum(axis=1)
    tau = np.median(wave.tau)
    squares = -tau * logsumexp(-((x[:, None] - wave.shape.points) ** 2).sum(-1) / tau, axis=1)

    np.testing.assert_allclose(wave.phase(x), np.angle(value).astype(float), atol=1e-6)
    np.testing.assert_allclose(wave.modular_distance(x), (lam * np.angle(value)).astype(float), atol=1e-6)
    np.testing.assert_allclose(wave.normal(x), normal / np.linalg.norm(normal, axis=1)[:, None], atol=1e-6)
    log_density = 2 * (np.log(np.abs(value) / wave.norm()) + shift).astype(float)
    np.testing.assert_allclose(wave.log_density(x), log_density, rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(wave.unsigned_distance(x) ** 2, np.maximum(squares, 0), rtol=1e-9, atol=1e-12)


@both
def test_gradient_matches_finite_differences(dim):
    rng = np.random.default_rng(3)
    wave, x, steps = random_wave(rng, 40, dim), rng.uniform(-0.6, 0.6, (20, 1, dim)), 1e-6 * np.eye(dim)
    differences = (plain_sum(wave, x + steps) - plain_sum(wave, x - steps)) / 2e-6
    np.testing.assert_allclose(wave.gradient(x[:, 0]), differences, atol=1e-6)


@both
def test_smooth_distance_is_equation_2(dim):
    points, x = (
        ball(300, dim).points,
        np.random.default_rng(0).normal(size=(40, dim)) * [[0.1], [2000]][dim - 2],
    )
    distances = np.linalg.norm(x[:, None] - points, axis=-1)
    expected = -0.02 * logsumexp(-distances / 0.02, axis=1)
    np.testing.assert_allclose(sw.smooth_distance(points, x, width=0.02), expected, atol=1e-9)
    assert (sw.smooth_distance(points, x) < distances.min(axis=1)).all()


@both
def test_inner_product_norm_and_moments_match_quadrature(dim):
    rng = np.random.default_rng(4)
    first, second = random_wave(rng, 9, dim), random_wave(rng, 20, dim, 0.17)
    x, cell = lattice(dim)
    a, b = plain_sum(first, x).ravel(), plain_sum(second, x).ravel()
    assert first.inner(second) == pytest.approx(np.vdot(a, b) * cell, abs=1e-11)
    assert first.norm() ** 2 == pytest.approx(np.vdot(a, a).real * cell, rel=1e-10)
    assert first.density(x).sum() * cell == pytest.approx(1, rel=1e-9)
    mean, covariance = first.moments()
    x, weights = x.reshape(-1, dim), np.abs(a) ** 2
    np.testing.assert_allclose(mean, np.average(x, axis=0, weights=weights), atol=1e-10)
    np.testing.assert_allclose(covariance, np.cov(x.T, aweights=weights, ddof=0), atol=1e-10)


@both
@pytest.mark.parametrize("centre", [0, 4.5e6])
def test_lattice_and_pair_sums_agree(dim, centre, monkeypatch, path):
    first = sw.Wave(ball(700, dim, 1, centre, seed=0), tau=0.04, lam=0.1)
    second = sw.Wave(ball(500, dim, 1.1, centre, seed=1), tau=0.09, lam=0.5, amplitudes=2j)
    results = []
    for cost in (0, np.inf):
        monkeypatch.setattr("shapewave.wave.lattice.CELL_COST", cost)
        mean, covariance = first.moments()
        results.append([first.inner(second), first.inner(first), *covariance.ravel(), *mean])
    np.testing.assert_allclose(*results, rtol=1e-10, atol=1e-11)
    assert results[0] != results[1] or not compiled(path)


@seeded
@given(seeds, dims)
def test_waves_form_an_inner_product_space(seed, dim):
    rng = np.random.default_rng(seed)
    a, b, c = (random_wave(rng, 30, dim, sigma) for sigma in (0.05, 0.2, 0.6))
    x, z = rng.uniform(-0.5, 0.5, (20, dim)), complex(*rng.normal(size=2))
    np.testing.assert_allclose(
        (np.float64(2) * a - b * z + c / 4)(x), 2 * a(x) - z * b(x) + c(x) / 4, atol=1e-9
    )
    assert a.inner(sum([z * b, c])) == pytest.approx(z * a.inner(b) + a.inner(c), abs=1e-10)
    assert a.inner(b) == pytest.approx(np.conj(b.inner(a)), abs=1e-11)


@seeded
@given(seeds, dims, st.floats(-9, 6))
def test_defaults_ignore_units_pose_and_row_order(seed, dim, log_scale):
    rng, scale = np.random.default_rng(seed), 10**log_scale
    shape, turn, rows = ball(200, dim, seed=seed), rotation(rng, dim), rng.permutation(200)
    moved = sw.Shape((shape.points[rows] @ turn + 7) * scale, shape.normals[rows] @ turn)
    x = shape.points[:30] + 0.02 * rng.normal(size=(30, dim))
    np.testing.assert_allclose(sw.Wave(moved)((x @ turn + 7) * scale), sw.Wave(shape)(x), atol=1e-9)


@both
@pytest.mark.parametrize("cancelling", [False, True])
def test_samples_follow_the_density(dim, cancelling):
    wave = random_wave(np.random.default_rng(5), 12, dim)
    if cancelling:
        wave = wave - wave.replace(tau=1.001 * wave.tau)
    samples = wave.sample(20000, seed=0)
    x, cell = lattice(dim, 2 - 2 / 64, 64)
    edges, density = [np.linspace(-2, 2, 17)] * dim, wave.density(x).ravel()
    expected = np.histogramdd(x.reshape(-1, dim), edges, weights=density * cell * 20000)[0]
    assert (np.abs(np.histogramdd(samples, edges)[0] - expected) < 5 * np.sqrt(expected + 1)).all()
    np.testing.assert_array_equal(samples, wave.sample(20000, seed=0))


def test_query_shapes_are_kept():
    wave = sw.Wave(ball(50, 2))
    assert wave([1, 0]).shape == wave.log_density([1, 0]).shape == ()
    assert wave.normal(np.ones((3, 4, 2))).shape == (3, 4, 2)
    assert wave(np.empty((0, 2))).shape == (0,)
    assert wave.grid([], [1, 2]).shape == (0, 2)


def test_repeated_points_do_not_shrink_the_default_scale():
    shape = ball(60, 2)
    assert sw.Wave(shape.select(np.tile(np.arange(60), 7))).tau[0] == pytest.approx(sw.Wave(shape).tau[0])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda w: sw.Wave(w.shape.replace(normals=None)), "normals"),
        (lambda w: sw.Wave(w.shape, tau=-1), "tau"),
        (lambda w: sw.Wave(w.shape, lam=[1, 2]), "lam"),
        (lambda w: sw.Wave(w.shape.select([0])), "single point"),
        (lambda w: sw.Wave(w.shape.replace(normals=0 * w.normals)), "not zero"),
        (lambda w: w([[0, 0, 0]]), "2D"),
        (lambda w: w([np.nan, 0]), "finite"),
        (lambda w: w("text"), "numbers"),
        (lambda w: w.grid([0]), "2D grid"),
        (lambda w: w.grid(np.arange(1e5), np.arange(1e5)), "limit"),
        (lambda w: w + sw.Wave(ball(20, 3)), "2D"),
        (lambda w: (w - w).sample(1), "zero everywhere"),
        (lambda w: (0 * w).density([0, 0]), "zero everywhere"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(sw.InputError, match=cause):
        call(sw.Wave(ball(20, 2)))
