import numpy as np
import pytest
from oracles import ball, joined, topology, torus

import shapewave as sw
from shapewave.contouring.blocks import BlockGrid
from shapewave.contouring.tracing import marched
from shapewave.geometry.outlines.polylines import signed_area
from shapewave.spatial.tree import build_tree


def box(left, right, n=200):
    return sw.Shape.from_rings([[(left, 0), (right, 0), (right, 1), (left, 1)]], n_points=n)


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("seed", range(6))
def test_random_signs_on_wildly_uneven_cells_give_a_closed_manifold(dim, seed):
    rng = np.random.default_rng(seed)
    points = rng.random((5, dim))
    grid = BlockGrid.over(points, build_tree(points), 2.0 ** rng.uniform(-7, -2, 5), 0.1)
    samples = np.arange(len(grid.blocks) * 8**dim, dtype=np.int32)
    values = np.where(grid.on_border(samples), 1, rng.normal(seed / 5 - 0.5, 1, len(samples))).astype(
        np.float32
    )
    cells = grid.crossings(np.sign(values).astype(np.int8), np.arange(len(grid.blocks)))
    sheet = marched(grid, values, rng.integers(256, size=len(samples), dtype=np.uint8), cells)
    assert not sheet.rim().any()
    if dim == 3:
        assert topology(sheet.to_boundary(closed=True, attributes={}))[2] == 0
        assert topology(sheet.cut_out(sheet.support < 0.1).to_boundary(closed=False, attributes={}))[2] > 0
    else:
        for column in sheet.simplices.T:
            np.testing.assert_array_equal(np.sort(column), np.arange(len(sheet.vertices)))


@pytest.mark.parametrize("lam", [0.015, 0.05, 0.2, 5])
def test_a_circle_comes_back_once_with_the_known_bias(lam):
    curves = sw.zero_phase(sw.Wave(ball(300, 2), tau=0.01, lam=lam))
    assert (len(curves.rings), len(curves.arcs)) == (1, 0)
    np.testing.assert_allclose(np.linalg.norm(curves.vertices, axis=1), 1 + 0.01 / 4, atol=4e-4)
    assert curves.area > 0


def test_a_torus_comes_back_closed():
    mesh = sw.zero_phase(sw.Wave(torus(6000), tau=0.006))
    assert topology(mesh) == (1, 0, 0)
    assert mesh.volume == pytest.approx(2 * np.pi**2 * 0.35**2, rel=0.06)


def test_an_arc_stays_open_and_ends_with_its_points():
    curves = sw.zero_phase(sw.Wave(ball(200, 2).select(np.arange(100))))
    assert (len(curves.rings), len(curves.arcs)) == (0, 1)
    np.testing.assert_allclose(curves.arcs[0][[0, -1]], [[1, 0], [-1, 0]], atol=0.07)


@pytest.mark.parametrize("gap", [0.12, 0.2, 0.5])
def test_a_fin_inside_a_body_is_its_own_ring_and_not_a_hole(gap):
    curves = sw.zero_phase(sw.Wave(joined(ball(300, 2), ball(90, 2, 0.3, (0.7 - gap, 0)))))
    assert curves.closed
    np.testing.assert_allclose([signed_area(ring) for ring in curves.rings], [np.pi, np.pi * 0.09], rtol=0.01)


@pytest.mark.parametrize("gap", [0.02, 0.04, 0.1])
def test_abutting_shapes_stay_two(gap):
    curves = sw.zero_phase(sw.Wave(box(-1, 0)) + sw.Wave(box(gap, 1 + gap)))
    assert curves.closed
    np.testing.assert_allclose([signed_area(ring) for ring in curves.rings], [1, 1], rtol=0.03)


def test_shapes_that_touch_with_opposed_normals_are_reported_along_the_contact():
    check = sw.superposition(sw.Wave(box(-1, 0)), sw.Wave(box(0.002, 1)))
    assert np.abs(check.lost_from_first[:, 0]).max() < 0.05
    assert np.ptp(check.lost_from_first[:, 1]) > 0.9


def test_shapes_that_share_a_stretch_with_agreeing_normals_keep_it():
    outer, inner = sw.Wave(box(0, 2, 300)), sw.Wave(box(0, 1))
    lost = sw.superposition(outer, inner).lost_from_first
    assert np.abs(lost[:, 0] - 1).max() < 0.06  # only where the inner one branches off


def test_a_faint_wave_keeps_its_curve_beside_a_strong_one():
    assert len(sw.zero_phase(sw.Wave(ball(100, 2)) + 1e-3 * sw.Wave(ball(100, 2, 1, (4, 0)))).rings) == 2


@pytest.mark.parametrize("dim", [2, 3])
def test_superposition_says_where_boundaries_are_lost(dim):
    n, axis = [200, 2000][dim - 2], np.eye(dim)[0]
    first = sw.Wave(ball(n, dim))
    assert sw.superposition(first, sw.Wave(ball(n, dim, 1, 2.5 * axis)))
    assert sw.superposition(first, first).stable
    crossing = sw.superposition(first, sw.Wave(ball(n, dim, 1, 1.9 * axis)))
    assert not crossing
    for lost in (crossing.lost_from_first, crossing.lost_from_second):
        assert len(lost)
        np.testing.assert_allclose(lost[:, 0], 0.95, atol=0.15)
