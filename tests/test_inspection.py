"""Deviations from a reference, through the API and the command."""

import json

import numpy as np
import pytest
import trimesh
from click.testing import CliRunner
from solids import box, box_distance, mesh_of

import shapewave as sw
from shapewave import examples
from shapewave.cli import main


def test_every_figure_against_plain_sums():
    x = np.random.default_rng(0).uniform(-0.7, 0.7, (500, 3))
    truth = box_distance(x, 0.5)
    gap = sw.compare([*x, [np.nan, 0, 0]], mesh_of(box()))
    assert np.allclose(gap.distances, [*truth, np.nan], equal_nan=True)
    assert (gap.mean, gap.rms, gap.quantile(0.3)) == pytest.approx(
        (truth.mean(), np.sqrt((truth**2).mean()), np.quantile(truth, 0.3))
    )
    assert gap.share_within(0.1) == (np.abs(truth) <= 0.1).mean()


def test_two_clouds():
    a, b = np.random.default_rng(0).normal(size=(2, 80, 2))
    table, gap = np.linalg.norm(a[:, None] - b, axis=2), sw.compare(a, b)
    assert not gap.signed
    assert gap.chamfer == pytest.approx((table.min(axis=0).mean() + table.min(axis=1).mean()) / 2)
    assert gap.hausdorff == pytest.approx(max(table.min(axis=0).max(), table.min(axis=1).max()))
    assert sw.compare(0.9 * examples.circle().points, examples.circle()).mean == pytest.approx(-0.1)


def test_two_meshes_and_an_open_one():
    assert sw.compare(mesh_of(box()), mesh_of(box([3] * 3))).hausdorff == pytest.approx(np.sqrt(3))
    sheet = sw.Mesh(np.eye(3) * [1, 1, 0], [[0, 1, 2]])
    assert sw.compare([[0.2, 0.2, 1], [0.2, 0.2, -2]], sheet).distances.tolist() == [1, -2]


def test_the_command_finds_a_dent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    part = trimesh.convex.convex_hull(rng.normal(size=(30, 3)) * [30, 20, 10])
    part.export("part.stl")
    points, faces = trimesh.sample.sample_surface(part, 30_000, seed=0)
    depths = 0.8 * np.exp(
        -np.square(points - part.triangles_center[part.area_faces.argmax()]).sum(axis=1) / 18
    )
    points += (rng.normal(0, 0.02, len(points)) - depths)[:, None] * part.face_normals[faces]
    np.savetxt(
        "scan.xyz", sw.Affine(trimesh.transformations.rotation_matrix(2, [1, 2, 3], [50, 0, 0]))(points)
    )
    words = "compare scan.xyz part.stl --align --tolerance 0.1 -o out.csv --plot map.png --json"
    result = CliRunner().invoke(main, words.split(), catch_exceptions=False)
    (facts,) = json.loads(result.stdout)["results"]
    assert facts["lowest"] == pytest.approx(-0.8, abs=0.06)
    assert facts["share_within"] == pytest.approx((depths < 0.1).mean(), abs=0.003)
    assert np.abs(sw.read("out.csv").attributes["deviation"] + depths).mean() < 0.02
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")


def test_the_command_moves_and_simplifies_meshes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    part = box((1, 2, 3)).subdivide().subdivide()
    color = np.full((len(part.vertices), 3), [9, 99, 199], np.uint8)
    sw.write("a.ply", mesh_of(part, attributes={"color": color}))
    box((1, 2, 3), (5, 5, 5)).export("b.stl")
    # A box fits in four ways, so its fit is written but not reliable.
    for words, status in (
        ("register a.ply b.stl -o moved.ply", 3),
        ("reconstruct moved.ply --faces 12 -o few.ply", 0),
    ):
        assert CliRunner().invoke(main, words.split(), catch_exceptions=False).exit_code == status
    few = sw.read("few.ply").boundary
    assert (len(few.faces), few.attributes["color"][0].tolist()) == (12, [9, 99, 199])
    assert np.allclose(few.vertices.min(axis=0), [4.5, 4, 3.5], atol=1e-5)
