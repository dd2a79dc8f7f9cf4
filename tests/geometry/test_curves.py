"""Curves are exact, checked and ordinary geometry."""

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import shapewave as sw

seeded = settings(max_examples=12, deadline=None, derandomize=True, database=None)

SQUARE = np.array([[0, 0], [4, 0], [4, 4], [0, 4.0]])


def circle(radius=1.0, count=400):
    angles = np.arange(count) * 2 * np.pi / count
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


def test_measures_and_topology():
    curves = sw.Curves.from_rings([SQUARE[::-1], SQUARE / 4 + 1], attributes={"row": np.arange(8)})
    assert (curves.area, curves.length, curves.euler_number, len(curves.parts)) == (15, 20, 0, 2)
    assert np.array_equal(
        np.vstack([SQUARE[::-1], SQUARE / 4 + 1])[curves.attributes["row"]], curves.vertices
    )
    assert sw.Affine(np.diag([-1.0, 2, 1]))(curves).area == 30


@pytest.mark.parametrize("start", range(3))
def test_a_hole_that_touches_its_outer_ring_stays_a_hole(start):
    curves = sw.Curves.from_rings([SQUARE, np.roll([[4, 2], [2, 1], [2, 3]], start, axis=0)])
    assert curves.to_shapely().area == curves.area == 14
    assert curves.offset(0.01).area < 15


def test_a_thin_wall_is_exact():
    shape = sw.Shape.from_rings([circle(), circle(0.99999)])
    assert sw.reconstruct(shape).area == pytest.approx(2e-5 * np.pi, rel=1e-3)
    assert sw.signed_distance(shape, [[0.999995, 0], [0, 0]]) == pytest.approx([-5e-6, 1], rel=1e-3)


@seeded
@given(st.floats(0.1, 4), st.floats(-3, 3))
def test_rings_that_overlap_or_touch_are_their_union(x, y):
    rings = [SQUARE, SQUARE + np.array([x, y])]
    union, curves = shapely.union_all(shapely.polygons(rings)), sw.Curves.from_rings(rings)
    assert (curves.area, curves.length) == pytest.approx((union.area, union.length))
    assert sw.signed_distance(curves, [4, 2 + y / 2]) == pytest.approx(
        -union.boundary.distance(shapely.Point(4, 2 + y / 2))
    )


def test_offsets_and_simplification():
    square = sw.Curves.from_rings([SQUARE])
    assert square.offset(1).area == pytest.approx(32 + np.pi, rel=1e-4)
    disc = sw.Curves.from_rings([circle()])
    assert 0.002 < sw.compare(disc, disc.simplified(0.01)).hausdorff <= 0.01
    assert 16 <= len(disc.simplified(n_faces=32).vertices) <= 32


def test_the_arcs_of_a_drawing_are_joined_and_kept():
    dashes = [
        dash[::step] for dash, step in zip(circle().reshape(10, 40, 2)[:, :-2], [1, -1] * 5, strict=True)
    ]
    curves = sw.reconstruct(shapely.MultiLineString(dashes))
    assert (curves.n_rings, len(curves.vertices)) == (1, 380)
    assert (curves.area, curves.invented) == pytest.approx((np.pi, 3 / 40), rel=2e-3)
