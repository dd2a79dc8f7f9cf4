"""Folders and zips of specimens."""

import io
import shutil
import tempfile
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import shapewave as sw
from shapewave.io import formats, limits

TRIANGLE = "x,y\n0,0\n1,0\n0,1\n"


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["folder", "zip"])
def collection(request):
    def make(files):
        for name, content in files.items():
            path = Path("set", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return "set" if request.param == "folder" else shutil.make_archive("set", "zip", base_dir="set")

    return make


def listed(shapes):
    return [(shape.label, shape.name) for shape in shapes]


def test_names_labels_and_order(collection):
    names = ["oak/Leaf10.csv", "oak/leaf2.CSV", "oak/leaf2b.csv", "elm/old/葉 1.txt", "elm/a.b.csv"]
    litter = [".DS_Store", "oak/._leaf2.csv", "__MACOSX/oak/leaf2.csv", "elm/Thumbs.db", ".git/a.csv"]
    with warnings.catch_warnings(action="error"):
        shapes = sw.read_many(collection(dict.fromkeys(names, TRIANGLE) | dict.fromkeys(litter, "?")))
    assert listed(shapes) == [
        ("elm", "a.b"), ("elm/old", "葉 1"), ("oak", "leaf2"), ("oak", "leaf2b"), ("oak", "Leaf10"),
    ]  # fmt: skip


def test_a_flat_folder_and_a_single_file_have_no_labels():
    Path("a.csv").write_text(TRIANGLE)
    assert listed(sw.read_many(".")) == listed(sw.read_many("a.csv")) == [(None, "a")]
    assert len(sw.read_many(".", ordered=True)[0]) > 100


def test_a_bad_file_raises_or_is_handed_over(collection):
    path = collection({"a/1.csv": TRIANGLE, "a/2.png": "not a picture", "a/3.csv": "", "b/4.csv": TRIANGLE})
    with pytest.raises(sw.InputError, match=r"set.*2\.png: not an image"):
        sw.read_many(path)
    errors = []
    assert listed(sw.read_many(path, on_error=errors.append)) == [("a", "1"), ("b", "4")]
    assert [Path(str(error).split(": ")[0]).name for error in errors] == ["2.png", "3.csv"]


def test_other_formats_are_named(collection):
    with pytest.raises(sw.InputError, match="no file that can be read"):
        sw.read_many(collection({"notes.doc": "?"}))
    with pytest.warns(UserWarning, match=r"left out.*notes\.doc"):
        assert len(sw.read_many(collection({"a.csv": TRIANGLE}))) == 1


def test_a_warning_names_its_own_file(collection):
    files = {}
    for number in range(20):
        mask, file = np.zeros((20, 20), bool), io.BytesIO()
        mask[np.s_[:, :10] if number % 3 == 0 else np.s_[5:15, 5:15]] = True
        Image.fromarray(mask).save(file, "png")
        files[f"{number}.png"] = file.getvalue()
    with pytest.warns(UserWarning, match="border") as caught:
        sw.read_many(collection(files), workers=2)
    assert [Path(str(record.message).split(": ")[0]).stem for record in caught] == list(
        map(str, range(0, 20, 3))
    )


def test_a_reader_may_return_several_shapes(monkeypatch):
    several = [sw.Shape([[0, 0]]), sw.Shape([[1, 1]], name="own", label="kept")]
    monkeypatch.setattr("shapewave.io.tables.text.read_table", lambda *_: several)
    Path("oak").mkdir()
    Path("oak/a.csv").write_text(TRIANGLE)
    assert listed(sw.read_many(".")) == [("oak", "a-1"), ("kept", "own")]
    with pytest.raises(sw.InputError, match="2 shapes; use read_many"):
        formats.read("oak/a.csv")


def test_linked_folders_are_followed_but_not_in_circles():
    Path("set").mkdir()
    Path("away").mkdir()
    Path("away/a.csv").write_text(TRIANGLE)
    Path("set/oak").symlink_to("../away")
    Path("away/back").symlink_to("../set")
    assert listed(sw.read_many("set")) == [("oak", "a")]


def test_a_zip_leaves_nothing_on_disk(tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    with zipfile.ZipFile("set.zip", "w") as archive:
        for name in ("../../up.csv", f"{tmp_path}/rooted.csv", "oak\\windows.csv"):
            archive.writestr(name, TRIANGLE)
    assert {shape.name for shape in sw.read_many("set.zip")} == {"up", "rooted", "windows"}
    assert {path.name for path in tmp_path.rglob("*")} == {"set.zip", "temporary"}


def test_damaged_and_oversized_zips(monkeypatch):
    with zipfile.ZipFile("set.zip", "w") as archive:
        archive.writestr("a.csv", TRIANGLE)
        archive.writestr("b.csv", TRIANGLE + "7,7\n")
    whole = Path("set.zip").read_bytes()
    Path("cut.zip").write_bytes(whole[:-30])
    with pytest.raises(sw.InputError, match=r"cut\.zip: .*not a whole zip"):
        sw.read_many("cut.zip")
    Path("flipped.zip").write_bytes(whole.replace(b"7,7", b"8,7"))
    errors = []
    assert listed(sw.read_many("flipped.zip", on_error=errors.append)) == [(None, "a")]
    assert "b.csv: cannot be unpacked" in str(errors[0])
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 30)
    with pytest.raises(sw.InputError, match="limit"):
        sw.read_many("set.zip")
