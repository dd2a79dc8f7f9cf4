"""Masks and distance fields written as images and volumes."""

import nibabel
import numpy as np
import pytest
import tifffile
from masks import GREY, VOLUME
from PIL import Image

import shapewave as sw
from shapewave.geometry.curves import Curves
from shapewave.io.images.grids import mask_on
from shapewave.io.images.rasters import write_grid


def diamond(centre, radius, n_rings=1):
    vertices = np.add(centre, radius * np.array([[1.0, 0], [0, 1], [-1, 0], [0, -1]]))
    return Curves(vertices=vertices, support=np.ones(4), offsets=np.array([0, 4]), n_rings=n_rings)


def test_a_mask_and_its_distance_lie_over_their_image(tmp_path):
    tifffile.imwrite(tmp_path / "in.tif", GREY, imagej=True, resolution=(2, 2), metadata={"unit": "mm"})
    shape = sw.read(tmp_path / "in.tif")
    for name in ("a.png", "a.tif"):
        sw.write(tmp_path / name, shape)
        written = np.asarray(Image.open(tmp_path / name))
        assert (written != GREY).sum() < 12  # smoothing moves the outline past a few centres
        assert sw.read(tmp_path / name).frame == shape.frame
    distance = sw.SignedDistance(shape)
    sw.write(tmp_path / "d.tif", distance)
    with tifffile.TiffFile(tmp_path / "d.tif") as tiff:
        values = tiff.asarray()
        assert (tiff.pages.first.resolution, tiff.imagej_metadata["unit"]) == ((2, 2), "mm")
    assert values.dtype == np.float32
    assert np.array_equal(values < 0, written > 0)
    assert values[0, 0] == pytest.approx(distance([0.25, 49.75]))
    with pytest.raises(sw.InputError, match=r"use \.tif"):
        sw.write(tmp_path / "d.png", distance)


def test_a_volume_keeps_its_oblique_left_handed_affine(tmp_path):
    affine = np.array([[-0.8, 0.6, 0, 90], [0.6, 0.8, 0, -120], [0, 0, 1.5, 30], [0, 0, 0, 1]])
    source = nibabel.Nifti1Image(VOLUME // 255, affine)
    source.set_sform(affine, "mni")
    source.header.set_xyzt_units("mm")
    source.to_filename(tmp_path / "in.nii")
    mesh = sw.reconstruct(sw.read(tmp_path / "in.nii"))
    sw.write(tmp_path / "a.nii.gz", mesh)
    sw.write(tmp_path / "d.nii", sw.SignedDistance(mesh))
    sw.write(tmp_path / "a.tif", mesh)
    mask, distance = nibabel.load(tmp_path / "a.nii.gz"), nibabel.load(tmp_path / "d.nii")
    assert np.array_equal(mask.dataobj, VOLUME // 255)
    assert np.array_equal(distance.get_fdata() < 0, VOLUME > 0)
    assert np.allclose([mask.get_sform(), mask.get_qform()], affine, atol=1e-3)
    assert (mask.header["sform_code"], mask.header.get_xyzt_units()[0]) == (4, "mm")
    assert sw.read(tmp_path / "a.tif").frame == sw.read(tmp_path / "a.nii.gz").frame == mesh.frame


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.nii"])
def test_a_result_with_no_frame_comes_back_in_its_place(tmp_path, name):
    centre = [500_000.3, 4_500_000.7]
    sw.write(tmp_path / name, diamond(centre, 3))
    assert np.allclose(np.abs(sw.read(tmp_path / name).points - centre).sum(axis=1), 3, atol=0.01)


def test_vertices_on_the_grid_leave_no_streaks():
    mask = mask_on(sw.Frame((9, 9), (1.0, 1.0)), diamond([4.5, 4.5], 3))
    steps = np.abs(np.indices((9, 9)) - 4).sum(axis=0)
    assert mask[steps < 3].all()
    assert not mask[steps > 3].any()


def test_an_open_curve_has_no_mask(tmp_path):
    with pytest.raises(sw.InputError, match="open"):
        sw.write(tmp_path / "a.png", diamond([0, 0], 1, n_rings=0))


@pytest.mark.parametrize("frame", [None, sw.Frame((9, 9), (1.0, 1.0))])
def test_an_empty_result_has_no_mask(tmp_path, frame):
    with pytest.raises(sw.InputError, match="nothing to draw"):
        sw.write(tmp_path / "a.png", Curves(np.empty((0, 2)), [0], 0, frame=frame))


def test_a_slice_of_a_field(tmp_path):
    axes = {"x": np.linspace(1, 2, 5), "y": np.array([7.0]), "z": np.linspace(-1, 0, 3)}
    values = np.arange(15.0).reshape(5, 1, 3)
    for extension in (".tif", ".nii.gz"):
        with (tmp_path / f"a{extension}").open("wb") as file:
            write_grid(file, extension, values, axes)
    assert np.array_equal(tifffile.imread(tmp_path / "a.tif"), values[:, 0].T[::-1])
    image = nibabel.load(tmp_path / "a.nii.gz")
    assert np.array_equal(image.dataobj, values)
    assert np.allclose(image.affine @ [4, 0, 2, 1], [2, 7, 0, 1])
