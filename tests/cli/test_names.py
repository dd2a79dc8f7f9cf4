"""Specimens' names: in any spelling, as files on any system, and in the user's table of variables."""

import ntpath
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from click.testing import CliRunner

import shapewave as sw
from shapewave import examples
from shapewave.cli import main
from shapewave.cli.outputs import Destination, file_names
from shapewave.cli.variables import variables_of

COMPOSED, DECOMPOSED = "ch\u00eane", "che\u0302ne"
TRIANGLE = "x,y\n0,0\n1,0\n0,1\n"
SPECIMENS = [sw.Shape([[0, 0]], name=name, label="oak") for name in ("007", "#2", COMPOSED)]


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_file_names_can_exist_on_windows():
    names = ["CON", "aux", "Aux.1", "nul.", "com¹", "LPT9 .x", "_con", "a", "A", "a. ", "b:c", ".."]
    files = file_names([*names, COMPOSED, DECOMPOSED, "पत्ता"])
    assert not [name for name in files if ntpath.isreserved(name) or ntpath.isreserved(f"{name}.svg")]
    assert len({name.casefold() for name in files}) == len(files)
    assert [*files[:2], *files[-3:]] == ["_CON", "_aux", COMPOSED, f"{COMPOSED}-2", "पत्ता"]


def test_outputs_named_after_a_zips_files_are_no_devices():
    destination = Destination.of(Path("out"), [".svg"])
    assert destination.path(Path("aux/CON"), ".svg") == Path("out/_aux/_CON.svg")
    assert destination.path(Path("auxin/_CON"), ".svg") == Path("out/auxin/_CON.svg")


def test_a_renamed_device_takes_no_other_files_output():
    Path("in").mkdir()
    for name, count in ("aux", 100), ("_aux", 120):
        sw.write(f"in/{name}.csv", examples.circle(count))
    assert CliRunner().invoke(main, "normals in -o out", catch_exceptions=False).exit_code == 0
    assert sorted(len(sw.read(path)) for path in Path("out").iterdir()) == [100, 120]


def test_a_name_outside_the_code_page_is_escaped():
    Path("ł.csv").write_text(TRIANGLE)
    command = [sys.executable, "-m", "shapewave", "info", "ł.csv"]
    done = subprocess.run(
        command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True, check=True
    )
    assert rb"\u0142.csv" in done.stdout


def test_accents_in_tables_are_one_name():
    rows = [[name, name, i, i * i] for i, name in enumerate([COMPOSED, DECOMPOSED] * 3 + ["elm"] * 3)]
    rows = [["specimen", "species", "x", "y"], *rows]
    Path("a.csv").write_text("\n".join(",".join(map(str, row)) for row in rows), "utf-8")
    np.savez("a.npz", **{name: values for name, *values in zip(*rows, strict=True)})
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("a.xlsx")
    for path in ("a.csv", "a.npz", "a.xlsx"):
        assert [(s.name, s.label, len(s)) for s in sw.read_many(path)] == [
            (COMPOSED, COMPOSED, 6),
            ("elm", "elm", 3),
        ]
    Path("a.tps").write_text(f"LM=1\n1 2\nID={DECOMPOSED}\nLM=1\n1 2\nID=elm\n", "utf-8")
    assert sw.read_landmarks("a.tps")[0].name == COMPOSED


def test_accents_in_folders_and_zips_are_one_name():
    places = [f"{COMPOSED}/a.csv", f"{DECOMPOSED}/{DECOMPOSED}.csv", "elm/b.csv"]
    with zipfile.ZipFile("set.zip", "w") as archive, zipfile.ZipFile("mac.zip", "w") as unflagged:
        for place in places:
            Path("set", place).parent.mkdir(parents=True, exist_ok=True)
            Path("set", place).write_text(TRIANGLE)
            archive.writestr(place, TRIANGLE)
            unflagged.writestr(place.replace("\u0302", "__").replace("\u00ea", "--"), TRIANGLE)
    content = Path("mac.zip").read_bytes()
    Path("mac.zip").write_bytes(
        content.replace(b"e__n", "e\u0302n".encode()).replace(b"h--n", "h\u00ean".encode())
    )
    for path in ("set", "set.zip", "mac.zip"):
        assert [(s.label, s.name) for s in sw.read_many(path)] == [
            (COMPOSED, "a"),
            (COMPOSED, COMPOSED),
            ("elm", "b"),
        ]


@pytest.mark.parametrize(
    "text",
    [
        f"name,age,kind\n{DECOMPOSED},3,none\n#2,2.5,b\n007,1,b\n",
        f"Ages;;\n# in years\n;age;kind\n007.png;1;b\noak/#2;2,5;b\n\n{COMPOSED};3;none\n",
        f'file name\tage\tkind\t\n007\t1\tb\t\n#2\t2.5\t"b"\t\noak\\{COMPOSED}.csv\t3\tnone\t\n',
    ],
)
def test_variables_are_read_like_any_table(text):
    Path("t.csv").write_text(text, "utf-8")
    assert variables_of(SPECIMENS, Path("t.csv")) == {"age": [1, 2.5, 3], "kind": ["b", "b", "none"]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name\n007\n", "needs a header"),
        (f"name,age\n007,1\n#2,NA\n{COMPOSED},3\n", "age has no value for 1 of the specimens, such as #2"),
        (f"name,age\n007,1\n#2,2\n{COMPOSED},three\n", "line 4 has 'three'"),
        (f"name,age\n007,1\n#2,2\n{COMPOSED},3\n{DECOMPOSED},4\n", "more than one"),
    ],
)
def test_bad_variables_name_the_cause(text, cause):
    Path("t.csv").write_text(text, "utf-8")
    with pytest.raises(sw.InputError, match=cause):
        variables_of(SPECIMENS, Path("t.csv"))


def test_a_table_gives_the_groups_and_its_slips_are_named():
    shapes = [examples.aircraft(("delta", "swing")[seed % 2], seed) for seed in range(8)]
    for number, shape in enumerate(shapes):
        Path("set", shape.label).mkdir(parents=True, exist_ok=True)
        sw.write(Path("set", shape.label, f"s{number}.csv"), sw.Shape(shape.points, shape.normals))
    rows = [
        f"s{k},{shape.label if k else 'swing'},{'FFMMFFMm'[k]},{'' if k else 'bent'}"
        for k, shape in enumerate(shapes)
    ]
    Path("t.csv").write_text("\n".join(["name,kind,sex,notes", *rows]))
    said = CliRunner().invoke(main, "pca set -o out --table t.csv").output
    for words in "kind names the classes, but disagrees for s0", "sex has M and m", "notes is mostly empty":
        assert words in said
    assert "at any one place" in CliRunner().invoke(main, "pca set -o out --table t.csv --groups kind").output
    assert Path("out/scores.csv").read_text().splitlines()[1].startswith("s0,swing,")
