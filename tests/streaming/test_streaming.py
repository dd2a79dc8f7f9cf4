"""Files that are cut into tiles give what they give in memory. The limits are lowered, so that small ones are."""

import json
import os
import signal
import threading
import time
from unittest.mock import patch

import laspy
import numpy as np
import pye57
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import shapewave as sw
from shapewave import spools
from shapewave.cli import main
from shapewave.contouring.blocks import Cube
from shapewave.geometry.meshes.topology import border_edges
from shapewave.streaming import assembly, large_cloud, pieces, tiling

pytestmark = pytest.mark.filterwarnings("ignore::shapewave.RepairWarning")

COUNT = 40_000
SPACING = np.sqrt(4 * np.pi**2 * 0.4 / COUNT)


@pytest.fixture(autouse=True)
def _small_limits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(large_cloud, "LARGE", 10_000)
    monkeypatch.setattr(large_cloud, "SAMPLE", 4000)
    monkeypatch.setattr(tiling, "TILE", 9000)
    monkeypatch.setattr(spools.slices, "__defaults__", (7001,))


def torus(count=COUNT, seed=0):
    """Evenly random points, with their normals."""
    u, v, keep = np.random.default_rng(seed).uniform(0, 2 * np.pi, (3, 2 * count))
    rows = np.flatnonzero(keep / (2 * np.pi) * 1.4 < 1 + 0.4 * np.cos(v))[:count]
    ring = np.column_stack([np.cos(u), np.sin(u), 0 * u])[rows]
    normals = ring * np.cos(v[rows, None]) + np.outer(np.sin(v[rows]), [0, 0, 1])
    return sw.Shape(ring + 0.4 * normals, normals)


def terrain():
    x, y = np.random.default_rng(0).uniform(0, 4, (2, COUNT))
    return sw.Shape(
        np.column_stack([x, y, np.maximum(0, x - 2) ** 2 * np.sin(2 * y) / 10]), viewpoint=[2, 2, 9]
    )


def streamed(shape, name="a.ply", **options):
    sw.write(name, shape)
    mesh = sw.reconstruct(name, **options)
    assert spools.is_spooled(mesh.vertices)
    again = sw.Mesh(mesh.vertices, mesh.faces, closed=mesh.closed)  # with nothing known beforehand
    assert mesh.closed == (not len(border_edges(again.faces)))
    assert len(np.unique(again.faces)) == len(again.vertices)
    assert mesh._n_parts == len(again.parts)
    if mesh.closed:
        assert (mesh.genus, mesh.volume) == (again.genus, pytest.approx(again._as_solid().volume))
    return mesh


@pytest.mark.parametrize("normals", ["outward", "inward", "none"])
def test_a_closed_object_is_one_watertight_mesh_beside_the_one_made_in_memory(normals, tmp_path):
    shape = torus()
    shape = shape.replace(normals={"outward": shape.normals, "inward": -shape.normals}.get(normals))
    mesh = streamed(shape)
    assert (mesh.closed, mesh._n_parts, mesh.genus) == (True, 1, 1)
    assert mesh.to_trimesh().is_watertight
    assert mesh.volume == pytest.approx(2 * np.pi**2 * 0.4**2, rel=2e-3)
    assert np.abs(sw.compare(mesh, sw.reconstruct(shape)).distances).max() < SPACING / 10
    assert [path.name for path in tmp_path.iterdir()] == ["a.ply"]


def test_a_hole_across_tiles_is_closed_and_strays_leave_no_parts():
    points = torus().points
    points = points[np.linalg.norm(points - [1, 0, 0.4], axis=1) > 0.45]
    strays = np.random.default_rng(0).uniform(-1.5, 1.5, (400, 3))
    mesh = streamed(sw.Shape(np.vstack([points, strays, [[np.nan] * 3]])))
    assert (mesh.closed, mesh._n_parts, mesh.genus) == (True, 1, 1)
    assert 0.02 < mesh.invented < 0.06


def test_solids_that_no_seam_cuts_stay_apart():
    ring = torus(8000).points
    mesh = streamed(sw.Shape(np.vstack([ring, ring + 40])))
    assert (mesh.closed, mesh._n_parts, mesh.genus) == (True, 2, 2)


def test_creases_that_cross_seams_leave_no_cracks():
    points = np.random.default_rng(0).uniform(-1, 1, (COUNT, 3))
    points[np.arange(COUNT), np.arange(COUNT) % 3] = np.arange(COUNT) % 2 * 2 - 1
    mesh = streamed(sw.Shape(points))
    assert (mesh.closed, mesh.genus) == (True, 0)
    assert np.quantile(np.abs(np.abs(mesh.vertices).max(axis=1) - 1), 0.995) < 1e-3


def test_a_survey_stays_open_and_keeps_its_colours_and_system():
    ground = terrain()
    colours = np.tile(np.uint8([10, 20, 30]), (COUNT, 1))
    moved = sw.Affine.from_parts(np.eye(3), [5e5, 45e5, 0])(ground)
    mesh = streamed(moved.replace(attributes={"color": colours}, frame=sw.Frame(crs="EPSG:25832")), "a.laz")
    assert (mesh.closed, mesh._n_parts, len(mesh.borders), mesh.genus) == (False, 1, 1, 0)
    assert mesh.area == pytest.approx(sw.reconstruct(ground).area, rel=0.005)
    assert mesh.normals[:, 2].min() > 0
    assert list(mesh.attributes) == ["color"]
    assert (mesh.attributes["color"] == colours[0]).all()
    assert "25832" in mesh.frame.crs


def test_a_tile_may_have_no_surface(monkeypatch):
    ground = terrain()
    marched = pieces.marched
    first = iter([True])
    monkeypatch.setattr(
        pieces, "marched", lambda *given: marched(*given[:3], given[3][: 0 if next(first, 0) else None])
    )
    assert 10 < streamed(ground, workers=1).area < 15


def test_the_result_does_not_depend_on_the_workers():
    one, two = (streamed(torus(20_000), workers=workers, resolution=0.06) for workers in (1, 2))
    assert_array_equal(one.vertices, two.vertices)
    assert_array_equal(one.faces, two.faces)
    assert len(one.vertices) < 10_000


@pytest.mark.parametrize("name", ["a.ply", "text.ply", "a.e57"])
def test_normals_come_in_the_files_order(name):
    shape = torus()
    points = shape.points.astype(np.float32).astype(float)
    if name == "a.e57":
        with pye57.E57(name, "w") as file:
            for half in np.split(points, 2):
                file.write_scan_raw(
                    dict(zip(("cartesianX", "cartesianY", "cartesianZ"), half.T.copy(), strict=True))
                )
    elif name == "text.ply":
        header = [
            "ply",
            "format ascii 1.0",
            f"element vertex {COUNT}",
            *(f"property double {a}" for a in "xyz"),
        ]
        np.savetxt(name, points, header="\n".join([*header, "end_header"]), comments="")
    else:
        points[7] = np.nan
        sw.write(name, sw.Shape(points))
    found, finite = sw.estimate_normals(name), np.isfinite(points[:, 0])
    assert spools.is_spooled(found.normals)
    assert_array_equal(found.points, points)
    assert_array_equal(np.isfinite(found.normals[:, 0]), finite)
    assert np.sum(found.normals * shape.normals, axis=1)[finite].min() > 0.99


@pytest.mark.parametrize("large", ["scan", "reference", "both"])
def test_deviations_are_exact(large):
    scan = sw.Shape(torus(COUNT if large != "reference" else 900, 1).points * [1.3, 1, 0.8])
    reference = torus() if large != "scan" else sw.Shape._standing_for(sw.reconstruct(torus(2000)))
    sw.write("scan.ply", scan)
    sw.write("reference.ply", reference)
    found, wanted = sw.compare("scan.ply", "reference.ply"), sw.compare(scan, sw.read("reference.ply"))
    assert_allclose(found.distances, wanted.distances, atol=1e-12)
    assert (found.chamfer, found.hausdorff, found.signed) == pytest.approx(
        (wanted.chamfer, wanted.hausdorff, True)
    )


def run(command):
    done = CliRunner().invoke(main, command + " --json", catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)["results"][0]


def test_the_verbs_stream(tmp_path):
    sw.write("a.las", sw.Shape(torus(20_000).points))
    facts = run("reconstruct a.las -o mesh.ply --plot mesh.png")
    assert (facts["closed"], facts["handles"], facts["faces"]) == (
        True,
        1,
        len(sw.read("mesh.ply").boundary.faces),
    )
    assert run("normals a.las -o b.laz")["points"] == len(laspy.read("b.laz")["NormalX"]) == 20_000
    assert run("compare a.las mesh.ply -o gaps.csv --plot gaps.png")["rms"] < 1e-3
    assert not list(tmp_path.glob(".*"))


def test_a_cluster_gives_the_same_mesh_though_a_worker_is_killed(tmp_path):
    from distributed import Client

    wanted, killed = streamed(torus()), []

    def kill_one_at_work():
        while not list(tmp_path.glob(".shapewave-*/outer-*")):
            time.sleep(0.005)
        busy = next(worker for worker, tasks in client.processing().items() if tasks)
        os.kill(processes[busy], signal.SIGKILL)
        killed.append(busy)

    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with patch.dict(os.environ), Client(n_workers=2, threads_per_worker=1, **local) as client:
        processes = client.run(os.getpid)
        threading.Thread(target=kill_one_at_work, daemon=True).start()
        run(f"reconstruct a.ply -o mesh.ply --scheduler {client.scheduler.address}")
    assert killed
    assert_array_equal(sw.read("mesh.ply").boundary.vertices, wanted.vertices)
    assert not list(tmp_path.glob(".shapewave*"))


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_scratch_files_go_after_a_failure(error, monkeypatch, tmp_path):
    def fail(tiles, *_):
        assert list(tiles.folder.iterdir())
        raise error

    monkeypatch.setattr(assembly, "make_piece", fail)
    with pytest.raises(error):
        streamed(torus(12_000))
    assert [path.name for path in tmp_path.iterdir()] == ["a.ply"]


def test_a_truncated_file_is_named(tmp_path):
    sw.write("a.ply", torus())
    (tmp_path / "a.ply").write_bytes((tmp_path / "a.ply").read_bytes()[:-99])
    with pytest.raises(sw.InputError, match=r"a\.ply: the file ends"):
        sw.reconstruct("a.ply")


@settings(max_examples=15, deadline=None, derandomize=True, suppress_health_check=["function_scoped_fixture"])
@given(st.integers(0, 999), st.floats(0, 0.05))
def test_each_point_has_one_home_and_its_neighbours_are_there(seed, margin):
    points = np.random.default_rng(seed).random((1500, 3)) ** 2
    cut = tiling.Tiling.of(Cube(np.zeros(3), 1.0), points, 60_000, np.full(len(points), margin))
    rows, tiles, own = cut.members(points)
    assert_array_equal(rows[own], np.arange(len(points)))
    needed = np.zeros((len(points), cut.n_tiles), bool)
    needed[rows, tiles] = True
    first, second = np.nonzero(np.abs(points[:, None] - points).max(axis=2) < margin)
    assert needed[first, tiles[own][second]].all()
