"""What real scanners do to points: uneven noise, rounding, clutter, scenes, and too little to go on."""

import contextlib

import numpy as np
import pytest
import trimesh
from oracles import ball, joined, rotation, topology, torus
from scipy.spatial import KDTree

import shapewave as sw

pytestmark = pytest.mark.filterwarnings("ignore:(left out|merged) .* points")
both = pytest.mark.parametrize("dim", [2, 3])
SPHERE, RING = (1, 2, 0), (1, 0, 0)


def sphere(n, seed=0):
    return ball(n, 3, seed=seed).points


def radial_errors(boundary):
    return np.abs(np.linalg.norm(boundary.vertices, axis=1) - 1)


def facing_share(mesh, position):
    faces = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)
    return np.average(
        ((position - faces.triangles_center) * faces.face_normals).sum(axis=1) > 0, weights=faces.area_faces
    )


def room(n=15000):
    """A box scanned from the origin, less one wall."""
    rays = sphere(n)
    points = rays / np.abs(rays / [3, 2, 1.3]).max(axis=1, keepdims=True)
    return points[points[:, 0] < 2.9]


def wall_with_hole(radius, n=8000):
    points = np.c_[np.random.default_rng(0).uniform(-1, 1, (n, 2)), np.zeros(n)]
    points = points[np.linalg.norm(points, axis=1) > radius]
    return sw.Shape(points, np.tile([0, 0, 1.0], (len(points), 1)))


@both
def test_each_place_has_its_own_noise(dim):
    points, sigma = ball({2: 3000, 3: 20000}[dim], dim, seed=0).points, {2: 0.002, 3: 0.02}[dim]
    points = points * (
        1 + sigma * (points[:, :1] > 0.6) * np.random.default_rng(1).normal(size=(len(points), 1))
    )
    wave = sw.fit_wave(points)
    sides = wave.shape.points[:, 0]
    assert np.median(wave.noises[sides > 0.8]) == pytest.approx(sigma, rel=0.25)
    assert wave.noises[sides < 0].max() < 0.01 * sigma
    boundary = sw.reconstruct(wave)
    assert boundary.closed
    assert (topology(boundary) if dim == 3 else boundary.n_rings) in (SPHERE, 1)
    assert radial_errors(boundary)[boundary.vertices[:, 0] < 0].mean() < 0.02 * sigma


def test_error_rises_with_the_noise():
    points, heights = sphere(15000), np.random.default_rng(1).normal(size=(15000, 1))
    sigmas = np.array([0.0005, 0.001, 0.002, 0.004, 0.008, 0.016])
    errors = np.array(
        [radial_errors(sw.reconstruct(points * (1 + sigma * heights))).mean() for sigma in sigmas]
    )
    assert (np.diff(errors) > 0).all()
    assert (errors < 0.7 * sigmas).all()


def test_rounded_coordinates():
    mesh = sw.reconstruct(np.round(sphere(30000) / 0.05) * 0.05)
    assert topology(mesh) == SPHERE
    assert radial_errors(mesh).mean() < 0.005


def test_an_exact_grid_is_not_taken_for_rounding():
    steps = np.linspace(-1, 1, 41)
    grid = np.stack(np.meshgrid(steps, steps, steps), axis=-1).reshape(-1, 3)
    wave = sw.fit_wave(grid[np.abs(grid).max(axis=1) == 1])
    assert wave.noise == 0
    assert sw.reconstruct(wave).volume == pytest.approx(8, rel=2e-3)


def test_layers_that_face_one_way_are_one_sheet():
    mesh = sw.reconstruct(joined(ball(8000, 3, 0.97, seed=0), ball(8000, 3, 1.03, seed=1)))
    assert topology(mesh) == SPHERE
    assert radial_errors(mesh).mean() < 0.01


def test_bare_layers_that_cross_are_not_passed_off_as_a_solid():
    points = np.vstack([ball(8000, 3, seed=0).points, ball(8000, 3, seed=1).points + np.array([0.08, 0, 0])])
    with pytest.warns(sw.RepairWarning) as caught:
        sw.reconstruct(points)
    assert any("overlapping scans" in str(warning.message) for warning in caught)


@pytest.mark.parametrize("clutter", ["even", "puff"])
def test_outliers_up_to_half(clutter):
    ring, rng = torus(10000, seed=0).points, np.random.default_rng(2)
    extra = (
        rng.uniform(-1, 1, (10000, 3)) * [1.6, 1.6, 0.8]
        if clutter == "even"
        else rng.normal([0, 0, 1.2], 0.15, (3000, 3))
    )
    wave = sw.fit_wave(np.vstack([ring, extra]))
    assert (wave.strays < len(ring)).sum() < 20
    assert len(wave.strays) > 0.9 * len(extra)
    mesh = sw.reconstruct(wave)
    assert topology(mesh) == RING
    assert mesh.volume == pytest.approx(2 * np.pi**2 * 0.35**2, rel=0.01)


def test_a_few_far_returns_make_no_surface():
    far = np.random.default_rng(1).normal([8, 0, 0], [1, 1, 0.1], (40, 3))
    mesh = sw.reconstruct(np.vstack([wall_with_hole(0).points, far]))
    assert mesh.area == pytest.approx(4, rel=0.05)


def test_parts_far_apart_are_not_on_a_line():
    mesh = sw.reconstruct(np.vstack([sphere(2000), sphere(2000, 1) + np.array([1e6, 0, 0])]))
    assert topology(mesh)[:2] == (2, 4)


def test_a_part_thinner_than_its_noise_is_one_solid():
    rod = trimesh.creation.capsule(1.0, 0.05)
    points = np.random.default_rng(0).normal(trimesh.sample.sample_surface(rod, 6000, seed=0)[0], 0.025)
    mesh = sw.reconstruct(points, closed=True)
    assert topology(mesh) == SPHERE
    assert mesh.volume == pytest.approx(rod.volume, rel=0.35)


def test_wild_normals_still_give_a_boundary():
    circle, rng = ball(400, 2), np.random.default_rng(0)
    normals = rng.normal(circle.normals, 0.7)
    shape = sw.Shape(
        rng.normal(circle.points, 0.01), normals / np.linalg.norm(normals, axis=1, keepdims=True)
    )
    assert sw.reconstruct(shape, noise=0.01, repair=False, closed=True).area == pytest.approx(np.pi, rel=0.1)


def test_a_plate_thinner_than_the_spacing():
    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, 50)] * 2), axis=-1).reshape(-1, 2)
    points = np.vstack([np.c_[grid, np.full(2500, 0.002)], np.c_[grid, np.zeros(2500)]])
    mesh = sw.reconstruct(sw.Shape(points, np.repeat([[0, 0, 1.0], [0, 0, -1]], 2500, axis=0)))
    assert topology(mesh) == SPHERE
    assert mesh.volume == pytest.approx(0.002, rel=0.1)


def test_a_noisy_box_has_flat_faces():
    box, sigma = trimesh.creation.box([1, 0.8, 0.6]), 0.003
    points = np.random.default_rng(0).normal(trimesh.sample.sample_surface(box, 30000, seed=0)[0], sigma)
    turn = rotation(np.random.default_rng(0), 3)
    vertices = sw.reconstruct(points @ turn).vertices @ turn.T
    assert np.abs((np.abs(vertices) - [0.5, 0.4, 0.3]).max(axis=1)).mean() < 0.1 * sigma


@pytest.mark.parametrize("told", ["viewpoint", "viewpoints", "normals", "a few normals", "nothing"])
def test_a_room_faces_where_it_was_seen_from(told):
    points = room()
    normals = np.array(sw.estimate_normals(points, viewpoint=[0, 0, 0]).normals)
    normals[(told == "a few normals") & (np.arange(len(points)) % 10 > 0)] = 0
    viewpoint = {"viewpoint": np.zeros(3), "viewpoints": np.zeros_like(points)}.get(told)
    shape = sw.Shape(points, normals if "normals" in told else None, viewpoint=viewpoint)
    with (
        pytest.warns(sw.RepairWarning, match="missing")
        if told == "a few normals"
        else contextlib.nullcontext()
    ):
        mesh = sw.reconstruct(shape)
    assert not mesh.closed
    assert facing_share(mesh, 0) > 0.99
    assert KDTree(points).query(mesh.vertices)[0].max() < 0.5


def test_a_road_under_a_spinning_lidar():
    down, around = (
        a.ravel() for a in np.meshgrid(np.radians(np.arange(9, 24, 0.5)), np.radians(np.arange(0, 360, 0.3)))
    )
    beams = np.c_[np.cos(down) * np.cos(around), np.cos(down) * np.sin(around), -np.sin(down)]
    points = beams * np.random.default_rng(0).normal(1.73 / np.sin(down), 0.01)[:, None]
    up = sw.estimate_normals(points, viewpoint=[0, 0, 0]).normals[:, 2]
    assert np.median(up) > np.cos(np.radians(3))
    assert (up > 0).mean() > 0.99


@pytest.mark.parametrize(("max_gap", "rims"), [(None, 2), (0.2, 2), (0.8, 1)])
def test_max_gap_sets_what_is_bridged(max_gap, rims):
    mesh = sw.reconstruct(wall_with_hole(0.25), max_gap=max_gap)
    assert len(mesh.borders) == rims
    assert mesh.invented == pytest.approx(0.035 * (rims == 1), abs=0.012)


def test_max_gap_opens_a_solid_and_a_mesh():
    shape = ball(5000, 3)
    shape = shape.select(shape.points[:, 0] < 0.9)
    assert sw.reconstruct(shape, max_gap=1.2).closed
    holed = sw.reconstruct(shape, max_gap=0.4)
    assert not holed.closed
    assert not sw.reconstruct(holed, max_gap=0.4).closed
    with pytest.raises(sw.InputError, match="max_gap"):
        sw.reconstruct(shape, closed=True, max_gap=0.4)


def test_noise_overrides_the_estimate():
    points = sphere(8000)
    bumpy = points * (1 + 0.004 * np.sin(30 * points[:, :1]))
    kept, smoothed = (
        radial_errors(sw.reconstruct(sw.Shape(bumpy, points), noise=noise)).mean() for noise in (0, 0.03)
    )
    assert kept == pytest.approx(0.004 * 2 / np.pi, rel=0.2)
    assert smoothed < 0.4 * kept
    with pytest.raises(sw.InputError, match="fitted"):
        sw.reconstruct(sw.fit_wave(points), noise=0.1)


def test_without_repair_points_are_taken_as_they_are():
    shape = ball(3000, 3, seed=0)
    rough = shape.replace(points=np.random.default_rng(1).normal(shape.points, 0.005))
    raw, repaired = (radial_errors(sw.reconstruct(rough, repair=repair)).mean() for repair in (False, True))
    assert raw > 2 * repaired
    assert facing_share(sw.reconstruct(shape.replace(normals=-shape.normals), repair=False), 0) > 0.99


@both
@pytest.mark.parametrize("spacings", [0.2, 0.6, 2])
def test_uncertainty_covers_the_truth(dim, spacings):
    n = {2: 4000, 3: 20000}[dim]
    sigma = spacings * (2 * np.pi * (dim - 1) / n) ** (1 / (dim - 1))
    boundary = sw.reconstruct(np.random.default_rng(1).normal(ball(n, dim, seed=0).points, sigma))
    assert np.mean(radial_errors(boundary) < 2 * boundary.uncertainty) > 0.85
    assert np.median(boundary.uncertainty) < 0.5 * sigma
    assert boundary.missed < 0.002


def test_uncertainty_grows_into_a_gap():
    shape = ball(5000, 3)
    mesh = sw.reconstruct(shape.select(shape.points[:, 0] < 0.9))
    assert mesh.uncertainty[mesh.support < 0.05].min() > 10 * np.median(mesh.uncertainty)


def test_points_that_the_boundary_leaves_out_are_counted():
    specks = [ball(8, 3, 0.02, 2 + 0.2 * k) for k in range(20)]
    with pytest.warns(sw.RepairWarning, match="misses 14%"):
        mesh = sw.reconstruct(joined(ball(1000, 3), *specks), repair=False)
    assert mesh.missed == pytest.approx(160 / 1160)


def test_a_few_points_do_not_determine_a_surface():
    with pytest.raises(sw.InputError, match="too few"):
        sw.reconstruct(np.vstack([np.eye(3), -np.eye(3)]))
    with pytest.warns(sw.RepairWarning, match="too few"):
        sw.reconstruct(ball(10, 3))
