"""tpsDig files."""

import numpy as np
import pytest

import shapewave as sw
from shapewave import examples

CIRCLE = 100 * examples.circle(60).points
TRIANGLE = "LM=3\n1 2\n3 4\n5 0\n"


def block(*curves, keyword="CURVES"):
    parts = [f"POINTS={len(curve)}\n" + "".join(f"{x} {y}\n" for x, y in curve) for curve in curves]
    return f"{TRIANGLE}{keyword}={len(curves)}\n{''.join(parts)}"


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "a.TPS").write_text(text, "cp1252", newline="\r\n")
        return sw.read_many(tmp_path / "a.TPS", **options)

    return read


def test_landmarks_are_scaled_and_only_the_marker_is_dropped(read):
    with pytest.warns(sw.RepairWarning, match="left out 1 points"):
        (shape,) = read("lm=4\n1,5 2\n-1,00000 -1,00000\n\n-1\t3\n-2 -2\nID=0\nScale = 0,5\n")
    assert shape.points.tolist() == [[0.75, 1], [-0.5, 1.5], [-1, -1]]
    assert read("LM3=1\n1 2 3\nSCALE=\n")[0].points.tolist() == [[1, 2, 3]]


def test_a_deleted_curve_is_only_a_warning(read):
    with pytest.warns(UserWarning, match="1 of its 2 curves"):
        assert read(block(CIRCLE).replace("CURVES=1", "CURVES=2") + "ID=0\n")


def test_units_are_never_mixed(read):
    with pytest.warns(UserWarning, match="1 of 2 specimens have no SCALE"):
        first, second = read(f"{TRIANGLE}SCALE=2\n{TRIANGLE}SCALE=\n")
    assert np.array_equal(first.points, second.points)


@pytest.mark.parametrize(
    "text",
    [block(CIRCLE), block(CIRCLE, keyword="OUTLINES"), block(CIRCLE[:21], CIRCLE[40:], CIRCLE[20:41][::-1])],
)
def test_curves_that_close_are_an_outline(read, text):
    (shape,) = read(text)
    assert np.allclose(shape.points / 100, shape.normals, atol=0.06)


def test_open_curves_stay_open_unless_ordered(read):
    text = block(CIRCLE[:20], CIRCLE[20:40])
    (shape,) = read(text)
    assert (shape.points.tolist(), shape.normals) == (CIRCLE[:40].tolist(), None)
    assert read(text, ordered=True)[0].normals is not None


@pytest.mark.parametrize(("ids", "names"), [("01", ["é 1", "b"]), ("pq", ["p", "q"]), ("pp", ["é 1", "b"])])
def test_names(read, ids, names):
    text = f"{TRIANGLE}IMAGE=C:\\my\\é 1.jpg\nID={ids[0]}\n{TRIANGLE}IMAGE=b.jpg\nID={ids[1]}\nCOMMENT=a=b\n"
    assert [shape.name for shape in read(text)] == names


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("LM=99999999999\n1 2\n", "ends after 1 of"),
        ("LM=2\n1 2\nID=0\n", "line 3 has 'ID=0'"),
        ("LM=1\n1 2\n3 4\n", "check the count"),
        ("LM=0\nCURVES=2\nPOINTS=1\n1 2\n", "1 of its 2 curves"),
        ("LM=0\nIMAGE=a.jpg\n", "no specimen has any points"),
        ("x,y\n1,2\n", "tpsDig"),
    ],
)
def test_bad_files_name_the_cause(read, text, cause):
    with pytest.raises(sw.InputError, match=cause):
        read(text)
