"""E57, KITTI sweeps and depth images; writing LAS, LAZ and PCD; coordinate systems."""

import json

import laspy
import numpy as np
import pye57
import pyproj
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.spatial.transform import Rotation

import shapewave as sw
from shapewave import examples

RNG = np.random.default_rng(0)
POINTS = RNG.normal(size=(50, 3)).astype(np.float32).astype(float)
COLORS = RNG.integers(0, 256, (50, 3), dtype=np.uint8)
TURN = Rotation.from_euler("xyz", [10, 20, 30], degrees=True)
PLACE = np.array([500_000.0, 4_500_000.0, 300.0])


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def station(file, pose=True, **more):
    fields = dict(zip(("cartesianX", "cartesianY", "cartesianZ"), POINTS.T.copy(), strict=True))
    placing = {"rotation": TURN.as_quat(scalar_first=True), "translation": PLACE} if pose else {}
    file.write_scan_raw(fields | more, **placing)


def test_e57_stations_are_moved_by_their_poses_and_seen_from_them():
    colors = dict(zip(("colorRed", "colorGreen", "colorBlue"), COLORS.T.copy(), strict=True))
    with pye57.E57("a.e57", "w") as file:
        station(file, pose=False, **colors)
        station(file, **colors, cartesianInvalidState=(np.arange(50) < 10).astype("b"))
    first, second = sw.read_many("a.e57")
    assert_allclose(first.points, POINTS)
    assert_allclose(second.points - PLACE, TURN.apply(POINTS[10:]), atol=1e-8)
    assert_array_equal(second.attributes["color"], COLORS[10:])
    assert_array_equal(sw.read("a.e57").viewpoint, np.repeat([0 * PLACE, PLACE], [50, 40], axis=0))


def test_a_merged_e57_has_no_viewpoint_and_a_cut_one_is_refused(tmp_path):
    with pye57.E57("a.e57", "w") as file:
        station(file, pose=False)
    assert sw.read("a.e57").viewpoint is None
    (tmp_path / "cut.e57").write_bytes((tmp_path / "a.e57").read_bytes()[:-1500])
    with pytest.raises(sw.InputError, match="truncated"):
        sw.read("cut.e57")


def test_a_spherical_e57_with_deep_colours():
    e57 = pye57.libe57
    columns = {
        "sphericalRange": [2, 3],
        "sphericalAzimuth": [np.pi / 2, 0],
        "sphericalElevation": [0, np.pi / 2],
    }
    columns |= dict.fromkeys(("colorRed", "colorGreen", "colorBlue"), (4095, 1365))
    with pye57.E57("a.e57", "w") as file:
        image, buffers = file.image_file, e57.VectorSourceDestBuffer()
        prototype, scan = e57.StructureNode(image), e57.StructureNode(image)
        for name in columns:
            prototype.set(
                name, e57.IntegerNode(image, 0, 0, 4095) if "color" in name else e57.FloatNode(image, 0.0)
            )
        points = e57.CompressedVectorNode(image, prototype, e57.VectorNode(image, True))
        scan.set("points", points)
        file.data3d.append(scan)
        table = np.array(list(columns.values()), float)
        for name, column in zip(columns, table, strict=True):
            buffers.append(e57.SourceDestBuffer(image, name, column, 2, True, True))
        writer = points.writer(buffers)
        writer.write(2)
        writer.close()
    shape = sw.read("a.e57")
    assert_allclose(shape.points, [[0, 2, 0], [0, 0, 3]], atol=1e-12)
    assert shape.attributes["color"][:, 0].tolist() == [255, 85]
    assert not shape.viewpoint.any()


@pytest.mark.parametrize("extra", [1, 2])
def test_a_sweep_is_seen_from_its_origin(extra):
    np.column_stack([POINTS[:40], np.full((40, extra), 0.25)]).astype("<f4").tofile("000000.bin")
    shape = sw.read("000000.bin")
    assert_array_equal(shape.points, POINTS[:40])
    assert_array_equal(shape.viewpoint, [0, 0, 0])
    assert (shape.attributes["intensity"] == 0.25).all()


def test_another_bin_file_is_no_sweep(tmp_path):
    (tmp_path / "a.bin").write_bytes(RNG.bytes(1600))
    with pytest.raises(sw.InputError, match="KITTI"):
        sw.read("a.bin")


CAMERA = np.array([[100.0, 0, 2], [0, 50, 1], [0, 0, 1]])
DEPTHS = np.array([[0, 1000, 65535], [0, 0, 0], [3000, 0, 0]], np.uint16)
SEEN = np.array([[-0.01, -0.02, 1], [-0.06, 0.06, 3]])
POSE = sw.Affine.from_parts(TURN.as_matrix(), [1, 2, 3])


@pytest.mark.parametrize(
    ("image", "camera", "pose", "colour"),
    [
        ("frame-7.depth.png", "camera-intrinsics.txt", "frame-7.pose.txt", "frame-7.color.png"),
        ("seq/7.depth.png", "camera-intrinsics.txt", "seq/7.pose.txt", "seq/7.color.jpg"),
        ("depth/7.png", "intrinsic/intrinsic_depth.txt", "pose/7.txt", "color/7.jpg"),
    ],
)
def test_a_depth_image_finds_its_camera_and_pose(tmp_path, image, camera, pose, colour):
    for name in (image, camera, pose, colour):
        (tmp_path / name).parent.mkdir(exist_ok=True)
    Image.fromarray(DEPTHS).save(image)
    Image.new("RGB", (3, 3)).save(colour)
    np.savetxt(camera, CAMERA)
    assert_allclose(sw.read(image).points, SEEN)
    np.savetxt(pose, POSE.matrix)
    (shape,) = sw.read_many(".")
    assert_allclose(shape.points, POSE(SEEN))
    assert_allclose(shape.viewpoint, [1, 2, 3])


def test_given_intrinsics_make_any_image_one_of_depths(tmp_path):
    Image.fromarray(DEPTHS).save("a.png")
    (tmp_path / "k.json").write_text(json.dumps({"intrinsic_matrix": CAMERA.T.ravel().tolist()}))
    for camera in ("k.json", CAMERA, (100, 50, 2, 1)):
        assert_allclose(sw.read("a.png", intrinsics=camera, depth_scale=5000).points, SEEN / 5)


def test_a_depth_image_names_what_it_lacks():
    Image.fromarray(DEPTHS).save("a.depth.png")
    with pytest.raises(sw.InputError, match="intrinsics"):
        sw.read("a.depth.png")
    with pytest.raises(sw.InputError, match="fx"):
        sw.read("a.depth.png", intrinsics=CAMERA.T)
    np.savetxt("a.pose.txt", np.full((4, 4), -np.inf))
    with pytest.raises(sw.InputError, match="pose"):
        sw.read("a.depth.png", intrinsics=CAMERA)


@pytest.mark.parametrize("name", ["a.las", "a.laz", "a.pcd"])
@pytest.mark.parametrize(("size", "place"), [(1, 0), (1e-9, 0), (100, PLACE)])
def test_written_points_come_back(name, size, place):
    attributes = {
        "color": COLORS,
        "intensity": np.arange(50),
        "gap": POINTS[:, 0] / 3,
        "stray": POINTS[:, 0] > 0,
    }
    shape = sw.Shape(POINTS * size + place, TURN.apply(POINTS), viewpoint=[1, 2, 3], attributes=attributes)
    sw.write(name, shape)
    back = sw.read(name)
    assert_allclose(back.points - place, shape.points - place, atol=size * (1e-8 if ".la" in name else 1e-6))
    assert_allclose(back.normals, shape.normals, atol=1e-6)
    assert (back.viewpoint == [1, 2, 3]).all()
    assert back.attributes.keys() == attributes.keys()
    for key, values in attributes.items():
        assert_array_equal(back.attributes[key], values)


def test_a_lone_band_named_red_is_no_colour():
    sw.write("a.las", sw.Shape(POINTS, attributes={"red": np.linspace(0, 1, 50)}))
    assert_array_equal(sw.read("a.las").attributes["red"], np.linspace(0, 1, 50))


@pytest.mark.parametrize(("version", "layout"), [("1.2", 2), ("1.4", 7)])
def test_a_survey_keeps_its_lattice_colours_and_system(version, layout):
    header = laspy.LasHeader(version=version, point_format=layout)
    header.scales, header.offsets = np.full(3, 0.001), PLACE
    header.add_crs(pyproj.CRS(25832))
    scan = laspy.LasData(header)
    scan.xyz, scan.classification = PLACE + 100 * POINTS, np.arange(50) % 7
    scan.red, scan.green, scan.blue = COLORS.T.astype(int) * 256
    scan.write("in.las")
    assert_array_equal(sw.read("in.las").attributes["color"], COLORS)
    sw.write("out.laz", sw.read("in.las"))
    back = laspy.read("out.laz")
    assert back.header.parse_crs().to_epsg() == 25832
    assert_array_equal(back.header.scales, header.scales)
    assert_allclose(back.xyz, scan.xyz, rtol=1e-15)
    assert_array_equal(back.red, scan.red)
    assert_array_equal(back.classification, scan.classification)


def test_a_maps_system_reaches_every_output(tmp_path):
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::25832"}}
    points = (examples.circle().points + PLACE[:2]).tolist()
    (tmp_path / "a.geojson").write_text(json.dumps({"type": "MultiPoint", "coordinates": points, "crs": crs}))
    sw.save("a.npz", sw.reconstruct(sw.read("a.geojson")))
    curves = sw.load("a.npz")
    sw.write("out.geojson", curves.simplified(0.01))
    assert json.loads((tmp_path / "out.geojson").read_text())["crs"] == crs
    sw.write("out.las", sw.read("a.geojson"))
    assert laspy.read("out.las").header.parse_crs().to_epsg() == 25832
    for name in ("out.svg", "out.png"):
        sw.write(name, curves)
        assert sw.read(name).boundary.area == pytest.approx(np.pi, rel=0.01)


def test_faces_are_not_dropped_to_fit_a_format_of_points():
    with pytest.raises(sw.InputError, match="only points"):
        sw.write("a.las", sw.reconstruct(examples.circle()))
