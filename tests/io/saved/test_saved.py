"""Waves, models and indexes in files."""

import json
from pathlib import Path

import numpy as np
import pytest
from saved.make import HERE, MAKERS, aircraft, results

import shapewave as sw
from shapewave.io.saved import VERSION
from shapewave.io.saved.records import SCHEMA
from shapewave.spaces.settings import Settings

RECORDED = {
    name: numbers
    for path in HERE.glob("results-*.json")
    for name, numbers in json.loads(path.read_text()).items()
}


def again(item, folder):
    sw.save(folder / "item.npz", item)
    return sw.load(folder / "item.npz")


@pytest.mark.parametrize("name", MAKERS)
def test_an_item_gives_the_same_results_after_saving(name, tmp_path):
    item = MAKERS[name]()
    loaded = again(item, tmp_path)
    assert type(loaded) is type(item)
    np.testing.assert_allclose(results(loaded), results(item), rtol=1e-9, atol=1e-12)
    assert f"{name}-{VERSION}.npz" in RECORDED


@pytest.mark.parametrize("name", RECORDED)
def test_a_kept_file_gives_its_recorded_results(name):
    tolerances = np.full(len(RECORDED[name]), 1e-3)
    if name == "fitted-wave-1.npz":  # its last number is the area of its contour, whose corners are now sharp
        tolerances[-1] = 3e-3
    assert np.allclose(results(sw.load(HERE / name)), RECORDED[name], rtol=tolerances, atol=1e-4)


@pytest.mark.parametrize("name", ["wave-1", "fitted-wave-1", "wave-2", "fitted-wave-2"])
def test_a_wave_keeps_what_its_shape_carries(name):
    shape = sw.load(HERE / f"{name}.npz").shape
    assert (shape.name, shape.label, shape.frame) == ("delta-0", "delta", sw.Frame((4, 3), (0.5, 2.0)))
    assert (shape.attributes["color"].dtype, shape.attributes["a.kind"][0]) == (np.uint8, "é")
    assert shape.viewpoint is None


@pytest.mark.parametrize("viewpoint", [[1, 2], [[1, 2], [np.nan, np.nan], [3, 4]]])
def test_a_viewpoint_is_kept(viewpoint, tmp_path):
    wave = sw.Wave(sw.Shape(np.eye(3, 2), np.ones((3, 2)), viewpoint=viewpoint), tau=1)
    np.testing.assert_array_equal(again(wave, tmp_path).shape.viewpoint, viewpoint)


def test_a_viewpoint_of_the_wrong_size_is_refused(tmp_path):
    with np.load(HERE / "shape-2.npz") as file:
        np.savez(tmp_path / "bad.npz", **dict(file) | {"viewpoint": np.zeros(3)})
    with pytest.raises(sw.InputError, match="viewpoint"):
        sw.load(tmp_path / "bad.npz")


@pytest.mark.parametrize(
    "labels", [np.array(["a", "a", "b", "b"], object), [3, 3, 7, 7], [True, True, False, False]]
)
def test_labels_and_parameters_keep_their_types(labels, tmp_path):
    model = sw.ShapeClassifier(keep=("size",), workers=1).fit(aircraft(range(2)), labels)
    loaded = again(model, tmp_path)
    assert loaded.get_params() == model.get_params() | {"workers": None}
    assert loaded.classes_.dtype == model.classes_.dtype
    assert loaded.predict(aircraft(range(2))).tolist() == list(labels)


def test_a_loaded_index_can_grow():
    index = sw.load(HERE / "index-1.npz")
    index.add(aircraft([7]))
    assert index.names_[index.query(aircraft([7])[1], 1)[0][0]] == "swing-7"


def test_what_cannot_be_saved_leaves_no_file(tmp_path):
    impostor = type("Wave", (), {})()
    for item in ([1, 2], impostor, sw.Shape([[0, 0]], attributes={"odd": np.array([Path()])})):
        with pytest.raises(sw.InputError, match="save"):
            sw.save(tmp_path / "item.npz", item)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["fitted-wave-1", "pca-1", "fitted-wave-2", "pca-2"])
def test_damage_is_refused(name, tmp_path):
    path, whole = tmp_path / "damaged.npz", (HERE / f"{name}.npz").read_bytes()
    with np.load(HERE / f"{name}.npz") as file:
        arrays = dict(file)
    largest = max(arrays, key=lambda key: arrays[key].nbytes)
    inside = whole.index(arrays[largest].tobytes("A"))
    for content in (b"", whole[: len(whole) // 2], whole[:inside] + b"damage" + whole[inside + 6 :]):
        path.write_bytes(content)
        with pytest.raises(sw.InputError, match=r"damaged\.npz"):
            sw.load(path)
    unlisted = {"kind": "SignedDistance", "record": b'{"kind": "SignedDistance"}'}
    changes = [
        unlisted,
        {largest: np.array([Path()])},
        {largest: arrays[largest][None]},
    ]  # a pickle; a wrong size
    for changed in [
        *(arrays | change for change in changes),
        *({k: v for k, v in arrays.items() if k != key} for key in arrays),
    ]:
        np.savez(path, **changed)
        with pytest.raises(sw.InputError, match="not a whole file"):
            sw.load(path)


@pytest.mark.parametrize(
    "name", [n for n in RECORDED if n[:-6].endswith(("pca", "classifier", "dictionary", "index"))]
)
def test_new_defaults_do_not_change_a_saved_models_answers(name, monkeypatch):
    before = results(sw.load(HERE / name))
    retuned = Settings(
        max_atoms=(40, 99), sigma=0.2, rings=9, chord_bins=(4, 3, 2), calibration=(1, 1.0, 1.0, 6.0)
    )
    monkeypatch.setattr("shapewave.spaces.specimens.DEFAULTS", retuned)
    assert results(sw.load(HERE / name)) == before
    assert not np.allclose(results(MAKERS[name[:-6]]()), before, atol=1e-3)


def test_the_schema_holds_every_setting_and_parameter():
    assert list(SCHEMA["Settings"]["fields"]) == list(vars(Settings()))
    for kind in (sw.ShapePCA, sw.ShapeDictionary, sw.ShapeClassifier, sw.ShapeIndex):
        assert set(SCHEMA[kind.__name__]["fields"]) == set(kind().get_params()) - {"workers", "shapes"}


def test_a_model_can_be_saved_before_it_is_fitted(tmp_path):
    loaded = again(sw.ShapePCA(np.int64(3), keep={"size"}), tmp_path)
    assert (loaded.n_components, loaded.keep, hasattr(loaded, "scores_")) == (3, ("size",), False)


@pytest.mark.parametrize(("name", "entry"), [("mesh-2", "faces"), ("curves-2", "offsets")])
def test_indices_past_the_vertices_are_refused(name, entry, tmp_path):
    with np.load(HERE / f"{name}.npz") as file:
        np.savez(tmp_path / "bad.npz", **dict(file) | {entry: 2 * file[entry]})
    with pytest.raises(sw.InputError, match=entry):
        sw.load(tmp_path / "bad.npz")
