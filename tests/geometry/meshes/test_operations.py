"""Simplification, offsets and sections, against known solids."""

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from solids import ball, box, mesh_of, watertight

import shapewave as sw

seeded = settings(max_examples=12, deadline=None, derandomize=True, database=None)


def fine_box():
    return box().subdivide().subdivide().subdivide().subdivide()


@seeded
@given(st.integers(0, 10_000), st.integers(60, 900))
def test_simplification_keeps_the_topology(seed, count):
    torus = trimesh.creation.torus(1, 0.3, 48, 24)
    torus.vertices += np.random.default_rng(seed).normal(0, 0.005, torus.vertices.shape)
    fewer = mesh_of(torus, ball(0.01, detail=1)).simplified(n_faces=count)
    assert count - 2 < len(fewer.faces) <= count
    assert (watertight(fewer), fewer.genus, len(fewer.parts)) == (True, 1, 2)


def test_simplification_keeps_edges_and_borders():
    cube = mesh_of(fine_box()).simplified(n_faces=12)
    assert np.allclose(np.abs(cube.vertices), 0.5, atol=1e-6)
    solid = fine_box()
    tray = sw.Mesh(solid.vertices, solid.faces[solid.face_normals[:, 2] < 0.5]).simplified(1e-4)
    assert (len(tray.faces), tray.area) == (10, pytest.approx(5))


@pytest.mark.parametrize("tolerance", [0.002, 0.02])
def test_simplification_stays_within_its_tolerance(tolerance):
    mesh = mesh_of(ball(detail=5))
    fewer = mesh.simplified(tolerance)
    assert len(fewer.faces) < 16 / tolerance
    assert tolerance / 3 < sw.compare(fewer, mesh).hausdorff <= tolerance


def test_simplification_keeps_a_patch_of_colour():
    solid = fine_box().subdivide()
    red = np.linalg.norm(solid.vertices - [0, 0, 0.5], axis=1) < 0.25
    fewer = mesh_of(solid, attributes={"color": np.outer(red, [255, 0, 0]).astype(np.uint8)}).simplified(
        n_faces=200
    )
    seen = fewer._carried_to(np.array(solid.vertices))["attributes"]["color"][:, 0] > 127
    assert (seen != red).sum() < 0.1 * red.sum()


def test_a_count_that_cannot_be_reached_is_reported():
    with pytest.warns(UserWarning, match="needs 4 faces"):
        mesh_of(ball(detail=1)).simplified(n_faces=1)


def test_offsets_of_a_box_follow_steiners_formula():
    mesh = mesh_of(box())
    assert mesh.offset(0.2).volume == pytest.approx(
        1 + 6 * 0.2 + 3 * np.pi * 0.04 + 4 / 3 * np.pi * 0.008, rel=3e-3
    )
    assert mesh.offset(-0.2).volume == pytest.approx(0.6**3, rel=1e-6)
    with pytest.raises(sw.InputError, match="leaves nothing"):
        mesh.offset(-0.6)


@pytest.mark.parametrize("distance", [-0.1, 0.8])
def test_offsets_of_a_large_mesh_change_its_topology(distance):
    mesh = mesh_of(trimesh.creation.torus(1, 0.3, 256, 128))
    moved = mesh.offset(distance)
    assert (watertight(moved), moved.genus) == (True, int(distance < 0))
    assert np.abs(sw.signed_distance(mesh, moved.vertices) - distance).max() < 1e-3


@seeded
@given(st.integers(0, 10_000))
def test_sections_add_up_to_the_volume(seed):
    normal = np.random.default_rng(seed).normal(size=3)
    normal /= np.linalg.norm(normal)
    mesh = mesh_of(box((1, 1.5, 2)), ball(0.4, detail=1))
    areas = [mesh.section(height * normal, normal).area for height in np.arange(-1.5, 1.5, 0.02)]
    assert 0.02 * sum(areas) == pytest.approx(mesh.volume, rel=0.01)


@pytest.mark.parametrize("height", [-1.5, 0, 1.5])
def test_a_section_through_vertices_or_along_a_face(height):
    curves = mesh_of(box((1, 2, 3), (5, 0, 0)).subdivide()).section([0, 0, height], [0, 0, 1])
    assert (curves.n_rings, curves.area) == (1, pytest.approx(2))
    assert np.array_equal(curves.vertices.max(axis=0), [5.5, 1])
