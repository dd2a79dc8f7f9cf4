import numpy as np
import pytest
from click.testing import CliRunner
from scans import error, lumpy, on_boxes, random_map, room_scan, views
from scipy.spatial import KDTree

import shapewave as sw
from shapewave import examples
from shapewave.cli import main
from shapewave.registration import many
from shapewave.registration.assembly import Assembly
from shapewave.registration.models import Model, poses_of
from shapewave.registration.pose_graph import Edge, adjusted
from shapewave.registration.scans import Scan
from shapewave.registration.survey import Link, Survey, relative

COUNT = 10


@pytest.fixture(scope="module")
def room():
    """A full turn of views in order, each in a pose of its own; those poses; and the cameras."""
    rng = np.random.default_rng(0)
    cameras = rng.normal([0, 0, 1.4], 0.1, (COUNT, 3))
    turns = [random_map(rng, 3) for _ in cameras]
    return [turns[k](room_scan(2 * np.pi * k / COUNT, k, cameras[k])) for k in range(COUNT)], turns, cameras


@pytest.fixture(scope="module")
def fits(room):
    return sw.register_all(room[0])


def assert_placed(fits, turns, tolerance):
    for fit, turn in zip(fits, turns, strict=True):
        assert fit.reliable
        assert error(fit, turns[0] @ turn.inverse()) < tolerance


def test_many_scans_come_into_the_first_frame_and_a_misfit_is_named():
    scans, turns = views(6)
    with pytest.warns(sw.RepairWarning, match="knot"):
        fits = sw.register_all([*scans[:3], examples.knot(), *scans[3:]])
    with pytest.warns(sw.RepairWarning, match="left out 1 scans"):
        assert set(sw.merge(fits).attributes["scan"]) == {1, 2, 3, 5, 6, 7}
    stranger = fits.pop(3)
    assert (stranger.reliable, stranger.doubt) == (False, "weak")
    np.testing.assert_allclose(stranger.transform.matrix, np.eye(4), atol=1e-12)
    assert_placed(fits, turns, 0.01)


def test_the_order_of_the_scans_decides_only_the_frame(room, fits):
    backwards = sw.register_all(room[0][::-1])[::-1]
    for fit, other in zip(fits, backwards, strict=True):
        np.testing.assert_allclose(
            (fits[-1].transform @ other.transform).matrix, fit.transform.matrix, atol=1e-9
        )


def test_a_pair_is_searched_both_ways_round_before_it_is_given_up(monkeypatch):
    (scans, turns), search = views(6), many.searched
    monkeypatch.setattr(many, "searched", lambda job, rounds: search(job, rounds) if job[0] == (0, 1) else [])
    assert_placed(sw.register_all(scans[:2]), turns[:2], 0.01)


def test_a_pair_searched_both_ways_round_counts_once(room):
    survey = Survey([Scan(sw.Shape(scan)) for scan in room[0][:2]])
    truth, assembly = survey.poses_of([turn.inverse() for turn in room[1][:2]]), Assembly(survey)
    assembly.add([Link(*ends, relative(truth, *ends), 0.0) for ends in [(0, 1), (1, 0)]])
    assert not assembly.joins


def test_the_command_names_a_smaller_group_in_one_warning(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fish, angles = examples.fish().points, np.linspace(0, 6, 300)
    spiral = (0.1 + 0.1 * angles[:, None]) * np.c_[np.cos(angles**1.3), np.sin(angles**1.3)]
    for name, points in zip("abcde", [spiral, spiral + 2, fish, fish + 1, fish + 3], strict=True):
        np.savetxt(f"{name}.xyz", points)
    result = CliRunner().invoke(main, ["register", "--all", *(f"{x}.xyz" for x in "abcde"), "-o", "all.csv"])
    assert (result.exit_code, result.stderr.count("Warning"), result.stdout.count("left out")) == (3, 1, 2)
    assert "a, b fit each other" in result.stderr
    assert "rmse inf" not in result.stdout
    assert set(sw.read("all.csv").attributes["scan"]) == {3, 4, 5}


def test_colours_of_some_scans_are_kept_and_other_losses_named():
    fish = examples.fish()
    red = fish.replace(attributes={"color": np.tile([1.0, 0, 0], (len(fish), 1)), "heat": np.ones(len(fish))})
    with pytest.warns(sw.RepairWarning, match="share: heat$"):
        merged = sw.merge(sw.register_all([fish, red]))
    assert merged.attributes["color"][[0, -1]].tolist() == [[128, 128, 128], [255, 0, 0]]


def test_scans_of_a_symmetric_part_are_not_placed_and_say_why():
    scans = [on_boxes([[(0, 0, 0), (3, 2, 1)]], 5000, np.random.default_rng(seed))[0] for seed in range(2)]
    with pytest.warns(sw.RepairWarning, match="more than one way"):
        assert [fit.doubt for fit in sw.register_all(scans)] == ["rival", "rival"]
    assert all(fit.reliable for fit in sw.register_all(scans, init=[np.eye(4)] * 2))


def test_each_target_is_another_scan_that_the_source_lies_on(room, fits):
    assert_placed(fits, room[1], 0.03)
    for fit in fits:
        gaps = KDTree(fit.target.points).query(fit.moved.points)[0]
        assert gaps.min() > 0
        assert np.mean(gaps < 0.05) == pytest.approx(fit.overlap, abs=0.1)
        assert fit.overlap > 0.3


def test_a_sequence_needs_one_search_a_scan_and_known_poses_none(room, monkeypatch):
    (scans, turns, _), searches, search = room, [], many.searched
    monkeypatch.setattr(many, "searched", lambda job, rounds: searches.append(job[0]) or search(job, rounds))
    assert_placed(sw.register_all(scans, ordered=True), turns, 0.03)
    assert len(searches) == COUNT - 1
    rng = np.random.default_rng(1)
    rough = [sw.Affine.from_parts(np.eye(3), rng.normal(7, 0.06, 3)) @ turn.inverse() for turn in turns]
    assert_placed(sw.register_all(scans, init=[pose.matrix for pose in rough]), turns, 0.03)
    assert len(searches) == COUNT - 1
    with pytest.raises(sw.InputError, match="each of the 10 scans"):
        sw.register_all(scans, init=rough[1:])


def test_a_sure_link_that_breaks_the_cycles_is_rejected(room):
    survey = Survey([Scan(sw.Shape(scan)) for scan in room[0][:5]])
    truth = survey.poses_of([turn.inverse() for turn in room[1][:5]])
    links = [Link(i, j, relative(truth, i, j), 4.0) for i in range(5) for j in range(max(0, i - 2), i)]
    assembly = Assembly(survey)
    assembly.add([Link(4, 0, relative(truth, 1, 0), 3.9), *links])
    assert len(assembly.members(0)) == 5
    np.testing.assert_allclose(relative(assembly.poses, 4, 0), relative(truth, 4, 0), atol=1e-9)


def test_a_scan_is_no_surer_than_its_path_to_the_first(room):
    assembly = Assembly(Survey([Scan(sw.Shape(scan)) for scan in room[0][:4]]))
    assembly.joins = [Link(1, 0, np.eye(4), np.log(9)), Link(2, 1, np.eye(4), np.log(99))]
    np.testing.assert_allclose(assembly.confidences(0), [0.9, 0.9, 0.9, 0])


@pytest.mark.parametrize("dim", [2, 3])
def test_the_pose_graph_closes_a_loop_and_ignores_a_false_edge(dim):
    rng, model = np.random.default_rng(0), Model("rigid", dim)
    truth = np.array([poses_of(pose.linear, pose.shift) for pose in (random_map(rng, dim) for _ in range(8))])
    edges = [
        Edge(k, (k + step) % 8, relative(truth, k, (k + step) % 8), np.eye(12))
        for k in range(8)
        for step in (1, 2)
    ]
    start = model.moved(truth, rng.normal(0, 0.02, (8, 3 * dim - 3)), 1.0)
    poses = adjusted(start, [*edges, Edge(0, 4, np.eye(4), np.eye(12))], model, 1.0, 0.02)
    np.testing.assert_allclose(np.linalg.solve(poses[0], poses), np.linalg.solve(truth[0], truth), atol=1e-5)


def test_merged_scans_face_their_cameras_and_each_other(room, fits):
    merged, cameras = sw.merge(fits), room[1][0](room[2])
    true = cameras[merged.attributes["scan"] - 1]
    assert np.mean(((true - merged.points) * merged.normals).sum(axis=1) > 0) > 0.97
    assert np.linalg.norm(merged.viewpoint - true, axis=1).mean() < 1.5


def test_normals_that_were_given_the_wrong_way_round_are_turned_to_agree():
    whole = sw.estimate_normals(lumpy(3))
    parts = [whole.select(whole.points[:, axis] > -0.2) for axis in range(3)]
    merged = sw.merge(sw.register_all([*parts[:2], parts[2].replace(normals=-parts[2].normals)]))
    np.testing.assert_allclose(merged.normals, np.vstack([part.normals for part in parts]), atol=0.01)


def test_given_viewpoints_are_kept(room):
    scans = [sw.Shape(scan, viewpoint=turn(camera)) for scan, turn, camera in zip(*room, strict=True)][:2]
    merged = sw.merge(sw.register_all(scans))
    np.testing.assert_allclose(merged.viewpoint[[0, -1]], room[1][0](room[2][:2]), atol=0.02)


@pytest.mark.parametrize(("fits", "cause"), [([], "no reliable fit"), ([examples.fish()], "concatenate")])
def test_merging_what_is_not_fits_is_refused(fits, cause):
    with pytest.raises(sw.InputError, match=cause):
        sw.merge(fits)


def test_curves_come_back_as_curves_and_merge():
    fish = sw.Curves.from_rings([examples.fish_rings()["body"]])
    fits = sw.register_all(iter([fish, fish.replace(vertices=fish.vertices + 3)]))
    np.testing.assert_allclose(fits[1].moved.vertices, fish.vertices, atol=0.01)
    assert set(sw.merge(fits).attributes["scan"].tolist()) == {1, 2}
