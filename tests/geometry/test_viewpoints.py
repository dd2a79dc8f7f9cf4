"""The sensor's position follows its shape."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shapewave as sw
from shapewave import examples
from shapewave.geometry.warp import Warp

POINTS = np.eye(4, 3)
UNKNOWN = [np.nan] * 3
EACH = np.array([[1, 2, 3], UNKNOWN, [4, 5, 6], [7, 8, 9]])
SHEAR = sw.Affine.from_parts([[-2, 1, 0], [0, 3, 0], [0, 0, 1]], [5, 6, 7])


@pytest.mark.parametrize("again", [lambda s: s, copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s))])
@pytest.mark.parametrize("viewpoint", [EACH[0], EACH])
def test_it_is_a_read_only_copy(viewpoint, again):
    given = viewpoint.copy()
    shape = again(sw.Shape(POINTS, viewpoint=given))
    given[0] = 0
    assert_array_equal(shape.viewpoint, viewpoint)
    with pytest.raises(ValueError, match="read-only"):
        shape.viewpoint[0] = 0
    with pytest.raises(AttributeError):
        shape.viewpoint = None


@pytest.mark.parametrize(
    ("viewpoint", "message"),
    [
        ([0, 0], "needs 3 numbers"),
        (5, "needs 3 numbers"),
        (np.zeros((3, 3)), r"shape \(4, 3\)"),
        ("here", "real numbers"),
        (UNKNOWN, "finite"),
        ([0, 0, np.inf], "finite"),
        ([[0, 0, np.nan]] * 4, "whole row of NaN"),
    ],
)
def test_a_bad_one_is_refused(viewpoint, message):
    for make in (lambda **given: sw.Shape(POINTS, **given), sw.Shape(POINTS).replace):
        with pytest.raises(sw.InputError, match=message):
            make(viewpoint=viewpoint)


def test_select_and_replace():
    one, each = sw.Shape(POINTS, viewpoint=EACH[0]), sw.Shape(POINTS, viewpoint=EACH)
    assert_array_equal(one.select([2, 1, 0]).viewpoint, EACH[0])
    assert_array_equal(each.select([2, 1, 0]).viewpoint, EACH[2::-1])
    assert_array_equal(each.replace(name="a").replace(normals=POINTS, points=POINTS / 2).viewpoint, EACH)
    assert_array_equal(one.replace(points=POINTS[:2]).viewpoint, EACH[0])
    without = [
        sw.Shape(POINTS),
        each.select([1]),
        one.replace(viewpoint=None),
        one.replace(points=POINTS[:, :2]),
        each.replace(points=POINTS[:2]),
    ]
    assert [shape.viewpoint for shape in without] == [None] * 5


@pytest.mark.parametrize("viewpoint", [EACH[0], EACH])
def test_an_affine_map_moves_it(viewpoint):
    moved = SHEAR(sw.Shape(POINTS, viewpoint=viewpoint))
    assert_allclose(moved.viewpoint, viewpoint @ SHEAR.linear.T + SHEAR.shift)
    assert SHEAR(sw.Shape(POINTS)).viewpoint is None


def test_a_warp_keeps_each_point_seen_from_its_side():
    x = np.linspace(-1, 1, 41)
    wall = sw.Shape(np.column_stack([x, 0 * x]), np.tile([0, 1], (41, 1)), viewpoint=[30, 3])
    bump = Warp(sw.Affine(np.eye(3)), [[0, 0]], [0.5], [[[0, 0.4]]])
    moved = bump(wall)
    assert (((bump(wall.viewpoint) - moved.points) * moved.normals).sum(axis=1) < 0).any()
    assert (((moved.viewpoint - moved.points) * moved.normals).sum(axis=1) > 0).all()
    assert_allclose(bump.inverse()(moved).viewpoint, np.tile([30, 3], (41, 1)), atol=1e-6)


def test_a_warp_keeps_unknown_rows_unknown():
    still = Warp(SHEAR, POINTS, [1.0], np.zeros((1, 4, 3)))
    assert_allclose(still(sw.Shape(POINTS, viewpoint=EACH)).viewpoint, SHEAR(EACH))


def test_concatenation():
    one, other, bare = (sw.Shape(POINTS, viewpoint=viewpoint) for viewpoint in (EACH[0], EACH[2], None))
    assert sw.concatenate([bare, bare]).viewpoint is None
    assert_array_equal(sw.concatenate([one, one]).viewpoint, EACH[0])
    assert_array_equal(sw.concatenate([one, other]).viewpoint, EACH[[0, 2]].repeat(4, axis=0))
    mixed = sw.concatenate([bare, one, bare.replace(viewpoint=EACH)])
    assert_array_equal(mixed.viewpoint, [*[UNKNOWN] * 4, *[EACH[0]] * 4, *EACH])


def test_a_shape_that_stands_for_a_boundary_keeps_both():
    shape = sw.Shape.from_rings([[(0, 0), (1, 0), (0, 1)]]).replace(viewpoint=[4, 4])
    moved = sw.Affine.from_parts(np.eye(2), [3, 0])(shape)
    both = sw.concatenate([shape, moved])
    assert [one.prefers_boundary for one in (shape, moved, both)] == [True] * 3
    assert_array_equal(moved.viewpoint, [7, 4])
    assert_array_equal(both.viewpoint[[0, -1]], [[4, 4], [7, 4]])


def test_registration_moves_it():
    fish = examples.fish()
    fit = sw.register(sw.Shape(np.add(fish.points, [3, 1]), fish.normals, viewpoint=[3, 9]), fish)
    assert_allclose(fit.moved.viewpoint, [0, 8], atol=0.05)
    assert_array_equal(fit.carry_normals().viewpoint, [3, 9])


def test_a_fitted_wave_keeps_it_in_the_dimension_that_it_has():
    arc = examples.circle().points[:80]
    with pytest.warns(sw.RepairWarning, match="2D"):
        wave = sw.fit_wave(sw.Shape(np.pad(arc, [(0, 0), (0, 1)]), viewpoint=[0.1, 0, 0]))
    assert_array_equal(wave.shape.viewpoint, [0.1, 0])
    assert_allclose(wave.normals, -arc, atol=0.05)


def test_a_fitted_wave_keeps_that_of_each_usable_point():
    points = np.insert(examples.circle().points, 5, np.nan, axis=0)
    with pytest.warns(sw.RepairWarning):
        shape = sw.fit_wave(sw.Shape(points, viewpoint=3 * points)).shape
    assert_allclose(shape.viewpoint, 3 * shape.points, atol=1e-3)
