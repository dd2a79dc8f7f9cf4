from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import ball, rotation
from scans import error, lumpy, random_map, views

import shapewave as sw
from shapewave import examples
from shapewave.cli import main
from shapewave.registration.likelihood import Likelihood
from shapewave.registration.models import LINEAR_MODELS, Model, poses_of
from shapewave.registration.trials import standardised, trial_errors

both = pytest.mark.parametrize("dim", [2, 3])


@both
@pytest.mark.parametrize("model", LINEAR_MODELS)
@pytest.mark.parametrize("seed", range(3))
def test_an_exact_copy_is_recovered_from_any_pose(dim, model, seed):
    rng, target = np.random.default_rng(seed), lumpy(dim)
    truth = random_map(rng, dim, model)
    fit = sw.register(truth.inverse()(rng.permutation(target)), target, model=model)
    np.testing.assert_allclose(fit.transform.matrix, truth.matrix, atol=1e-6)
    assert fit.reliable
    assert fit.overlap > 0.99
    assert fit.rmse < 1e-6


def test_the_waves_overlap_tells_a_good_fit_from_a_poor_one():
    fish = examples.fish()
    assert sw.register(fish.points + 3, fish).wave_overlap() > 0.99
    assert sw.register(lumpy(2), fish).wave_overlap() < 0.3


def test_half_a_turn():
    fish = examples.fish()
    np.testing.assert_allclose(sw.register(-fish.points, fish).transform.linear, -np.eye(2), atol=1e-6)


@both
@pytest.mark.parametrize("model", ["rigid", "similarity"])
@pytest.mark.parametrize("seed", range(3))
def test_a_part_is_found_without_collapse_or_mirror(dim, model, seed):
    truth, part = random_map(np.random.default_rng(seed), dim, model), lumpy(dim, seed + 1)
    fit = sw.register(truth.inverse()(part[part[:, seed % dim] > 0]), lumpy(dim), model=model)
    assert error(fit, truth) < 0.02
    assert fit.reliable
    if model == "rigid":
        assert np.linalg.det(fit.transform.linear) == pytest.approx(1, abs=1e-12)


@both
def test_noise_and_outliers_need_no_setting(dim):
    rng, points = np.random.default_rng(0), lumpy(dim, 1)
    truth, outliers = random_map(rng, dim), rng.uniform(-2, 2, (len(points) // 4, dim))
    fit = sw.register(truth.inverse()(np.vstack([rng.normal(points, 0.02), outliers])), lumpy(dim))
    assert error(fit, truth) < 0.03
    assert fit.reliable
    assert fit.overlap == pytest.approx(0.82, abs=0.07)


@both
@pytest.mark.parametrize("model", LINEAR_MODELS)
def test_unrelated_shapes_are_a_poor_fit(dim, model):
    assert not sw.register(
        lumpy(dim, kind=2), examples.fish() if dim == 2 else examples.knot(), model=model
    ).reliable


@both
def test_mirrors_only_on_request(dim):
    target = lumpy(dim)
    source = target * [-1, 1, 1][:dim]
    assert not sw.register(source, target).mirrored
    fit = sw.register(source, target, mirror=True)
    assert fit.mirrored
    assert not fit.folds.any()
    np.testing.assert_allclose(fit.moved.points, target, atol=1e-6)


@both
def test_init_picks_among_equal_poses_and_is_drawn_in(dim):
    half = lumpy(dim)
    flip = np.diag([-1, -1, 1][:dim])
    target = np.vstack([half[half[:, 0] > 0], half[half[:, 0] > 0] @ flip])
    for linear in (np.eye(dim), flip):
        fit = sw.register(target, target, init=sw.Affine.from_parts(linear, 0.25).matrix)
        np.testing.assert_allclose(fit.transform.matrix, sw.Affine.from_parts(linear).matrix, atol=1e-6)


@settings(derandomize=True, deadline=None, max_examples=8, database=None)
@given(st.integers(0, 2**32 - 1), st.sampled_from([2, 3]), st.floats(-9, 6))
def test_units_position_and_workers_do_not_matter(seed, dim, log_scale):
    truth, scale = random_map(np.random.default_rng(seed), dim), 10**log_scale
    source, target = scale * truth.inverse()(lumpy(dim, 1)), scale * (lumpy(dim) + 4.5e6)
    one, three = (sw.register(source, target, workers=workers) for workers in (1, 3))
    np.testing.assert_array_equal(one.transform.matrix, three.transform.matrix)
    np.testing.assert_allclose(one.moved.points / scale - 4.5e6, lumpy(dim, 1), atol=0.01)


def test_open_strokes_missing_rows_and_few_points():
    t = np.linspace(0, 1, 150)
    stroke = np.vstack([np.c_[t, t**3], np.c_[0.3 + 0 * t, t]])
    for target in (stroke, stroke[[0, 60, 149, 200, 299]], np.c_[stroke, 0 * stroke[:, 0]]):
        truth = random_map(np.random.default_rng(0), target.shape[1])
        source = np.vstack([truth.inverse()(target), np.full(target.shape[1], np.nan)])
        moved = sw.register(source, target).moved.points
        np.testing.assert_allclose(moved[:-1], target, atol=0.01)
        assert np.isnan(moved[-1]).all()


@both
@pytest.mark.parametrize("model", LINEAR_MODELS)
def test_the_likelihoods_gradient_matches_finite_differences(dim, model):
    likelihood = Likelihood(lumpy(dim)[:200], ball(500, dim), 0.3)
    family, poses = Model(model, dim), poses_of(1.1 * rotation(np.random.default_rng(0), dim), 0.1)[None]
    (gradient,) = likelihood(poses).within(family, poses).slopes

    def value(step):
        return likelihood(family.moved(poses, step[None], likelihood.unit)).values[0]

    differences = [(value(step) - value(-step)) / 2e-4 for step in 1e-4 * np.eye(len(gradient))]
    np.testing.assert_allclose(gradient, differences, atol=0.005 * np.abs(gradient).max())


@pytest.mark.filterwarnings("ignore:left out .* stray")  # the far tail of the noise
def test_noisy_points_are_aligned_and_take_the_templates_normals():
    template = standardised(sw.Shape.from_rings([examples.fish_rings()["body"]], n_points=400))[0]
    errors, fit = trial_errors(template, template.points, 0.06, np.random.default_rng(0))
    assert np.abs(errors).max() < 0.025
    assert fit.reliable
    curves, truth = sw.reconstruct(fit.carry_normals()), sw.reconstruct(fit.transform.inverse()(template))
    assert curves.n_rings == 1
    assert curves.area == pytest.approx(truth.area, rel=0.03)


@both
def test_transforms_move_normals_compose_and_invert(dim):
    rng, shape = np.random.default_rng(0), ball(50, dim)
    first, second = random_map(rng, dim, "affine"), random_map(rng, dim, "affine")
    np.testing.assert_allclose((second @ first)(shape.points), second(first(shape.points)), atol=1e-12)
    np.testing.assert_allclose(first.inverse()(first(shape)).normals, shape.normals, atol=1e-12)
    moved, tangents = first(shape), np.eye(dim)[0] - shape.normals * shape.normals[:, :1]
    np.testing.assert_allclose((moved.normals * (tangents @ first.linear.T)).sum(axis=1), 0, atol=1e-12)


def test_a_ragged_init_is_refused():
    with pytest.raises(sw.InputError, match="init must be an array"):
        sw.register(np.eye(3, 2), np.eye(3, 2), init=[[1, 0, 0], [0, 1]])


def test_saved_transforms_open_again(tmp_path):
    transform = random_map(np.random.default_rng(0), 3, "affine")
    sw.save(tmp_path / "t.npz", transform)
    np.testing.assert_array_equal(sw.load(tmp_path / "t.npz").matrix, transform.matrix)
    (tmp_path / "cut.npz").write_bytes((tmp_path / "t.npz").read_bytes()[:200])
    np.savez(tmp_path / "other.npz", shapewave=1, kind="os:system")
    np.savez(tmp_path / "later.npz", shapewave=3)
    for name, cause in (
        ("cut", "whole file"),
        ("other", "whole file"),
        ("later", "later"),
        ("none", "No such"),
    ):
        with pytest.raises(sw.InputError, match=cause):
            sw.load(tmp_path / f"{name}.npz")


def test_a_file_of_format_1_opens():
    transform = sw.load(Path(__file__).parents[1] / "saved" / "transform-1.npz")
    # A shift by (1, 0) with a bump of height ½ at the origin, undone and redone; then a doubled quarter turn.
    np.testing.assert_allclose(transform([[1, 2], [0, 0]]), [[-4 - np.exp(-2.5), 4], [-1, 2]], atol=1e-9)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "bendy"}, "model"),
        ({"target": ball(20, 3)}, "2D and 3D"),
        ({"target": np.ones((9, 2))}, "too few"),
        ({"init": np.zeros((3, 3))}, "invertible"),
        ({"model": "affine", "target": [[0, 0], [1, 1], [3, 3]]}, "flat"),
        ({"init": np.eye(4)}, "3D"),
        ({"matches": [[0, 0]]}, "deformable"),
        ({"model": "deformable", "matches": [[0, 99]]}, "row"),
    ],
)
def test_bad_input_names_its_cause(options, cause):
    with pytest.raises(sw.InputError, match=cause):
        sw.register(**{"source": ball(20, 2), "target": ball(20, 2)} | options)


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scans, turns = views(5)
    for number, scan in enumerate([*scans, examples.knot().points]):
        sw.write(f"{number}.ply", sw.Shape(scan))
    sw.write("whole.csv", sw.Shape(lumpy(3)))

    def run(line):
        return CliRunner().invoke(main, ["register", *line.split()]).exit_code

    assert run("0.ply whole.csv -o moved.csv --plot fit.png") == 0
    np.testing.assert_allclose(sw.read("moved.csv").points, turns[0].inverse()(scans[0]), atol=1e-5)
    np.testing.assert_allclose(sw.load("moved.transform.npz").matrix, turns[0].inverse().matrix, atol=1e-5)
    assert Path("fit.png").read_bytes()[1:4] == b"PNG"
    assert run("0.ply whole.csv -o again.csv --init moved.transform.npz") == 0
    assert run("0.ply whole.csv -o whole.csv") == 1
    assert run("5.ply whole.csv -o wrong.csv") == 3
    assert run("0.ply 1.ply -o no.ply --sequence") == 1
    assert run("--all --sequence 0.ply 1.ply 2.ply 3.ply 4.ply -o merged.ply") == 0
    assert np.bincount(sw.read("merged.ply").attributes["scan"])[1:].tolist() == [len(scan) for scan in scans]
