"""Rings, masks and meshes as oriented points."""

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree
from skimage.measure import find_contours

import shapewave as sw
from shapewave import examples
from shapewave.arrays import dots, lengths, unit

SQUARE = np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1]])
seeded = settings(derandomize=True, deadline=None, max_examples=25, database=None)


def staircase_disc(radius):
    """The pixel edges around a disc, with collinear vertices dropped."""
    fine = np.rint(examples.circle(20_000).points * radius)
    corners = np.stack([fine, np.c_[np.roll(fine[:, 0], -1), fine[:, 1]]], axis=1).reshape(-1, 2)
    ring = corners[(corners != np.roll(corners, 1, axis=0)).any(axis=1)]
    return ring[(np.roll(ring, 1, axis=0) != np.roll(ring, -1, axis=0)).all(axis=1)]


def degrees_off(shape, normals):
    return np.degrees(np.arccos(np.clip(dots(shape.normals, unit(normals)), -1, 1)))


def distances_from_centre(shape):
    return np.sqrt(((np.indices(shape).T - (np.array(shape) - 1) / 2) ** 2).sum(axis=-1)).T


def test_a_square_keeps_its_corners():
    shape = sw.Shape.from_rings([SQUARE], n_points=40)
    assert np.allclose(np.abs(shape.points).max(axis=1), 1)
    assert np.allclose(shape.normals, np.trunc(shape.points * 1.0001))


@seeded
@given(st.integers(0, 500), st.booleans(), st.integers(3, 300), st.sampled_from(["fish", "pixels", "square"]))
def test_start_direction_and_repeats_do_not_matter(start, backwards, count, kind):
    ring = {"fish": examples.fish_rings()["body"], "pixels": staircase_disc(20.3), "square": SQUARE}[kind]
    other = np.roll(ring, start, axis=0)[:: -1 if backwards else 1]
    other = np.repeat(np.vstack([other, other[:1]]), 2, axis=0)
    first, second = (sw.Shape.from_rings([r], n_points=count) for r in (ring, other))
    assert len(first) == count
    assert np.allclose(first.points, second.points)
    assert np.allclose(first.normals, second.normals)


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1, [5e5, 4.5e6])])
def test_units_and_position_do_not_matter(scale, shift):
    for ring in (examples.fish_rings()["body"], staircase_disc(20.3)):
        plain, moved = sw.Shape.from_rings([ring]), sw.Shape.from_rings([ring * scale + shift])
        assert np.allclose((moved.points - shift) / scale, plain.points, atol=1e-6)


def test_nesting_makes_holes_whatever_the_direction():
    shape = sw.Shape.from_rings([SQUARE * 2, SQUARE[::-1] * 3, SQUARE[::-1]], n_points=240)
    size = np.rint(np.abs(shape.points).max(axis=1))
    assert np.bincount(size.astype(int)).tolist() == [0, 40, 80, 120]
    assert np.array_equal(dots(shape.points, shape.normals) < 0, size == 2)


def test_a_hole_may_touch_its_outer_ring():
    shape = sw.Shape.from_rings([SQUARE, [[-1, -1], [0.5, 0], [0, 0.5]]])
    hole = np.abs(shape.points).max(axis=1) < 1 - 1e-9
    assert (dots(shape.points[hole] + 1 / 6, shape.normals[hole]) < 0).all()


@pytest.mark.parametrize(
    "ring",
    [[[0, 0], [2, -1], [2, 1], [0, 0], [-2, 1], [-2, -1]], [[2, -1], [2, 1], [-2, -1], [-2, 1]]],
    ids=["touching", "crossing"],
)
def test_both_lobes_of_a_bow_tie_face_out(ring):
    shape = sw.Shape.from_rings([ring], n_points=200)
    assert (dots(shape.points - np.sign(shape.points) * [1.3, 0], shape.normals) > 0).all()


def test_small_rings_get_enough_points_to_close():
    shape = sw.Shape.from_rings([SQUARE * 100, SQUARE * 0.1], n_points=100)
    assert (len(shape), np.sum(lengths(shape.points) < 1)) == (100, 8)
    with pytest.warns(sw.RepairWarning, match="too small"):
        assert (
            len(sw.Shape.from_rings([SQUARE * 100, *(SQUARE + 3 * i for i in range(20))], n_points=30)) == 30
        )


@pytest.mark.parametrize("angle", [0, 0.7])
def test_staircases_are_smoothed_at_any_rotation(angle):
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    shape = sw.Shape.from_rings([(staircase_disc(40.3) @ turn).astype(np.float32)])
    assert degrees_off(shape, shape.points).max() < 10
    assert np.abs(lengths(shape.points) - 40.3).max() < 0.4


def test_marching_squares_contours_are_smoothed():
    shape = sw.Shape.from_rings(find_contours(distances_from_centre((99, 99)) < 40.3))
    assert degrees_off(shape, shape.points - 49).max() < 10


def test_a_staircase_keeps_its_true_corners():
    shape = sw.Shape.from_mask(distances_from_centre((60, 60))[:30] < 25)
    assert KDTree(shape.points).query([[5, 0], [55, 0]])[0].max() < 0.5
    assert np.allclose(shape.points[lengths(shape.points - [30, 0]) < 20, 1], 0, atol=0.01)


def test_mask_axes_spacing_and_frame():
    mask = np.zeros((10, 20), dtype=bool)
    mask[:4, 12:] = True
    shape = sw.Shape.from_mask(mask, spacing=(2, 0.5))
    assert np.allclose([shape.points.min(axis=0), shape.points.max(axis=0)], [[6, 12], [10, 20]])
    assert (dots(shape.points - [8, 16], shape.normals) > 0).all()
    assert shape.frame == sw.Frame((20, 10), (0.5, 2.0))


def test_thin_lines_specks_and_pinholes_survive_reconstruction():
    mask = np.zeros((40, 60), dtype=bool)
    mask[2, 5:50] = mask[6, 6] = mask[20:35, 30:50] = True
    mask[np.arange(10, 30), np.arange(2, 22)] = True
    mask[27, 40] = False
    curves = sw.reconstruct(sw.Shape.from_mask(mask))
    assert (curves.n_rings, curves.closed) == (5, True)
    assert curves.area == pytest.approx(mask.sum(), rel=0.05)


def test_a_hollow_ball_of_long_voxels():
    z, y, x = np.meshgrid(np.arange(-13, 14, 2), *[np.arange(-13.5, 14)] * 2, indexing="ij")
    radii = np.sqrt(x**2 + y**2 + z**2)
    shape = sw.Shape.from_mask((radii < 12) & (radii > 6), spacing=(2, 1, 1))
    offsets = shape.points - 14
    outer = lengths(offsets) > 9
    assert np.abs(lengths(offsets) - np.where(outer, 12, 6)).mean() < 0.25
    assert degrees_off(shape, np.where(outer[:, None], offsets, -offsets)).mean() < 10


def test_a_rod_one_voxel_wide_survives_reconstruction():
    mask = np.zeros((3, 5, 12), dtype=bool)
    mask[0, 1] = True
    mesh = sw.reconstruct(sw.Shape.from_mask(mask))
    assert mesh.closed
    assert len(mesh.vertices) - len(mesh.faces) // 2 == 2
    assert np.allclose(
        [mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)], [[0, 3, 0], [12, 4, 1]], atol=0.5
    )


def test_meshes_are_sampled_evenly():
    box = trimesh.creation.box([1, 2, 4])
    shape = sw.Shape.from_mesh(box.vertices, box.faces, n_points=2800)
    assert np.allclose(np.abs(shape.normals).sum(axis=0), [1600, 800, 400], rtol=0.05)
    assert np.allclose(dots(shape.points, shape.normals), np.abs(shape.normals) @ [0.5, 1, 2])
    gaps = KDTree(shape.points).query(shape.points, k=2)[0][:, 1]
    assert np.percentile(gaps, 1) > 0.04  # the spacing is 0.1; random points give 0.006


@seeded
@given(st.integers(0, 10_000))
def test_a_spoiled_mesh_gives_the_clean_result(seed):
    rng = np.random.default_rng(seed)
    torus = trimesh.creation.torus(1, 0.4, 12, 8)
    soup = np.vstack([torus.faces, torus.faces[:9], torus.faces[:9, [0, 1, 1]]])
    soup = rng.permuted(rng.permutation(soup), axis=1)
    clean = sw.Shape.from_mesh(torus.vertices, torus.faces, n_points=200)
    faces = np.arange(soup.size).reshape(-1, 3)
    spoiled = sw.Shape.from_mesh(torus.vertices[soup.ravel()], faces, n_points=200)
    assert np.array_equal(clean.points, spoiled.points)
    assert np.array_equal(clean.normals, spoiled.normals)


def test_a_cavity_faces_in_and_an_open_sheet_keeps_its_side():
    ball = trimesh.creation.icosphere(2)
    hollow = ball + ball.copy().apply_scale(0.5)
    shape = sw.Shape.from_mesh(hollow.vertices, hollow.faces, n_points=500)
    assert np.array_equal(dots(shape.points, shape.normals) > 0, lengths(shape.points) > 0.7)
    bowl = sw.Shape.from_mesh(ball.vertices, ball.faces[ball.triangles_center[:, 2] < 0, ::-1], n_points=99)
    assert (dots(bowl.points, bowl.normals) < 0).all()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: sw.Shape.from_rings([]), "no rings"),
        (lambda: sw.Shape.from_rings([[[0, 0], [1, 1], [2, 2]]]), "one line"),
        (lambda: sw.Shape.from_rings([SQUARE * np.nan]), "finite"),
        (lambda: sw.Shape.from_rings([SQUARE], n_points=10**12), "n_points"),
        (lambda: sw.Shape.from_mask(np.zeros((4, 4))), "empty"),
        (lambda: sw.Shape.from_mask(np.full((4, 4), 0.3)), "threshold"),
        (lambda: sw.Shape.from_mask(np.ones((4, 4)), spacing=(1, 1, 1)), "spacing"),
        (lambda: sw.Shape.from_mask(np.broadcast_to(True, (10**5, 10**5))), "limit"),
        (lambda: sw.Shape.from_mesh(np.eye(3), [[0, 1, 3]]), "there are 3"),
        (lambda: sw.Shape.from_mesh(np.eye(3), [[0, 1, 1]]), "no area"),
    ],
)
def test_bad_input_is_refused(make, cause):
    with pytest.raises(sw.InputError, match=cause):
        make()
