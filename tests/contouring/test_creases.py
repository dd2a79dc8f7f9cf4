"""Sharp edges and corners, against solids and polygons whose measures are known."""

import itertools

import numpy as np
import pytest
import shapely
import trimesh
from oracles import rotation
from scipy.spatial import KDTree
from solids import box, box_distance, watertight

import shapewave as sw
from shapewave import examples
from shapewave.arrays import lengths, unit
from shapewave.contouring.creases import sharpened
from shapewave.reconstruction.closing import traced_sheet

HALF = np.array([0.5, 0.4, 0.3])
CORNERS = HALF * np.array(list(itertools.product((-1, 1), repeat=3)))
TURN = rotation(np.random.default_rng(0), 3)  # so that no face follows the grid
SPACING = 0.025  # of 6,000 points on the box
ELL = np.array([(0, 0), (1, 0), (1, 0.4), (0.4, 0.4), (0.4, 1), (0, 1)])


def sampled(solid, n=6000):
    points, faces = trimesh.sample.sample_surface(solid, n, seed=0)
    return sw.Shape(points @ TURN.T, solid.face_normals[faces] @ TURN.T)


def unturned(mesh):
    return trimesh.Trimesh(mesh.vertices @ TURN, mesh.faces, process=False)


def prism(outline, height=0.6):
    """Over an outline that its first vertex sees all of."""
    fan = [(0, i, i + 1) for i in range(1, len(outline) - 1)]
    return trimesh.creation.extrude_triangulation(outline, fan, height)


def before_and_after(shape, normals=None):
    wave = sw.fit_wave(shape)
    sheet, spacings = traced_sheet(wave, None, True, None), wave.spacings
    return sheet, sharpened(
        sheet, wave.tree, wave.normals if normals is None else normals, spacings, wave.bends
    )


def gaps(points, vertices):
    return KDTree(vertices).query(points)[0]


@pytest.fixture(scope="module")
def brick():
    return sw.reconstruct(sampled(box(2 * HALF)))


def test_a_box_has_its_corners_edges_and_volume(brick):
    mesh = unturned(brick)
    assert gaps(CORNERS, mesh.vertices).max() < 1e-3 * SPACING
    edges = mesh.vertices[mesh.face_adjacency_edges[np.abs(mesh.face_adjacency_angles - np.pi / 2) < 0.01]]
    assert lengths(edges[:, 0] - edges[:, 1]).sum() == pytest.approx(8 * HALF.sum(), rel=0.02)
    assert mesh.volume == pytest.approx(8 * HALF.prod(), rel=1e-4)
    assert np.abs(box_distance(mesh.triangles_center, HALF)).mean() < 0.003 * SPACING


def test_no_triangle_is_turned_over_or_empty(brick):
    mesh = unturned(brick)
    assert watertight(brick)
    assert mesh.euler_number == 2
    inward = np.sum(mesh.face_normals * mesh.triangles_center, axis=1) <= 0
    assert mesh.area_faces[inward].sum() < 1e-3 * SPACING**2  # marching leaves slivers that face any way
    assert mesh.area_faces.min() > 0
    assert len(np.unique(mesh.vertices, axis=0)) == len(mesh.vertices)
    assert brick.support.shape == (len(mesh.vertices),)
    assert 0 <= brick.support.min() <= brick.support.max() <= 1


def test_distances_around_corners(brick):
    x = (CORNERS[:, None] + np.random.default_rng(0).normal(0, 2 * SPACING, (8, 500, 3))).reshape(-1, 3)
    assert sw.signed_distance(brick, x @ TURN.T) == pytest.approx(box_distance(x, HALF), abs=0.12 * SPACING)


def test_bare_points():
    mesh = unturned(sw.reconstruct(sampled(box(2 * HALF)).points))
    assert np.median(gaps(CORNERS, mesh.vertices)) < 0.05 * SPACING
    assert np.abs(box_distance(mesh.triangles_center, HALF)).mean() < 0.005 * SPACING


def test_noisy_and_wrong_normals():
    shape, rng = sampled(box(2 * HALF)), np.random.default_rng(0)
    others = shape.normals[KDTree(shape.points).query(shape.points, 2)[1][:, 1]]
    blends = rng.choice([0, 0.5, 1], (len(shape), 1), p=[0.6, 0.2, 0.2])
    normals = unit(shape.normals + blends * (others - shape.normals) + rng.normal(0, 0.03, others.shape))
    before, after = (box_distance(s.vertices @ TURN, HALF) for s in before_and_after(shape, normals))
    assert np.abs(after).mean() < 0.4 * np.abs(before).mean()


@pytest.mark.parametrize(
    "outline",
    [ELL, np.array([(0, 0), (1, 0), (1, 1)]), examples.circle(10).points / 2],
    ids=["concave", "acute", "obtuse"],
)
def test_prisms(outline):
    solid = prism(outline)
    mesh = unturned(sw.reconstruct(sampled(solid)))
    assert watertight(mesh)
    assert mesh.euler_number == 2
    assert np.median(gaps(solid.vertices, mesh.vertices)) < 0.01 * SPACING
    assert mesh.area == pytest.approx(solid.area, rel=2e-3)


def test_a_curved_face_keeps_its_curve():
    mesh = unturned(sw.reconstruct(sampled(trimesh.creation.cylinder(0.3, 0.6, sections=512))))
    rims = mesh.vertices[mesh.face_adjacency_edges[mesh.face_adjacency_angles > 1.4]]
    assert lengths(rims[:, 0] - rims[:, 1]).sum() == pytest.approx(2 * 2 * np.pi * 0.3, rel=0.02)
    assert np.abs(lengths(rims[..., :2]) - 0.3).mean() < 0.01 * SPACING


def test_an_open_sheet_keeps_its_rim():
    shape = sampled(box(2 * HALF))
    mesh = unturned(sw.reconstruct(shape.select((shape.points @ TURN).sum(axis=1) > 0.2), closed=False))
    assert mesh.euler_number == 1
    assert mesh.is_winding_consistent
    assert gaps(HALF, mesh.vertices) < 1e-3 * SPACING


@pytest.mark.parametrize("with_normals", [False, True])
def test_a_polygon_has_its_corners(with_normals):
    ring, shares = shapely.LinearRing(ELL), (np.arange(200) + 0.3) / 200
    points, ahead = (
        shapely.get_coordinates(ring.interpolate(s, normalized=True)) for s in (shares, shares + 1e-6)
    )
    normals = unit((ahead - points)[:, ::-1] * [1, -1]) if with_normals else None
    (found,) = sw.reconstruct(sw.Shape(points, normals)).rings
    assert gaps(ELL, found).max() < 0.01 * ring.length / 200
    assert shapely.LinearRing(found).is_simple


@pytest.mark.parametrize("shape", [examples.circle(20), examples.sphere(200), examples.torus(600)])
def test_a_coarsely_sampled_bend_is_no_crease(shape):
    before, after = before_and_after(shape)
    assert np.array_equal(before.vertices, after.vertices)


def test_cells_far_coarser_than_the_points():
    mesh = sw.reconstruct(sampled(box(2 * HALF)), resolution=6 * SPACING)
    assert watertight(mesh)
    assert np.abs(box_distance(mesh.vertices @ TURN, HALF)).max() < 3 * SPACING


def test_workers_and_units_change_nothing(brick):
    shape = sampled(box(2 * HALF))
    assert np.array_equal(sw.reconstruct(shape, workers=1).vertices, brick.vertices)
    scaled = sw.reconstruct(shape.replace(points=1e5 * shape.points + 3e6))
    assert gaps(CORNERS @ TURN.T, (scaled.vertices - 3e6) / 1e5).max() < 1e-3 * SPACING
