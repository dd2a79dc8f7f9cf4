"""The protocol under a wave, against plain sums and finite differences."""

from types import SimpleNamespace

import numpy as np
import pytest
from oracles import plain_sum, random_wave

from shapewave.wave.backends import Parameters, prepare
from shapewave.wave.backends.protocol import tile_points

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


def assert_gradient(found, loss, parameters):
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
    found = prepare(parameters).at_points_vjp(x, weights)
    assert_gradient(found, lambda p: np.vdot(weights, psi(p, x)).real, parameters)
    shifts = prepare(parameters).at_points(x).shift
    shifted = prepare(parameters).at_points_vjp(x, weights * np.exp(shifts), shifts)
    np.testing.assert_allclose(np.column_stack(shifted), np.column_stack(found), atol=1e-9)


@both
def test_values_on_tiles_and_their_gradient(dim):
    parameters, rng = atoms(dim), np.random.default_rng(3)
    axes = [np.sort(rng.uniform(-0.6, 0.6, (2, count))) for count in (4, 3, 2)[:dim]]
    values, x = prepare(parameters).on_tiles(axes, -40.0), tile_points(axes)
    assert values.shape == (2, 4, 3, 2)[: dim + 1]
    np.testing.assert_allclose(values.ravel(), psi(parameters, x), atol=1e-11)
    weights = complex_noise(*values.shape)
    found = prepare(parameters).on_tiles_vjp(axes, weights)
    assert_gradient(found, lambda p: np.vdot(weights, psi(p, x)).real, parameters)


@both
def test_the_gradient_of_an_overlap_by_either_side(dim):
    first, second, weight = atoms(dim), atoms(dim, seed=1), 0.6 - 1.3j

    def loss(a, b):
        return np.vdot(weight, prepare(a).overlap(prepare(b))).real

    assert_gradient(prepare(first).overlap_vjp(prepare(second), weight), lambda p: loss(p, second), first)
    assert_gradient(
        prepare(second).overlap_vjp(prepare(first), np.conj(weight)), lambda p: loss(first, p), second
    )
