import json

import numpy as np
import pytest
import shapely
from damage import assert_survives_damage
from outlines import assert_outlines, read_finite
from shapely import box

import shapewave as sw

HOLED = box(0, 0, 4, 3) - box(1, 1, 2, 2)


def feature(geometry, properties=None, **members):
    geometry = geometry and geometry.__geo_interface__
    return {"type": "Feature", "geometry": geometry, "properties": properties, **members}


def collection(*features):
    return {"type": "FeatureCollection", "features": features}


@pytest.fixture
def saved(tmp_path):
    def write(document, encoding="utf-8"):
        (tmp_path / "a.geojson").write_text(json.dumps(document, ensure_ascii=False), encoding)
        return tmp_path / "a.geojson"

    return write


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "document",
    [
        HOLED.reverse().__geo_interface__,
        feature(shapely.force_3d(HOLED, 7), {"name": "château"}),
        collection(feature(shapely.GeometryCollection([shapely.MultiPolygon([HOLED])]))),
        [feature(HOLED)],
    ],
)
def test_winding_wrapping_and_encoding_do_not_matter(saved, document, encoding):
    plain = sw.read(saved(HOLED.__geo_interface__))
    shape = sw.read(saved(document, encoding))
    assert_outlines(shape, HOLED)
    assert np.allclose(shape.points, plain.points)


def test_features_are_read_together_or_by_name(saved):
    path = saved(
        collection(
            feature(HOLED, {"NAME": "holed", "classification": {"name": "Tumor"}}, id=9),
            feature(None),
            feature(box(4, 0, 6, 3), {"label": 2}, id=0),
            feature(box(8, 0, 9, 1)),
        )
    )
    with pytest.warns(sw.RepairWarning, match="1 features that have no geometry"):
        together, apart = sw.read(path), sw.read_many(path)
    assert_outlines(together, HOLED | box(4, 0, 6, 3) | box(8, 0, 9, 1))
    assert [(shape.name, shape.label) for shape in apart] == [("holed", "Tumor"), ("0", "2"), ("a-3", None)]
    assert_outlines(apart[0], HOLED)


def test_point_features_are_one_cloud(saved):
    points = np.arange(12.0).reshape(4, 3)
    (shape,) = sw.read_many(saved(collection(*map(feature, shapely.points(points)))))
    assert np.array_equal(shape.points, points)


def test_written_rings_follow_the_right_hand_rule_at_full_precision(tmp_path):
    rings = shapely.get_rings(shapely.orient_polygons(HOLED))
    vertices = np.vstack([ring.coords[:-1] for ring in rings]) / 7 + [5e5, 4.5e6]
    curves = sw.Curves(vertices=vertices, support=np.ones(8), offsets=np.array([0, 4, 8]), n_rings=2)
    sw.write(tmp_path / "a.geojson", curves)
    (polygon,) = json.loads((tmp_path / "a.geojson").read_text())["features"][0]["geometry"]["coordinates"]
    assert [shapely.LinearRing(ring).is_ccw for ring in polygon] == [True, False]
    assert polygon == [[*ring.tolist(), ring[0].tolist()] for ring in curves.rings]


def test_written_points_are_valid_json_and_keep_their_name(tmp_path):
    shape = sw.Shape([[0.1, 1 / 3], [np.nan, 0], [2, 5e6]], name='="a"', label="oak")
    with pytest.warns(sw.RepairWarning, match="1 rows"):
        sw.write(tmp_path / "a.geojson", shape)
    (back,) = sw.read_many(tmp_path / "a.geojson")
    assert (back.name, back.label, back.points.tolist()) == ('="a"', "oak", shape.points[::2].tolist())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"version": 1}', "JSON, but not GeoJSON"),
        ("[[0, 1], [2, 3]]", "JSON, but not GeoJSON"),
        ('{"type": "FeatureCollection", "features": []}', "no geometry"),
        ('{"type": "Polygon", "coordinates": [[[0, 0], [1', "not a whole JSON"),
        ('{"type": "Point", "coordinates": [NaN, 1]}', "not finite"),
        pytest.param("[" * 100_000, "not a whole JSON", id="deep"),
    ],
)
def test_a_refusal_names_its_cause(tmp_path, text, cause):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(sw.InputError, match=cause):
        sw.read(tmp_path / "a.json")


def test_damage_gives_only_input_errors(saved):
    path = saved(
        collection(feature(HOLED), feature(box(3, 2, 6, 5)), feature(shapely.LineString([(0, 9), (5, 8)])))
    )
    assert_survives_damage(path, alphabets=[b'0123456789e-,[]" \xff'], read=read_finite, trials=120)
