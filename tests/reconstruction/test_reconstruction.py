import _thread
import io
import signal
import sys
import threading
import time

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import ball, inverted, joined, rotation, topology, torus

import shapewave as sw
from shapewave.runtime import threads
from shapewave.runtime.settings import using

both = pytest.mark.parametrize("dim", [2, 3])
COUNT = {2: 400, 3: 5000}
BALL = {2: np.pi, 3: 4 / 3 * np.pi}


def size(boundary):
    return boundary.area if isinstance(boundary, sw.Curves) else boundary.volume


def parts(boundary):
    return len(boundary.offsets) - 1 if isinstance(boundary, sw.Curves) else topology(boundary)[0]


def off_unit_ball(boundary):
    return np.abs(np.linalg.norm(boundary.vertices, axis=1) - 1)


def noisy(shape, sigma, seed=1):
    return shape.replace(
        points=shape.points + sigma * np.random.default_rng(seed).normal(size=shape.points.shape)
    )


@both
def test_a_ball_comes_back_closed_and_close(dim):
    boundary = sw.reconstruct(ball(COUNT[dim], dim, seed=0))
    assert boundary.closed
    assert parts(boundary) == 1
    assert off_unit_ball(boundary).mean() < 6e-4
    assert size(boundary) == pytest.approx(BALL[dim], rel=2e-3)


def test_a_torus_has_genus_one():
    mesh = sw.reconstruct(torus(8000))
    assert topology(mesh) == (1, 0, 0)
    assert mesh.volume == pytest.approx(2 * np.pi**2 * 0.35**2, rel=3e-3)


@both
def test_calibration_puts_zero_phase_on_the_points(dim):
    shape = ball(COUNT[dim] // 5, dim)
    plain, fitted = (
        np.abs(w.modular_distance(shape.points)).mean() for w in (sw.Wave(shape), sw.fit_wave(shape))
    )
    assert fitted < 0.2 * plain


@both
@pytest.mark.filterwarnings("ignore:left out .* stray")  # the far tail of the noise
@pytest.mark.parametrize("spacings", [0.2, 1, 4])
def test_noise_is_measured_and_removed(dim, spacings):
    n = 5 * COUNT[dim]
    sigma = spacings * (dim * BALL[dim] / n) ** (1 / (dim - 1))
    wave = sw.fit_wave(noisy(ball(n, dim, seed=0), sigma))
    assert wave.noise == pytest.approx(sigma, rel=0.15)
    boundary = sw.reconstruct(wave)
    assert boundary.closed
    assert parts(boundary) == 1
    assert off_unit_ball(boundary).mean() < 0.25 * sigma


@both
@pytest.mark.parametrize(
    ("scale", "shift"), [(1, [500_000, 4_500_000, 100]), (1e-9, [0, 0, 0]), (1e9, [0, 0, 0])]
)
def test_map_coordinates_and_nanometres(dim, scale, shift):
    shape = ball(COUNT[dim], dim, seed=0)
    moved = sw.reconstruct(shape.replace(points=shape.points * scale + shift[:dim]))
    np.testing.assert_allclose(
        (moved.vertices - shift[:dim]) / scale, sw.reconstruct(shape).vertices, atol=1e-5
    )


@settings(derandomize=True, deadline=None, max_examples=10, database=None)
@given(st.integers(0, 2**32 - 1), st.sampled_from([2, 3]), st.booleans())
def test_pose_and_row_order_move_the_boundary_by_under_a_tenth_of_the_spacing(seed, dim, with_noise):
    rng = np.random.default_rng(seed)
    shape = noisy(ball(COUNT[dim], dim, seed=seed), 0.005 * with_noise)
    turn, rows = rotation(rng, dim), rng.permutation(len(shape))
    turned = sw.reconstruct(sw.Shape(shape.points[rows] @ turn, shape.normals[rows] @ turn))
    spacing = (dim * BALL[dim] / len(shape)) ** (1 / (dim - 1))
    distances = sw.reconstruct(shape).assign(turned.vertices @ turn.T).distance
    assert np.quantile(distances, 0.999) < 0.1 * spacing
    assert distances.max() < 0.2 * spacing


def test_workers_do_not_change_a_bit():
    shape = noisy(torus(20000), 0.004)
    one, three = (sw.reconstruct(shape, workers=workers) for workers in (1, 3))
    np.testing.assert_array_equal(one.vertices, three.vertices)
    np.testing.assert_array_equal(one.faces, three.faces)


@both
def test_repeats_and_missing_rows_change_nothing(dim):
    shape = ball(COUNT[dim], dim, seed=0)
    dirty = joined(shape, shape.select(np.arange(50)), sw.Shape(np.full((3, dim), np.nan), np.ones((3, dim))))
    with pytest.warns(sw.RepairWarning) as caught:
        boundary = sw.reconstruct(dirty.replace(normals=2.5 * dirty.normals))
    assert [str(w.message).split()[:3] for w in caught] == [
        ["left", "out", "3"],
        ["scaled", f"{len(shape) + 50:,}", "normals"],
        ["merged", "50", "repeated"],
    ]
    assert caught[0].filename == __file__
    np.testing.assert_allclose(boundary.vertices, sw.reconstruct(shape).vertices, atol=1e-6)


@both
def test_inward_normals_are_turned(dim):
    with pytest.warns(sw.RepairWarning, match=f"{COUNT[dim]:,}"):
        assert size(sw.reconstruct(inverted(ball(COUNT[dim], dim)))) == pytest.approx(BALL[dim], rel=1e-3)


def test_a_square_keeps_its_corners():
    curves = sw.reconstruct(sw.Shape.from_rings([[(0, 0), (1, 0), (1, 1), (0, 1)]], n_points=400))
    assert shapely.hausdorff_distance(shapely.geometry.shape(curves), shapely.box(0, 0, 1, 1)) < 0.005


@both
def test_nested_and_separate_parts_have_no_bridges(dim):
    n = COUNT[dim]
    shape = joined(
        ball(n, dim), inverted(ball(n // 2, dim, 0.7)), ball(n // 4, dim, 0.4), ball(n, dim, 1, 1.6)
    )
    boundary = sw.reconstruct(shape)
    assert parts(boundary) == 4
    assert size(boundary) == pytest.approx(BALL[dim] * (2 - 0.7**dim + 0.4**dim), rel=2e-3)
    if dim == 2:
        polygons = shapely.geometry.shape(boundary)
        assert polygons.is_valid
        assert polygons.area == pytest.approx(boundary.area)


@both
def test_a_lens_thirty_times_wider_than_thick(dim):
    base, axes = ball(4 * COUNT[dim], dim, seed=0), np.append(np.ones(dim - 1), 1 / 30)
    normals = base.normals / axes
    boundary = sw.reconstruct(
        sw.Shape(base.points * axes, normals / np.linalg.norm(normals, axis=1)[:, None])
    )
    assert parts(boundary) == 1
    assert size(boundary) == pytest.approx(BALL[dim] / 30, rel=0.03)


@both
def test_density_varying_thirty_to_one(dim):
    shape = ball(12 * COUNT[dim], dim, seed=0)
    shape = shape.select((shape.points[:, 0] > 0) | (np.arange(len(shape)) % 30 == 0))
    wave = sw.fit_wave(shape)
    boundary = sw.reconstruct(wave)
    assert boundary.closed
    assert parts(boundary) == 1
    errors, dense = off_unit_ball(boundary), boundary.vertices[:, 0] > 0.2
    assert errors.max() < 0.02
    assert errors[dense].mean() < 5e-5
    ridge = np.abs(wave(ball(2000, dim).points)).reshape(-1)
    sides = ball(2000, dim).points[:, 0]
    assert ridge[sides > 0.2].mean() == pytest.approx(ridge[sides < -0.2].mean(), rel=0.15)


@both
def test_fine_detail_in_a_large_scene(dim):
    boundary = sw.reconstruct(joined(ball(COUNT[dim], dim), ball(COUNT[dim], dim, 3000, 10_000)))
    near = np.linalg.norm(boundary.vertices, axis=1) < 10
    assert parts(boundary) == 2
    assert off_unit_ball(boundary)[near].max() < 2e-3
    assert len(boundary.vertices) < 60 * COUNT[dim]


@both
@pytest.mark.filterwarnings("ignore:turned")  # strays that happen to lie on the ball
@pytest.mark.parametrize("seed", range(3))
def test_stray_points_are_listed_and_make_no_blobs(dim, seed):
    n, rng = 3 * COUNT[dim], np.random.default_rng(seed)
    strays = sw.Shape(rng.uniform(-2, 2, (n // 25, dim)), ball(n // 25, dim, seed=seed + 9).normals)
    with pytest.warns(sw.RepairWarning, match="stray"):
        wave = sw.fit_wave(joined(ball(n, dim, seed=seed), strays))
    assert wave.strays.min() >= n
    assert len(wave.strays) > 0.9 * len(strays)
    boundary = sw.reconstruct(wave)
    assert parts(boundary) == 1
    assert off_unit_ball(boundary).max() < 0.05


@both
@pytest.mark.parametrize("concave", [False, True])
def test_one_side_stays_open_and_closes_on_request(dim, concave):
    shape = ball(2 * COUNT[dim], dim, seed=0)
    half = (inverted(shape) if concave else shape).select(shape.points[:, 0] > 0)
    boundary = sw.reconstruct(half)
    assert not boundary.closed
    assert parts(boundary) == 1
    assert off_unit_ball(boundary).max() < 0.01
    assert -0.1 < boundary.vertices[:, 0].min() < 0.01
    with pytest.raises(sw.InputError, match="open"):
        size(boundary)
    closed = sw.reconstruct(half, closed=True)
    assert closed.closed
    assert closed.invented > 0.25
    if not concave:
        assert size(closed) == pytest.approx(BALL[dim] / 2, rel=0.1)


@both
def test_a_missing_patch_is_closed_and_reported(dim):
    shape = ball(COUNT[dim], dim)
    shape = shape.select(shape.points[:, 0] < 0.9)
    boundary = sw.reconstruct(shape)
    assert boundary.closed
    assert boundary.invented == pytest.approx({2: 0.135, 3: 0.037}[dim], abs=0.012)
    assert boundary.support[boundary.vertices[:, 0] < 0.85].min() > 0.7
    assert boundary.support[np.linalg.norm(boundary.vertices[:, 1:], axis=1) < 0.1].min() < 0.05
    assert not sw.reconstruct(shape, closed=False).closed


def test_a_constant_third_column_is_solved_in_2d():
    flat = ball(100, 2)
    with pytest.warns(sw.RepairWarning, match="2D"):
        curves = sw.reconstruct(sw.Shape(np.c_[flat.points, [7] * 100], np.c_[flat.normals, [0] * 100]))
    assert curves.area == pytest.approx(np.pi, rel=2e-3)


def test_a_wall_is_an_open_sheet():
    points = np.c_[np.random.default_rng(0).random((3000, 2)), np.zeros(3000)]
    mesh = sw.reconstruct(sw.Shape(points, np.tile([0, 0, 1], (3000, 1))))
    assert topology(mesh)[:2] == (1, 1)
    assert np.abs(mesh.vertices[:, 2]).max() < 3e-3  # a sixth of the spacing, at the rim


def test_colours_and_labels_reach_the_mesh():
    shape = ball(3000, 3)
    x = shape.points[:, 0]
    attributes = {
        "color": (127 + 127 * shape.points).astype(np.uint8),
        "heat": x,
        "side": np.where(x > 0, 7.0, 2.0),
    }
    mesh = sw.reconstruct(shape.replace(attributes=attributes))
    np.testing.assert_allclose(mesh.attributes["color"], 127 + 127 * mesh.vertices, atol=6)
    np.testing.assert_allclose(mesh.attributes["heat"], mesh.vertices[:, 0], atol=0.04)
    assert set(mesh.attributes["side"]) == {2, 7}


@both
def test_resolution_sets_the_size(dim):
    shape = ball(COUNT[dim], dim)
    coarse, fine = (sw.reconstruct(shape, resolution=cell) for cell in (0.1, 0.0125))
    assert len(fine.vertices) / len(coarse.vertices) == pytest.approx(8 ** (dim - 1), rel=0.15)
    assert size(coarse) == pytest.approx(BALL[dim], rel=0.04)
    with pytest.raises(sw.InputError, match="limit"):
        sw.reconstruct(shape, resolution=1e-9)


@both
@pytest.mark.parametrize("lam", [0.03, 0.3])
def test_any_wave_is_reconstructed_on_its_zero_phase(dim, lam):
    wave = sw.Wave(ball(COUNT[dim] // 3, dim), tau=0.02, lam=lam) * np.exp(0.02j / lam)
    boundary = sw.reconstruct(wave)
    assert parts(boundary) == 1
    assert boundary.closed
    assert np.abs(wave.modular_distance(boundary.vertices)).max() < 3e-3


def test_assign_groups_and_orders_points():
    shape = joined(ball(200, 2), inverted(ball(100, 2, 0.5)))
    rows = np.random.default_rng(0).permutation(300)
    assignment = sw.reconstruct(shape).assign(shape.points[rows])
    np.testing.assert_array_equal(assignment.part, rows >= 200)
    ordered = rows[assignment.order]
    assert (np.diff(ordered[:200]) % 200 == 1).all()
    assert (np.diff(ordered[200:]) % 100 == 99).all()
    two = joined(ball(500, 3), ball(500, 3, 1, 3))
    part = sw.reconstruct(two).assign(two).part
    np.testing.assert_array_equal(part == part[0], np.arange(1000) < 500)


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ([[1, 2]], "one point"),
        ([[1, 2, 3]] * 9, "one place"),
        (np.outer(np.arange(30), [1, 2, 3]), "one line"),
        (np.full((5, 2), np.nan), "finite"),
        ([[0, 0], [1, 1]], "too few"),
        (ball(20, 2).points * 1e200, "coordinates"),
    ],
)
def test_degenerate_points_name_the_cause(points, cause):
    with pytest.raises(sw.InputError, match=cause):
        sw.reconstruct(sw.Shape(points, np.ones_like(points) / np.shape(points)[1] ** 0.5))


def test_an_interrupt_abandons_the_remaining_chunks():
    done = []
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    threading.Timer(0.1, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt), using(workers=2):
        threads.in_chunks(
            lambda start, stop: done.append(stop) or time.sleep(1e-3 * (stop - start)),
            10**5,
            label="",
        )
    assert max(done) < 10**4


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_shows_only_on_a_terminal(terminal, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(threads, "SECONDS_BEFORE_PROGRESS", 0)
    sw.reconstruct(ball(2000, 3), workers=1)
    assert ("evaluating" in stream.getvalue()) == terminal


def test_labels_with_a_missing_one_are_not_blended():
    circle = ball(200, 2)
    labels = np.where(circle.points[:, 0] > 0, 1.0, 4.0)
    labels[7] = np.nan
    found = sw.reconstruct(circle.replace(attributes={"label": labels})).attributes["label"]
    np.testing.assert_array_equal(np.unique(found), [1, 4, np.nan])
