"""Reading PCD, LAS and LAZ, and damaged scans and meshes of every format."""

import struct
import tracemalloc
from functools import partial

import numpy as np
import pytest
import scan_files as files
from damage import assert_survives_damage
from scan_files import PYRAMID, RGB, UTM
from test_ply import LAYOUTS, ply

import shapewave as sw

read = files.read
PCD_LAYOUTS = ["ascii", "binary", "binary_compressed"]
SAMPLES = {
    **{f"{layout}.ply": partial(ply, layout) for layout in LAYOUTS},
    **{f"{layout}.pcd": partial(files.pcd, layout) for layout in PCD_LAYOUTS},
    **{f"a.{name}": getattr(files, name) for name in ("obj", "off", "gltf", "glb", "las")},
    "text.stl": files.text_stl,
    "binary.stl": files.binary_stl,
    "a.laz": partial(files.las, compressed=True),
    "layered.laz": partial(files.las, compressed=True, point_format=7),
}


@pytest.mark.parametrize("layout", PCD_LAYOUTS)
def test_organised_padded_pcd(read, layout):
    shape = read("pcd", files.pcd(layout) + bytes(100))
    assert np.array_equal(shape.points, PYRAMID)
    assert shape.attributes.keys() == {"color", "pair"}
    assert np.array_equal(shape.attributes["color"], RGB)
    assert np.array_equal(shape.attributes["pair"], np.arange(10).reshape(5, 2))


@pytest.mark.parametrize("kind", "FU")
def test_pcd_normals_and_colours_written_as_integers(read, kind):
    header = (
        f"FIELDS normal_x normal_y normal_z x y z rgba\nSIZE{' 4' * 7}\nTYPE{' F' * 6} {kind}\nPOINTS 1\n"
    )
    shape = read("pcd", f"{header}DATA ascii\n0 1 0 4500000.123 2 3 {0xFF102030}".encode())
    assert np.array_equal([shape.points, shape.normals], [[[4500000.123, 2, 3]], [[0, 1, 0]]])
    assert shape.attributes["color"].tolist() == [[16, 32, 48]]


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize(("point_format", "color_scale"), [(3, 257), (7, 257), (2, 1)])
def test_las_has_true_coordinates_and_colours(read, compressed, point_format, color_scale):
    shape = read("laz", files.las(compressed=compressed, point_format=point_format, color_scale=color_scale))
    assert np.abs(shape.points - UTM - PYRAMID).max() < 1e-8
    assert np.array_equal(shape.attributes["color"], RGB)
    assert shape.attributes["classification"].tolist() == [0, 1, 2, 3, 4]


def test_las_leaves_out_withheld_points_and_empty_fields(read):
    with pytest.warns(sw.RepairWarning, match="2 points"):
        shape = read("las", files.las(color_scale=0, withheld=2))
    assert (len(shape), list(shape.attributes)) == (3, ["classification"])


@pytest.mark.parametrize("name", [name for name in SAMPLES if name.endswith(("pcd", "las", "laz"))])
@pytest.mark.parametrize("count", [40_000_000, 4_000_000_000])
def test_a_header_that_claims_too_much_costs_no_memory(read, name, count):
    data = bytearray(SAMPLES[name]().replace(b"POINTS 6", b"POINTS %d" % count))
    if not name.endswith("pcd"):
        struct.pack_into("<I", data, 247 if name == "layered.laz" else 107, count)
    tracemalloc.start()
    try:
        with pytest.raises(sw.InputError, match=r"header lists|truncated"):
            read(name[-3:], data)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", [name for name in SAMPLES if name != "a.obj"])  # OBJ lists no counts
def test_truncated_files_are_refused(read, name):
    data = SAMPLES[name]()
    for length in np.linspace(0, len(data) - 20, 25).astype(int):
        with pytest.raises(sw.InputError):
            read(name.split(".")[1], data[:length])


@pytest.mark.parametrize("name", SAMPLES)
def test_damage_raises_only_input_errors(tmp_path, name):
    (tmp_path / name).write_bytes(SAMPLES[name]())
    assert_survives_damage(tmp_path / name, trials=40)


@pytest.mark.parametrize("point_format", [0, 5, 6, 8, 9, 10])
def test_laz_in_several_chunks_with_an_extra_field(tmp_path, point_format):
    laspy = pytest.importorskip("laspy")
    scan = laspy.create(point_format=point_format)
    scan.add_extra_dim(laspy.ExtraBytesParams("range", "f4"))
    scan.x = scan.range = np.arange(50_010)
    scan.write(tmp_path / "a.laz")
    shape = sw.read(tmp_path / "a.laz")
    assert np.allclose([shape.points[:, 0], shape.attributes["range"]], np.arange(50_010))


def test_a_damaged_laz_layer_is_not_allocated(read):
    data = bytearray(SAMPLES["layered.laz"]())
    (start,) = struct.unpack_from("<I", data, 96)
    struct.pack_into("<I", data, start + 8 + 36 + 4, 2_000_000_000)
    with pytest.raises(sw.InputError, match="ends before"):
        read("laz", data)
