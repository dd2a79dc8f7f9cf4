"""TIFF and NIfTI files, and damaged images of every format."""

import gzip
import struct
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import product

import nibabel
import numpy as np
import pytest
import tifffile
from damage import assert_survives_damage
from masks import GREY, MASK, VOLUME, assert_outlines
from PIL import Image, ImageOps
from scipy.spatial.transform import Rotation

import shapewave as sw
from shapewave.io.images.tiff_codecs import samples_of

OBLIQUE = np.eye(4)
OBLIQUE[:3] = np.c_[Rotation.from_rotvec([0.3, -0.5, 0.2]).as_matrix() * [-1, 1.5, 2], [90, -120, 30]]


@pytest.mark.parametrize(
    ("pixels", "options"),
    [
        (MASK * np.uint16(900) + 100, {"compression": "lzw", "predictor": True, "byteorder": ">"}),
        (np.where(MASK, 0.3, np.nan), {"compression": "zlib", "tile": (32, 32)}),
        (MASK.astype(np.int64), {"bigtiff": True}),
        (~MASK, {"photometric": "miniswhite"}),
        (np.stack([GREY, 255 - GREY, GREY]), {"photometric": "rgb", "planarconfig": "separate"}),
        (np.dstack([0 * GREY] * 3 + [GREY]), {"photometric": "rgb", "extrasamples": ["unassalpha"]}),
        (np.dstack([0 * GREY] * 3 + [GREY]), {"photometric": "separated"}),
        (GREY, {"resolution": (300, 300), "resolutionunit": "inch"}),
        (GREY, {"resolution": (300, 300), "imagej": True, "metadata": {"unit": "inch"}}),
    ],
)
def test_tiff_images(tmp_path, pixels, options):
    tifffile.imwrite(tmp_path / "a.TIF", pixels, **options)
    assert_outlines(sw.read(tmp_path / "a.TIF"), MASK)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tiff_is_read_as_displayed(tmp_path, orientation):
    image = Image.fromarray(GREY)
    image.save(tmp_path / "a.tif", compression="tiff_lzw", tiffinfo={274: orientation})
    image.getexif()[274] = orientation
    assert_outlines(sw.read(tmp_path / "a.tif"), np.asarray(ImageOps.exif_transpose(image)))


def test_stacks_and_their_voxel_sizes(tmp_path):
    path = tmp_path / "a.tif"
    first, *rest = map(Image.fromarray, VOLUME)
    first.save(path, save_all=True, append_images=rest, compression="tiff_lzw")
    assert_outlines(sw.read(path), VOLUME)
    with tifffile.TiffWriter(path) as tiff:
        for plane in VOLUME:
            tiff.write(plane)
    assert_outlines(sw.read(path), VOLUME)
    ome = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 0.001, "PhysicalSizeZUnit": "mm"}
    for options in [
        {"imagej": True, "resolution": (2, 4), "metadata": {"axes": "ZYX", "spacing": 1, "unit": "micron"}},
        {"ome": True, "metadata": {"axes": "ZYX", **ome}},
    ]:
        tifffile.imwrite(path, VOLUME, **options)
        shape = sw.read(path)
        assert_outlines(shape, VOLUME, spacing=(1, 0.25, 0.5))
        assert shape.frame.unit == "um"


def imagej(**metadata):
    return {"imagej": True, "resolution": (2, 4), "metadata": {"axes": "ZYX", **metadata}}


@pytest.mark.parametrize(
    ("options", "spacing", "unit"),
    [
        (imagej(unit="\\u00C5", zunit="nm"), (0.5, 0.25, 10), "Å"),
        (imagej(unit="\\u212B", yunit="\\u00c5"), (0.5, 0.25, 1), "Å"),
        (imagej(unit="\\u03BCm", zunit="\\u00B5m", spacing=3), (0.5, 0.25, 3), "um"),
        (imagej(unit="inch", spacing=3), (0.5, 0.25, 3), "inch"),
        (imagej() | {"resolutionunit": "centimeter"}, (0.5, 0.25, 1), "cm"),
    ],
)
def test_imagejs_units(tmp_path, options, spacing, unit):
    tifffile.imwrite(tmp_path / "a.tif", VOLUME, **options)
    frame = sw.read(tmp_path / "a.tif").frame
    assert (frame.spacing, frame.unit) == (pytest.approx(spacing), unit)


def test_a_unit_is_written_as_imagej_escapes_it(tmp_path):
    shape = sw.Shape.from_mask(MASK)
    sw.write(tmp_path / "a.tif", shape.replace(frame=sw.Frame(shape.frame.size, (1.0, 1.0), unit="Å")))
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        assert tiff.imagej_metadata["unit"] == "\\u00c5"


@pytest.mark.parametrize(("axis", "spacing"), [("X", (5, 5, 5)), ("Y", (5, 5, 5)), ("Z", (1, 1, 5))])
def test_one_ome_size_is_kept_without_the_others(tmp_path, axis, spacing):
    metadata = {"axes": "ZYX", f"PhysicalSize{axis}": 5, f"PhysicalSize{axis}Unit": "mm"}
    tifffile.imwrite(tmp_path / "a.ome.tif", VOLUME, metadata=metadata)
    with pytest.warns(UserWarning, match="gives no PhysicalSize"):
        frame = sw.read(tmp_path / "a.ome.tif").frame
    assert (frame.spacing, frame.unit) == (spacing, "mm")


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize(
    ("planar", "shape"), [(None, (5, 37, 45)), ("contig", (2, 37, 45, 3)), ("separate", (3, 37, 45))]
)
def test_lzw_gives_every_sample_exactly(tmp_path, dtype, planar, shape):
    values = (np.random.default_rng(0).integers(-999, 999, shape) * (0.37 if "f" in dtype else 1)).astype(
        dtype
    )
    for order, predictor, tile in product("<>", [False, dtype != "i8"], [None, (16, 32)]):
        options = {"byteorder": order, "predictor": predictor, "tile": tile, "planarconfig": planar}
        tifffile.imwrite(
            tmp_path / "a.tif",
            values,
            compression="lzw",
            rowsperstrip=7,
            photometric=planar and "rgb",
            **options,
        )
        with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
            np.testing.assert_array_equal(samples_of(tiff.series[0]), values, strict=True)


WITHOUT_IMAGECODECS = """
import pathlib, sys
sys.modules["imagecodecs"] = None
import shapewave as sw
for path in pathlib.Path(sys.argv[1]).glob("*.tif"):
    try:
        sw.save(path.with_suffix(".npz"), sw.read(path))
    except sw.InputError as error:
        print(error)
"""


def test_only_rare_compression_needs_imagecodecs(tmp_path):
    colour = np.dstack([GREY] * 3)
    common = {
        "lzw": (MASK * 0.5, {"compression": "lzw"}),
        "float predictor": (MASK * np.float32(0.5), {"compression": "zlib", "predictor": True}),
        "four bits": (GREY // 17, {"bitspersample": 4}),
        "twelve bits": (MASK * np.uint16(4000), {"bitspersample": 12}),
        "jpeg": (colour, {"compression": "jpeg", "tile": (32, 32)}),
        **{codec: (GREY, {"compression": codec}) for codec in ("zlib", "zstd", "lzma", "packbits")},
    }
    for name, (pixels, options) in (common | {"rare": (colour, {"compression": "webp"})}).items():
        tifffile.imwrite(tmp_path / f"{name}.tif", pixels, **options)
    for codec in (faxes := ["tiff_ccitt", "group3", "group4"]):
        Image.fromarray(MASK).save(tmp_path / f"{codec}.tif", compression=codec)
    said = subprocess.check_output([sys.executable, "-c", WITHOUT_IMAGECODECS, tmp_path], text=True)
    assert "WEBP TIFF needs imagecodecs; install it with" in said
    for name in [*common, *faxes]:
        assert_outlines(sw.load(tmp_path / f"{name}.npz"), MASK, within=1 if name == "jpeg" else 1e-9)


@pytest.mark.parametrize(("axes", "cause"), [("TYX", "6 time points"), ("CYX", "6 channels")])
def test_a_stack_that_is_not_space_is_refused(tmp_path, axes, cause):
    tifffile.imwrite(tmp_path / "a.tif", VOLUME, imagej=True, metadata={"axes": axes})
    with pytest.raises(sw.InputError, match=cause):
        sw.read(tmp_path / "a.tif")


@pytest.mark.parametrize(
    ("name", "kind"), [("a.nii", nibabel.Nifti2Image), ("a.nii.gz", nibabel.Nifti1Image)]
)
def test_nifti_labels_lie_where_the_affine_puts_them(tmp_path, name, kind):
    labels = np.zeros((14, 9, 8, 1), dtype=np.float32)
    labels[:6, 2:, 1:6], labels[6:13, :7, 2:] = 4, 17
    kind(labels, OBLIQUE, dtype=np.int16).to_filename(tmp_path / name)  # stored with a scale factor
    shapes = sw.read_many(tmp_path / name)
    assert [shape.name.removeprefix("a-") for shape in shapes] == ["4", "17"]
    for label, shape in zip([4, 17], shapes, strict=True):
        centre = nibabel.affines.apply_affine(OBLIQUE, np.argwhere(labels[..., 0] == label).mean(axis=0))
        assert np.allclose(shape.points.mean(axis=0), centre, atol=0.15)
        assert ((shape.points - centre) * shape.normals).sum(axis=1).min() > 2.5
    sw.save(tmp_path / "a.npz", shapes[0])
    assert sw.load(tmp_path / "a.npz").frame == shapes[1].frame


def test_zero_is_the_background_of_a_tightly_cropped_nifti(tmp_path):
    values = np.full((8, 8, 8), 255, dtype=np.uint8)
    values[:2, :2, :2] = 0
    nibabel.Nifti1Image(values, np.eye(4)).to_filename(tmp_path / "a.nii")
    assert np.ptp(sw.read(tmp_path / "a.nii").points, axis=0).min() > 7


def test_false_headers_are_refused_without_allocating(tmp_path):
    data = nibabel.Nifti1Image(VOLUME, np.eye(4)).to_bytes()
    cases = {
        "a.nii.gz": "truncated",
        "b.nii": "limit",
        "c.nii": "5 volumes",
        "d.tif": "truncated",
        "e.tif": "limit",
    }
    for name, dims in zip(
        cases, [(3, 600, 600, 600, 1), (3, 9999, 9999, 9999, 1), (4, 2, 2, 2, 5)], strict=False
    ):
        claim = data[:40] + struct.pack("<5h", *dims) + data[50:]
        (tmp_path / name).write_bytes(gzip.compress(claim) if name.endswith("gz") else claim)
    for name, side in [("d.tif", 8000), ("e.tif", 60000)]:
        tifffile.imwrite(tmp_path / name, GREY, metadata=None)
        with tifffile.TiffFile(tmp_path / name, mode="r+") as tiff:
            for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
                tiff.pages.first.tags[tag].overwrite(side)
    for name, cause in cases.items():
        tracemalloc.start()
        with pytest.raises(sw.InputError, match=cause):
            sw.read(tmp_path / name)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 40e6, name


def saved_stack(**options):
    return lambda path: tifffile.imwrite(path, VOLUME, **options)


WRITERS = {
    **dict.fromkeys(["a.png", "a.jpg", "a.gif", "a.bmp"], Image.fromarray(GREY[::4, ::4]).save),
    "lzw.tif": saved_stack(compression="lzw", metadata=None),
    "imagej.tif": saved_stack(imagej=True, metadata={"axes": "ZYX"}),
    "a.ome.tif": saved_stack(metadata={"axes": "ZYX", "PhysicalSizeX": 2, "PhysicalSizeZ": 3}),
    **dict.fromkeys(["a.nii", "a.nii.gz"], nibabel.Nifti1Image(VOLUME, OBLIQUE).to_filename),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", WRITERS)
def test_damage_gives_only_input_errors(tmp_path, name):
    path, rng = tmp_path / name, np.random.default_rng(0)
    WRITERS[name](path)
    data, whole = path.read_bytes(), sw.read(path)
    for end in rng.integers(1, len(data), 15):
        path.write_bytes(data[:end])
        with suppress(sw.InputError):
            assert sw.read(path).frame.size == whole.frame.size  # never a part of a stack
    path.write_bytes(data)
    assert_survives_damage(path, trials=15, reach=400)


def test_threads_that_read_tiffs_each_get_their_own_errors(tmp_path):
    whole, cut = tmp_path / "whole.tif", tmp_path / "cut.tif"
    for plane in VOLUME:
        tifffile.imwrite(whole, plane.astype(np.uint8), append=True, metadata=None)
    with tifffile.TiffFile(whole) as tiff:
        cut.write_bytes(whole.read_bytes()[: tiff.pages[-2].offset])

    def is_read(path):
        with suppress(sw.InputError):
            return bool(sw.read(path))
        return False

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(is_read, [whole, cut] * 8)) == [True, False] * 8
    assert len(tifffile.logger().filters) == 1
