"""Simulated scans, each in a random pose and unit."""

import numpy as np
import pytest
from scipy.stats import special_ortho_group

from shapewave.arrays import dots, unit
from shapewave.normals.planes import local_planes
from shapewave.normals.viewpoint import infer_viewpoint
from shapewave.spatial.cloud import Cloud

ROOM = np.array([3.0, 2.0, 1.3])  # half its sides
TRIPOD = np.array([0.7, -0.4, 0.1])
FURNITURE = [  # centres and half sides
    ([-1.2, 0.6, -0.7], [0.3, 0.4, 0.6]),
    ([2.0, 0.9, -0.5], [0.25, 0.3, 0.8]),
    ([-0.6, -1.2, -0.6], [0.3, 0.2, 0.7]),
    ([0.5, 1.0, -0.4], [0.2, 0.2, 0.9]),
    ([-1.8, -0.5, 0.3], [0.1, 0.3, 0.3]),
]


@pytest.fixture(params=[0, 1])
def rng(request):
    return np.random.default_rng(request.param)


def viewpoint(points, rng):
    """Inferred in another frame, and given in that of the points."""
    dim = points.shape[1]
    rotation = special_ortho_group.rvs(dim, random_state=rng)
    shift, scale = rng.normal(0, 100, dim), 10 ** rng.uniform(-6, 6)
    found = infer_viewpoint(Cloud.sorted((rng.permutation(points) @ rotation + shift) * scale)[0])
    return None if found is None else (found / scale - shift) @ rotation.T


def sphere(rng, count=8000, dim=3):
    return unit(rng.normal(size=(count, dim)))


def circle(count):
    angles = 2 * np.pi * (np.arange(count) + 0.3) / count
    return np.column_stack([np.cos(angles), np.sin(angles)])


def box(rng, half, count=8000):
    points = rng.uniform(-1, 1, (count, 3))
    points[np.arange(count), rng.choice(3, count, p=1 / half / np.sum(1 / half))] = rng.choice([-1, 1], count)
    return points * half


def scanned(rays, rng, *, furnished):
    dim = rays.shape[1]
    eye = TRIPOD[:dim]
    ranges = ((np.sign(rays) * ROOM[:dim] - eye) / rays).min(axis=1)
    for centre, half in np.array(FURNITURE)[: None if furnished else 0, :, :dim]:
        slabs = np.sort([(centre - half - eye) / rays, (centre + half - eye) / rays], axis=0)
        enters, leaves = slabs[0].max(axis=1), slabs[1].min(axis=1)
        ranges = np.where((enters > 0) & (enters < leaves), np.minimum(ranges, enters), ranges)
    return eye + rays * rng.normal(ranges, 0.003)[:, None]


def thinned(points, size):
    return points[np.unique(np.floor(points / size + 0.3), axis=0, return_index=True)[1]]


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("furnished", [False, True])
@pytest.mark.parametrize("closed", [False, True])
def test_a_room_gives_its_tripod(rng, dim, furnished, closed):
    points = scanned(circle(720) if dim == 2 else sphere(rng, 20000), rng, furnished=furnished)
    found = viewpoint(points if closed else points[points[:, 0] < 2.9], rng)
    assert np.linalg.norm(found - TRIPOD[:dim]) < 0.4


def test_outliers_leave_the_tripod_where_it_is(rng):
    points = np.vstack([scanned(sphere(rng, 20000), rng, furnished=True), rng.uniform(-4, 4, (600, 3))])
    assert np.linalg.norm(viewpoint(points, rng) - TRIPOD) < 0.4


def test_shadows_give_the_concave_side_of_a_thinned_fragment(rng):
    rays = sphere(rng, 200000)
    points = thinned(scanned(rays[rays[:, 0] < -0.6], rng, furnished=True), 0.06)
    found, normals = viewpoint(points, rng), local_planes(Cloud.of(points)).normals
    assert np.mean(dots(found - points, normals) * dots(TRIPOD - points, normals) > 0) > 0.85


def test_a_sweep_of_a_flat_road_gives_the_height_of_the_lidar(rng):
    distances = 1.73 / np.tan(np.radians(np.arange(8, 24.5, 0.5)))
    rings = (distances[:, None, None] * circle(900)).reshape(-1, 2)
    x, y, height = viewpoint(np.column_stack([rings, rng.normal(0, 0.003, len(rings))]), rng)
    assert np.hypot(x, y) < 0.5
    assert 0.8 < abs(height) < 3.5


def test_trees_stand_on_the_upper_side_of_a_valley(rng):
    plan = rng.uniform(-1, 1, (20000, 2))
    ground = np.column_stack([plan, 0.15 * dots(plan, plan)])
    crowns = ground[:12, None] + [0, 0, 0.25] + rng.normal(0, 0.05, (12, 400, 3))
    found = viewpoint(np.vstack([ground, *crowns]), rng)
    normals = np.column_stack([-0.3 * plan, np.ones(len(plan))])
    assert np.mean(dots(found - ground, normals) > 0) > 0.95


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("in_pieces", [False, True])
def test_half_a_sphere_is_seen_from_far_outside(rng, dim, in_pieces):
    points = circle(400) if dim == 2 else sphere(rng)
    points = points[(points[:, -1] > 0) & (np.abs(points[:, 0]) > 0.15 * in_pieces)]
    found = viewpoint(points, rng)
    assert np.linalg.norm(found) > 10
    assert np.mean(dots(found - points, points) > 0) > 0.85


def test_a_dashed_arc_is_convex(rng):
    points = circle(400)[:200][np.arange(200) // 40 % 2 == 0]
    assert np.mean(dots(viewpoint(points, rng) - points, points) > 0) > 0.85


def test_the_corner_of_a_box_is_convex(rng):
    points = box(rng, ROOM)
    assert (viewpoint(points[(points == ROOM).any(axis=1)], rng) > ROOM).all()


def where(points, condition):
    return points[condition(points)]


CLOSED = {
    "sphere": sphere,
    "noisy sphere": lambda rng: rng.normal(sphere(rng), 0.03),
    "sphere with a hole": lambda rng: where(sphere(rng), lambda p: p[:, 2] < 0.7),
    "sphere with a dense half": lambda rng: where(
        sphere(rng, 30000), lambda p: (p[:, 2] > 0) | (rng.random(len(p)) < 1 / 30)
    ),
    "blob that is even in angle": lambda rng: (p := sphere(rng)) * (1 + 0.3 * np.sin(4 * p[:, :1])),
    "box": lambda rng: box(rng, ROOM),
    "box with as many points on each face": lambda rng: box(rng, np.ones(3)) * [0.1, 0.4, 0.6],
    "box without a face": lambda rng: where(box(rng, ROOM), lambda p: p[:, 0] < 2.9),
    "thin lens": lambda rng: sphere(rng, 40000) * [1, 1, 0.04],
    "thin plate": lambda rng: box(rng, np.array([1, 1, 0.02]), 40000),
    "circle": lambda rng: sphere(rng, 300, 2),
    "flower": lambda _: (p := circle(300)) * (1 + 0.3 * np.cos(5 * np.arctan2(*p.T)))[:, None],
    "filled ball": lambda rng: rng.normal(size=(3000, 3)),
    "tetrahedron": lambda rng: sphere(rng, 4),
}


@pytest.mark.parametrize("name", CLOSED)
def test_a_solid_has_no_viewpoint(rng, name):
    assert viewpoint(CLOSED[name](rng), rng) is None


@pytest.mark.parametrize("dim", [2, 3])
def test_an_exact_lattice_is_seen_from_off_its_plane(dim):
    points = np.indices((60,) * (dim - 1) + (1,)).reshape(dim, -1).T.astype(float)
    assert abs(infer_viewpoint(Cloud.sorted(points)[0])[-1]) > 60


def test_the_answer_is_repeatable(rng):
    cloud = Cloud.sorted(scanned(sphere(rng), rng, furnished=True))[0]
    assert np.array_equal(infer_viewpoint(cloud), infer_viewpoint(cloud))
