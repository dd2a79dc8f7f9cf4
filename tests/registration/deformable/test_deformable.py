"""Deformable registration, and the warp that it returns."""

import tracemalloc

import numpy as np
import pytest
from oracles import ball, rotation

import shapewave as sw
from shapewave.geometry.transform import Affine
from shapewave.geometry.warp import Warp


def outline(n, seed=None):
    """A curve with no symmetry, sampled evenly or, with a seed, at random."""
    angle = 2 * np.pi * (np.arange(n) / n if seed is None else np.random.default_rng(seed).random(n))
    radius = 1 + 0.3 * np.cos(2 * angle) + 0.25 * np.sin(3 * angle + 1) + 0.15 * np.cos(5 * angle)
    return radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])


def surface(n, seed):
    x, y, z = (directions := ball(n, 3, seed=seed).points).T
    radius = 1 + 0.3 * np.sin(4 * x + 1) * y + 0.25 * np.cos(5 * z + 2 * x) + 0.2 * np.sin(5 * y + 1)
    return directions * radius[:, None] * [1.3, 1, 0.8]


def bent(points):
    return points + 0.12 * np.sin(1.3 * np.roll(points, 1, axis=1) + 0.5)


def turned(points, angle):
    return points @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]


def register(source, target, **options):
    return sw.register(source, target, model="deformable", **options)


def error(fit, points, truth):
    return np.linalg.norm(fit.transform(points) - truth, axis=1).mean()


def random_warp(dim):
    rng = np.random.default_rng(dim)
    affine = Affine.from_parts(2 * rotation(rng, dim), 3.0)
    return Warp(affine, rng.normal(size=(20, dim)), np.array([1.5, 0.7]), 0.1 * rng.normal(size=(2, 20, dim)))


@pytest.mark.parametrize("dim", [2, 3])
def test_jacobian_matches_finite_differences(dim):
    warp, points = random_warp(dim), np.random.default_rng(0).normal(size=(1200, dim))
    slopes = [(warp(points + step) - warp(points - step)) / 2e-6 for step in 1e-6 * np.eye(dim)]
    np.testing.assert_allclose(warp.jacobian(points), np.stack(slopes, axis=-1), atol=1e-7)
    assert warp.jacobian(points[:0]).shape == (0, dim, dim)


@pytest.mark.parametrize("dim", [2, 3])
def test_warp_inverts_near_and_far(dim):
    warp, points = random_warp(dim), np.random.default_rng(0).normal(size=(300, dim))
    points[:10] *= 100
    np.testing.assert_allclose(warp.inverse()(warp(points)), points, atol=1e-9)


@pytest.mark.parametrize(
    "change",
    [
        {"affine": np.eye(3)},
        {"centres": np.zeros((20, 3))},
        {"centres": np.full((20, 2), np.nan)},
        {"widths": np.array([1.0, 0.0])},
        {"widths": np.ones((2, 1))},
        {"weights": np.zeros((2, 19, 2))},
    ],
)
def test_malformed_warp_is_refused(change):
    with pytest.raises(sw.InputError, match="warp"):
        Warp(**vars(random_warp(2)) | change)


@pytest.mark.parametrize("angle", [0.0, 1.3, np.pi])
def test_warped_copy_is_found_at_any_angle(angle):
    source = outline(100)
    truth = 3 * turned(bent(source), angle) + 10
    fit = register(source, np.random.default_rng(0).permutation(truth))
    assert error(fit, source, truth) < 0.01
    assert fit.reliable
    assert fit.overlap == 1
    assert fit.rmse < 0.01
    assert not fit.folds.any()
    np.testing.assert_allclose(fit.transform.inverse()(fit.moved.points), source, atol=1e-8)


def test_turned_surface_drawn_afresh():
    source, turn = surface(2000, seed=0), rotation(np.random.default_rng(1), 3)
    fit = register(source, bent(surface(2000, seed=1)) @ turn)
    assert error(fit, source, bent(source) @ turn) < 0.03
    assert fit.reliable


def test_noise_and_clutter_need_no_setting():
    rng, source = np.random.default_rng(0), outline(150)
    copy = bent(outline(200, seed=1)) + 0.01 * rng.normal(size=(200, 2))
    fit = register(source, turned(np.vstack([copy, rng.uniform(-1.6, 1.6, (90, 2)), [[500, 500]]]), 2))
    assert error(fit, source, turned(bent(source), 2)) < 0.05
    assert fit.reliable


def test_partial_target_does_not_shrink_the_source():
    source = outline(120)
    truth = turned(bent(source), 2)
    fit = register(source, truth[:80])
    assert error(fit, source[:80], truth[:80]) < 0.02
    assert error(fit, source, truth) < 0.1
    assert fit.overlap == pytest.approx(2 / 3, abs=0.07)


def test_partial_source_is_not_stretched():
    target = turned(bent(outline(120)), 2)
    fit = register(outline(120)[:80], target)
    assert error(fit, outline(120)[:80], target[:80]) < 0.02
    assert fit.overlap == 1


@pytest.mark.parametrize("hint", [{"init": np.eye(3)}, {"matches": [(30, 40), (150, 200)]}])
def test_partial_source_sampled_differently_is_not_stretched(hint):
    source = outline(300)[:210]
    assert error(register(source, bent(outline(400)), **hint), source, bent(source)) < 0.05


def test_unrelated_shapes_are_a_poor_fit():
    along = np.linspace(0, 1, 150)
    spiral = (0.2 + along[:, None]) * np.column_stack([np.cos(14 * along), np.sin(14 * along)])
    assert not register(outline(150), spiral).reliable
    assert not register(spiral, outline(150)).reliable
    assert not register(outline(150), np.random.default_rng(0).random((150, 2))).reliable


def test_mirror_only_on_request():
    source = outline(100)
    truth = bent(source) * [-1, 1]
    assert not register(source, truth).mirrored
    fit = register(source, truth, mirror=True)
    assert fit.mirrored
    assert error(fit, source, truth) < 0.01


def test_units_row_order_repeats_and_workers_do_not_matter():
    rng, source, target = np.random.default_rng(0), outline(90), turned(bent(outline(140, seed=0)), 1)
    moved = register(source, target, workers=1).transform(source)
    np.testing.assert_array_equal(register(source, target, workers=3).transform(source), moved)
    untidy = rng.permutation(np.vstack([source, source[:9], [[np.nan, 0]]]))
    fit = register(1e3 * untidy + 5e5, 1e3 * rng.permutation(target) + 5e5)
    np.testing.assert_allclose((fit.transform(1e3 * source + 5e5) - 5e5) / 1e3, moved, atol=1e-6)


def test_known_matches_and_init_settle_a_symmetric_shape():
    circle = ball(60, 2).points
    truth = turned(circle, 2 * np.pi * 17 / 60)
    rows = np.array([0, 20, 45])
    assert error(register(circle, truth, matches=np.column_stack([rows, rows])), circle, truth) < 1e-3
    init = Affine.from_parts(turned(np.eye(2), 2 * np.pi * 17.2 / 60).T)
    assert error(register(circle, truth, init=init), circle, truth) < 1e-3


def test_crossed_matches_do_not_fold():
    grid = np.stack(np.meshgrid(np.arange(9.0), np.arange(9.0)), axis=-1).reshape(-1, 2)
    matches = np.column_stack([np.arange(81), np.arange(81)])
    matches[[39, 41], 1] = 41, 39
    fit = register(grid, grid, matches=matches[np.r_[:9, 39, 41, 72:81]])
    assert not fit.folds.any()
    assert not fit.reliable


def egg(width, taper):
    x, y = ball(80, 2).points.T
    return sw.Shape.from_rings([np.column_stack([2 * width * x, y * (1 + taper * x)])])


def test_the_inside_of_an_egg_stays_inside():
    fit = register(egg(1, 0.25), egg(1.1, 0.2))
    places = np.random.default_rng(0).uniform(-2, 2, (3000, 2))
    depths = sw.signed_distance(egg(1, 0.25), places)
    np.testing.assert_allclose(
        sw.signed_distance(egg(1.1, 0.2), fit.transform(places))[depths < 0], depths[depths < 0], atol=0.12
    )
    assert not fit.folds.any()


@pytest.mark.parametrize(("taper", "angle"), [(0, 1.5), (0, 2.5), (0.01, 1.5), (0.03, 2.5)])
def test_a_body_that_fits_either_way_round_is_not_reliable(taper, angle):
    fit = register(egg(1, taper), sw.Affine.from_parts(turned(np.eye(2), angle))(egg(1.1, taper)))
    assert (fit.doubt, len(fit.alternatives) > 0) == ("rival", True)


def test_detail_is_followed_unless_the_warp_is_stiff():
    source, target = outline(2000), outline(2400)
    target += 0.03 * np.sin(15 * target[:, ::-1])
    supple, stiff = (sw.compare(register(source, target, stiffness=x).moved, target).rms for x in (1, 200))
    assert supple < 0.003 < 0.01 < stiff
    with pytest.raises(sw.InputError, match="stiffness"):
        register(source, target, stiffness=0)


@pytest.mark.parametrize(
    "points", [np.eye(3)[:, :2], np.outer(np.arange(9.0), [1, 2]), np.pad(outline(40), ((0, 0), (0, 1)))]
)
def test_few_straight_or_flat_points(points):
    fit = register(points, points + 1)
    assert fit.overlap == 1
    assert fit.rmse < 1e-3


def test_large_pair_takes_little_memory():
    source, target = surface(200_000, seed=0), bent(surface(200_000, seed=1))
    tracemalloc.start()
    try:
        fit = register(source, target)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 200e6
    assert error(fit, source[::100], bent(source[::100])) < 0.02
    assert fit.overlap > 0.95


def test_a_match_on_curves_must_name_a_vertex():
    square = sw.Curves.from_rings([[(0, 0), (1, 0), (1, 1), (0, 1)]])
    with pytest.raises(sw.InputError, match="does not have"):
        register(square, square, matches=[(0, 4)])
