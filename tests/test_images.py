"""Image masks."""

import numpy as np
import pytest
from PIL import ExifTags, Image
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

import shapewave as sw
from shapewave import examples

MASK = np.pad(examples.gear_mask(size=80), [(0, 20), (30, 0)])
GREY = MASK.astype(np.uint8) * 255


def painted(inside, outside):
    return np.where(MASK[..., None], inside, outside).astype(np.uint8)


def assert_outlines(shape, mask, within=1e-9):
    truth = sw.Shape.from_mask(mask)
    assert shape.frame == truth.frame
    gaps, nearest = KDTree(truth.points).query(shape.points)
    assert max(gaps.max(), KDTree(shape.points).query(truth.points)[0].max()) <= within
    assert (shape.normals * truth.normals[nearest]).sum(axis=1).mean() > 0.95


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


def test_a_tiff_stack_is_a_volume(tmp_path):
    volume = np.zeros((5, 8, 9), dtype=np.uint8)
    volume[:3, 1:5, 2:7] = 255
    first, *rest = map(Image.fromarray, volume)
    first.save(tmp_path / "a.tif", save_all=True, append_images=rest)
    assert_outlines(sw.read(tmp_path / "a.tif"), volume)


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
