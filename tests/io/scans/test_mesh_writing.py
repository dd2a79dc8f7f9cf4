"""Writing OBJ, OFF, STL and GLB."""

import numpy as np
import pytest
import trimesh
from scan_files import PYRAMID, RGB, TRIANGLES, UTM

import shapewave as sw

SQUARE = sw.Curves(
    vertices=PYRAMID[:4, :2] + UTM[:2], support=np.ones(4), offsets=np.array([0, 4]), n_rings=1
)


def mesh(vertices, faces=TRIANGLES, **attributes):
    return sw.Mesh(
        vertices=vertices, faces=faces, support=np.ones(len(vertices)), closed=True, attributes=attributes
    )


@pytest.mark.parametrize("extension", ["obj", "off", "glb"])
def test_trimesh_reads_a_mesh_in_full_precision(tmp_path, extension):
    sw.write(path := tmp_path / f"a.{extension}", mesh(PYRAMID + UTM, color=RGB))
    back = trimesh.load_scene(path, process=False).to_mesh()
    assert np.abs(back.vertices - UTM - PYRAMID).max() < 1e-7
    assert np.array_equal(back.faces, TRIANGLES)
    if extension != "off":  # trimesh reads no colours from OFF
        assert np.array_equal(back.visual.vertex_colors[:, :3], RGB)


@pytest.mark.parametrize("extension", ["obj", "off", "glb"])
def test_a_cloud_comes_back(tmp_path, extension):
    shape = sw.Shape(PYRAMID + UTM, np.eye(3)[[0, 1, 2, 1, 0]], attributes={"color": RGB})
    sw.write(path := tmp_path / f"a.{extension}", shape)
    back = sw.read(path)
    assert np.abs(back.points - shape.points).max() <= (1e-7 if extension == "glb" else 0)
    assert np.array_equal([back.normals, back.attributes["color"]], [shape.normals, RGB])


def test_curves_are_lines(tmp_path):
    sw.write(tmp_path / "a.obj", SQUARE)
    assert (tmp_path / "a.obj").read_text().endswith("l 1 2\nl 2 3\nl 3 4\nl 4 1\n")
    sw.write(tmp_path / "a.glb", SQUARE)
    (lines,) = trimesh.load_scene(tmp_path / "a.glb").dump()
    assert lines.length == pytest.approx(8)


@pytest.mark.parametrize(
    ("name", "item", "cause"),
    [
        ("a.off", SQUARE, "cannot hold curves"),
        ("a.stl", SQUARE, "only triangles"),
        ("a.stl", sw.Shape(PYRAMID), "only triangles"),
        ("a.stl", mesh(PYRAMID + UTM), r"steps of 0\.5.*use \.ply"),
        ("a.glb", sw.Shape(PYRAMID * np.nan), "not finite"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(tmp_path, name, item, cause):
    with pytest.raises(sw.InputError, match=cause):
        sw.write(tmp_path / name, item)
    assert not list(tmp_path.iterdir())


def test_stl_warns_of_visible_rounding(tmp_path):
    with pytest.warns(UserWarning, match="STL rounds"):
        sw.write(tmp_path / "a.stl", mesh(PYRAMID + UTM / 16))


@pytest.mark.parametrize("offset", [0, 1000])
def test_stl_stays_watertight_when_welded(tmp_path, offset):
    """Two pyramids touch along an edge, to within rounding."""
    vertices = np.vstack([PYRAMID, PYRAMID + np.array([2 + 1e-12, 0, 0])]) + offset
    sw.write(tmp_path / "a.stl", mesh(vertices, np.vstack([TRIANGLES, TRIANGLES + 5])))
    back = trimesh.load_mesh(tmp_path / "a.stl")
    assert back.is_watertight
    assert back.volume == pytest.approx(8 / 3, rel=1e-3)


def test_stl_lets_loose_triangles_weld(tmp_path):
    sw.write(tmp_path / "a.stl", mesh(PYRAMID[TRIANGLES.ravel()], np.arange(18).reshape(6, 3)))
    assert trimesh.load_mesh(tmp_path / "a.stl").is_watertight
