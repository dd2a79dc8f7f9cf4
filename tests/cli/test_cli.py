"""The command, from files to files."""

import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import scipy
import shapely
import trimesh
from click.testing import CliRunner
from PIL import Image
from scans import lumpy

import shapewave as sw
from shapewave import examples
from shapewave.cli import main
from shapewave.cli.field import FIELDS


@pytest.fixture(autouse=True)
def _inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sw.write("circle.csv", examples.circle())
    Path("circle.doc").write_text("words")
    torus = examples.torus(1500)
    np.savetxt("torus.xyz", np.hstack([torus.points, torus.normals]))


def run(command):
    return CliRunner().invoke(main, command, catch_exceptions=False)


def imported_by(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "shapewave", *command.split()]
    log = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    return {line.split("|")[-1].strip() for line in log.splitlines()}


def test_points_become_a_watertight_mesh():
    result = run("reconstruct torus.xyz -o torus.ply")
    line = (
        r"torus.ply: closed surface, 1 part, 1 handle, [\d,]+ faces, size (\S+) x (\S+) x (\S+), "
        r"0.0% invented, 0.0% missed, uncertainty \S+\n"
    )
    sides = [float(side) for side in re.fullmatch(line, result.output).groups()]
    assert sides == pytest.approx([2.8, 2.8, 0.8], abs=0.03)
    mesh = trimesh.load("torus.ply")
    assert (mesh.is_watertight, mesh.euler_number) == (True, 0)
    assert mesh.volume == pytest.approx(2 * np.pi**2 * 0.4**2, rel=0.03)


def test_loose_parts_are_counted():
    ball = examples.sphere(500).points
    np.savetxt("two.xyz", np.vstack([ball, ball + 3]))
    assert "closed surface, 2 parts" in run("reconstruct two.xyz -o two.stl").output


def test_a_mask_becomes_rings_that_lie_over_it():
    mask = np.pad(examples.gear_mask(size=90), [(0, 20), (7, 0)])
    Image.fromarray(mask).save("gear.png")
    assert "closed curves, 7 rings" in run("reconstruct gear.png -o gear.svg").output
    rows, columns = np.indices(mask.shape) + 0.5
    covered = np.zeros_like(mask)
    for ring in ElementTree.parse("gear.svg").find(".//{*}path").get("d").split("Z")[:-1]:
        polygon = shapely.Polygon(np.array(re.findall(r"(\S+),(\S+)", ring), dtype=float))
        covered ^= shapely.contains_xy(polygon, columns, rows)
    assert np.sum(covered != mask) < 0.005 * mask.sum()


def test_an_arc_stays_open_unless_asked():
    sw.write("arc.csv", examples.circle().select(np.arange(100)))
    assert re.search("open curves, 1 arc.*--closed", run("reconstruct arc.csv -o arc.svg").output)
    assert "--closed" not in run("reconstruct arc.csv -o arc.svg --open").output
    assert "closed curves, 1 ring" in run("reconstruct arc.csv -o arc.svg --closed").output


def test_four_ordered_corners_become_a_square():
    Path("square.txt").write_text("0 0\n0 2\n2 2\n2 0\n")
    assert run("reconstruct square.txt --ordered -o square.csv").exit_code == 0
    assert shapely.Polygon(sw.read("square.csv").points).area == pytest.approx(4, rel=0.01)


def test_a_repair_is_one_line():
    Path("circle.csv").write_text(Path("circle.csv").read_text() + "nan,0,1,0\n")
    result = run("reconstruct circle.csv -o circle.svg")
    assert result.exit_code == 0
    assert re.fullmatch(r"Warning: .*\b1\b.*\n", result.stderr)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("reconstruct missing.csv -o a.svg", "No such file"),
        ("reconstruct circle.doc -o a.svg", "cannot read .doc"),
        ("reconstruct circle.csv -o a.doc", "cannot write .doc"),
        ("reconstruct circle.csv -o ./circle.csv", "replace the input"),
        ("reconstruct circle.csv -o nowhere/a.svg", "does not exist"),
        ("reconstruct circle.csv -o a.svg --resolution -1", "resolution"),
        ("reconstruct circle.csv", "--output.*Example: shapewave reconstruct"),
        ("align torus.xyz torus.xyz -o a.ply", "shapewave register"),
        ("register torus.xyz torus.xyz -o a.png", "only 2D"),
        ("reconstruct torus.xyz -o a.svg", "only 2D"),
        ("field circle.csv -o a.png --slice z", "2D"),
        ("field torus.xyz -o a.png --slice w=1", "x, y or z"),
        ("field torus.xyz -o a.npz --cells 100000", "limit"),
    ],
)
def test_an_error_is_one_line_and_changes_no_file(command, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(command)
    assert result.exit_code != 0
    assert re.fullmatch(f"Error: .*{cause}.*\n", result.stderr)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("name", FIELDS)
def test_every_field_can_be_drawn(name):
    Path("torus.xyz").rename(r"$\bad{$.xyz")  # not mathematics to typeset
    assert run(["field", r"$\bad{$.xyz", "--field", name, "--cells", "30", "-o", "a.png"]).exit_code == 0
    with Image.open("a.png") as image:
        assert len(image.getcolors(1 << 24)) > 50


def test_saved_fields_are_the_librarys():
    run("field circle.csv --tau 0.01 --lam 0.3 --cells 20 -o a.npz")
    with np.load("a.npz") as saved:
        places = np.stack(np.meshgrid(saved["x"], saved["y"], indexing="ij"), axis=-1)
        assert np.allclose(
            saved["values"], sw.Wave(examples.circle(), tau=0.01, lam=0.3).modular_distance(places)
        )
    run("field torus.xyz --field normal --cells 12 --slice y=0.25 -o a.npz")
    with np.load("a.npz") as saved:
        assert (saved["values"].shape, saved["y"].tolist()) == ((12, 1, len(saved["z"]), 3), [0.25])


def test_demo():
    lines = run("demo -o new/out").output.splitlines()
    assert [": closed" in line for line in lines] == [True] * 4 + [False] * 3
    assert trimesh.load("new/out/knot.ply").euler_number == 0
    for name in ("fig1", "fig2", "fig3"):
        with Image.open(f"new/out/{name}.png") as image:
            assert image.width > 1000


def test_bare_scans_are_merged_with_outward_normals():
    whole = sw.estimate_normals(lumpy(3))
    scans = [whole.select(whole.points[:, 0] < 0.7), whole.select(whole.points[:, 0] > -0.7)]
    for name, scan in zip("ab", scans, strict=True):
        np.savetxt(f"{name}.xyz", scan.points)
    assert run("register --all a.xyz b.xyz -o merged.ply").exit_code == 0
    merged = sw.read("merged.ply")
    first = merged.select(merged.attributes["scan"] == 1)
    assert (list(merged.attributes), len(merged)) == (["scan"], sum(map(len, scans)))
    assert np.mean(np.sum(first.normals * scans[0].normals, axis=1) > 0.9) > 0.99


def test_an_unreliable_fit_comes_with_advice():
    sw.write("small.xyz", examples.knot(1500))
    result = run("register small.xyz torus.xyz -o moved.ply")
    assert (result.exit_code, "UNRELIABLE" in result.stdout) == (3, True)
    assert "--model similarity" in result.stderr


def test_help_cuts_no_summary_short():
    assert "..." not in run("--help").output.partition("Commands:")[2]


def test_help_loads_no_numerical_library():
    assert not imported_by("field --help") & {"numpy", "numba"}


def test_a_table_loads_only_what_it_needs():
    heavy = {"matplotlib", "skimage", "shapely", "PIL", "scipy.spatial", "scipy.ndimage"}
    if tuple(map(int, scipy.__version__.split(".")[:2])) >= (1, 17):  # before that, its linalg imports sparse
        heavy.add("scipy.sparse")
    assert not imported_by("reconstruct torus.xyz -o torus.ply") & heavy
