"""Shapes and waves are values: nothing changes them, and nothing but their values sets a result."""

import copy
import pickle

import numpy as np
import pytest
from oracles import ball, plain_sum

import shapewave as sw
from shapewave import examples

COPIES = [lambda item: item, copy.deepcopy, lambda item: pickle.loads(pickle.dumps(item))]
ARRAYS = ["normals", "tau", "lam", "amplitudes"]


@pytest.mark.parametrize("again", COPIES)
@pytest.mark.parametrize(
    ("make", "names"), [(sw.Wave, ARRAYS), (sw.fit_wave, [*ARRAYS, "areas", "bends", "strays"])]
)
def test_a_wave_cannot_be_changed(make, names, again):
    wave = again(make(ball(100, 2)))
    for name in names:
        with pytest.raises(AttributeError):
            setattr(wave, name, 2 * getattr(wave, name))
        with pytest.raises(ValueError, match="read-only"):
            getattr(wave, name)[:] = 0


@pytest.mark.parametrize("again", COPIES)
def test_attributes_cannot_be_changed(again):
    given = {"a": np.arange(3)}
    shape = again(sw.Shape(np.eye(3), attributes=given))
    given["a"][0] = given["b"] = 7
    for change in (
        lambda d: d.__setitem__("b", 1),
        lambda d: d.pop("a"),
        lambda d: d.update(b=1),
        lambda d: d.clear(),
    ):
        with pytest.raises(TypeError, match="replace"):
            change(shape.attributes)
    with pytest.raises(ValueError, match="read-only"):
        shape.attributes["a"][0] = 1
    assert {key: values.tolist() for key, values in shape.attributes.items()} == {"a": [0, 1, 2]}


@pytest.mark.parametrize("dim", [2, 3])
def test_a_fitted_wave_is_its_arrays_in_the_given_order(dim):
    shape = ball(900, dim).select(np.random.default_rng(0).permutation(900))
    points = np.insert(shape.points, [5, 70], [[4.0] * dim, [np.nan] * dim], axis=0)
    with pytest.warns(sw.RepairWarning):
        wave = sw.fit_wave(sw.Shape(points, attributes={"row": np.arange(902)}))
    assert wave.strays.tolist() == [5]
    np.testing.assert_array_equal(wave.shape.points, shape.points)
    np.testing.assert_array_equal(points[wave.shape.attributes["row"]], shape.points)
    np.testing.assert_allclose(wave.normals, shape.normals, atol=0.01)
    np.testing.assert_allclose(wave(1.02 * shape.points), plain_sum(wave, 1.02 * shape.points), atol=1e-10)


@pytest.mark.parametrize("shape", [examples.fish(), examples.torus(1500)], ids=["fish", "torus"])
def test_a_positive_multiple_has_the_same_boundary(shape):
    wave = sw.fit_wave(shape)
    expected = sw.reconstruct(wave).vertices
    for same in (1 * wave, wave.replace(), wave / 1024):
        np.testing.assert_array_equal(sw.reconstruct(same).vertices, expected)
    np.testing.assert_allclose(sw.reconstruct(wave * 3.7).vertices, expected, atol=1e-6)
    assert {type(other) for other in (-wave, 1j * wave, 0 * wave, wave.replace(lam=1.0))} == {sw.Wave}
