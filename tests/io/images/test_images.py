"""Image masks."""

import struct
import zlib

import numpy as np
import pytest
from masks import GREY, MASK, assert_outlines
from PIL import ExifTags, Image, ImageDraw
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


def save_deep_png(path, pixels, *chunks):
    """16 bits a channel, which Pillow cannot write. Each row is stored as its difference from the one above."""
    rows = pixels.astype(">u2").reshape(len(pixels), -1).view(np.uint8)
    rows = np.insert(np.diff(rows, axis=0, prepend=np.uint8(0)), 0, 2, axis=1)
    header = struct.pack(">2I5B", *pixels.shape[1::-1], 16, [0, 4, 2, 6][pixels.shape[2] - 1], 0, 0, 0)
    chunks = [b"IHDR" + header, *chunks, b"IDAT" + zlib.compress(rows.tobytes()), b"IEND"]
    framed = [(len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) for chunk in chunks]
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


@pytest.mark.parametrize("channels", ["L", "LA", "LLL", "LLLA"])
def test_sixteen_bits_keep_their_low_byte(tmp_path, channels):
    planes = {"L": np.uint16([0, 1, 300, 301])[LABELS], "A": np.full(LABELS.shape, 65535)}
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    pixels = np.rot90(np.dstack([planes[channel] for channel in channels]))
    save_deep_png(tmp_path / "a.png", np.ascontiguousarray(pixels), b"eXIf" + exif.tobytes()[6:])
    shapes = sw.read_many(tmp_path / "a.png")
    assert [shape.name for shape in shapes] == ["a-1", "a-300", "a-301"]
    assert_outlines(shapes[2], LABELS == 3)


@pytest.mark.parametrize("depth", [1, 3])
def test_a_sixteen_bit_colour_may_be_transparent(tmp_path, depth):
    pixels = np.dstack([np.uint16([256, 257, 300, 301])[LABELS]] * depth)
    save_deep_png(tmp_path / "a.png", pixels, b"tRNS" + (257).to_bytes(2) * depth)
    assert_outlines(sw.read(tmp_path / "a.png"), LABELS != 1)


PALETTES = {
    "shared colour": [0, 0, 0, 255, 0, 0, 255, 0, 0, 0, 0, 255],
    "the ground's colour": [0, 0, 0, 0, 0, 0, 9, 99, 9, 0, 0, 255],
    "on white": [255, 255, 255, 0, 0, 0, 255, 0, 0, 250, 250, 250],
    "grey": np.repeat([90, 255, 250, 10], 3).tolist(),
    "all black": [0] * 12,
}


@pytest.mark.parametrize("palette", PALETTES.values(), ids=PALETTES)
@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((f"a.{kind}", {}) for kind in ("png", "gif", "bmp", "tif")),
        *((f"a.{kind}", {"transparency": 0}) for kind in ("png", "gif")),
        ("a.png", {"transparency": bytes([0, 60, 255, 0])}),
        ("a.png", {"transparency": bytes([255, 60, 0, 128])}),
    ],
)
def test_a_palette_images_labels_are_its_indices(tmp_path, name, options, palette):
    image = Image.fromarray(LABELS)
    image.putpalette(palette)
    image.save(tmp_path / name, optimize=False, **options)
    shapes = sw.read_many(tmp_path / name)
    assert [shape.name for shape in shapes] == ["a-1", "a-2", "a-3"]
    for label, shape in enumerate(shapes, 1):
        assert_outlines(shape, label == LABELS)


@pytest.mark.parametrize("n_colours", [2, 4, 16, 256])
@pytest.mark.parametrize("blur", [0.7, 2])
@pytest.mark.parametrize("ground", [(0, 0, 0, 255), (255, 255, 255, 255), (200, 30, 0, 0)])
def test_a_silhouette_with_a_palette_is_one_outline(tmp_path, ground, blur, n_colours):
    disc = np.hypot(*np.mgrid[-50:50, -60:60]) < 35
    cover = np.rint(gaussian_filter(disc * 1.0, blur) * (n_colours - 1)).astype(np.uint8)
    image = Image.fromarray(cover)
    image.putpalette(np.linspace(ground, (200, 30, 0, 255), n_colours).astype(np.uint8).tobytes(), "RGBA")
    image.save(tmp_path / "a.png")
    (shape,) = sw.read_many(tmp_path / "a.png")
    assert_outlines(shape, disc, within=1)


@pytest.mark.parametrize(("blur", "mode"), [(0, "RGB"), (0.7, "RGB"), (0, "P"), (0.7, "P")])
@pytest.mark.parametrize(("ink", "line"), [((0, 0, 0), "red"), ((0, 0, 0), "yellow"), ((0, 0, 160), "red")])
def test_a_coloured_line_across_a_silhouette_is_left_out(tmp_path, ink, line, blur, mode):
    disc = np.hypot(*np.mgrid[-80:80, -120:120]) < 50
    cover = gaussian_filter(disc * 1.0, blur)[..., None]
    image = Image.fromarray(np.rint(255 + cover * np.subtract(ink, 255)).astype(np.uint8))
    ImageDraw.Draw(image).line([(10, 60), (230, 100)], line, width=3)
    image.convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / "a.png")
    (shape,) = sw.read_many(tmp_path / "a.png")
    assert_outlines(shape, disc, within=2)


@pytest.mark.parametrize(
    ("ground", "row", "end"),
    [(255, 140, 230), (255, 80, 70), (0, 80, 230)],
    ids=["apart", "a stalk", "on black"],
)
def test_a_thin_index_beside_one_other_is_a_label(tmp_path, ground, row, end):
    labels = np.zeros((160, 240), np.uint8)
    labels[20:120, 60:180], labels[row : row + 3, 10:end] = 1, 2
    image = Image.fromarray(labels)
    image.putpalette([ground] * 3 + [0, 0, 200, 255, 0, 0])
    image.save(tmp_path / "a.png")
    assert [shape.name for shape in sw.read_many(tmp_path / "a.png")] == ["a-1", "a-2"]


def test_a_coloured_rim_is_part_of_the_object(tmp_path):
    image = Image.new("RGB", (240, 160), "white")
    ImageDraw.Draw(image).circle((120, 80), 50, fill="navy", outline="red", width=4)
    image.save(tmp_path / "a.png")
    assert_outlines(sw.read(tmp_path / "a.png"), np.asarray(image)[..., 1] == 0)


@pytest.mark.parametrize("ground", [0, 255])
def test_a_thin_label_among_others_is_kept(tmp_path, ground):
    labels = np.zeros((160, 240), np.uint8)
    labels[20:120, 20:120], labels[20:60, 150:200], labels[140:143, 10:230] = 1, 2, 3
    Image.fromarray(np.uint8([[ground] * 3, [0, 0, 200], [0, 200, 0], [255, 0, 0]])[labels]).save(
        tmp_path / "a.png"
    )
    assert_outlines(sw.read(tmp_path / "a.png"), labels)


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
