"""Image masks."""

import numpy as np
import pytest
from masks import GREY, MASK, assert_outlines
from PIL import ExifTags, Image
from scipy.ndimage import gaussian_filter

import shapewave as sw
from shapewave.io.formats import shapes_in
from shapewave.io.options import ReadOptions

LABELS = np.zeros((20, 30), dtype=np.uint8)
LABELS[2:9, :10], LABELS[2:9, 10:18], LABELS[12:, 20:27] = 1, 2, 3


def painted(inside, outside):
    return np.where(MASK[..., None], inside, outside).astype(np.uint8)


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("bits.png", MASK),
        ("light.bmp", GREY),
        ("dark.GIF", 255 - GREY),
        ("ones.png", MASK.astype(np.uint8)),
        ("labels.png", (MASK * np.where(np.arange(110) < 70, 1, 9)).astype(np.uint8)),
        ("deep.png", MASK.astype(np.uint16) * 300 + 1000),
        ("real.tif", MASK.astype(np.float32)),
        ("equally bright.png", painted([255, 0, 0], [0, 130, 0])),
        ("alpha.png", painted([0, 0, 0, 255], [0, 0, 0, 0])),
        ("opaque.png", painted([0, 0, 0, 255], [255, 255, 255, 255])),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_way_to_save_a_mask_gives_one_outline(tmp_path, name, pixels):
    Image.fromarray(pixels).save(tmp_path / name)
    assert_outlines(sw.read(tmp_path / name), MASK)


def test_a_noisy_jpeg_is_read_as_displayed(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(GREY)).save(tmp_path / "a.jpg", quality=40, exif=exif)
    assert_outlines(sw.read(tmp_path / "a.jpg"), MASK, within=1)


def test_a_doubtful_background_is_reported_and_can_be_swapped(tmp_path):
    half = np.tile(np.arange(20) < 10, (20, 1))
    Image.fromarray(half).save(tmp_path / "a.png")
    with pytest.warns(UserWarning, match="invert"):
        assert_outlines(sw.read(tmp_path / "a.png", invert=True), ~half)


def test_bad_images_name_the_cause(tmp_path):
    path = tmp_path / "a.png"
    clouds = gaussian_filter(np.random.default_rng(0).normal(size=(80, 80)), 2) * 200 + 128
    for pixels, cause in [(GREY * 0, "one colour"), (clouds.astype(np.uint8), "plain background")]:
        Image.fromarray(pixels).save(path)
        with pytest.raises(sw.InputError, match=cause):
            sw.read(path)
    for data, cause in [(path.read_bytes()[:900], "truncated"), (b"1 2 3", "not an image")]:
        path.write_bytes(data)
        with pytest.raises(sw.InputError, match=cause):
            sw.read(path)
    Image.new("1", (9000, 9000)).save(path)
    with pytest.raises(sw.InputError, match="limit"):
        sw.read(path)


def test_a_speck_and_a_pinhole_far_from_the_edge_are_not_strays():
    mask = np.pad(np.ones((120, 120), dtype=bool), 40)
    mask[100, 100], mask[3, 3], mask[70, 60] = False, True, False
    assert sw.reconstruct(sw.Shape.from_mask(mask)).n_rings == 4


@pytest.mark.parametrize(
    ("table", "names"),
    [
        (np.uint8([0, 1, 2, 3]), ["1", "2", "3"]),
        (np.uint8([0, 85, 170, 255]), ["85", "170", "255"]),
        (np.uint16([0, 7, 300, 40000]), ["7", "300", "40000"]),
        (np.uint8([1, 2, 3, 4]), ["2", "3", "4"]),
        (np.uint8([[0, 0, 0], [0, 0, 9], [0, 128, 0], [255, 0, 0]]), ["000009", "008000", "ff0000"]),
        ("palette", ["1", "2", "3"]),
    ],
)
def test_labels_give_a_shape_each_or_one_together(tmp_path, table, names):
    image = Image.fromarray(LABELS if isinstance(table, str) else table[LABELS])
    if isinstance(table, str):
        image.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 128, 0])
    image.save(tmp_path / "a.png")
    options = ReadOptions(split=True)
    shapes = shapes_in(tmp_path / "a.png", options)
    assert [shape.name for shape in shapes] == [f"a-{name}" for name in names]
    assert (options.notes["size"], options.notes["labels"]) == ("30 x 20 pixels", "3, a shape each")
    for label, shape in enumerate(shapes, 1):
        assert_outlines(shape, label == LABELS)
    assert_outlines(sw.read(tmp_path / "a.png"), LABELS)


@pytest.mark.parametrize("cell", [np.ones((3, 3)), np.pad(np.ones((1, 4)), 1)], ids=["touching", "thin"])
def test_hundreds_of_small_labels(tmp_path, cell):
    labels = np.kron(np.arange(1, 301).reshape(15, 20), cell).astype(np.uint16)
    Image.fromarray(labels).save(tmp_path / "a.png")
    shapes = sw.read_many(tmp_path / "a.png")
    assert len(shapes) == 300
    assert_outlines(shapes[123], labels == 124)


def test_soft_and_noisy_masks_are_not_labels(tmp_path):
    rng = np.random.default_rng(0)
    box = np.pad(np.full((40, 50), 255, np.uint8), 20)
    fringed = np.where(box, box, np.roll(box, 1, 0) // 2)
    Image.fromarray(GREY).save(tmp_path / "lossy.jpg", quality=60)
    masks = {
        "soft": gaussian_filter(GREY, 0.7),
        "soft grey": gaussian_filter(GREY // 2, 0.7),
        "blurred box": gaussian_filter(box, 4),
        "one fringe": fringed,
        "one grey fringe": fringed // 2,
        "enlarged": np.kron(gaussian_filter(GREY, 0.5), np.ones((3, 3))),
        "two whites": MASK * np.where(np.arange(110) < 70, 248, 250),
        "noisy": MASK * rng.integers(254, 256, MASK.shape),
        "dim and noisy": MASK * 10 + rng.integers(0, 3, MASK.shape),
        "once a jpeg": np.asarray(Image.open(tmp_path / "lossy.jpg")),
    }
    for name, pixels in masks.items():
        Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / f"{name}.png")
    assert sorted(shape.name for shape in sw.read_many(tmp_path, workers=1)) == sorted([*masks, "lossy"])
