"""PLY files."""

import struct

import numpy as np
import pytest
import trimesh

import shapewave as sw
from shapewave import examples

PYRAMID = [(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0), (0, 0, 1)]
FACES = [(0, 1, 4), (3, 2, 1, 0), (1, 2, 4), (2, 3, 4), (3, 0, 4)]
LAYOUTS = {"ascii": None, "binary_little_endian": "<", "binary_big_endian": ">"}


def ply(layout, vertices=PYRAMID, faces=FACES, newline="\n"):
    """An unknown element, then faces with a flag after their list, then red vertices."""
    header = f"""ply
format {layout} 1.0
comment made in Zürich
element camera 1
property list int short lens
element face {len(faces)}
property list uchar uint vertex_indices
property uchar flag
element vertex {len(vertices)}
property float x
property float y
property float64 z
property uchar red
property uchar green
property uchar blue
end_header
"""
    records = [("ihh", (2, 7, 8))]
    records += [(f"B{len(face)}IB", (len(face), *face, 1)) for face in faces]
    records += [("ffdBBB", (*vertex, 255, 0, 0)) for vertex in vertices]
    if order := LAYOUTS[layout]:
        body = b"".join(struct.pack(order + codes, *values) for codes, values in records)
    else:
        body = "".join(" ".join(map(str, values)) + newline for _, values in records).encode()
    return header.replace("\n", newline).encode() + body


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "a.ply").write_bytes(data)
        return sw.read(tmp_path / "a.ply")

    return read


@pytest.mark.parametrize("layout", LAYOUTS)
def test_mixed_polygons_and_extra_elements(read, layout):
    shape = read(ply(layout, newline="\r\n"))
    assert np.mean(shape.normals[:, 2] == -1) == pytest.approx(1 / (1 + np.sqrt(2)), abs=0.01)
    assert (((shape.points - [0, 0, 0.3]) * shape.normals).sum(axis=1) > 0).all()
    assert (shape.attributes["color"] == [255, 0, 0]).all()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_faces_is_a_cloud(read, layout):
    shape = read(ply(layout, faces=[]))
    assert np.array_equal(shape.points, PYRAMID)
    assert shape.normals is None


def test_a_concave_face_is_not_overfilled(read):
    corners = [(2, 1, 0), (1, 1, 0), (1, 2, 0), (0, 2, 0), (0, 0, 0), (2, 0, 0)]
    shape = read(ply("ascii", corners, [range(6)]))
    assert shape.points[:, :2].min(axis=1).max() <= 1
    assert np.allclose(shape.normals, [0, 0, 1])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:-9], "ends before"),
        (lambda data: data[:60], "not a PLY"),
        (lambda data: data.replace(b"face 5", b"face 900000000000"), "ends before"),
        (lambda data: data.replace(b"vertex 5", b"vertex 4"), "more data"),
        (lambda data: data.replace(b"float x", b"quad x"), "quad x"),
    ],
)
def test_damaged_files_name_the_cause(read, layout, spoil, cause):
    with pytest.raises(sw.InputError, match=cause):
        read(spoil(ply(layout)))


def test_a_face_beyond_the_vertices_is_refused(read):
    with pytest.raises(sw.InputError, match="vertex 9"):
        read(ply("ascii", faces=[(0, 1, 2, 9)]))


def test_points_keep_their_precision_and_attributes(tmp_path):
    ball = examples.sphere(20)
    attributes = {"color": np.arange(60).reshape(20, 3), "scan id": np.arange(20), "note": ["a"] * 20}
    shape = ball.replace(points=ball.points + 4.5e6, attributes=attributes)
    with pytest.warns(UserWarning, match="'note' is left out"):
        sw.write(tmp_path / "a.ply", shape)
    back = sw.read(tmp_path / "a.ply")
    assert np.array_equal([back.points, back.normals], [shape.points, shape.normals])
    assert np.array_equal(back.attributes["color"], attributes["color"])
    assert np.array_equal(back.attributes["scan_id"], attributes["scan id"])


def test_another_library_reads_our_mesh(tmp_path):
    box = trimesh.creation.box([1, 2, 3])
    color = {"color": np.tile([1.0, 0, 0], (8, 1))}
    mesh = sw.Mesh(vertices=box.vertices, faces=box.faces, support=np.ones(8), closed=True, attributes=color)
    sw.write(tmp_path / "a.ply", mesh)
    back = trimesh.load(tmp_path / "a.ply")
    assert back.volume == pytest.approx(6)
    assert (back.visual.vertex_colors == [255, 0, 0, 255]).all()
