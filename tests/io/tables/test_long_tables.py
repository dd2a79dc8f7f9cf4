"""Tables of several specimens, as text and as workbooks."""

import zipfile

import numpy as np
import openpyxl
import pytest

import shapewave as sw
from shapewave.io.formats import shapes_in
from shapewave.io.options import ReadOptions

SQUARE = np.array([[0.5, 0.25], [2.5, 0.25], [2.5, 2.25], [0.5, 2.25]])


def long_rows(*keys):
    return [[*key, *point] for size, key in enumerate(keys, 1) for point in (SQUARE * size).tolist()]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.fixture(params=["csv", "xlsx"])
def table(request, tmp_path):
    def table(header, rows):
        path, rows = tmp_path / f"t.{request.param}", [header.split(","), *rows]
        if request.param == "xlsx":
            return workbook(path, data=rows)
        path.write_text("\n".join(",".join(map(str, row)) for row in rows))
        return path

    return table


@pytest.mark.parametrize(
    ("header", "keys", "expected"),
    [
        ("Specimen ID,X,Y", [["b"], ["a"]], [("b", None), ("a", None)]),
        ("specimen,x,y", [["1.10"], ["1.1"], ["007"]], [("1.10", None), ("1.1", None), ("007", None)]),
        ("specimen,x,y", [["leaf 1"], ["b2"]], [("leaf 1", None), ("b2", None)]),
        ("specimen,x,y", [["A1"], ["#2"], ["A3"]], [("A1", None), ("#2", None), ("A3", None)]),
        ("specimen,x,y", [["#1"], [2]], [("#1", None), ("2", None)]),
        ("id,x,y", [[7], [3]], [("7", None), ("3", None)]),
        (",,", [["oak"], ["elm"]], [("oak", None), ("elm", None)]),
        ("Class,name,x,y", [[1, "a"], [2, "b"]], [("a", "1"), ("b", "2")]),
        ("species,id,x,y", [["oak", 1], ["elm", 1]], [("oak-1", "oak"), ("elm-1", "elm")]),
        ("species,specimen,x,y", [["oak", 1], ["elm", 1]], [("oak-1", "oak"), ("elm-1", "elm")]),
    ],
)
def test_a_shape_for_each_specimen(table, header, keys, expected):
    path = table(header, long_rows(*keys))
    shapes = sw.read_many(path)
    assert [(shape.name, shape.label) for shape in shapes] == expected
    assert np.array_equal(shapes[1].points, 2 * SQUARE)
    with pytest.raises(sw.InputError, match="use read_many"):
        sw.read(path)


def test_specimens_may_be_interleaved_or_named_once(table):
    rows = long_rows(["a", "oak"], ["b", "elm"])
    interleaved = [rows[i] for i in (0, 4, 1, 5, 2, 6, 3, 7)]
    once = [["", "", *row[2:]] if i % 4 else row for i, row in enumerate(rows)]
    for layout in (interleaved, once):
        last = sw.read_many(table("specimen,class,x,y", layout))[1]
        assert (last.name, last.label, last.points.tolist()) == ("b", "elm", (2 * SQUARE).tolist())


def test_each_specimen_is_its_own_ring(table):
    shapes = sw.read_many(table("specimen,class,x,y", long_rows(["a", "p"], ["b", "q"])), ordered=True)
    assert [(s.name, s.label) for s in shapes] == [("a", "p"), ("b", "q")]
    assert all((((s.points - s.points.mean(axis=0)) * s.normals).sum(axis=1) > 0).all() for s in shapes)
    with pytest.raises(sw.InputError, match="b: a ring needs"):
        sw.read_many(table("specimen,x,y", long_rows(["a"]) + [["b", 1, 1]] * 3), ordered=True)


def test_columns_about_points_do_not_split(table):
    rows = [[i, *row] for i, row in enumerate(long_rows([1], [2]))]
    shape = sw.read(table("id,label,x,y", rows))
    assert (shape.attributes["id"].tolist(), shape.attributes["label"].sum()) == (list(range(8)), 12)
    rows = [[i % 4, *row] for i, row in enumerate(long_rows([1], [2], [3]))]
    assert len(sw.read(table("id,ring,x,y", rows))) == 12


@pytest.mark.parametrize(
    ("header", "rows", "cause"),
    [
        ("id,x,y", [[i % 4, i + 0.5, i * i] for i in range(12)], "may name specimens or count"),
        (",,", long_rows([1], [2]), "may be x or number the specimens"),
        ("specimen,x,y", [["A", 1, 1], *long_rows(["a"], ["b"])], "'A' has fewer than 3 rows"),
        ("x1,y1,x2,y2", [[1.5, 2, 3, 4]] * 3, "several x and y"),
        ("x,y", [[1, 2], [3, 4], [5, "six"]], "line 4 has 'six'"),
    ],
)
def test_doubt_is_refused(table, header, rows, cause):
    with pytest.raises(sw.InputError, match=cause):
        sw.read_many(table(header, rows))


def test_a_resampled_ring_with_ids_reads_back_as_one(table, tmp_path):
    ring = sw.read(table("id,x,y", [[i, *point] for i, point in enumerate(SQUARE.tolist())]), ordered=True)
    sw.write(tmp_path / "ring.csv", ring)
    assert np.array_equal(sw.read(tmp_path / "ring.csv").points, ring.points)


def test_a_sheet_reads_like_the_clean_table(tmp_path):
    points = SQUARE / 3
    rows = [["Leaf\nof 2024"], [], [None, "Y (mm)", "X (mm)"], *([None, y, x] for x, y in points.tolist())]
    path = workbook(tmp_path / "Лист.XLSX", notes=[["dpi", 300, 300]], leaf=rows)
    options = ReadOptions()
    (shape,) = shapes_in(path, options)
    assert np.allclose(shape.points, points, rtol=1e-15, atol=0)
    assert options.notes == {"sheet": "leaf", "columns": "x=X (mm), y=Y (mm)"}


def test_a_workbook_in_a_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.write(workbook(tmp_path / "a.xlsx", leaf=SQUARE.tolist()), "oak/a.xlsx")
    assert np.array_equal(sw.read_many(tmp_path / "all.zip")[0].points, SQUARE)


def test_a_sheet_a_specimen_with_numbers_as_text(tmp_path):
    typed = [[str(value).replace(".", ",") for value in point] for point in SQUARE.tolist()]
    shapes = sw.read_many(workbook(tmp_path / "a.xlsx", oak=SQUARE.tolist(), elm=typed))
    assert [(s.name, s.points.tolist()) for s in shapes] == [(n, SQUARE.tolist()) for n in ("oak", "elm")]


@pytest.mark.parametrize("cell", ["XFD1048576", "J900000"])
def test_one_far_cell_is_refused(tmp_path, cell):
    book = openpyxl.Workbook()
    book.active.append([1, 2])
    book.active[cell].number_format = "0.0"
    book.save(tmp_path / "a.xlsx")
    assert len(sw.read(tmp_path / "a.xlsx")) == 1  # formatting alone does no harm
    book.active[cell] = 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(sw.InputError, match="stray"):
        sw.read(tmp_path / "a.xlsx")


def test_workbooks_that_cannot_be_opened(tmp_path, monkeypatch):
    path = tmp_path / "a.xlsx"
    path.write_bytes(b"\xd0\xcf\x11\xe0" + bytes(600))
    with pytest.raises(sw.InputError, match="password"):
        sw.read(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("xl/sharedStrings.xml", '<sst uniqueCount="99999999999"/>')
    with pytest.raises(sw.InputError, match="not a whole"):
        sw.read(path)
    monkeypatch.setattr("shapewave.io.tables.workbooks.MAX_CELLS", 7)
    with pytest.raises(sw.InputError, match="limit of 7"):
        sw.read(workbook(path, leaf=SQUARE.tolist()))
    monkeypatch.setattr("shapewave.io.limits.MAX_UNPACKED_BYTES", 10)
    with pytest.raises(sw.InputError, match="unpacks past"):
        sw.read(path)
