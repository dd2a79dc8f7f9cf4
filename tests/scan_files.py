"""Small mesh and scan files, made without the library's own writers."""

import base64
import io
import json
import struct

import numpy as np
import pytest

PYRAMID = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0), (0, 0, 1)], dtype=float)
POLYGONS = [(0, 1, 4), (3, 2, 1, 0), (1, 2, 4), (2, 3, 4), (3, 0, 4)]
TRIANGLES = np.array([(0, 1, 4), (3, 2, 1), (3, 1, 0), (1, 2, 4), (2, 3, 4), (3, 0, 4)])
UTM = np.array([500_000.123, 4_500_000.456, 100.789])
RGB = np.array([(255, 0, 0), (0, 128, 0), (1, 2, 3), (200, 100, 50), (0, 0, 255)], dtype=np.uint8)


def rows(values, prefix=""):
    return "".join(prefix + " ".join(map(str, row)) + "\n" for row in values)


def obj():
    faces = [[f"{i + 1}/1/1" for i in face] for face in POLYGONS]
    return ("mtllib a.mtl\n" + rows(PYRAMID, "v ") + "vt 0 0\nvn 0 0 1\n" + rows(faces, "f ")).encode()


def off():
    return ("OFF\n5 5 0\n" + rows(PYRAMID) + rows((len(f), *f, 0.5, 0.5, 0.5) for f in POLYGONS)).encode()


def text_stl():
    facet = "facet normal 0 0 0\nouter loop\n{}endloop\nendfacet\n"
    facets = "".join(facet.format(rows(corners, "vertex ")) for corners in PYRAMID[TRIANGLES])
    return f"solid a\n{facets}endsolid a\n".encode()


def binary_stl():
    facets = (struct.pack("<12x9f2x", *corners.ravel()) for corners in PYRAMID[TRIANGLES])
    return struct.pack("<80sI", b"solid, but binary", len(TRIANGLES)) + b"".join(facets)


def gltf_tree(nodes=({"mesh": 0},), primitive=None, extra=()):
    """Accessor 0 is the pyramid's vertices, with a stride; 1 is its faces; then come the extra arrays."""
    arrays = [np.pad(PYRAMID, [(0, 0), (0, 1)]).astype("f4"), TRIANGLES.astype("u4").reshape(-1, 1), *extra]
    starts = np.cumsum([0, *(a.nbytes for a in arrays)]).tolist()
    data = base64.b64encode(b"".join(a.tobytes() for a in arrays)).decode()
    return {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": list(nodes),
        "meshes": [{"primitives": [primitive or {"attributes": {"POSITION": 0}, "indices": 1}]}],
        "accessors": [
            {
                "bufferView": i,
                "count": len(a),
                "type": "SCALAR" if a.shape[1] == 1 else "VEC3",
                "componentType": 5126 if a.dtype.kind == "f" else 5125,
            }
            for i, a in enumerate(arrays)
        ],
        "bufferViews": [
            {"buffer": 0, "byteOffset": start, "byteLength": a.nbytes, "byteStride": a.strides[0]}
            for start, a in zip(starts, arrays, strict=False)
        ],
        "buffers": [{"uri": "data:application/octet-stream;base64," + data}],
    }


def gltf(tree=None):
    return json.dumps(tree or gltf_tree()).encode()


def glb():
    tree = gltf_tree()
    data = base64.b64decode(tree["buffers"][0].pop("uri").partition(",")[2])
    text = gltf(tree) + b" " * (-len(gltf(tree)) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(data), b"BIN") + data
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def pcd(layout):
    """An organised 3×2 scan whose last pixel is empty, with padding, packed colours and a vector field."""
    points = np.vstack([PYRAMID, [np.nan] * 3]).astype("<f4")
    rgb = (np.vstack([RGB, RGB[:1]]) @ [1 << 16, 1 << 8, 1]).astype("<u4").view("<f4")
    fields = [*points.T, np.zeros((6, 4), "u1"), rgb, np.arange(12, dtype="<i2").reshape(6, 2)]
    header = f"""# .PCD v0.7
VERSION 0.7
FIELDS x y z _ rgb pair
SIZE 4 4 4 1 4 2
TYPE F F F U F I
COUNT 1 1 1 4 1 2
WIDTH 3
HEIGHT 2
VIEWPOINT 0 0 0 1 0 0 0
POINTS 6
DATA {layout}
""".encode()
    if layout == "ascii":
        return header + rows(np.column_stack(fields)).replace("\n", " \n").encode()
    if layout == "binary":
        return header + b"".join(field[i].tobytes() for i in range(6) for field in fields)
    plain = b"".join(field.tobytes() for field in fields)
    packed = pytest.importorskip("lzf").compress(plain, 1000)
    return header + struct.pack("<II", len(packed), len(plain)) + packed


def las(*, compressed=False, point_format=3, color_scale=257, withheld=0):
    laspy = pytest.importorskip("laspy")
    header = laspy.LasHeader(point_format=point_format, version="1.2" if point_format < 4 else "1.4")
    header.scales, header.offsets = np.full(3, 0.001), UTM.round()
    scan = laspy.LasData(header)
    scan.x, scan.y, scan.z = (PYRAMID + UTM).T
    scan.red, scan.green, scan.blue = RGB.T.astype(np.uint16) * color_scale
    scan.classification, scan.withheld = np.arange(5), np.arange(5) < withheld
    scan.write(file := io.BytesIO(), do_compress=compressed)
    return file.getvalue()


def assert_pyramid(shape, centre=(0, 0, 0)):
    """Every point is on the pyramid and faces out, and the base has its share of them."""
    x, y, z = (points := shape.points - centre).T
    assert np.minimum(np.abs(z), np.abs(1 - z - np.maximum(np.abs(x), np.abs(y)))).max() < 1e-6
    assert (((points - [0, 0, 0.3]) * shape.normals).sum(axis=1) > 0).all()
    assert np.mean(shape.normals[:, 2] < -0.99) == pytest.approx(1 / (1 + np.sqrt(2)), abs=0.03)


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Reads bytes as a file of some format. Meshes get few points, which is much faster."""
    import shapewave as sw

    monkeypatch.setattr("shapewave.geometry.sampling.meshes.USUAL_POINTS", (300, 300))

    def read(extension, data):
        (path := tmp_path / f"ein 模型.{extension.upper()}").write_bytes(data)
        return sw.read(path)

    return read
