"""`compare` on files that are streamed. The limits are lowered, so that small ones are."""

import json
from importlib import import_module

import numpy as np
import pytest
import trimesh
from click.testing import CliRunner

import shapewave as sw
from shapewave.cli import main
from shapewave.streaming import large_cloud, tiling

PART = trimesh.convex.convex_hull(np.random.default_rng(0).normal(size=(30, 3)) * [30, 20, 10])


@pytest.fixture(autouse=True)
def _small_limits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(large_cloud, "LARGE", 10_000)
    monkeypatch.setattr(large_cloud, "SAMPLE", 4000)
    monkeypatch.setattr(tiling, "TILE", 9000)


def on_part(count, seed):
    return trimesh.sample.sample_surface(PART, count, seed=seed)[0]


def run(command):
    done = CliRunner().invoke(main, f"{command} --json", catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)["results"][0]


def test_an_aligned_scan_is_surveyed_once(monkeypatch):
    points, pose = (
        on_part(20_000, 0),
        sw.Affine(trimesh.transformations.rotation_matrix(2, [1, 2, 3], [500, 0, 0])),
    )
    PART.export("part.stl")
    sw.write("scan.ply", sw.Shape(pose(points)))
    passes, chunks = [], large_cloud.LargeCloud._chunks
    monkeypatch.setattr(
        large_cloud.LargeCloud, "_chunks", lambda cloud, label: passes.append(label) or chunks(cloud, label)
    )
    facts = run("compare scan.ply part.stl --align -o gaps.npz")
    assert passes.count("surveying") == 1
    assert (facts["reliable"], facts["points"]) == (True, 20_000)
    assert facts["rms"] < 1e-3
    np.testing.assert_allclose(sw.read("gaps.npz").points, points, atol=1e-2)


@pytest.mark.parametrize("count", [500, 20_000])
def test_the_picture_shows_the_deviations_that_are_printed(count, monkeypatch):
    sw.write("scan.ply", sw.Shape(on_part(count, 0)))
    sw.write("reference.ply", sw.Shape(on_part(30_000, 1)))
    drawn = []
    monkeypatch.setattr(
        import_module("shapewave.cli.compare"), "draw", lambda _, gap, **__: drawn.append(gap)
    )
    facts = run("compare scan.ply reference.ply --plot gaps.png")
    (gap,) = drawn
    assert len(gap.distances) < 5000
    assert gap.quantile([0, 1]).tolist() == [facts["lowest"], facts["highest"]]
    assert gap.rms == pytest.approx(facts["rms"], rel=0.05)


def test_scale_far_points_and_regions():
    points = on_part(20_000, 0)
    dent = np.linalg.norm(points - PART.triangles_center[PART.area_faces.argmax()], axis=1) < 8
    points[dent] *= 0.97
    PART.export("part.stl")
    sw.write("scan.ply", sw.Shape(np.vstack([points, [[200, 0, 0]]]) / 1000 + 1))
    facts = run("compare scan.ply part.stl --scale 1000 --align --max-distance 2 --tolerance 0.1 -o gaps.ply")
    assert (facts["left_out"], facts["points"]) == (1, 20_000)
    assert facts["regions"][0]["points"] == pytest.approx(dent.sum(), rel=0.3)
