"""Objects of shapely, trimesh and Open3D, in and out."""

import numpy as np
import pytest
import shapely
import trimesh
from scan_files import PYRAMID, RGB, TRIANGLES, UTM, assert_pyramid

import shapewave as sw
from shapewave.geometry.foreign import as_shape, as_writable, from_geo_interface

CLOUD = sw.Shape(PYRAMID + UTM, np.eye(3)[[0, 1, 2, 1, 0]], attributes={"color": RGB})
MESH = sw.Mesh(
    vertices=CLOUD.points, faces=TRIANGLES, support=np.ones(5), closed=True, attributes=CLOUD.attributes
)


@pytest.fixture(autouse=True)
def few_points(monkeypatch):
    monkeypatch.setattr("shapewave.geometry.sampling.meshes.USUAL_POINTS", (300, 300))


@pytest.mark.parametrize(
    "polygons",
    [
        [shapely.box(0, 0, 4, 4) - shapely.box(1, 1, 2, 2)],
        [shapely.box(0, 0, 1, 1), shapely.box(1, 0, 2, 1, ccw=False)],
        [shapely.box(0, 0, 4, 4), shapely.box(1, 1, 2, 2)],
    ],
    ids=["hole", "neighbours", "overlap"],
)
def test_polygons_become_the_outline_of_their_union(polygons):
    shape, region = as_shape(shapely.GeometryCollection(polygons)), shapely.union_all(polygons)
    assert shapely.hausdorff_distance(shape.to_shapely(), region.boundary) < 0.05
    assert not shapely.contains_xy(region, shape.points + 0.01 * shape.normals).any()


def test_points_stay_and_open_lines_are_bare():
    assert np.array_equal(as_shape(CLOUD.to_shapely()).points, CLOUD.points)
    line = as_shape(shapely.LineString([(0, 0), (1, 0)]))
    assert line.normals is None
    assert np.diff(line.points[:, 0]).max() < 0.01


@pytest.mark.parametrize("mapping", [{}, {"type": "Blob"}, {"type": "Point", "coordinates": ["a", 1]}])
def test_a_broken_geometry_is_refused(mapping):
    with pytest.raises(sw.InputError, match="not a valid geometry"):
        from_geo_interface(mapping)


def test_curves_become_polygons_with_holes():
    vertices = np.vstack([2 * PYRAMID[:4, :2], PYRAMID[3::-1, :2]])
    curves = sw.Curves(vertices=vertices, support=np.ones(8), offsets=np.array([0, 4, 8]), n_rings=2)
    assert curves.to_shapely().area == 12


def test_trimesh_there_and_back():
    cloud = as_shape(CLOUD.to_trimesh())
    assert np.array_equal([cloud.points, cloud.attributes["color"]], [CLOUD.points, RGB])
    assert not as_shape(trimesh.PointCloud(PYRAMID)).attributes
    assert_pyramid(as_shape(MESH.to_trimesh()), UTM)
    back = as_writable(MESH.to_trimesh())
    assert back.volume == pytest.approx(4 / 3)
    assert np.array_equal(back.attributes["color"], RGB)


def test_a_scene_has_its_transforms_applied():
    scene = trimesh.Scene()
    scene.add_geometry(
        trimesh.Trimesh(PYRAMID, TRIANGLES), transform=trimesh.transformations.translation_matrix(UTM)
    )
    assert_pyramid(as_shape(scene), UTM)


def test_transforms_take_foreign_objects():
    assert_pyramid(sw.Affine.from_parts(np.eye(3), UTM)(trimesh.Trimesh(PYRAMID, TRIANGLES)), UTM)
    circle = sw.Affine.from_parts(2 * np.eye(2))(shapely.Point(0, 0).buffer(1))
    assert np.allclose(circle.points, 2 * circle.normals, atol=0.15)


def test_public_functions_take_foreign_objects():
    assert sw.Wave(shapely.Point(0, 0).buffer(1)).shape.normals is not None


@pytest.mark.parametrize("tensor", [False, True])
def test_open3d_there_and_back(tensor):
    open3d = pytest.importorskip("open3d")
    cloud, mesh = CLOUD.to_open3d(), MESH.to_open3d()
    if tensor:
        cloud = open3d.t.geometry.PointCloud.from_legacy(cloud, open3d.core.float64)
        mesh = open3d.t.geometry.TriangleMesh.from_legacy(mesh, open3d.core.float64)
    back = as_shape(cloud)
    assert np.array_equal(
        [back.points, back.normals, back.attributes["color"]], [CLOUD.points, CLOUD.normals, RGB]
    )
    assert_pyramid(as_shape(mesh), UTM)


def test_objects_show_themselves_in_a_notebook():
    assert CLOUD._repr_png_().startswith(b"\x89PNG")
    assert MESH._repr_png_().startswith(b"\x89PNG")
