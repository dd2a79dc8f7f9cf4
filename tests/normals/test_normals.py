import numpy as np
import pytest
import trimesh
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import ball, inverted, joined, rotation, topology, torus

import shapewave as sw
from shapewave import examples
from shapewave.cli import main

both = pytest.mark.parametrize("dim", [2, 3])
COUNT = {2: 400, 3: 5000}


def cosines(shape, **options):
    return (sw.estimate_normals(shape.points, **options).normals * shape.normals).sum(axis=1)


def nested(dim):
    n = COUNT[dim]
    shells = ball(n, dim, seed=0), inverted(ball(n, dim, 0.75, seed=1)), ball(n // 2, dim, 0.4, seed=2)
    return joined(*shells, ball(n, dim, 1, 1.8, seed=3))


@both
def test_nested_and_separate_parts_point_out_of_the_solid(dim):
    assert cosines(nested(dim)).min() > 0.99


@both
def test_a_lens_thirty_times_wider_than_thick(dim):
    base, axes = ball(2 * COUNT[dim], dim), np.append(np.ones(dim - 1), 1 / 30)
    assert (cosines(sw.Shape(base.points * axes, base.normals / axes)) > 0).mean() > 0.995


def test_sharp_edges_keep_their_faces_normals():
    box = trimesh.creation.box([1, 2, 0.3])
    points, faces = trimesh.sample.sample_surface(box, 8000, seed=0)
    found = cosines(sw.Shape(points, box.face_normals[faces]))
    assert (found > 0).mean() > 0.999
    assert (found > 0.98).mean() > 0.9


@both
@pytest.mark.parametrize("spacings", [0.3, 1, 3])
def test_noise(dim, spacings):
    shape = ball(4 * COUNT[dim], dim, seed=0)
    sigma = spacings * (2 * np.pi * (dim - 1) / len(shape)) ** (1 / (dim - 1))
    found = cosines(shape.replace(points=np.random.default_rng(1).normal(shape.points, sigma)))
    assert found.min() > 0
    assert found.mean() > 0.98


@both
def test_density_varying_thirty_to_one(dim):
    shape = ball(12 * COUNT[dim], dim, seed=0)
    shape = shape.select((shape.points[:, 0] > 0) | (np.arange(len(shape)) % 30 == 0))
    assert cosines(shape).min() > 0.9
    assert sw.reconstruct(shape.points).closed


@both
def test_strays_are_marked_and_make_no_blobs(dim):
    n = 3 * COUNT[dim]
    points = np.vstack([ball(n, dim, seed=0).points, np.random.default_rng(0).uniform(-2, 2, (n // 25, dim))])
    found = sw.estimate_normals(points)
    stray = found.attributes["stray"]
    assert stray[:n].mean() < 0.002
    assert stray[n:].mean() > 0.85
    assert not found.attributes["confidence"][stray].any()
    np.testing.assert_allclose(np.linalg.norm(found.normals, axis=1), 1)
    with pytest.warns(sw.RepairWarning, match="stray"):
        assert np.abs(np.linalg.norm(sw.reconstruct(points).vertices, axis=1) - 1).max() < 0.08


@pytest.mark.parametrize("side", [1, -1])
def test_a_scan_in_pieces_is_consistent_and_faces_its_viewpoint(side):
    x, y = np.random.default_rng(0).uniform(-2, 2, (2, 8000))
    scan = sw.Shape(np.c_[x, y, 0.3 * np.sin(2 * x)], np.c_[-0.6 * np.cos(2 * x), 0 * y, 1 + 0 * x])
    scan = scan.select(np.abs(x) > 0.3)
    assert (side * cosines(scan, viewpoint=[0, 0, 20 * side]) > 0.9).all()
    assert np.ptp(np.sign(cosines(scan))) == 0
    mesh = sw.reconstruct(scan.points)
    assert not mesh.closed
    assert topology(mesh)[:2] == (2, 2)


@both
@pytest.mark.parametrize("pattern", ["random", "few", "half", "one part", "all"])
def test_mixed_normals_are_turned_with_the_count(dim, pattern):
    shape = nested(dim)
    luck, rows = np.random.default_rng(0).random(len(shape)), np.arange(len(shape))
    wrong = {
        "random": luck < 0.5,
        "few": luck < 0.01,
        "half": shape.points[:, 0] < 0,
        "one part": rows >= len(shape) - COUNT[dim],
        "all": rows >= 0,
    }[pattern]
    with pytest.warns(sw.RepairWarning, match=f"turned {wrong.sum():,} "):
        found = sw.estimate_normals(
            shape.replace(normals=np.where(wrong[:, None], -shape.normals, shape.normals))
        )
    np.testing.assert_allclose(found.normals, shape.normals, atol=1e-12)


@both
def test_rows_line_up_despite_missing_and_repeated_ones(dim):
    shape = ball(COUNT[dim], dim, seed=0).select(np.r_[: COUNT[dim], :10])
    points, normals = shape.points.copy(), shape.normals.copy()
    points[20], normals[30:35], normals[40] = np.nan, 0, np.nan
    for source in (points, sw.Shape(points, normals)):
        with pytest.warns(sw.RepairWarning):
            found = sw.estimate_normals(source)
        np.testing.assert_array_equal(found.points, points)
        assert np.isnan(found.normals[20]).all()
        np.testing.assert_allclose(np.delete(found.normals - shape.normals, 20, axis=0), 0, atol=0.1)


def test_a_constant_third_column_gives_normals_in_the_plane():
    flat = ball(100, 2)
    with pytest.warns(sw.RepairWarning, match="2D"):
        found = sw.estimate_normals(np.c_[flat.points, [3] * 100])
    np.testing.assert_allclose(found.normals, np.c_[flat.normals, [0] * 100], atol=1e-3)


def test_a_tilted_wall_is_an_open_sheet():
    points = np.c_[np.random.default_rng(0).random((2000, 2)), np.zeros(2000)]
    assert topology(sw.reconstruct(points @ rotation(np.random.default_rng(0), 3)))[:2] == (1, 1)


@both
@pytest.mark.parametrize("count", [500, 20000])
@pytest.mark.parametrize("kind", ["random", "lattice", "with normals"])
def test_a_filled_region_is_refused(dim, count, kind):
    points = np.random.default_rng(0).uniform(-1, 1, (count, dim))
    if kind == "lattice":
        points = np.indices([round(count ** (1 / dim))] * dim).reshape(dim, -1).T
    normals = ball(count, dim, seed=1).normals if kind == "with normals" else None
    with pytest.raises(sw.InputError, match="fill a region"):
        sw.reconstruct(sw.Shape(points, normals))
    assert len(sw.estimate_normals(points)) == len(points)


@settings(derandomize=True, deadline=None, max_examples=10, database=None)
@given(st.integers(0, 2**32 - 1), st.sampled_from([2, 3]), st.floats(-9, 6))
def test_normals_ignore_units_pose_and_row_order(seed, dim, log_scale):
    rng = np.random.default_rng(seed)
    points = torus(3000, seed=seed).points if dim == 3 else ball(300, 2, seed=seed).points * [1, 0.4]
    turn, rows = rotation(rng, dim), rng.permutation(len(points))
    moved = sw.estimate_normals((points[rows] @ turn + 5) * 10**log_scale, workers=1)
    np.testing.assert_allclose(moved.normals, sw.estimate_normals(points).normals[rows] @ turn, atol=0.02)


def test_bare_points_reach_every_function():
    fish, ring = examples.fish(), torus(6000)
    assert sw.reconstruct(fish.points).area == pytest.approx(sw.reconstruct(fish).area, rel=2e-3)
    assert topology(sw.reconstruct(ring.points)) == (1, 0, 0)
    assert sw.signed_distance(ring.points, [1, 0, 0]) == pytest.approx(-0.35, abs=5e-3)


def test_the_command(tmp_path):
    source, output = tmp_path / "arc.csv", tmp_path / "out.csv"
    arc = ball(200, 2).select(np.arange(80))
    np.savetxt(source, arc.points, delimiter=",")
    for viewpoint, code in (("0,0", 0), ("0,0,0", 1), ("here", 2)):
        result = CliRunner().invoke(
            main, ["normals", str(source), "-o", str(output), "--viewpoint", viewpoint]
        )
        assert result.exit_code == code
    found = sw.read(output)
    np.testing.assert_allclose(found.normals, -arc.normals, atol=0.02)
    assert found.attributes["confidence"].min() > 0.9


@pytest.mark.parametrize("ratio", [3, 20])
def test_a_surface_scanned_along_lines(ratio):
    u, v = (
        angles.ravel()
        for angles in np.meshgrid(np.arange(60 * ratio) / (60 * ratio), np.arange(0.5, 30) / 60)
    )
    points = np.c_[
        np.cos(2 * np.pi * u) * np.sin(2 * np.pi * v),
        np.sin(2 * np.pi * u) * np.sin(2 * np.pi * v),
        np.cos(2 * np.pi * v),
    ]
    assert cosines(sw.Shape(points, points)).min() > 0.9
    with pytest.warns(sw.RepairWarning, match="scan lines"):
        mesh = sw.reconstruct(points)
    assert topology(mesh) == (1, 2, 0)
    assert mesh.volume == pytest.approx(4 / 3 * np.pi, rel=0.01)


def test_scans_that_overlap_a_little_apart_are_one_surface():
    rng, scans = np.random.default_rng(0), []
    u, v = (axis.ravel() for axis in np.meshgrid(*[np.arange(-1, 1, 0.04)] * 2))
    u, v = u[u * u + v * v < 0.8], v[u * u + v * v < 0.8]
    for _ in range(7):
        seen = np.column_stack([u, v, np.sqrt(1 - u * u - v * v)]) @ np.linalg.qr(rng.normal(size=(3, 3)))[0]
        scans.append(seen * (1 + rng.normal(0, 0.003, (len(u), 1))) + rng.normal(0, 0.015, 3))
    points = np.vstack(scans)
    assert np.mean((sw.estimate_normals(points).normals * points).sum(axis=1) < 0) < 0.01


@pytest.mark.parametrize("height", [5, -5])
@pytest.mark.parametrize("on_grid", [True, False])
def test_a_level_floor_faces_its_sensor(height, on_grid):
    places = (
        np.indices((30, 30)).reshape(2, -1).T / 30 if on_grid else np.random.default_rng(0).random((900, 2))
    )
    floor = sw.Shape(np.pad(places, [(0, 0), (0, 1)]), viewpoint=[0, 0, height])
    assert (sw.estimate_normals(floor).normals[:, 2] * np.sign(height)).min() > 0.999
    assert np.abs(sw.reconstruct(floor).vertices[:, 2]).max() < 0.01


def test_a_level_outline_is_2d_wherever_its_sensor_is():
    section = sw.Shape(np.pad(examples.circle().points, [(0, 0), (0, 1)]), viewpoint=[0, 0, 5])
    with pytest.warns(sw.RepairWarning, match="solving in 2D"):
        assert sw.reconstruct(section).dim == 2
