"""What `sw.plot` draws, judged by pixels and artists."""

import subprocess
import sys
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import rgb_to_hsv, to_hex
from matplotlib.figure import Figure
from PIL import Image

import shapewave as sw
from shapewave import examples
from shapewave.pictures.camera import camera
from shapewave.pictures.figures import figure_of, save_picture
from shapewave.pictures.layers import layer_of
from shapewave.pictures.notebook import png_of

UTM = np.array([500_000.0, 4_500_000.0, 300.0])
RED, BLUE = [255, 0, 0], [0, 0, 255]


def axis(**options):
    return Figure(figsize=(3, 3), dpi=80).add_subplot(**options)


def pixel(ax, *place):
    """The colour that a viewer sees at a place in the data."""
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    x, y = ax.transData.transform(place).astype(int)
    return np.asarray(canvas.buffer_rgba())[::-1][y, x, :3].astype(int)


def image(item, **options):
    return np.asarray(sw.plot(item, axis(), **options).images[0].get_array()).astype(int)


def mesh(vertices, faces, **attributes):
    vertices = np.array(vertices, float)
    support = np.ones(len(vertices))
    return sw.Mesh(
        vertices=vertices, faces=np.array(faces), support=support, closed=False, attributes=attributes
    )


def shifted_fit(shape):
    matrix = np.eye(shape.dim + 1)
    matrix[0, -1] = -5
    source = sw.Affine(matrix).inverse()(shape)
    return sw.Registration(
        source=source, target=shape, transform=sw.Affine(matrix), overlap=1, rmse=0, confidence=1
    )


def test_points_keep_their_colours_and_normals_at_map_coordinates():
    circle = examples.circle(40)
    points = circle.points + UTM[:2]
    points[5] = np.nan
    colors = np.where(circle.points[:, :1] > 0, RED, BLUE)
    ax = sw.plot(sw.Shape(points, 7 * circle.normals, attributes={"color": colors}), axis())
    dots, arrows = ax.collections
    assert np.array_equal(dots.get_offsets(), np.delete(points, 5, axis=0))
    assert np.allclose(dots.get_facecolors()[:, :3], np.delete(colors, 5, axis=0) / 255)
    assert np.allclose(np.column_stack([arrows.U, arrows.V]), 0.07 * (arrows.get_offsets() - UTM[:2]))
    ax.figure.draw_without_rendering()
    assert any(label.get_text().startswith("4500000") for label in ax.get_yticklabels())


def test_curves_are_filled_except_in_their_holes():
    ax = sw.plot(sw.reconstruct(examples.fish()), axis())
    assert pixel(ax, 0, 0.4)[1] < 240
    assert pixel(ax, -0.15, 0).min() == pixel(ax, 0.7, 0.6).min() == 255


def test_a_wave_shows_phase_as_hue_and_magnitude_as_brightness():
    ax = sw.plot(sw.Wave(examples.circle(), tau=0.04, lam=0.05), axis())
    third = 0.05 * 2 * np.pi / 3
    inside, on, outside = (rgb_to_hsv(pixel(ax, x, 0) / 255) for x in (1 - third, 1, 1 + third))
    assert min(on[0], 1 - on[0]) < 0.1
    assert (outside[0], inside[0]) == pytest.approx((1 / 3, 2 / 3), abs=0.1)
    assert on[2] > 0.95 > outside[2] > 0.3
    assert pixel(ax, 0, 0).max() < 5


def test_a_ridge_thinner_than_a_pixel_is_still_whole():
    ax = sw.plot(sw.Wave(examples.circle(20_000)), axis())
    assert min(pixel(ax, np.cos(angle), np.sin(angle)).max() for angle in range(4)) > 120


def test_slices():
    wave = sw.Wave(examples.torus())
    ax = sw.plot(wave, axis(), plane="x", at=1.0)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("y, at x = 1", "z")
    assert pixel(ax, 0, 0.4).max() > 200 > 20 > pixel(ax, 0, 0).max()
    ax = sw.plot(sw.SignedDistance(examples.torus(1000)), axis())
    inside, outside = pixel(ax, 1, 0), pixel(ax, 0, 0)
    assert ax.get_xlabel() == "x, at z = 0"
    assert inside[2] > inside[0] + 30
    assert outside[0] > outside[2] + 30


@pytest.mark.parametrize("faces", [[[0, 1, 2], [3, 4, 5]], [[3, 4, 5], [0, 1, 2]]])
def test_crossing_triangles_hide_each_other_pixel_by_pixel(faces):
    rising, falling = [[-2, -1, -2], [2, -1, 2], [0, 2, 0]], [[-2, -1, 2], [2, -1, -2], [0, 2, 0]]
    ax = sw.plot(mesh(rising + falling, faces, color=np.repeat([RED, BLUE], 3, axis=0)), axis(), view="z")
    assert (pixel(ax, 0.5, 0).argmax(), pixel(ax, -0.5, 0).argmax()) == (0, 2)
    assert pixel(ax, 1.8, 1.8).min() == 255


@pytest.mark.parametrize("oriented", [True, False])
def test_a_sphere_is_solid_lit_from_the_upper_left_and_the_same_anywhere(oriented):
    sphere = examples.sphere(8000)
    sphere = sphere if oriented else sphere.replace(normals=None)
    ax = sw.plot(sphere, axis(), view="z")
    assert pixel(ax, -0.4, 0.5).sum() > pixel(ax, 0.5, -0.6).sum() + 150
    here = image(sphere)
    assert np.mean(here[..., 3] > 0) == pytest.approx(np.pi / 4 / 1.05**2, abs=0.03)
    far = sphere.select(np.append(np.arange(8000), 0))
    far = far.replace(points=np.vstack([sphere.points + UTM, [np.nan, 0, np.inf]]))
    assert np.abs(image(far) - here).mean() < 0.1


def test_far_dots_are_darker():
    ax = sw.plot([[0, 0, 0], [1, 1, 1]], axis(), view="z")
    assert pixel(ax, 1, 1).sum() > pixel(ax, 0, 0).sum() + 100


def test_view_and_up():
    sphere = examples.sphere()
    halves = sphere.replace(attributes={"color": np.where(sphere.points[:, :1] > 0, RED, BLUE)})
    for options, place, channel in [
        ({"view": "x"}, (0, 0), 0),
        ({"view": (-3, 0, 0)}, (0, 0), 2),
        ({"view": "-y"}, (0.5, 0), 0),
        ({"view": "y"}, (0.5, 0), 2),
        ({"view": "z", "up": "-x"}, (0, 0.5), 2),
    ]:
        assert pixel(sw.plot(halves, axis(), **options), *place).argmax() == channel


def test_a_scan_is_seen_from_its_front_and_wrong_normals_are_dark():
    sphere = examples.sphere()
    cap = sphere.select(sphere.points[:, 1] > 0.3)
    usual, behind = (pixels[pixels[..., 3] > 0, :3].mean() for pixels in (image(cap), image(cap, view="-y")))
    assert usual > 1.3 * behind


def test_normals_in_3d_stick_out():
    plain, spiky = (image(examples.sphere(), normals=normals) for normals in (False, True))
    assert not (plain[..., 0] > plain[..., 2]).any()
    assert ((spiky[..., 0] > spiky[..., 2]) & (plain[..., 3] == 0)).sum() > 100


@pytest.mark.parametrize("points", [[[1, 2, 3]], [[1, 2, 3]] * 4, [[0, 0, 0], [1, 0, 0]]])
def test_very_few_points(points):
    assert image(points)[..., 3].any()
    assert image(sw.Shape(points, np.full(np.shape(points), np.nan)), normals=True)[..., 3].any()


def test_3d_axes():
    ax = sw.plot([examples.sphere(100), mesh(np.eye(3), [[0, 1, 2]])], axis(projection="3d"), view="y")
    assert [type(artist).__name__ for artist in ax.collections] == ["Path3DCollection", "Poly3DCollection"]
    assert (ax.elev, ax.azim) == (0, 90)


def test_lists_have_a_colour_each_and_names_stay_text():
    names = ["_first", r"$\nope$", "bad\udcff"]
    shapes = [examples.circle(20).replace(name=name) for name in names]
    ax = sw.plot(shapes, axis())
    assert len({to_hex(dots.get_facecolor()[0]) for dots in ax.collections}) == 3
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [*names[:2], "bad\ufffd"]
    grid = sw.plot(shapes, axis(), grid=True)
    assert [cell.get_title() for cell in grid.child_axes][:2] == names[:2]
    for drawn in (ax, grid):
        drawn.figure.draw_without_rendering()


def test_a_registration_before_and_after():
    fit = shifted_fit(examples.circle())
    before, after = figure_of(fit).axes
    assert np.allclose(before.collections[1].get_offsets(), fit.source.points)
    assert np.allclose(after.collections[1].get_offsets(), fit.target.points)
    fit = shifted_fit(examples.sphere(500))
    widths = [image([fit], before=before, view="z").shape for before in (True, False)]
    assert [round(columns / rows) for rows, columns, _ in widths] == [3, 1]


def test_a_scan_that_was_not_placed_is_drawn_only_before():
    fit = shifted_fit(examples.circle())
    before, after = figure_of([fit, replace(fit, overlap=0.0, confidence=0.0)]).axes
    assert len(after.collections) == len(before.collections) - 1


@pytest.mark.parametrize("side", [1, -1])
def test_a_room_is_seen_from_in_front_of_its_wall(side):
    corners = np.array([[0, 0, 0], [6, 0, 0], [0, 3, 0], [0, 0, 1]]) * [1, side, 1]
    room = mesh(corners, np.array([[0, 1, 2], [0, 3, 1]])[:, ::side])
    assert (camera([layer_of(room)])[2, 1:] * [side, 1] > 0).all()


def test_shape_spaces():
    shapes = [examples.aircraft(kind, seed) for kind in ("delta", "swing") for seed in range(4)]
    pca = sw.ShapePCA(workers=1).fit(shapes)
    ax = sw.plot(pca, axis(), labels=[shape.label for shape in shapes], components=(0, 2))
    ax.figure.draw_without_rendering()
    outlines = [
        ax.transData.inverted().transform(cell.bbox.get_points()).mean(axis=0) for cell in ax.child_axes
    ]
    places = np.vstack([outlines, ax.collections[0].get_offsets()])
    assert np.allclose(places[places[:, 0].argsort()], pca.scores_[pca.scores_[:, 0].argsort()][:, [0, 2]])
    assert len({to_hex(cell.collections[0].get_color()[0]) for cell in ax.child_axes}) == 2
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["delta", "swing"]
    assert len(sw.plot(sw.ShapePCA(workers=1).fit(shapes[:1]), axis()).child_axes) == 1
    assert len(sw.plot(sw.ShapeDictionary(3, workers=1).fit(shapes), axis()).child_axes) == 3
    for options in ({"labels": ["one"]}, {"components": (0, 99)}):
        with pytest.raises(sw.InputError, match=next(iter(options))):
            sw.plot(pca, axis(), **options)


@pytest.mark.parametrize(
    ("item", "options", "message"),
    [
        ([], {}, "no points"),
        ([[np.nan, 0]], {}, "no finite"),
        ([examples.circle(), examples.sphere()], {}, "2D and 3D"),
        ([examples.circle(), sw.Wave(examples.circle())], {}, "in a list"),
        (examples.circle(), {"color": "reddish"}, "colour"),
        (examples.sphere(), {"view": "front"}, "view is"),
        (examples.sphere(), {"view": "z", "up": "-z"}, "one line"),
        (sw.Wave(examples.sphere()), {"plane": "w"}, "plane is"),
        (sw.Wave(examples.circle()), {"at": 0}, "this is 2D"),
        (sw.ShapePCA(), {}, "fit the"),
    ],
)
def test_refusals(item, options, message):
    with pytest.raises(sw.InputError, match=message):
        sw.plot(item, axis(), **options)


@pytest.mark.parametrize(
    ("extension", "start"), [(".png", b"\x89PNG"), (".SVG", b"<?xml"), (".pdf", b"%PDF")]
)
def test_files(extension, start):
    file = BytesIO()
    save_picture(file, extension, sw.reconstruct(examples.circle()), over=examples.circle(), title=r"$\nope$")
    assert file.getvalue().startswith(start)


def test_the_input_lies_with_curves_and_beside_a_mesh_at_one_scale():
    (ax,) = figure_of(sw.reconstruct(examples.circle()), over=examples.circle(30)).axes
    assert len(ax.collections[1].get_offsets()) == 30
    left, right = figure_of(mesh(np.eye(3), [[0, 1, 2]]), over=examples.sphere(), size=3).axes
    assert pixel(left, -0.7, -0.5).max() < pixel(right, -0.7, -0.5).min() == 255
    assert (left.get_xlim(), left.get_ylim()) == (right.get_xlim(), right.get_ylim())


def test_notebook_pictures():
    circle = examples.circle()
    for item in (sw.Wave(circle), sw.SignedDistance(circle), shifted_fit(circle)):
        pixels = np.asarray(Image.open(BytesIO(item._repr_png_())).convert("RGB"), int)
        assert (pixels[..., 0] > pixels[..., 2] + 50).sum() > 500
    assert png_of(sw.Shape([[np.nan, 0]])).startswith(b"\x89PNG")


def test_pyplot_is_loaded_only_when_no_axis_is_given():
    script = """
import sys, matplotlib, shapewave as sw
from shapewave.pictures.notebook import png_of
png_of([[0, 0], [1, 1]])
assert not {"matplotlib.pyplot", "sklearn"} & set(sys.modules)
matplotlib.use("agg")
assert sw.plot([[0, 0], [1, 1]]) is matplotlib.pyplot.gca()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
