import zipfile

import numpy as np
import pytest
from damage import assert_survives_damage
from outlines import assert_outlines, disc, read_finite
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi
from shapely import Polygon, affinity, box

import shapewave as sw

TRIANGLE = np.array([[10, 10], [60, 10], [10, 30]])
BOUNDS = {"left": 10, "top": 20, "right": 50, "bottom": 40}
FRACTIONS = {
    "xd": 10.5,
    "yd": 20.25,
    "widthd": 9.5,
    "heightd": 9.5,
    "options": ROI_OPTIONS.SUB_PIXEL_RESOLUTION,
}


def through(points, roitype, options=ROI_OPTIONS.NONE):
    roi = ImagejRoi.frompoints(points)
    roi.roitype, roi.options = roitype, roi.options | options
    return roi


def boxed(roitype, **fields):
    return ImagejRoi(roitype=roitype, version=228, **BOUNDS, **fields)


def composite(*steps):
    return boxed(ROI_TYPE.RECT, shape_roi_size=len(steps), multi_coordinates=np.array(steps, np.float32))


def square(low, high):
    return 0, low, low, 1, high, low, 1, high, high, 1, low, high, 4


ARCH = Polygon([(30 + t, 10 + t * t / 10) for t in np.linspace(-20, 20, 200)])
KNOTS = 50 + 30 * np.array(disc(0, 0, 1).exterior.coords[:-1:64])
# Each ROI, and its region as ImageJ has it, with y down.
ROIS = {
    "polygon": (through(TRIANGLE, ROI_TYPE.POLYGON), Polygon(TRIANGLE)),
    "traced": (through(TRIANGLE, ROI_TYPE.TRACED), Polygon(TRIANGLE)),
    "sub-pixel": (through(TRIANGLE / 7, ROI_TYPE.FREEHAND), Polygon(TRIANGLE / 7)),
    "spline": (through(KNOTS, ROI_TYPE.POLYGON, ROI_OPTIONS.SPLINE_FIT), disc(50, 50, 30)),
    "rectangle": (boxed(ROI_TYPE.RECT), box(10, 20, 50, 40)),
    "rounded": (boxed(ROI_TYPE.RECT, rounded_rect_arc_size=10), box(15, 25, 45, 35).buffer(5)),
    "oval": (boxed(ROI_TYPE.OVAL), affinity.scale(disc(30, 30, 10), 2)),
    "sub-pixel oval": (boxed(ROI_TYPE.OVAL, **FRACTIONS), disc(15.25, 25, 4.75)),
    "regions": (
        composite(*square(0, 30), *square(10, 20), *square(40, 50)),
        (box(0, 0, 30, 30) - box(10, 10, 20, 20)) | box(40, 40, 50, 50),
    ),
    "curved": (composite(0, 10, 50, 2, 30, -30, 50, 50, 3, 40, 50, 20, 50, 10, 50, 4), ARCH),
}


def upright(region):
    return affinity.scale(region, 1, -1, origin=(0, 0))


def zipped(path, rois):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, roi in rois.items():
            archive.writestr(f"{name}.roi", roi.tobytes())
        archive.writestr("__MACOSX/._a.roi", b"litter")
    return path


@pytest.mark.parametrize(("roi", "region"), ROIS.values(), ids=ROIS)
def test_a_region_is_read_upright(tmp_path, roi, region):
    roi.tofile(tmp_path / "a.roi")
    assert_outlines(sw.read(tmp_path / "a.roi"), upright(region))


def test_lines_and_points_are_bare(tmp_path):
    through(TRIANGLE, ROI_TYPE.POINT).tofile(tmp_path / "a.roi")
    boxed(ROI_TYPE.LINE, x1=1, y1=2, x2=11, y2=22).tofile(tmp_path / "b.roi")
    points, line = sw.read_many(tmp_path)
    assert (points.normals, line.normals) == (None, None)
    assert np.array_equal(points.points, TRIANGLE * [1, -1])
    assert np.allclose(line.points[:, 1], -2 * line.points[:, 0])


def test_a_set_is_read_together_or_by_name(tmp_path):
    rois = {"a": ROIS["polygon"][0], "b": ROIS["oval"][0], "c": through(TRIANGLE, ROI_TYPE.POLYLINE)}
    path = zipped(tmp_path / "RoiSet.zip", rois)
    with pytest.warns(sw.RepairWarning, match="1 line and point ROIs"):
        assert_outlines(sw.read(path), upright(ROIS["polygon"][1] | ROIS["oval"][1]))
    for source in (path, tmp_path):
        shapes = sw.read_many(source)
        assert [shape.name for shape in shapes] == ["a", "b", "c"]
        assert_outlines(shapes[1], upright(ROIS["oval"][1]))


def test_slices_laid_over_each_other_are_pointed_out(tmp_path):
    path = zipped(tmp_path / "a.zip", {n: boxed(ROI_TYPE.OVAL, position=n) for n in (1, 2)})
    with pytest.warns(UserWarning, match="2 slices"):
        sw.read(path)


def test_a_refusal_names_its_cause(tmp_path, monkeypatch):
    with pytest.raises(sw.InputError, match="read_many takes"):
        sw.read(zipped(tmp_path / "a.zip", {}))
    boxed(ROI_TYPE.RECT, subtype=ROI_SUBTYPE.TEXT, text="a").tofile(tmp_path / "a.roi")
    with pytest.raises(sw.InputError, match="overlay of text"):
        sw.read(tmp_path / "a.roi")
    data = ROIS["regions"][0].tobytes()
    (tmp_path / "a.roi").write_bytes(data[:36] + b"\x7f\xff\xff\xff" + data[40:])  # the length of its path
    with pytest.raises(sw.InputError, match="not a whole ImageJ ROI"):
        sw.read(tmp_path / "a.roi")
    monkeypatch.setattr("shapewave.io.limits.MAX_UNPACKED_BYTES", 50)
    with pytest.raises(sw.InputError, match="unpacks past the limit"):
        sw.read(zipped(tmp_path / "a.zip", {"a": ROIS["oval"][0]}))


@pytest.mark.parametrize("name", ["polygon", "spline", "sub-pixel oval", "curved"])
def test_damage_gives_only_input_errors(tmp_path, name):
    ROIS[name][0].tofile(tmp_path / "a.roi")
    assert_survives_damage(tmp_path / "a.roi", read=read_finite, trials=36)
    assert_survives_damage(zipped(tmp_path / "a.zip", {name: ROIS[name][0]}), read=read_finite, trials=18)
