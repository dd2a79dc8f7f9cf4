"""Scenes, symmetric shapes and strangers: the fit is right, or it says why it may not be."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from oracles import ball
from scans import error, lumpy, on_boxes, random_map, room_scan

import shapewave as sw
from shapewave import examples
from shapewave.cli import main


def posed_fit(source, target, seed=0, **options):
    """The fit of a source from a random pose, and the true map."""
    truth = random_map(np.random.default_rng(seed), source.shape[1])
    return sw.register(truth.inverse()(source), target, **options), truth


def pipe(seed, boss=False, length=6.0):
    rng = np.random.default_rng(seed)
    along, around = rng.uniform(-length / 2, length / 2, 20_000), rng.uniform(0, 2 * np.pi, 20_000)
    radius = 0.5 + boss * 0.25 * np.exp(-((((along - 0.7) / 0.25) ** 2 + ((around - 3) / 0.4) ** 2) ** 2))
    return rng.normal(np.column_stack([along, radius * np.cos(around), radius * np.sin(around)]), 0.002)


def channel(seed, length):
    """An L of unequal legs, drawn out along z."""
    rng = np.random.default_rng(seed)
    along = rng.uniform(-1, 2, 12_000)
    return np.column_stack([along.clip(0), -along.clip(max=0), rng.uniform(0, length, len(along))])


def on_a_table(seed):
    rng, thing = np.random.default_rng(seed), 0.15 * lumpy(3, seed)[:1500] + [0, 0, 0.08]
    table = np.column_stack([rng.uniform(-1, 1, (20_000, 2)) + rng.uniform(-0.2, 0.2, 2), np.zeros(20_000)])
    return rng.normal(np.vstack([table[np.hypot(*table.T[:2]) > 0.12], thing[thing[:, 2] > 0]]), 0.001)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("seen", [False, True])
def test_views_of_a_room_that_share_under_half(seed, seen):
    cameras = (0.2, 0, 1.5), (0, -0.2, 1.3)
    scans = [room_scan(2 * seed + k, k, camera) for k, camera in enumerate(cameras)]
    source, target = (
        sw.Shape(x, viewpoint=at if seen else None) for x, at in zip(scans, cameras, strict=True)
    )
    truth = random_map(np.random.default_rng(seed), 3)
    fit = sw.register(truth.inverse()(source), target)
    assert error(fit, truth) < 0.05
    assert (fit.reliable, fit.doubt, fit.alternatives) == (True, None, [])


@pytest.mark.parametrize("seed", range(3))
def test_the_object_and_not_its_table_decides(seed):
    fit, truth = posed_fit(on_a_table(seed), on_a_table(seed + 10), seed)
    assert error(fit, truth) < 0.03


def test_one_boss_fixes_a_pipe():
    source = pipe(0, boss=True, length=3)
    fit, _ = posed_fit(source, pipe(1, boss=True))
    top = np.hypot(*source.T[1:]) > 0.7
    np.testing.assert_allclose(fit.moved.points[top].mean(axis=0), source[top].mean(axis=0), atol=0.03)
    assert fit.overlap > 0.9
    assert fit.doubt == "rival"  # end for end about the boss


@pytest.mark.parametrize(
    ("source", "target", "doubts"),
    [
        (channel(0, 2), channel(1, 6), {"slide"}),
        (pipe(0, length=2), pipe(1), {"slide", "spin"}),
        (ball(5000, 3, seed=0).points, ball(5000, 3, seed=1).points, {"spin"}),
        (ball(300, 2, seed=0).points, ball(300, 2, seed=1).points, {"spin"}),
    ],
)
def test_a_pose_that_is_free_to_move_says_how(source, target, doubts):
    fit, _ = posed_fit(source, target)
    assert fit.overlap > 0.6
    assert not fit.reliable
    assert fit.doubt in doubts


@pytest.mark.parametrize("count", [1500, 12_000])
def test_a_box_has_equal_rivals_until_it_has_a_feature(count):
    box, key = [(0, 0, 0), (3, 2, 1)], [(0.9, 0.5, 0.6), (0.4, 0.4, 0.2)]
    source, target = (on_boxes([box], count, np.random.default_rng(seed))[0] for seed in range(2))
    fit, _ = posed_fit(source, target)
    assert (fit.doubt, fit.confidence < 0.6) == ("rival", True)
    assert 1 <= len(fit.alternatives) <= 3
    for rival in fit.alternatives:
        np.testing.assert_allclose(np.abs(rival(fit.source.points)).max(axis=0), [1.5, 1, 0.5], atol=0.05)
        assert np.abs(rival.linear - fit.transform.linear).max() > 1
    fit, truth = posed_fit(
        *(on_boxes([box, key], count, np.random.default_rng(seed))[0] for seed in range(2))
    )
    assert error(fit, truth) < 0.05
    assert fit.reliable or count < 10_000


def test_strangers_are_not_reliable():
    rng = np.random.default_rng(0)
    boxes = [on_boxes([[(0, 0, 0), sides]], 4000, rng)[0] for sides in ((1, 1.5, 2), (1.2, 0.7, 1.7))]
    for source, target in boxes, rng.random((2, 3000, 3)), rng.random((2, 200, 2)):
        assert not posed_fit(source, target)[0].reliable


def test_a_free_scale_does_not_shrink_a_fragment_onto_a_smooth_place():
    part = lumpy(3, kind=2)
    fit, _ = posed_fit(part[part[:, 0] > 0.6], lumpy(3), model="similarity")
    assert not fit.reliable


def test_carrying_normals_over_a_failed_fit_says_that_it_failed():
    fit = sw.register(lumpy(2, kind=2), examples.fish())
    with pytest.warns(sw.RepairWarning, match="the fit failed"):
        fit.carry_normals()
    with pytest.raises(sw.InputError, match="the fit failed"):
        sw.register(lumpy(2) + 1000, examples.fish(), init=np.eye(3)).carry_normals()


def test_the_command_says_why(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("part.npy", channel(0, 2))
    np.save("whole.npy", channel(1, 6))
    line = ["register", "part.npy", "whole.npy", "-o", "moved.ply"]
    result = CliRunner().invoke(main, line)
    assert (result.exit_code, "UNRELIABLE: it can slide" in result.output) == (3, True)
    (facts,) = json.loads(CliRunner().invoke(main, [*line, "--json"]).stdout)["results"]
    assert (facts["doubt"], facts["confidence"] < 0.5) == ("slide", True)


def test_a_saved_fit_keeps_its_verdict(tmp_path):
    fit = sw.register(ball(100, 2).points * [2, 1], ball(130, 2).points * [2, 1])
    sw.save(tmp_path / "fit.npz", fit)
    again = sw.load(tmp_path / "fit.npz")
    assert (again.confidence, again.doubt) == (fit.confidence, "rival")
    np.testing.assert_array_equal(again.alternatives[0].matrix, fit.alternatives[0].matrix)
