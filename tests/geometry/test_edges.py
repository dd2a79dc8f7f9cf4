"""Edges of photographs."""

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy.ndimage import binary_dilation, gaussian_filter
from scipy.special import ndtr
from skimage import data

import shapewave as sw

HEIGHT, WIDTH = 160, 240
Y, X = np.mgrid[HEIGHT - 0.5 : 0 : -1, 0.5:WIDTH]


def disc(x, y, radius, blur=1.0):
    return ndtr((radius - np.hypot(X - x, Y - y)) / blur)


def areas(curves):
    assert curves.closed
    return sorted(shapely.Polygon(ring).area for ring in curves.rings)


def outlined(image):
    return areas(sw.reconstruct(sw.Shape.from_edges(image)))


def circles(*radii, rel=0.03):
    return pytest.approx(np.pi * np.square(radii), rel=rel)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.floats(90, 150), st.floats(70, 90), st.floats(25, 55), st.sampled_from([-1e-6, 1.0, -200.0, 1e9]))
def test_points_lie_on_a_circle_and_face_out_of_it(x, y, radius, contrast):
    edges = sw.Shape.from_edges(contrast * (3 + disc(x, y, radius)))
    offsets = edges.points - [x, y]
    distances = np.linalg.norm(offsets, axis=1)
    assert np.abs(distances - radius).max() < 0.1
    assert (np.sum(edges.normals * offsets, axis=1) / distances).min() > 0.999
    assert len(edges) > 5 * radius


def test_strength_follows_contrast():
    edges = sw.Shape.from_edges(disc(60, 80, 30) + 0.5 * disc(170, 80, 30))
    strength, left = edges.attributes["strength"], edges.points[:, 0] < 120
    assert strength[left].mean() == pytest.approx(2 * strength[~left].mean(), rel=0.02)


def test_light_and_dark_objects_under_uneven_light():
    light = 0.4 + np.exp(-(X**2 + Y**2) / 200**2)
    assert outlined(light * (1 + 0.7 * disc(60, 80, 25) - 0.7 * disc(170, 80, 40))) == circles(25, 40)


def test_an_object_that_differs_only_in_hue():
    assert outlined(0.5 + disc(120, 80, 40)[..., None] * [0.2, -0.2, 0]) == circles(40)


def test_noise_as_strong_as_the_contrast():
    noise = np.random.default_rng(0).normal(0, 1, X.shape)
    assert outlined(disc(120, 80, 50) + noise) == circles(50, rel=0.06)


def test_a_hole_is_kept_and_a_marking_is_not():
    image = disc(120, 80, 65) - disc(95, 80, 15) - 0.6 * disc(150, 80, 15)
    assert outlined(image) == circles(15, 65)


def test_a_soft_shadow_is_ground():
    paper = 1 - 0.3 * disc(132, 70, 45, blur=8)
    assert outlined(paper * (1 - 0.7 * disc(120, 80, 45))) == circles(45)


def test_an_object_is_closed_along_the_border_that_cuts_it():
    edges = sw.Shape.from_edges(disc(0, 80, 50))
    assert areas(sw.reconstruct(edges)) == pytest.approx([np.pi * 50**2 / 2], rel=0.02)
    np.testing.assert_array_equal(edges.attributes["strength"] == 0, edges.points[:, 0] == 0)


def test_a_tight_crop_leaves_the_ground_in_four_corners():
    assert outlined(disc(120, 80, 81)[:, 40:200]) == circles(81)


@pytest.mark.filterwarnings("ignore::shapewave.RepairWarning")
@pytest.mark.parametrize("share", [1, 0.5])
def test_coins(share):
    edges = sw.Shape.from_edges(data.coins())
    found = areas(sw.reconstruct(edges.select(np.random.default_rng(0).random(len(edges)) < share)))
    assert len(found) == 24
    assert 1000 < found[0] < found[-1] < 3300


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
@pytest.mark.parametrize("edges", [False, True])
def test_a_specimen_is_read_without_its_dust_and_pinholes(tmp_path, name, edges):
    rng = np.random.default_rng(0)
    specks = gaussian_filter(binary_dilation(rng.random(X.shape) < 1e-3).astype(float), 0.5)
    tones = 30 + 170 * np.abs(disc(120, 80, 50) - specks) + rng.normal(0, 4, X.shape)
    Image.fromarray(tones.astype(np.uint8)).save(tmp_path / name)
    shape = sw.read(tmp_path / name, edges=edges)
    assert (shape.boundary is None) == edges
    assert areas(sw.reconstruct(shape)) == circles(50)


@pytest.mark.parametrize("colour", ["red", "yellow", "blue"])
def test_a_coloured_line_neither_cuts_nor_extends_a_silhouette(tmp_path, colour):
    image = Image.fromarray((255 - 255 * disc(120, 80, 50)).astype(np.uint8)).convert("RGB")
    ImageDraw.Draw(image).line([(10, 60), (230, 100)], colour, width=3)
    image.save(tmp_path / "a.jpg")
    (ring,) = sw.read(tmp_path / "a.jpg").boundary.rings
    assert np.abs(np.linalg.norm(ring - [120, 80], axis=1) - 50).max() < 2


@pytest.mark.parametrize("scene", [data.astronaut, data.camera, data.chelsea, data.grass])
def test_a_scene_with_no_plain_ground_is_refused(tmp_path, scene):
    Image.fromarray(scene()).save(tmp_path / "a.jpg")
    with pytest.raises(sw.InputError, match="background"):
        sw.read(tmp_path / "a.jpg")


def test_edges_are_in_the_units_of_their_file(tmp_path):
    import tifffile

    scale = {"imagej": True, "resolution": (2, 0.5), "metadata": {"unit": "mm"}}
    tifffile.imwrite(tmp_path / "a.tif", disc(100, 60, 40).astype(np.float32), **scale)
    edges = sw.read(tmp_path / "a.tif", edges=True)
    assert np.abs(np.linalg.norm(edges.points / [0.5, 2] - [100, 60], axis=1) - 40).max() < 0.1
    assert edges.frame.unit == "mm"


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.ones((9, 9)), "one colour"),
        (np.full((9, 9), np.nan), "missing"),
        (np.ones((9, 9, 9)), "4 channels"),
        ("a.jpg", "read"),
        (np.eye(2), "three rows"),
        (np.random.default_rng(0).normal(size=(99, 99)), "stands out"),
    ],
)
def test_bad_images_name_the_cause(image, cause):
    with pytest.raises(sw.InputError, match=cause):
        sw.Shape.from_edges(image)
