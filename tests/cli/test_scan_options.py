"""`--viewpoint`, and what `reconstruct` takes and says."""

import json

import numpy as np
import pytest
import trimesh
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

import shapewave as sw
from shapewave import examples
from shapewave.cli import main

ARC = examples.circle().points[:80]


@pytest.fixture(autouse=True)
def _inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sw.write("arc.csv", sw.Shape(ARC))


def run(command):
    return CliRunner().invoke(main, command, catch_exceptions=False)


def calls_of(name, monkeypatch):
    """The arguments of each call, which is then refused."""
    calls = []

    def refuse(*arguments, **options):
        calls.append((arguments, options))
        raise sw.InputError("enough")

    monkeypatch.setattr(name, refuse)
    return calls


@pytest.mark.parametrize(
    ("command", "function", "expected"),
    [
        ("info arc.csv", "fit_wave", [[-1, 2]]),
        ("normals arc.csv -o out.csv", "estimate_normals", [[-1, 2]]),
        ("reconstruct arc.csv -o out.svg", "reconstruct", [[-1, 2]]),
        ("distance arc.csv -o out.npz", "SignedDistance", [[-1, 2]]),
        ("field arc.csv -o out.npz", "reconstruction.repair.repaired_shape", [[-1, 2]]),
        ("pca arc.csv -o out.html", "reconstruction.repair.repaired_shape", [[-1, 2]]),
        ("compare arc.csv arc.csv", "compare", [[-1, 2], None]),
        ("register arc.csv arc.csv -o out.csv", "register", [[-1, 2], None]),
    ],
)
def test_the_viewpoint_reaches_every_scan_but_no_reference(command, function, expected, monkeypatch):
    calls = calls_of(f"shapewave.{function}", monkeypatch)
    run(f"{command} --viewpoint -1,2")
    ((shapes, _),) = calls
    assert [None if shape.viewpoint is None else shape.viewpoint.tolist() for shape in shapes] == expected


def test_it_outranks_the_files():
    ball = examples.sphere(1000).points
    cap = ball[ball[:, 2] > 0.5]
    sw.write("cap.ply", sw.Shape(cap, viewpoint=[0, 0, 0]))
    for option, side, viewpoint in ("", -1, [0, 0, 0]), ("--viewpoint 0,0,9", 1, [0, 0, 9]):
        run(f"normals cap.ply -o out.ply {option}")
        found = sw.read("out.ply")
        assert_allclose(found.normals, side * cap, atol=0.15)
        assert_array_equal(found.viewpoint, viewpoint)


def test_merged_scans_keep_their_own_viewpoints():
    fish = examples.fish()
    sw.write("a.csv", fish)
    sw.write("b.csv", fish.replace(points=np.add(fish.points, [3, 1])))
    assert run("register --all a.csv b.csv -o merged.ply --viewpoint 0,9").exit_code == 0
    assert_allclose(sw.read("merged.ply").viewpoint[[0, -1]], [[0, 9, 0], [-3, 8, 0]], atol=0.05)


def test_closing_an_open_result_is_suggested_only_for_a_solid():
    assert "if this is a solid object, --closed invents" in run("reconstruct arc.csv -o out.svg").output


@pytest.mark.parametrize(
    ("text", "status"), [("here", 2), ("1", 2), ("1,2,3,4", 2), ("1,nan", 2), ("1,,2", 2), ("1,2,3", 1)]
)
def test_a_bad_viewpoint_is_one_line(text, status):
    result = run(f"reconstruct arc.csv -o out.svg --viewpoint {text}")
    assert (result.exit_code, result.output.count("\n"), "viewpoint" in result.output) == (status, 1, True)


def test_info_shows_a_viewpoint_if_there_is_one():
    assert "viewpoint" not in run("info arc.csv").output
    assert "viewpoint    0.5, 0\n" in run("info arc.csv --viewpoint 0.5,0").output
    sw.write("two.ply", sw.concatenate([sw.Shape(ARC, viewpoint=[0, 0]), sw.Shape(-ARC)]))
    assert "viewpoint    one for each of 80 points\n" in run("info two.ply").output


@pytest.mark.parametrize(
    ("options", "expected"),
    [("", [None, None, True]), ("--noise 0 --max-gap 0.5 --no-repair", [0, 0.5, False])],
)
def test_the_options_reach_reconstruct(options, expected, monkeypatch):
    calls = calls_of("shapewave.reconstruct", monkeypatch)
    run(f"reconstruct arc.csv -o out.svg {options}")
    assert [calls[0][1][name] for name in ("noise", "max_gap", "repair")] == expected


@pytest.mark.parametrize("option", ["noise", "max_gap"])
@pytest.mark.parametrize("value", [-1, np.nan, np.inf])
def test_a_bad_length_is_refused(option, value):
    with pytest.raises(sw.InputError, match=option):
        sw.reconstruct(ARC, **{option: value})
    assert run(f"reconstruct arc.csv -o out.svg --{option.replace('_', '-')} {value}").exit_code in (1, 2)


def test_the_summary_of_an_open_surface(monkeypatch):
    torus = trimesh.creation.torus(1, 0.3, 24, 12)
    uncertainty = np.append(9, np.full(len(torus.vertices) - 1, 0.012))
    mesh = sw.Mesh(torus.vertices, torus.faces[1:], uncertainty=uncertainty, invented=0.03, missed=0.25)
    monkeypatch.setattr("shapewave.reconstruct", lambda *_, **__: mesh)
    line = run("reconstruct arc.csv -o out.ply").output
    assert "open surface, 1 part, 1 handle, 575 faces" in line
    assert "3.0% invented, 25.0% missed, uncertainty 0.012" in line
    (facts,) = json.loads(run("reconstruct arc.csv -o out.ply --json").output)["results"]
    names = "parts", "handles", "invented", "missed", "uncertainty"
    assert [facts[name] for name in names] == [1, 1, 0.03, 0.25, 0.012]


@pytest.mark.parametrize(
    "command",
    [
        "info a/0.png",
        "normals a/0.png -o out.csv",
        "reconstruct a/0.png -o out.svg",
        "distance a/0.png -o out.tif --cells 20",
        "field a/0.png -o out.npz --cells 20",
        "compare a/0.png a/1.png",
        "register a/0.png a/1.png -o out.csv",
        "pca a -o out",
    ],
)
def test_verbs_take_a_photograph_by_its_edges(command, monkeypatch, tmp_path):
    from PIL import Image

    y, x = np.mgrid[-40:40, -50:50]
    (tmp_path / "a").mkdir()
    for number in range(3):
        inside = np.hypot(x / (1.2 + number / 10), y) < 25
        Image.fromarray((100 + x + 90 * inside).astype(np.uint8)).save(f"a/{number}.png")
    found, from_edges = [], sw.Shape.from_edges
    monkeypatch.setattr(sw.Shape, "from_edges", lambda image: found.append(image) or from_edges(image))
    assert run(command + " --edges --workers 1").exit_code in (0, 3)  # an ellipse fits two ways
    assert found


def test_register_takes_a_tables_rows_as_a_ring(monkeypatch):
    np.savetxt("corners.txt", [(0, 0), (3, 0), (3, 1), (0, 2)])
    calls = calls_of("shapewave.register", monkeypatch)
    run("register corners.txt corners.txt --ordered -o out.csv")
    assert len(calls[0][0][0]) > 100
