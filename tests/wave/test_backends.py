"""The protocol under a wave, against plain sums and finite differences."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from oracles import ball, plain_sum, random_wave

import shapewave as sw
from shapewave.wave.backends import Parameters, prepare
from shapewave.wave.backends.protocol import tile_points
from shapewave.wave.integrals import integrate_moments

both = pytest.mark.parametrize("dim", [2, 3])


def atoms(dim, seed=0):
    """More than a leaf of them, with one that is silent."""
    parameters = Parameters._make(map(np.array, random_wave(np.random.default_rng(seed), 19, dim).parameters))
    parameters.amplitudes[3] = 0
    return parameters


def psi(parameters, x):
    return plain_sum(
        SimpleNamespace(shape=SimpleNamespace(points=parameters.centres), **parameters._asdict()), x
    )


def complex_noise(*shape):
    return np.random.default_rng(1).normal(size=(*shape, 2)) @ [1, 1j]


def assert_gradient(moments, loss, parameters, factor=1):
    found = Parameters._make(moments.gradient(parameters, factor))
    for name, values in parameters._asdict().items():
        expected = np.zeros_like(values)
        for index in np.ndindex(values.shape):
            for unit in (1, 1j) if name == "amplitudes" else (1,):
                step = np.zeros_like(values)
                step[index] = 1e-7 * unit
                ahead, behind = (loss(parameters._replace(**{name: values + s})) for s in (step, -step))
                expected[index] += unit * (ahead - behind) / 2e-7
        np.testing.assert_allclose(
            getattr(found, name), expected, atol=1e-6 * np.abs(expected).max(), err_msg=name
        )


@both
def test_the_gradient_of_values_at_points(dim):
    parameters, x, weights = (
        atoms(dim),
        np.random.default_rng(2).uniform(-0.6, 0.6, (30, dim)),
        complex_noise(30),
    )
    found = prepare(parameters).point_moments(x, weights, 40.0)
    assert_gradient(found, lambda p: np.vdot(weights, psi(p, x)).real, parameters)
    shifts = prepare(parameters).at_points(x).shift
    shifted = prepare(parameters).point_moments(x, weights * np.exp(shifts), 40.0, shifts)
    np.testing.assert_allclose(np.column_stack(shifted), np.column_stack(found), atol=1e-9)


@both
def test_values_on_tiles_and_their_gradient(dim):
    parameters, rng = atoms(dim), np.random.default_rng(3)
    axes = [np.sort(rng.uniform(-0.6, 0.6, (2, count))) for count in (4, 3, 2)[:dim]]
    values, x = prepare(parameters).on_tiles(axes, -40.0), tile_points(axes)
    assert values.shape == (2, 4, 3, 2)[: dim + 1]
    np.testing.assert_allclose(values.ravel(), psi(parameters, x), atol=1e-11)
    weights = complex_noise(*values.shape)
    found = prepare(parameters).tile_moments(axes, weights, 40.0)
    assert_gradient(found, lambda p: np.vdot(weights, psi(p, x)).real, parameters)


@both
def test_the_gradient_of_an_overlap_by_either_side(dim):
    first, second, weight = atoms(dim), atoms(dim, seed=1), 0.6 - 1.3j

    def loss(a, b):
        return np.vdot(weight, prepare(a).overlap(prepare(b), 40.0)).real

    of_first = prepare(first).overlap_moments(prepare(second), 40.0)
    of_second = prepare(second).overlap_moments(prepare(first), 40.0)
    assert_gradient(of_first, lambda p: loss(p, second), first, weight)
    assert_gradient(of_second, lambda p: loss(first, p), second, np.conj(weight))


@both
def test_moments_on_a_lattice_are_those_of_the_pairs(dim, monkeypatch):
    rng, results = np.random.default_rng(4), []
    first, second = random_wave(rng, 500, dim).atoms, random_wave(rng, 400, dim, 0.3).atoms
    for cost in (0, np.inf):
        monkeypatch.setattr("shapewave.wave.lattice.CELL_COST", cost)
        results.append(np.column_stack(integrate_moments(first, second)))
    assert 0 < np.abs(results[0] - results[1]).max() < 1e-11 * np.abs(results[0]).max()


@pytest.mark.parametrize("dim", [2, 3])
def test_results_do_not_depend_on_workers(dim):
    rng = np.random.default_rng(6)
    shape, x, axis = ball(20000, dim, seed=0), rng.uniform(-1, 1, (5000, dim)), np.linspace(-1, 1, 50)
    results = []
    for workers in (1, 3):
        wave = sw.Wave(shape, tau=1e-3, workers=workers)
        fields = wave(x, workers=workers), wave.normal(x, workers=workers), wave.norm(workers=workers)
        results.append(pickle.dumps((*fields, wave.grid(*[axis] * dim, workers=workers))))
    assert results[0] == results[1]
    with pytest.raises(sw.InputError, match="workers"):
        wave(x, workers=0)
