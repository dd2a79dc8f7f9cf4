"""`compare` on scans with clutter, other units and several defects."""

import json
from importlib import import_module

import numpy as np
import pytest
import trimesh
from click.testing import CliRunner

import shapewave as sw
from shapewave.cli import main
from shapewave.pictures import deviations

PART = trimesh.convex.convex_hull(np.random.default_rng(0).normal(size=(30, 3)) * [30, 20, 10])
POSE = sw.Affine(trimesh.transformations.rotation_matrix(2, [1, 2, 3], [50, 0, 0]))
BROAD = np.argsort(-PART.area_faces)[:2]  # faces


@pytest.fixture(autouse=True)
def _part(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PART.export("part.stl")


def scan_of(part, bumps=(), seen_from=None):
    """With noise, and a bump of each (centre, radius, height)."""
    points, faces = trimesh.sample.sample_surface(part, 40_000, seed=0)
    heights, normals = np.random.default_rng(0).normal(0, 0.02, len(points)), part.face_normals[faces]
    for centre, radius, height in bumps:
        heights += height * (np.linalg.norm(points - centre, axis=1) < radius)
    points = np.asarray(points + heights[:, None] * normals)
    return points if seen_from is None else points[normals @ seen_from > 0.2]


def flange(notch):
    profile = [[10, 0], [40, 0], [40, 2], [40, 8], [40, 10], [20, 10], [20, 30], [10, 30], [10, 0]]
    part = trimesh.creation.revolve(np.array(profile), sections=128)
    x, _, z = part.vertices.T
    part.vertices = part.vertices - np.outer((x > 39.8) & (z > 1) & (z < 9), [notch, 0, 0])
    part.export("part.stl")
    return part


def run(points, options, status=0):
    sw.write("scan.ply", sw.Shape(points))
    done = CliRunner().invoke(main, f"compare scan.ply part.stl {options} --json", catch_exceptions=False)
    assert done.exit_code == status, done.output
    return json.loads(done.stdout)["results"][0]


def test_a_table_does_not_hide_a_notch():
    table = np.random.default_rng(0).uniform(-55, 55, (3000, 3)) * [1, 1, 0]
    points = np.vstack(
        [scan_of(flange(1.5), seen_from=[0.6, 0.1, 0.8]), table[np.hypot(*table.T[:2]) > 40.5]]
    )
    facts = run(POSE(points), "--align")
    assert facts["reliable"]
    assert facts["lowest"] > -0.12


@pytest.mark.parametrize(("notch", "status"), [(0, 0), (1.5, 3)])
def test_only_a_symmetry_excuses_a_doubt(notch, status):
    facts = run(POSE(scan_of(flange(notch), seen_from=[-0.6, 0.1, 0.8])), "--align --tolerance 0.1", status)
    assert (facts["reliable"], facts["symmetric"]) == (False, not notch)


def test_other_units(monkeypatch):
    points, titles = POSE(1.005 * scan_of(PART)) / 1000, []
    command = import_module("shapewave.cli.compare")
    monkeypatch.setattr(command, "draw", lambda *_, title, **__: titles.append(title))
    assert run(points, "--align --plot map.png", 3)["advice"].endswith("--scale 1000")
    assert "UNRELIABLE" in titles[0]
    assert run(points, "--align --scale 1000")["mean"] > 0.04
    fitted = CliRunner().invoke(main, "register scan.ply part.stl --model similarity -o moved.ply")
    assert "scale 995." in fitted.output


def test_far_points_are_left_out():
    facts = run([*scan_of(PART), [500, 0, 0]], "--max-distance 2 -o out.csv --plot map.png")
    assert (facts["left_out"], facts["points"]) == (1, 40_000)
    assert facts["highest"] < 0.12
    assert facts["hausdorff"] < 2
    assert (
        "no point is within"
        in CliRunner().invoke(main, "compare scan.ply part.stl --scale 1e-3 --max-distance 1e-9").output
    )


def test_regions():
    centres = PART.triangles_center[BROAD]
    facts = run(scan_of(PART, zip(centres, [4, 3], [-0.3, 0.5], strict=True)), "--tolerance 0.12")
    assert [region["peak"] for region in facts["regions"]] == pytest.approx([-0.35, 0.55], abs=0.04)
    assert np.abs([region["peak_at"] for region in facts["regions"]] - centres).max() < 4.1
    assert sum(region["points"] for region in facts["regions"]) == round(40_000 * (1 - facts["share_within"]))
    assert "gaps in the scan count" in CliRunner().invoke(main, "compare scan.ply part.stl").output


@pytest.mark.parametrize("tolerance", [None, 0.1])
def test_an_outlier_sets_neither_the_colours_nor_the_view(tolerance, monkeypatch):
    centre, normal, views = PART.triangles_center[BROAD[0]], PART.face_normals[BROAD[0]], []
    points = [*scan_of(PART, [(centre, 3, -0.25)]), centre - 500 * normal]
    monkeypatch.setattr(deviations, "draw_scene", lambda *_, view, up: views.append(view))
    figure = deviations.deviation_figure(sw.compare(points, sw.read("part.stl")), 8, tolerance)
    assert figure.axes[-1].get_ylim() == pytest.approx((-0.2, 0.2), abs=0.02)
    assert views[0] @ normal > 0.7
