import numpy as np
import pytest
from click.testing import CliRunner
from oracles import rotation
from test_deformable import bent, outline, surface

import shapewave as sw
from shapewave.cli import main
from shapewave.registration.deformable import sides


def test_landmarks_are_carried_and_their_spread_shows_a_bad_one():
    turn, rows = rotation(np.random.default_rng(0), 2), [0, 40, 90]
    templates = [outline(120), outline(120) * [1.1, 1]]
    marks = [template[rows] for template in templates]
    marks[1][1] += 0.2
    marks[0][2] = np.nan
    truth = 5 * bent(outline(120)) @ turn
    found, spread = sw.transfer_landmarks(templates, marks, truth, return_spread=True)
    np.testing.assert_allclose(found[[0, 2]], truth[[0, 90]], atol=0.05)
    assert spread[0] < 0.05 < 0.5 < spread[1]
    assert np.isnan(spread[2])


def test_each_shape_is_oriented_once(monkeypatch):
    counts, orient = [], sides.orient
    monkeypatch.setattr(
        sides, "orient", lambda shape, **given: counts.append(len(shape)) or orient(shape, **given)
    )
    sw.transfer_landmarks([outline(70), outline(80)], [outline(70)[:1]] * 2, bent(outline(90)))
    assert sorted(counts) == [70, 80, 90]


def test_a_template_that_does_not_fit_is_left_out():
    clutter = np.random.default_rng(0).normal(size=(150, 2))
    with pytest.warns(sw.RepairWarning, match="left out 1 templates"):
        found = sw.transfer_landmarks(
            [outline(99), clutter], [outline(99)[:2], clutter[:2]], bent(outline(99))
        )
    np.testing.assert_allclose(found, bent(outline(99))[:2], atol=0.01)


@pytest.mark.parametrize(
    ("templates", "marks", "cause"),
    [
        (outline(50), outline(5), "a list of templates"),
        ([outline(50)] * 2, [outline(5), outline(4)], "the same landmarks"),
        ([outline(50)], [100 * outline(5)], "frame and units"),
        ([outline(50)], [np.nan * outline(5)], "at least one landmark"),
    ],
)
def test_bad_landmarks_name_their_cause(templates, marks, cause):
    with pytest.raises(sw.InputError, match=cause):
        sw.transfer_landmarks(templates, marks, outline(50))


@pytest.mark.parametrize("hand", [1, [-1, -1, 1]])
def test_the_command_takes_meshes_in_lps_or_ras(tmp_path, monkeypatch, hand):
    monkeypatch.chdir(tmp_path)
    template, offset = surface(2000, 0) + 9, np.array([1.0, 2, 3])
    (tmp_path / "in").mkdir()
    sw.write("template.ply", sw.Shape(template))
    sw.write_landmarks(
        "template.fcsv", [sw.Shape(template[:4] * hand, attributes={"landmark": list("abcd")})]
    )
    for seed, name in enumerate("pq", 1):
        sw.write(f"in/{name}.ply", sw.Shape(bent(surface(2000, seed)) + offset))
    truth, line = bent(template[:4] - 9) + offset, "landmarks in --template template.ply template.fcsv -o"
    assert CliRunner().invoke(main, f"{line} one.fcsv".split()).exit_code == 1
    assert CliRunner().invoke(main, f"{line} out".split(), catch_exceptions=False).exit_code == 0
    (found,) = sw.read_landmarks("out/q.fcsv")
    np.testing.assert_allclose(found.points * hand, truth, atol=0.06)
    assert found.attributes["landmark"].tolist() == list("abcd")
    assert CliRunner().invoke(main, f"{line} all.tps".split(), catch_exceptions=False).exit_code == 0
    assert [shape.name for shape in sw.read_landmarks("all.tps")] == ["p", "q"]


def test_the_command_goes_on_past_a_specimen_with_too_few_points(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, points in {"template": outline(99), "good": bent(outline(99)), "bad": outline(99)[:2]}.items():
        sw.write(f"{name}.csv", sw.Shape(points))
    sw.write_landmarks("template.tps", [outline(99)[:3]])
    line = "landmarks bad.csv good.csv --template template.csv template.tps -o all.tps"
    result = CliRunner().invoke(main, line, catch_exceptions=False)
    assert (result.exit_code, "bad.csv" in result.stderr) == (1, True)
    (found,) = sw.read_landmarks("all.tps")
    np.testing.assert_allclose(found.points, bent(outline(99))[:3], atol=0.01)
