import json

import numpy as np
import pytest
from damage import assert_survives_damage
from PIL import Image

import shapewave as sw

POINTS = np.array([[1.5, -2, 3], [np.nan] * 3, [0.1, 1e6 / 3, -1]])


@pytest.mark.parametrize("extension", [".tps", ".csv", ".mrk.json", ".fcsv"])
def test_landmarks_come_back_with_their_gaps(tmp_path, extension):
    path, labels = tmp_path / f"skull{extension}", ["nasion, left", "bregma", 'é "x"']
    names = ["skull", "other"] if extension in (".tps", ".csv") else ["skull"]
    sw.write_landmarks(path, [sw.Shape(POINTS, attributes={"landmark": labels}, name=name) for name in names])
    found = sw.read_landmarks(path)
    assert [shape.name for shape in found] == names
    np.testing.assert_array_equal(found[-1].points, POINTS)
    assert found[0].attributes["landmark"].tolist() == (list("123") if extension == ".tps" else labels)
    assert_survives_damage(path, trials=40, read=sw.read_landmarks)


@pytest.mark.parametrize(("system", "sign"), [("= LPS", 1), ("= 1", 1), ("= RAS", -1), ("= 0", -1), ("", -1)])
def test_slicers_lists_are_read_into_lps(tmp_path, system, sign):
    header = f"# CoordinateSystem {system}\r\n" * bool(system)
    (tmp_path / "a.fcsv").write_text(
        f"# Markups fiducial file version = 4.10\r\n{header}n_0,1,2,3,0,0,0,1,1,1,0,F-1,,\r\n"
    )
    assert sw.read(tmp_path / "a.fcsv").points.tolist() == [[sign, 2 * sign, 3]]
    points = [{"label": "F-1", "position": [1, 2, 3]}, {"position": [0, 0, 0], "positionStatus": "undefined"}]
    markup = {"type": "Fiducial", "coordinateSystem": "LPS" if sign > 0 else "RAS", "controlPoints": points}
    (tmp_path / "a.mrk.json").write_text(json.dumps({"markups": [markup]}))
    np.testing.assert_array_equal(
        sw.read(tmp_path / "a.mrk.json").points, [[sign, 2 * sign, 3], [np.nan] * 3]
    )


def test_a_tps_file_gives_its_landmarks_and_not_its_outline(tmp_path):
    (tmp_path / "a.tps").write_text("LM=1\n1 1\nOUTLINES=1\nPOINTS=3\n0 0\n4 0\n0 4\nID=a\nSCALE=0.5\n")
    assert sw.read_landmarks(tmp_path / "a.tps")[0].points.tolist() == [[0.5, 0.5]]


def test_a_landmark_at_the_mark_for_missing_ones_is_kept(tmp_path):
    square = [[-1, -1], [1, -1], [1, 1], [-1, 1]]
    sw.write_landmarks(tmp_path / "a.tps", [square])
    np.testing.assert_allclose(sw.read_landmarks(tmp_path / "a.tps")[0].points, square, rtol=1e-15)


def test_what_slicer_cannot_hold_is_refused(tmp_path):
    for specimens in [POINTS, POINTS], [POINTS[:, :2]]:
        with pytest.raises(sw.InputError, match="one specimen in 3D"):
            sw.write_landmarks(tmp_path / "a.fcsv", specimens)


@pytest.mark.parametrize(
    ("counts", "split", "expected"),
    [("222", None, 3), ("222", True, 6), ("232", None, 7), ("232", False, 3), ("99", None, 18)],
)
def test_images_with_the_same_few_labels_are_a_specimen_each(tmp_path, counts, split, expected):
    for number, count in enumerate(map(int, counts)):
        labels = np.pad(np.arange(1, count + 1, dtype=np.uint8).repeat(6)[None].repeat(8, axis=0), 9)
        Image.fromarray(labels).save(tmp_path / f"{number}.png")
    assert len(sw.read_many(tmp_path, split=split)) == expected
