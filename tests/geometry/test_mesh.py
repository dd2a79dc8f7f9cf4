"""Meshes are exact, checked and ordinary geometry."""

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from solids import ball, box, box_distance, inverted, mesh_of, soup_of, watertight

import shapewave as sw
from shapewave import examples

seeded = settings(max_examples=12, deadline=None, derandomize=True, database=None)


def turned(solids, seed):
    pose = trimesh.transformations.random_rotation_matrix(np.random.default_rng(seed).random(3))
    return [solid.copy().apply_transform(pose) for solid in solids], sw.Affine(pose)


def test_measures_and_topology():
    torus = trimesh.creation.torus(1, 0.3, 24, 12).apply_translation([9, 0, 0])
    mesh = mesh_of(box((1, 2, 3)), torus)
    assert (mesh.closed, mesh.genus, mesh.euler_number, len(mesh.borders)) == (True, 1, 2, 0)
    assert [part.volume for part in mesh.parts] == pytest.approx([6, torus.volume])
    assert mesh.area == pytest.approx(22 + torus.area)
    assert np.allclose(mesh_of(ball()).normals, ball().vertices, atol=0.02)
    cup = sw.Mesh(ball().vertices, ball().faces[ball().triangles_center[:, 2] < 0.5])
    assert (cup.closed, cup.genus, cup.euler_number, len(cup.borders)) == (False, 0, 1, 1)


@pytest.mark.parametrize("seed", range(4))
def test_holes_that_touch_at_a_vertex_are_no_handles(seed):
    for solid, genus in (trimesh.creation.torus(1, 0.3, 60, 30), 1), (ball(), 0):
        faces = solid.faces[np.random.default_rng(seed).random(len(solid.faces)) > 0.1]
        faces[::7] = faces[::7, ::-1]
        assert sw.Mesh(solid.vertices, faces, closed=False).genus == genus


def test_bodies_that_touch_keep_their_own_handles():
    assert soup_of(box(), box(at=(1, 1, 1))).genus == 0
    ring = trimesh.creation.annulus(1, 2, 1)
    outer = trimesh.creation.annulus(2, 3, 1).apply_translation([0, 0, 1])  # they share one circle
    assert soup_of(ring, outer).genus == 2


@seeded
@given(st.integers(0, 10_000), st.sampled_from([1e-20, 1e-3, 1, 1e20]))
def test_distance_to_a_box_is_its_formula(seed, scale):
    rng = np.random.default_rng(seed)
    half = 10 ** rng.uniform(-4, 0, 3)
    (solid,), pose = turned([box(2 * half).subdivide().subdivide().subdivide()], seed)
    x = rng.normal(size=(600, 3)) * half * rng.choice([1, 1, 1e3], (600, 1))
    distances = sw.signed_distance(sw.Mesh(solid.vertices * scale, solid.faces), pose(x) * scale)
    assert np.allclose(distances / scale, box_distance(x, half), rtol=1e-11, atol=1e-13)


def test_a_grid_through_edges_and_vertices_has_every_sign_right():
    axis = np.linspace(-1, 1, 17)
    x = np.stack(np.meshgrid(axis, axis, axis, indexing="ij"), axis=-1)
    assert np.allclose(
        sw.SignedDistance(mesh_of(box().subdivide())).grid(axis, axis, axis), box_distance(x, 0.5)
    )


@pytest.mark.parametrize("wall", [0.4, 1e-6])
@pytest.mark.parametrize("inner", [inverted, lambda solid: solid])
def test_thin_walls_are_exact(wall, inner):
    mesh = mesh_of(box([100] * 3), inner(box([100 - 2 * wall] * 3)))
    assert mesh.volume == pytest.approx(1e6 - (100 - 2 * wall) ** 3, rel=1e-6)
    assert sw.signed_distance(mesh, [[0, 0, 0], [50 - wall / 2, 3, 4]]) == pytest.approx(
        [50 - wall, -wall / 2]
    )


@seeded
@given(st.integers(0, 10_000), st.sampled_from([(1, 0, 0), (1, 0.25, 0.5), (0.5, 0, 0), (0.5, 0.25, 0.25)]))
def test_bodies_that_overlap_or_touch_are_their_union(seed, shift):
    solids, pose = turned([box(), box(at=shift)], seed) if seed % 3 else ([box(), box(at=shift)], np.asarray)
    mesh, shared = soup_of(*solids), 1 - np.array(shift)
    assert mesh.volume == pytest.approx(2 - shared.prod(), rel=1e-4)
    assert sw.signed_distance(mesh, pose(np.divide(shift, 2))) < -0.2
    assert len(sw.reconstruct(mesh).parts) == 1


def test_a_pillar_through_a_cavity_is_solid():
    mesh = mesh_of(box([4] * 3), inverted(box([2] * 3)), box((0.5, 0.5, 3)))
    assert mesh.volume == pytest.approx(64 - 8 + 0.5)


def test_a_cavity_that_grazes_the_surface_and_a_loose_flap_stay():
    flap = trimesh.Trimesh(np.eye(3) + 5, [[0, 1, 2], [2, 1, 0]], process=False)
    mesh = mesh_of(box([4] * 3), inverted(box(at=(1.6, 0, 0))), flap)
    assert (mesh.closed, len(mesh.faces), mesh.volume) == (True, 26, pytest.approx(64 - 0.9))
    assert sw.signed_distance(mesh, [7, 5, 5]) == pytest.approx(1)


def test_a_vertex_that_is_not_finite_costs_its_faces(tmp_path):
    solid = ball()
    vertices = np.array(solid.vertices)
    vertices[0, 1] = np.nan
    sw.write(tmp_path / "a.ply", sw.Mesh(vertices, solid.faces, closed=True))
    with pytest.warns(sw.RepairWarning, match="left out 5 faces at 1 vertices"):
        shape = sw.read(tmp_path / "a.ply")
    assert sw.reconstruct(shape).volume == pytest.approx(solid.volume, rel=1e-3)


def test_holes_are_closed_and_the_faces_kept():
    solid = ball(detail=6)  # the large hole has more corners than are solved at once
    kept = (solid.triangles_center[:, 2] < 0.7) & (np.arange(len(solid.faces)) % 997 > 1)
    mesh = sw.Mesh(solid.vertices, solid.faces[kept])
    whole = sw.reconstruct(mesh)
    assert watertight(whole)
    assert np.array_equal(whole.vertices[whole.faces[: kept.sum()]], solid.triangles[kept])
    assert whole.volume == pytest.approx(np.pi * (4 - 0.09 * 2.7) / 3, rel=3e-3)
    assert whole.invented == pytest.approx(0.51 / 3.91, abs=0.015)
    assert sw.reconstruct(mesh, closed=False) is mesh


@pytest.mark.parametrize("missing", [[0], [-1], [0, -1]])
@pytest.mark.parametrize("inner", [inverted, lambda solid: solid])
def test_a_small_hole_does_not_fill_a_cavity(inner, missing):
    hollow = ball() + inner(ball(0.5))
    whole = sw.reconstruct(sw.Mesh(hollow.vertices, np.delete(hollow.faces, missing, axis=0)))
    assert whole.volume == pytest.approx(ball().volume * 7 / 8)


@pytest.mark.parametrize("length", [1, 50])
def test_a_cut_pipe_keeps_its_bore(length):
    pipe = trimesh.creation.annulus(0.9, 1, length)
    whole = sw.reconstruct(sw.Mesh(pipe.vertices, pipe.faces[np.abs(pipe.face_normals[:, 2]) < 0.5]))
    assert (whole.genus, whole.volume, whole.area) == pytest.approx((1, pipe.volume, pipe.area))


def test_panels_that_meet_at_t_junctions_close_without_invention():
    solid = box()
    top = solid.face_normals[:, 2] > 0.5
    panels = [solid.submesh([np.flatnonzero(rows)], repair=False)[0] for rows in (~top, top)]
    whole = sw.reconstruct(soup_of(panels[0], panels[1].subdivide().subdivide()))
    assert (whole.closed, whole.volume, whole.invented) == (True, pytest.approx(1), pytest.approx(0))


def test_a_sheet_stays_open_and_a_resolution_remeshes():
    sheet = sw.Mesh([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], [[0, 1, 2], [0, 2, 3]])
    assert sw.reconstruct(sheet) is sheet
    mesh = mesh_of(box())
    assert sw.reconstruct(mesh) is mesh
    remeshed = sw.reconstruct(mesh, resolution=0.05)
    assert len(remeshed.faces) > 2000
    assert remeshed.volume == pytest.approx(1, rel=0.03)


def test_a_numpy_false_leaves_holes_open():
    holed = sw.Mesh(box().vertices, box().faces[1:])
    assert sw.reconstruct(holed).closed
    assert sw.reconstruct(holed, closed=np.False_) is holed


def test_a_length_for_each_axis_is_refused():
    with pytest.raises(sw.InputError, match="resolution must be one number"):
        sw.reconstruct(mesh_of(box()), resolution=[0.1, 0.1, 0.2])
    with pytest.raises(sw.InputError, match="tolerance must be one number"):
        mesh_of(box()).simplified([0.1, 0.1, 0.2])


def test_reading_and_measuring_samples_no_points(tmp_path, monkeypatch):
    box().export(tmp_path / "cube.stl")
    monkeypatch.setattr("shapewave.geometry.sampling.meshes.sample_mesh", lambda *_: pytest.fail("sampled"))
    cube = sw.read(tmp_path / "cube.stl")
    moved = sw.Affine.from_parts(np.eye(3), [1, 0, 0])(cube)
    assert sw.signed_distance(moved, [1, 0, 2]) == 1.5
    sw.write(tmp_path / "moved.stl", moved)
    with pytest.raises(pytest.fail.Exception, match="sampled"):
        len(moved)


def test_a_mirror_image_faces_outward_and_keeps_its_seams_colours():
    corners = box().triangles.reshape(-1, 3)
    color = np.arange(12, dtype=np.uint8).repeat(9).reshape(-1, 3)
    mesh = sw.Mesh(corners, np.arange(36).reshape(-1, 3), attributes={"color": color})
    image = sw.Affine(np.diag([-2.0, 1, 1, 1]))(mesh)
    assert (image.closed, image.euler_number, image.volume) == (True, 2, pytest.approx(2))
    assert np.array_equal(image.attributes["color"], color)


def test_a_shape_keeps_its_boundary_until_its_points_change(tmp_path):
    shape = sw.Shape.from_mesh(box().vertices, box().faces)
    sw.save(tmp_path / "a.npz", shape.replace(name="cube"))
    loaded = sw.load(tmp_path / "a.npz")
    assert (loaded.boundary.volume, loaded.prefers_boundary) == (pytest.approx(1), True)
    assert shape.replace(points=2 * shape.points).boundary is None
    assert shape.replace(points=2 * shape.points, frame=None).boundary is None
    assert shape.select(np.arange(9)).boundary is None
    sw.write(tmp_path / "a.ply", sw.Shape.from_mesh(box().vertices, box().faces, n_points=50))
    assert len(sw.read(tmp_path / "a.ply")) == 50


def test_concatenation():
    both = sw.concatenate([mesh_of(box()), mesh_of(box(at=(0.5, 0, 0)))])
    assert (len(both.faces), both.volume) == (24, pytest.approx(1.5))
    assert len(sw.concatenate([examples.circle(), examples.fish().points])) == len(examples.circle()) + 600
    with pytest.raises(sw.InputError, match="2D and 3D"):
        sw.concatenate([both, examples.circle()])


def test_registration_ends_on_the_exact_mesh_and_returns_one():
    solid = trimesh.convex.convex_hull(np.random.default_rng(0).normal(size=(30, 3)) * [3, 2, 1])
    fit = sw.register(mesh_of(*turned([solid], 1)[0]), mesh_of(solid))
    assert fit.rmse < 1e-8
    assert np.allclose(fit.moved.vertices, solid.vertices, atol=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_a_thin_plate_is_placed_by_its_rim(seed):
    plate = box((200, 120, 0.5))
    assert sw.register(mesh_of(*turned([plate], seed)[0]), mesh_of(plate)).rmse < 1e-6


def test_bodies_still_touch_after_stl(tmp_path):
    sw.write(tmp_path / "a.stl", sw.concatenate([mesh_of(box()), mesh_of(box(at=(1, 0, 0)))]))
    assert sw.signed_distance(sw.read(tmp_path / "a.stl"), [0.5, 0, 0]) == -0.5
    assert soup_of(box(), box(at=(1, 1, 0))).genus == 0


@pytest.mark.parametrize(
    ("vertices", "faces", "cause"),
    [
        (np.eye(3, 2), [[0, 1, 2]], "shape"),
        (np.eye(3), [[0, 1, 2.5]], "integers"),
        (np.eye(3), [[0, 1, -1]], "there are 3"),
        (np.eye(3) * np.nan, [[0, 1, 2]], "not finite"),
        (np.eye(3), np.empty((0, 3), int), "no faces"),
    ],
)
def test_bad_arrays_are_refused(vertices, faces, cause):
    with pytest.raises(sw.InputError, match=cause):
        sw.Mesh(vertices, faces)
