"""NumPy and MATLAB files, and all the formats of plain numbers that are written."""

import io
import struct
import zipfile

import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

import shapewave as sw
from shapewave import examples
from shapewave.geometry.curves import Curves
from shapewave.geometry.mesh import Mesh

RNG = np.random.default_rng(0)
STACK = RNG.normal(size=(4, 20, 2))
LEAF = STACK[0]
BALL = examples.sphere(30)
FACES = np.array([[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]])
CORNERS = np.vstack([np.zeros(3), np.eye(3)])


def cells(*items):
    array = np.empty(len(items), object)
    for index, item in enumerate(items):
        array[index] = item
    return array


@pytest.fixture
def read(tmp_path):
    def read(kind, ordered=False, **variables):
        path = tmp_path / f"a.{kind}"
        if kind == "mat":
            savemat(path, variables, do_compression=True)
        elif kind == "npz":
            np.savez(path, **variables)
        else:
            np.save(path, *variables.values())
        return sw.read_many(path, ordered=ordered)

    return read


@pytest.mark.parametrize("kind", ["npy", "npz", "mat"])
def test_matrices_and_stacks(read, kind):
    for array in (LEAF, LEAF.T, LEAF[:, None], LEAF @ [1, 1j], LEAF.astype(">f8")):
        (shape,) = read(kind, x=array)
        assert (shape.name, shape.points.tolist()) == ("a", LEAF.tolist())
    assert np.array_equal([shape.points for shape in read(kind, leaves=STACK)], STACK)
    assert np.array_equal(read(kind, a=np.hstack([BALL.points, BALL.normals]))[0].normals, BALL.normals)
    assert read(kind, a=examples.circle(30).points, ordered=True)[0].normals is not None
    for image in (np.ones((50, 50)), np.ones((50, 50, 3), np.uint8)):
        with pytest.raises(sw.InputError, match="from_mask"):
            read(kind, a=image)


@pytest.mark.parametrize("kind", ["npz", "mat"])
def test_several_variables(read, kind):
    assert [shape.name for shape in read(kind, oak=LEAF, elm=STACK[1], dpi=300)] == ["oak", "elm"]
    assert np.array_equal(read(kind, Y=LEAF[:, 1], X=LEAF[:, 0])[0].points, LEAF)
    assert np.array_equal(read(kind, points=BALL.points, normals=BALL.normals)[0].normals, BALL.normals)
    last = read(kind, X=STACK, y=[1.0, 1, 2, 2], names=["a", "bb", "c", "d"])[-1]
    assert (last.name, last.label) == ("d", "2")
    (solid,) = read(kind, V=CORNERS, F=FACES + (kind == "mat"))
    assert (((solid.points - 0.2) * solid.normals).sum(axis=1) > 0).all()
    with pytest.warns(UserWarning, match="too small.*rotation"):
        assert len(read(kind, leaf=LEAF, rotation=np.eye(2))) == 1
    with pytest.raises(sw.InputError, match="cut the points"):
        read(kind, points=LEAF, offsets=[0, 10, 20])


def test_named_fields_are_a_table(read):
    table = np.rec.fromarrays([*LEAF.T, [b"\xff"] * 10 + ["é".encode()] * 10], names="x,y,specimen")
    assert [shape.name for shape in read("npy", a=table)] == ["\ufffd", "é"]


def test_matlab_containers(read, tmp_path):
    others = {"note": "text", "graph": sparse.eye(3).tocsc(), "nothing": np.empty((0, 0))}
    shapes = read("mat", c=cells(LEAF, LEAF[:9]), labels=cells("oak", "elm"), **others)
    assert [(s.name, s.label, len(s)) for s in shapes] == [("c-1", "oak", 20), ("c-2", "elm", 9)]
    records = np.array(
        [("a", "oak", LEAF), ("b", "elm", LEAF)], [(f, object) for f in ("name", "class", "edge")]
    )
    assert [(s.name, s.label) for s in read("mat", leaves=records)] == [("a", "oak"), ("b", "elm")]
    assert np.array_equal([s.points for s in read("mat", a=np.moveaxis(STACK, 0, 2))], STACK)
    savemat(tmp_path / "old.mat", {"a": LEAF}, format="4")
    assert np.array_equal(sw.read(tmp_path / "old.mat").points, LEAF)


def test_refusals_name_the_cause(read, tmp_path):
    with pytest.raises(sw.InputError, match="pickled"):
        read("npy", a=cells(LEAF, LEAF[:5]))
    with pytest.raises(sw.InputError, match="ambiguous"):
        read("npy", a=np.ones((20, 2, 5)))
    sw.save(tmp_path / "saved.npz", BALL)
    with pytest.raises(sw.InputError, match=r"sw\.load"):
        sw.read(tmp_path / "saved.npz")
    (tmp_path / "new.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM" + bytes(400))
    with pytest.raises(sw.InputError, match=r"v7\.3.*'-v7'"):
        sw.read(tmp_path / "new.mat")


def test_text_with_no_size_does_not_crash_scipy(tmp_path):
    savemat(tmp_path / "a.mat", {"s": "oak"})
    content = bytearray((tmp_path / "a.mat").read_bytes())
    struct.pack_into("=i", content, 156, 0)  # the length of the list of sizes
    (tmp_path / "a.mat").write_bytes(content)
    with pytest.raises(sw.InputError, match="not a whole"):
        sw.read(tmp_path / "a.mat")


@pytest.mark.filterwarnings("error")
def test_what_scipy_would_only_warn_about_is_refused(tmp_path):
    savemat(path := tmp_path / "a.mat", {"leaf": LEAF})
    path.write_bytes(path.read_bytes() + path.read_bytes()[128:])
    with pytest.raises(sw.InputError, match="two variables are named 'leaf'"):
        sw.read(path)
    savemat(path, {"leaf": LEAF}, format="4")
    path.write_bytes(struct.pack("=i", 2000) + path.read_bytes()[4:])  # a VAX's floats
    with pytest.raises(sw.InputError, match="VAX"):
        sw.read(path)


@pytest.mark.filterwarnings("error")
def test_matlab_objects_beside_the_points_are_passed_over(tmp_path):
    def element(kind, body):
        return struct.pack("=II", kind, len(body)) + body + bytes(-len(body) % 8)

    savemat(path := tmp_path / "a.mat", {"leaf": LEAF})
    content = path.read_bytes()
    for name in (b"site", b"date"):
        texts = b"".join(element(1, text) for text in (name, b"MCOS", b"string"))
        content += element(14, element(6, struct.pack("=II", 17, 0)) + texts + element(14, b""))
    path.write_bytes(content)
    assert np.array_equal(sw.read(path).points, LEAF)


def test_headers_that_claim_too_much(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**9, 3)}
    )
    (tmp_path / "a.npy").write_bytes(header.getvalue())
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("points.npy", header.getvalue())
    savemat(tmp_path / "a.mat", {"c": cells(LEAF, LEAF)})
    content = bytearray((tmp_path / "a.mat").read_bytes())
    struct.pack_into("=ii", content, 160, 30_000, 30_000)  # the cell array's size
    (tmp_path / "a.mat").write_bytes(content)
    for path in tmp_path.iterdir():
        with pytest.raises(sw.InputError, match=r"header (claims more|does not match)"):
            sw.read(path)


@pytest.mark.parametrize("kind", ["csv", "xyz", "npy", "npz"])
@pytest.mark.parametrize(
    "shape",
    [
        BALL.replace(points=BALL.points + [5e5, 4.5e6, 0]),  # noqa: RUF005
        examples.circle(9),
        sw.Shape(LEAF * 1e-9),
        sw.Shape([[0, 5.5, 1], [1, 2, 7], [2, 0, 3]]),  # x could be an id
        sw.Shape([[0, 1], [0, 2], [1, 7]]),
        sw.Shape(LEAF, np.abs(STACK[1])),  # these normals could be z and an intensity
        sw.Shape(BALL.points[:2], BALL.normals[:2]),
        sw.Shape([[np.nan, 1], [2, 3]]),
    ],
)
def test_what_is_written_reads_back(tmp_path, kind, shape):
    sw.write(tmp_path / f"a.{kind}", shape)
    back = sw.read(tmp_path / f"a.{kind}")
    np.testing.assert_array_equal(back.points, shape.points)
    np.testing.assert_array_equal(back.normals, shape.normals)


@pytest.mark.parametrize("kind", ["csv", "npz"])
def test_attributes_read_back(tmp_path, kind):
    attributes = {
        "color": RNG.integers(256, size=(3, 3)),
        "=note": ["=1+1", "'=2", 'a "b",\nc'],
        "code": ["007", "8", "9"],
    }
    sw.write(tmp_path / f"a.{kind}", sw.Shape(LEAF[:3], attributes=attributes))
    np.testing.assert_equal(dict(sw.read(tmp_path / f"a.{kind}").attributes), attributes)


def test_boundaries_in_npz(tmp_path):
    sw.write(
        tmp_path / "a.npz",
        Curves(vertices=LEAF, support=np.ones(20), offsets=np.array([0, 8, 20]), n_rings=2),
    )
    assert sw.read(tmp_path / "a.npz").attributes["curve"].sum() == 12
    sw.write(tmp_path / "a.npz", Mesh(vertices=CORNERS, support=np.ones(4), faces=FACES, closed=True))
    assert sw.read(tmp_path / "a.npz").normals is not None


def test_faces_belong_to_the_vertices_and_not_to_a_scan_beside_them(tmp_path):
    np.savez(tmp_path / "a.npz", points=np.eye(9, 3), vertices=CORNERS, faces=FACES)
    with pytest.warns(UserWarning, match="separate mesh"):
        shape = sw.read(tmp_path / "a.npz")
    assert (len(shape), shape.boundary) == (9, None)
