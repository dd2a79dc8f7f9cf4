"""A fitted shape space."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from shapewave.arrays import Floats, bounds, longest_side
from shapewave.errors import InputError, holding_warnings
from shapewave.geometry.shape import Shape
from shapewave.pictures.camera import camera
from shapewave.pictures.fields import draw_wave
from shapewave.pictures.gallery import cells, inset
from shapewave.pictures.layers import Drawable, Layer
from shapewave.pictures.scene import draw_scene
from shapewave.pictures.style import BLUE, add_legend, colors_by_label, need_flat
from shapewave.reconstruction.reconstruct import reconstruct
from shapewave.spaces.basis import Basis
from shapewave.spaces.dictionary import ShapeDictionary
from shapewave.spaces.pca import ShapePCA

OUTLINE = 0.11  # an outline's size, as a share of the scores' range
MOST_OUTLINES = 40

Labels = Iterable[object] | None


def draw_space(ax: Axes, model: object, labels: Labels, components: tuple[int, int], **view: Any) -> None:
    need_flat(ax, "a shape space")
    if not isinstance(model, Basis):
        raise InputError(f"cannot draw a {type(model).__name__}")
    if not hasattr(model, "scores_"):
        raise InputError(f"fit the {type(model).__name__} before drawing it")
    if isinstance(model, ShapeDictionary):
        for cell, wave in zip(cells(ax, len(model.coefficients_)), model.waves_, strict=True):
            draw_wave(cell, wave)
    elif isinstance(model, ShapePCA):
        _draw_scores(ax, model, labels, components, **view)


def draw_differences(ax: Axes, tests: Any, **view: Any) -> None:
    """A ShapeAnova's mean, coloured by how far apart the groups lie. Its p value is in the title."""
    if tests.points is None:
        raise InputError("there is no map: it needs groups, and a model of matched points")
    scale = ScalarMappable(Normalize(0, tests.differences.max()), "viridis")
    colors = np.asarray(scale.to_rgba(tests.differences, bytes=True))[:, :3]
    draw_scene(ax, [Layer(Shape(tests.points, attributes={"color": colors}))], **view)
    ax.figure.colorbar(scale, ax=ax, shrink=0.8, label="difference, as a share of the size")
    ax.set_title(f"least p {tests.point_p.min():.3f}, corrected for all places")


def _draw_scores(ax: Axes, model: ShapePCA, labels: Labels, components: tuple[int, int], **view: Any) -> None:
    """Every training shape as a dot, and as a small picture where there is room."""
    count, known = len(model.scores_), range(max(2, model.n_components_))
    if np.shape(components) != (2,) or any(k not in known for k in components):
        raise InputError(f"components takes two of the {model.n_components_} components, counted from 0")
    colors, legend = colors_by_label([""] * count if labels is None else labels, count)
    # Shapes that vary in fewer than two ways lie on a line, or in one place.
    chosen = np.array(components, int)
    scores = np.pad(model.scores_, [(0, 0), (0, 2)])[:, chosen]
    shares = np.pad(model.explained_variance_ratio_, (0, 2))[chosen]
    box = bounds(scores)
    size = OUTLINE * (longest_side(box) or 1)
    shown = _well_apart(scores, size)
    rest = np.setdiff1d(np.arange(count), shown)
    ax.scatter(
        scores[rest, 0], scores[rest, 1], s=12, color=[colors[row] for row in rest] or BLUE, linewidths=0
    )
    ax.update_datalim(box + 0.5 * size * np.array([[-1], [1]]))
    ax.autoscale_view()
    ax.set_aspect("equal")
    ax.set_xlabel(f"component {chosen[0] + 1} ({shares[0]:.0%} of the variance)")
    ax.set_ylabel(f"component {chosen[1] + 1} ({shares[1]:.0%})")
    layers = [Layer(_outline(model, row), colors[row]) for row in shown]
    if layers[0].dim == 3:
        _, view["up"], view["view"] = camera(layers, **view)
    for row, layer in zip(shown, layers, strict=True):
        draw_scene(inset(ax, scores[row], size), [layer], **view)
    add_legend(ax, legend)


def _well_apart(scores: Floats, size: float) -> list[int]:
    """Rows whose pictures do not overlap, the most extreme first."""
    rows, gaps = [int(np.abs(scores).max(axis=1).argmax())], np.full(len(scores), np.inf)
    while len(rows) < MOST_OUTLINES:
        gaps = np.minimum(gaps, np.abs(scores - scores[rows[-1]]).max(axis=1))
        if gaps.max() < 0.9 * size:
            break
        rows.append(int(gaps.argmax()))
    return rows


def _outline(model: ShapePCA, row: int) -> Drawable:
    """A training shape in the aligned frame. The model keeps its atoms, but not their order."""
    shape = Shape(*model.span_.specimens.atoms(row)[:2])
    if model.basis_ == "landmarks":
        return Shape(shape.points)
    try:
        with holding_warnings():  # of our drawing, not their data
            return reconstruct(shape) if shape.dim == 2 else shape
    except InputError:
        return shape
