"""Viewpoints in PCD and PLY files."""

from pathlib import Path

import numpy as np
import pytest
import scan_files as files
import trimesh
from numpy.testing import assert_array_equal

import shapewave as sw

POINTS = np.eye(4, 3)
VIEWPOINTS = [
    [500_000.123, 4_500_000.456, 7],
    [0, 0, 0],
    [[1, 2, 3], [np.nan] * 3, [0, 0, 0], [4, 5, 6]],
]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(name, content):
    Path(name).write_bytes(content)
    return sw.read(name)


def pcd(line):
    return read("a.pcd", files.pcd("binary").replace(b"VIEWPOINT 0 0 0 1 0 0 0", line.encode()))


def ply(*cameras, faces=()):
    """Laid out as PCL writes it."""
    lines = ["ply", "format ascii 1.0", "element vertex 3", *(f"property float {axis}" for axis in "xyz")]
    lines += [f"element face {len(faces)}", "property list uchar int vertex_indices"]
    lines += [f"element camera {len(cameras)}", *(f"property float view_p{axis}" for axis in "xyz")]
    lines += ["property float x_axisx", "end_header", "1 0 0", "0 1 0", "0 0 1", *faces]
    return read("a.ply", "\n".join([*lines, *(f"{camera} 1" for camera in cameras)]).encode())


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("VIEWPOINT 1 2 -3.5 1 0 0 0", [1, 2, -3.5]),
        ("VIEWPOINT 1 2 3 0.5 0.5 0.5 0.5", [1, 2, 3]),
        ("VIEWPOINT 0 0 0 0 1 0 0", [0, 0, 0]),
        ("VIEWPOINT 0.0 0.0 -0.0 1.0 0.0 0.0 0.0", None),
        ("VIEWPOINT 0 0 0 0 0 0 1", None),
        ("VIEWPOINT 0 0 0 0 0 0 0", None),
        ("", None),
    ],
)
def test_a_pcd_gives_its_translation_and_moves_nothing(line, expected):
    shape = pcd(line)
    assert_array_equal(shape.viewpoint, expected)
    assert_array_equal(shape.points, files.PYRAMID)


@pytest.mark.parametrize("words", ["", "1 2 3", "a b c d e f g", "nan 0 0 1 0 0 0", "1e99 0 0 1 0 0 0"])
def test_a_bad_viewpoint_costs_only_itself(words):
    with pytest.warns(UserWarning, match="left out"):
        shape = pcd(f"VIEWPOINT {words}")
    assert (len(shape), shape.viewpoint) == (5, None)


def test_each_points_own_outranks_the_headers():
    header = (
        "FIELDS x y z vp_x vp_y vp_z\nSIZE 4 4 4 4 4 4\nTYPE F F F F F F\nVIEWPOINT 9 9 9 1 0 0 0\nPOINTS 2\n"
    )
    shape = read("a.pcd", f"{header}DATA ascii\n0 0 0 1 2 3\n1 1 1 4 nan 6\n".encode())
    assert_array_equal(shape.viewpoint, [[1, 2, 3], [np.nan] * 3])
    assert not shape.attributes


def test_a_ply_gives_its_one_camera():
    assert_array_equal(ply("1 2 3").viewpoint, [1, 2, 3])
    unset = [ply(), ply("0 0 0"), ply("1 2 3", "4 5 6"), ply("1 2 3", faces=["3 0 1 2"])]
    assert [shape.viewpoint for shape in unset] == [None] * 4


@pytest.mark.parametrize("viewpoint", [None, *VIEWPOINTS])
def test_a_ply_keeps_it(viewpoint):
    sw.write("a.ply", sw.Shape(POINTS, viewpoint=viewpoint, attributes={"row": np.arange(4)}))
    shape = sw.read("a.ply")
    assert_array_equal(shape.viewpoint, viewpoint)
    assert list(shape.attributes) == ["row"]


def test_in_2d_it_gets_a_level_too():
    for given, expected in ([1, 2], [1, 2, 0]), ([[1, 2], [np.nan] * 2], [[1, 2, 0], [np.nan] * 3]):
        sw.write("a.ply", sw.Shape(np.eye(2), viewpoint=given))
        assert_array_equal(sw.read("a.ply").viewpoint, expected)


@pytest.mark.parametrize("viewpoint", VIEWPOINTS)
def test_trimesh_opens_it(viewpoint):
    sw.write("a.ply", sw.Shape(POINTS, viewpoint=viewpoint))
    assert_array_equal(trimesh.load("a.ply").vertices, POINTS)


@pytest.mark.parametrize("viewpoint", VIEWPOINTS)
def test_open3d_opens_it(viewpoint):
    open3d = pytest.importorskip("open3d")
    sw.write("a.ply", sw.Shape(POINTS, -POINTS, viewpoint=viewpoint))
    cloud = open3d.io.read_point_cloud("a.ply")
    assert_array_equal([cloud.points, cloud.normals], [POINTS, -POINTS])
