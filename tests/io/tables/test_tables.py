"""Plain tables, as people and programs save them."""

import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import shapewave as sw
from shapewave import examples

POINTS = [[1.5, -2.25], [1300.0, 4.5], [0.125, 6.0]]
BALL = examples.sphere(50)
COLORS = np.random.default_rng(0).integers(0, 256, (50, 3))


@pytest.fixture
def read(tmp_path):
    def read(content, encoding="utf-8", **options):
        path = tmp_path / "форма 1.CSV"
        if isinstance(content, str):
            path.write_bytes(content.encode(encoding))
        else:
            np.savetxt(path, np.column_stack(content), fmt="%.10g")
        return sw.read(path, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2.25\n1300,4.5\n.125,6",
        "1,5;-2,25\r\n1300;4,5\r\n0,125;6\r\n;\r\n",
        "1,5 -2,25\n1300 4,5\n0,125 6\n",
        '"1,5","-2,25"\n1300,"4,5"\n"0,125",6\n',
        "  1.5 \t -2.25\n\n 1.3e3   4.5\n# a note\n0.125 +6\n",
        "Scan 12 of 2024\n3\n1.5 -2.25\n1300 4.5\n0.125 6\n",
        "Leaf,,\n,,\nID, Y (mm), X (mm)\n7, -2.25, 1.5\n3, 4.5, 1300\n9, 6, 0.125\n",
        "x\ty\t\nmm\tmm\t\n1.5\t-2.25\t\n1300\t4.5\t\n0.125\t6\t\n",
        "//Y,X\r-2.25,1.5\r4.5,1300\r6,0.125\r",
        "1,1.5,-2.25\n2,1300,4.5\n3,0.125,6\n",
        ",0,1\n0,1.5,-2.25\n1,1300,4.5\n2,0.125,6\n",
        '"x" "y"\n"1" 1.5 -2.25\n"2" 1300 4.5\n"3" 0.125 6\n',
        'x,y\n1.5,−2.25\n"1,300.0",4.5\n0.125,6\n',
        "x;y\n1,5;-2,25\n1.300,0;4,5\n0,125;6\n",
        "Scan 12 of May 2024\nx\ty\tnote\n1.5\t-2.25\ttip 1\n1300\t4.5\ttip 2\n0.125\t6\ttip 3\n",
        'note,"Y\n(mm)","X\n(mm)"\n"two\n\nlines",-2.25,1.5\nb,4.5,1300\nc,6,0.125\n',
        "a,1.5,-2.25\n#b,7,7\nc,1300,4.5\nd,0.125,6\n",
        'a,1.5,-2.25\n"b, c",1300,4.5\nd,0.125,6\n',
    ],
)
def test_layouts_give_the_same_points(read, text):
    shape = read(text)
    assert (shape.points.tolist(), shape.normals, shape.name) == (POINTS, None, "форма 1")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings_and_extra_columns(read, encoding):
    shape = read("x;y;Größe;Art\n1,5;-2,25;1;Érable\n1300;4,5;;Chêne\n0,125;6;3;Frêne\n", encoding)
    assert shape.points.tolist() == POINTS
    assert shape.attributes["Art"].tolist() == ["Érable", "Chêne", "Frêne"]
    assert np.array_equal(shape.attributes["Größe"], [1, np.nan, 3], equal_nan=True)


def test_utf8_among_numbers_is_not_taken_for_windows_text(read):
    rows = [f"{x}.17,−{x}.91,Érable {x}" for x in range(700, 708)]
    assert read("\n".join(["x,y,note", *rows])).attributes["note"][0] == "Érable 700"


def test_a_row_of_totals_is_no_point(read):
    with pytest.warns(sw.RepairWarning, match="last row"):
        assert read("point,x,y\na,1,2\nb,3,4\nTotal,4,6\n").points.tolist() == [[1, 2], [3, 4]]


def test_rows_with_missing_values_keep_their_place(read):
    assert np.isnan(read("x,y\n1.5,\n3,4\nNA,5\n6,7\n").points).any(axis=1).tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("colors", [COLORS, COLORS / 255, np.eye(3)[np.arange(50) % 3]])
def test_colours_are_not_normals(read, colors):
    shape = read([BALL.points, colors])
    assert shape.normals is None
    assert np.array_equal(shape.attributes["color"], np.rint(colors * (255 if colors.max() <= 1 else 1)))


def test_normals_are_found_without_a_header(read):
    circle = examples.circle(50)
    wall = BALL.points * [1, 1, 0]
    assert np.allclose(read([circle.points * 3, circle.normals]).normals, circle.normals)
    assert np.allclose(read([BALL.points, BALL.normals * 7]).normals, BALL.normals * 7)
    assert np.allclose(read([BALL.points, COLORS, BALL.normals]).normals, BALL.normals)
    assert np.allclose(read([wall, wall * 0 + [0, 0, 1]]).normals, [0, 0, 1])
    assert list(read([BALL.points, COLORS[:, 0]]).attributes) == ["column_4"]


def test_ordered_rows_are_rings(read):
    rows = [
        f"{x * size},{y * size},{size}" for size in (1, 2) for x, y in [(-1, -1), (-1, 1), (1, 1), (1, -1)]
    ]
    shape = read("\n".join(["x,y,ring", *rows]), ordered=True)
    assert np.array_equal((shape.points * shape.normals).sum(axis=1) > 0, shape.attributes["ring"] == 2)
    with pytest.raises(sw.InputError, match="3D"):
        read([BALL.points], ordered=True)


@pytest.mark.parametrize("count", [12, 400, 20_000])
def test_rows_out_of_order_are_no_ring(read, count):
    rng = np.random.default_rng(0)
    angles = np.sort(rng.uniform(0, 2 * np.pi, count))
    ring = np.column_stack([2 * np.cos(angles), np.sin(angles)])
    for rows in (rng.permutation(count), np.argsort(ring[:, 0])):
        with pytest.raises(sw.InputError, match="not in order"):
            read([ring[rows]], ordered=True)
    star = ring * np.resize([1, 0.4], count)[:, None]
    for rows in (star, ring + rng.normal(0, 0.02, ring.shape)):
        assert read([rows], ordered=True).boundary


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("x,y\n", "no rows"),
        ("1 2 3\n4 5 6\n\n7 8\n", "line 4 has 2 columns"),
        ("1 2\n4 5 6\n7 8 9\n", "line 1 has 2 columns"),
        ("x,y\n1,oops\n3,4\n5,6\n", "line 2 has 'oops'"),
        ("x,y\noops,2\n3,4\n5,6\n", "oops"),
        ("x;y\n1,234;5\n987;6\n", "thousands"),
        ("1.5 mm,2,3\n2.5 mm,4,5\n", "'1.5 mm'"),
        ('x,y,note\n1,2,"a\n3,4,b\n', "line 2 opens a quote"),
        ("x,y,x\n1,2,3\n", "two columns"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "header names 2 columns"),
        ("id,x,y\n1,1,5,2,5\n2,3,5,4,5\n", "header names 3 columns"),
        ("x,y\n1,2\n#DIV/0!,4\n5,6\n", "line 3 has '#DIV/0!'"),
    ],
)
def test_bad_tables_name_the_cause(read, text, cause):
    with pytest.raises(sw.InputError, match=cause):
        read(text)


@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(
    arrays(
        float, st.tuples(st.just(2), st.integers(1, 9), st.integers(2, 3)), elements=st.floats(-1e300, 1e300)
    )
)
def test_csv_keeps_every_digit(tmp_path_factory, values):
    path = tmp_path_factory.mktemp("csv") / "points.csv"
    sw.write(path, sw.Shape(*values))
    shape = sw.read(path)
    assert np.array_equal([shape.points, shape.normals], values)


def test_text_stays_text_in_csv(tmp_path):
    sw.write(tmp_path / "a.csv", sw.Shape(POINTS, attributes={"=name": ["=1+1", 'a "b", c', "<é>"]}))
    with (tmp_path / "a.csv").open(encoding="utf-8") as file:
        assert [row[2] for row in csv.reader(file)] == ["'=name", "'=1+1", 'a "b", c', "<é>"]
