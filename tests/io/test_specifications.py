"""Corners of the formats' specifications."""

import base64
import json
import os
import signal
import subprocess
import sys

import nibabel
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shapewave as sw
from shapewave.geometry.colors import as_color

BOX = np.zeros((30, 20, 16), np.uint8)
BOX[3:10, 4:15, 4:12] = 1


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "channels",
    [
        [0.0, 0.8, 1.0000001],
        [-0.01, 0.8, 1.3],
        [0, 204, 255],
        [0.0, 204.0, 255.0],
        [0, 52224, 65280],
        [0, 52428, 65535],
    ],
)
def test_every_range_of_colours(channels):
    assert as_color(np.array([channels])).tolist() == [[0, 204, 255]]


def rewritten(image):
    nibabel.save(image, "in.nii")
    sw.save("kept.npz", sw.reconstruct(sw.read("in.nii")))
    sw.write("out.nii", sw.load("kept.npz"))
    return nibabel.load("out.nii")


def test_a_nifti_with_no_codes_is_only_scaled():
    image = nibabel.Nifti1Image(BOX, None)
    image.header.set_zooms((2, 1, 1.5))
    back = rewritten(image)
    assert_allclose(sw.read("in.nii").points.mean(axis=0), [12, 9, 11.25], atol=0.1)
    assert back.header["qform_code"] == back.header["sform_code"] == 0
    assert back.header.get_zooms() == (2, 1, 1.5)
    assert_array_equal(back.dataobj, BOX)


@pytest.mark.parametrize("voxels", [BOX, BOX[..., 5:6], BOX[..., None]])
def test_a_nifti_keeps_both_of_its_forms_and_its_axes(voxels):
    image = nibabel.Nifti1Image(voxels, None)
    image.set_qform(np.diag([-2, 1, 3, 1]), 1)
    image.set_sform([[0, 2, 0, 10], [1, 0, 0, -50], [0, 0, 3, 7], [0, 0, 0, 1]], 4)
    back = rewritten(image)
    assert_array_equal(back.dataobj, voxels)
    for form in ("get_qform", "get_sform"):
        (matrix, code), (wanted, wanted_code) = (getattr(one, form)(coded=True) for one in (back, image))
        assert_allclose(matrix, wanted)
        assert code == wanted_code


@pytest.mark.parametrize(
    "strips", [["6 0 2 1 3 0 2"], ["8 0 2 1 -1 1 2 3 0", "3 0 1 3"], ["9 0 2 1 3 3 1 1 3 0", "3 0 3 2"]]
)
def test_ply_triangle_strips(tmp_path, strips):
    header = ["ply", "format ascii 1.0", "element vertex 4", *(f"property float {axis}" for axis in "xyz")]
    header += [f"element tristrips {len(strips)}", "property list int int vertex_indices", "end_header"]
    lines = [*header, "\ufeff0 0 0", "6 0 0", "0 6 0", "0 0 6", *strips]
    (tmp_path / "a.ply").write_text("\n".join(lines), encoding="utf-8")
    assert sw.read("a.ply").boundary.volume == pytest.approx(36)


def test_a_skinned_gltf_follows_its_joints_and_not_its_node(tmp_path):
    binds = np.stack([np.eye(4), np.eye(4)]).astype("f4")
    binds[1, 3, :3] = 0, 0, 100  # stored by columns
    arrays = [
        (100 * np.eye(2, 3, dtype="f4"), "VEC3", 5126),
        (np.array([[0, 1, 0, 0]] * 2, "u1"), "VEC4", 5121),
        (np.array([[1, 0, 0, 0], [0.5, 0.5, 0, 0]], "f4"), "VEC4", 5126),
        (binds, "MAT4", 5126),
    ]
    data = [base64.b64encode(values.tobytes()).decode() for values, _, _ in arrays]
    tree = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [
            {"children": [1, 2, 3], "scale": [0.01] * 3},
            {"mesh": 0, "skin": 0, "translation": [9, 9, 9]},
            {},
            {"translation": [200, 0, 0]},
        ],
        "skins": [{"joints": [2, 3], "inverseBindMatrices": 3}],
        "meshes": [
            {"primitives": [{"attributes": {"POSITION": 0, "JOINTS_0": 1, "WEIGHTS_0": 2}, "mode": 0}]}
        ],
        "accessors": [
            {"bufferView": i, "count": 2, "type": t, "componentType": c} for i, (_, t, c) in enumerate(arrays)
        ],
        "bufferViews": [{"buffer": i, "byteLength": one[0].nbytes} for i, one in enumerate(arrays)],
        "buffers": [{"uri": f"data:application/octet-stream;base64,{text}"} for text in data],
    }
    (tmp_path / "a.gltf").write_text(json.dumps(tree))
    assert_allclose(sw.read("a.gltf").points, [[1, 0, 0], [1, 1, 0.5]])


@pytest.mark.parametrize(("heights", "dim"), [([0, 10], 3), ([10, 10], 3), ([0, 0], 2)])
def test_closed_lines_keep_their_heights(tmp_path, heights, dim):
    square = [(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]
    lines = [[[size * x, size * y, z] for x, y in square] for size, z in zip((6, 4), heights, strict=True)]
    (tmp_path / "a.geojson").write_text(json.dumps({"type": "MultiLineString", "coordinates": lines}))
    points = sw.read("a.geojson").points
    assert points.shape[1] == dim
    assert dim == 2 or set(points[:, 2]) == set(heights)
    assert len(np.unique(points, axis=0)) == len(points)


def in_a_process(code):
    start = "import os, signal, threading, time\nfrom pathlib import Path\nfrom shapewave.io.atomic import replacing\n"
    return subprocess.run([sys.executable, "-c", start + code], capture_output=True, text=True, check=False)


@pytest.mark.skipif(os.name != "posix", reason="it needs POSIX users")
def test_a_protected_file_is_not_replaced(tmp_path):
    (kept := tmp_path / "kept.csv").write_text("precious")
    kept.chmod(0o444)
    tmp_path.chmod(0o777)
    done = in_a_process(
        "Path.resolve = lambda path: path\n"  # the folders above are closed to another user
        "os.geteuid() or os.seteuid(65534)\n"
        "for name in ('free.csv', 'kept.csv'):\n    with replacing(Path(name)): pass"
    )
    assert "PermissionError" in done.stderr
    assert (tmp_path / "free.csv").exists()
    assert kept.read_text() == "precious"


@pytest.mark.skipif(os.name != "posix", reason="it needs POSIX signals")
def test_sigterm_leaves_no_partial_file_of_any_thread(tmp_path):
    done = in_a_process(
        "begun = threading.Event()\n"
        "def write():\n    with replacing(Path('b.csv')): begun.set(); time.sleep(60)\n"
        "threading.Thread(target=write).start()\n"
        "with replacing(Path('a.csv')): begun.wait(); os.kill(os.getpid(), signal.SIGTERM); time.sleep(60)"
    )
    assert done.returncode == -signal.SIGTERM
    assert not list(tmp_path.iterdir())
