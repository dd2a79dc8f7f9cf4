"""Reading OBJ, OFF, STL and glTF."""

import base64
import json
import zipfile

import numpy as np
import pytest
import scan_files as files
from scan_files import PYRAMID, RGB, UTM, assert_pyramid, gltf, gltf_tree, rows

import shapewave as sw

read = files.read
TEXT = [("obj", files.obj()), ("off", files.off()), ("stl", files.text_stl()), ("gltf", gltf())]
UP = np.tile([0.0, 0, 1], (5, 1))


@pytest.mark.parametrize(("extension", "data"), TEXT, ids=list(dict(TEXT)))
@pytest.mark.parametrize(
    ("encoding", "newline"), [("ascii", "\r"), ("utf-8-sig", "\r\n"), ("utf-16", " \n\n")]
)
def test_text_however_it_was_saved(read, extension, data, encoding, newline):
    assert_pyramid(read(extension, data.decode().replace("\n", newline).replace(" ", "\t").encode(encoding)))


def test_binary_meshes(read):
    assert_pyramid(read("stl", files.binary_stl()))
    assert_pyramid(read("glb", files.glb()))


def test_negative_indices_count_back_from_the_face(read):
    faces = [rows(PYRAMID[list(f)], "v ") + rows([range(-len(f), 0)], "f \\\n") for f in files.POLYGONS]
    assert_pyramid(read("obj", "".join(faces).encode()))


def test_off_counts_may_touch_the_keyword(read):
    assert_pyramid(read("off", files.off().replace(b"OFF\n", b"# a comment\nOFF")))


@pytest.mark.parametrize("extension", ["obj", "off", "gltf"])
def test_no_faces_is_a_cloud_with_its_normals_and_colours(read, extension):
    points = {"attributes": {"POSITION": 0, "NORMAL": 2, "COLOR_0": 3}, "mode": 0}
    data = {
        "obj": (rows(np.hstack([PYRAMID, RGB / 255]), "v ") + rows(UP, "vn ")).encode(),
        "off": ("CNOFF\n5 0 0\n" + rows(np.hstack([PYRAMID, UP, RGB]))).encode(),
        "gltf": gltf(gltf_tree(primitive=points, extra=[UP.astype("f4"), (RGB / 255).astype("f4")])),
    }
    shape = read(extension, data[extension])
    assert np.array_equal([shape.points, shape.normals, shape.attributes["color"]], [PYRAMID, UP, RGB])


@pytest.mark.parametrize(
    ("extension", "data", "cause"),
    [
        ("obj", files.obj() + b"f 1 2 9", "vertex 9, but there are 5"),
        ("obj", files.obj() + b"f 0 1 2", "vertex 0"),
        ("obj", files.obj() + b"f 1 2", "middle of a face"),
        ("obj", b"v 1,5 2 3", "'1,5'"),
        ("obj", b"v 1 2 3\nv 1 2", "needs 3 numbers"),
        ("obj", b"v 1 2 3\ncstype bspline", "free-form"),
        ("off", files.off().replace(b"5 5 0", b"5 900000000000 0"), "900,000,000,000 faces"),
        ("off", files.off()[:-16], "lacks the vertices"),
        ("off", b"4" + files.off(), "not a 3D OFF"),
        ("stl", files.text_stl()[:-20], "ends before"),
        ("stl", files.binary_stl()[:-1], "header lists 384 bytes"),
        ("stl", bytes(80) + b"\xff" * 54, "header lists 214,748,364,834 bytes"),
        ("glb", files.glb()[:-1], "ends before"),
        ("gltf", gltf().replace(b'"count": 5', b'"count": 5000000'), "ends before"),
        ("gltf", gltf().replace(b'"count": 5', b'"count": 5000000000'), "limit"),
        ("gltf", gltf(gltf_tree([{"children": [0]}])), "inside itself"),
        ("gltf", gltf(gltf_tree() | {"extensionsRequired": ["KHR_draco_mesh_compression"]}), "draco"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(read, extension, data, cause):
    with pytest.raises(sw.InputError, match=cause):
        read(extension, data)


def test_a_gltf_in_a_zip_says_why_its_data_is_not_found(tmp_path):
    tree = json.loads(gltf())
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        archive.writestr("a.bin", base64.b64decode(tree["buffers"][0]["uri"].partition(",")[2]))
        tree["buffers"][0]["uri"] = "a.bin"
        archive.writestr("a.gltf", json.dumps(tree))
    with pytest.raises(sw.InputError, match="in a zip"):
        sw.read_many(tmp_path / "set.zip")


def test_nested_transforms_and_instances(read):
    quarter_turn = [0, 0, np.sqrt(0.5), np.sqrt(0.5)]
    mirror = [-1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, -5, 0, 0, 1]
    nodes = [
        {"translation": UTM.tolist(), "rotation": quarter_turn, "scale": [2, 2, 2], "children": [1, 2]},
        {"mesh": 0, "translation": [5, 0, 0], "scale": [0.5] * 3},
        {"matrix": mirror, "children": [3]},
        {"mesh": 0, "scale": [0.5] * 3},
    ]
    shape = read("gltf", gltf(gltf_tree(nodes)))
    north = shape.points[:, 1] > UTM[1]
    assert_pyramid(shape.select(north), UTM + np.array([0, 10, 0]))
    assert_pyramid(shape.select(~north), UTM - [0, 10, 0])


def test_sparse_arrays_and_instancing(read):
    node = {"mesh": 0, "extensions": {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 2}}}}
    extra = [np.array([[0, 0, 0], [9, 0, 0]], "f4"), np.array([[4]], "u4"), np.array([[0, 0, 7]], "f4")]
    tree = gltf_tree([node], {"attributes": {"POSITION": 0}, "mode": 0}, extra)
    indices = {"bufferView": 3, "componentType": 5125}
    tree["accessors"][0]["sparse"] = {"count": 1, "indices": indices, "values": {"bufferView": 4}}
    tall = PYRAMID * [1, 1, 7]
    assert np.array_equal(read("gltf", gltf(tree)).points, np.vstack([tall, tall + np.array([9, 0, 0])]))


@pytest.mark.parametrize(("mode", "corners"), [(5, [0, 1, 3, 2]), (6, [0, 1, 2, 3])])
@pytest.mark.parametrize("scale", [1, -1])
def test_strips_and_fans_face_up_even_in_a_mirror(read, mode, corners, scale):
    primitive = {"attributes": {"POSITION": 0}, "indices": 2, "mode": mode}
    tree = gltf_tree([{"mesh": 0, "scale": [scale, 1, 1]}], primitive, [np.array(corners, "u4")[:, None]])
    shape = read("gltf", gltf(tree))
    assert np.allclose(shape.normals, [0, 0, 1])
    assert np.allclose(shape.points.mean(axis=0), 0, atol=0.05)


def test_buffers_come_only_from_the_files_own_folder(read, tmp_path):
    tree = gltf_tree()
    (tmp_path / "a b.bin").write_bytes(base64.b64decode(tree["buffers"][0]["uri"].partition(",")[2]))
    assert_pyramid(read("gltf", gltf(tree | {"buffers": [{"uri": "a%20b.bin"}]})))
    (inner := tmp_path / "inner").mkdir()
    (inner / "link.bin").symlink_to(target := tmp_path / "a b.bin")
    for uri in ["../a b.bin", "%2e%2e/a b.bin", str(target), target.as_uri(), "link.bin"]:
        (inner / "a.gltf").write_bytes(gltf(tree | {"buffers": [{"uri": uri}]}))
        with pytest.raises(sw.InputError, match="outside"):
            sw.read(inner / "a.gltf")
