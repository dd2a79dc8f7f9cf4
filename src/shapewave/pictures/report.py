"""A fitted ShapePCA as one HTML page that needs nothing else. The page's own files are in page/."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import partial
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from shapewave.arrays import Floats, dots, lengths
from shapewave.errors import holding_warnings
from shapewave.geometry.shape import Shape
from shapewave.geometry.transform import Affine
from shapewave.pictures.thumbnails import (
    MOST_POINTS,
    Thumbnail,
    thumbnail_of_matched,
    thumbnail_of_points,
    thumbnail_of_wave,
)
from shapewave.runtime.jobs import parallel_map
from shapewave.runtime.settings import with_workers
from shapewave.spaces.anova import ShapeAnova
from shapewave.spaces.pca import ShapePCA
from shapewave.spaces.point_span import PointSpan

N_MODES = {2: 5, 3: 3}
DEVIATIONS = 2
READABLE = 0.05  # the RMS displacement, as a share of the size, that a smaller one is magnified towards
N_WORST = {2: 10, 3: 5}
N_CLASSES = 12
POINTS_IN_ALL = 800_000  # shared among the specimens' thumbnails, to keep the page light
FEWEST_POINTS = {2: 100, 3: 300}
SIGNIFICANT = 0.05


@with_workers
def pca_report(
    model: ShapePCA, shapes: Sequence[Shape], *, title: str, tests: ShapeAnova | None = None
) -> str:
    """`shapes` are those that the model was fitted to, with normals unless they are landmarks."""
    dim, labels = shapes[0].dim, [shape.label for shape in shapes]
    count = int(np.clip(POINTS_IN_ALL // len(shapes), FEWEST_POINTS[dim], MOST_POINTS[dim]))
    posed = list(zip(model.poses_, shapes, strict=True))
    worst = np.argsort(-model.outlier_scores_, kind="stable")[: N_WORST[dim]]
    modes = np.sqrt(model.explained_variance_)[:, None] * model.coefficients_
    classes = [label for label, _ in Counter(labels).most_common(N_CLASSES)] if len(set(labels)) > 1 else []
    members = np.array([[label == name for label in labels] for name in classes]).reshape(-1, len(shapes))
    with holding_warnings():  # of our drawing, not their data
        data = {
            "title": title,
            "dim": dim,
            "basis": model.basis_,
            "keep": [model.keep] if isinstance(model.keep, str) else list(model.keep),
            "mirror": bool(model.mirror),
            "names": [shape.name for shape in shapes],
            "labels": labels,
            "sizes": model.sizes_.tolist(),
            "mirrored": model.mirrored_.tolist(),
            "residuals": model.residuals_.tolist(),
            "outliers": model.outlier_scores_.tolist(),
            "scores": [[float(f"{score:.4g}") for score in scores] for scores in model.scores_.T],
            "variance": model.explained_variance_ratio_.tolist(),
            "specimens": parallel_map(partial(_thumbnail_in_pose, count=count), posed, "drawing"),
            "mean": _mean(model),
            "deviations": DEVIATIONS,
            "modes": [_departures(model, DEVIATIONS * np.array([-x, x])) for x in modes[: N_MODES[dim]]],
            "classes": classes,
            "classMeans": _departures(model, members / members.sum(axis=1, keepdims=True) - model.origin_),
            "tests": {name: term._asdict() for name, term in tests.terms.items()} if tests else {},
            "map": _map(model, tests),
            "mapP": None if tests is None or tests.point_p is None else float(tests.point_p.min()),
            "worst": worst.tolist(),
        }
    return Template(_part("report.html")).substitute(
        style=_part("report.css"),
        script="\n".join(map(_part, ["thumbnail.js", "scatter.js", "report.js"])),
        data=json.dumps(data, separators=(",", ":")).replace("<", r"\u003c"),  # no name can end the script
    )


def _mean(model: ShapePCA) -> Thumbnail | None:
    if isinstance(model.span_, PointSpan):
        return thumbnail_of_matched(model.span_.shape(model.origin_))
    return thumbnail_of_wave(model.mean_)


def _departures(model: ShapePCA, changes: Floats) -> dict[str, Any]:
    """The mean after each change to its mixture, and how much those were magnified."""
    span = model.span_
    if not isinstance(span, PointSpan) or not len(changes):
        waves = [span.combination(model.origin_ + change, model.workers) for change in changes]
        return {"gain": 1, "pictures": parallel_map(thumbnail_of_wave, waves, "drawing")}
    mean, shifts = span.shape(model.origin_), np.tensordot(changes, span.specimens.points, 1)
    largest_rms = np.sqrt(dots(shifts, shifts).mean(axis=1).max())
    gain = int(np.clip(READABLE / (largest_rms + 1e-12), 1, 100))
    values = lengths(shifts) if mean.normals is None else dots(shifts, mean.normals)
    values = (values / (np.quantile(np.abs(values), 0.98) + 1e-12)).clip(-1, 1)
    moved = (span.shape(model.origin_ + gain * change) for change in changes)
    return {"gain": gain, "pictures": list(map(thumbnail_of_matched, moved, values, strict=True))}


def _map(model: ShapePCA, tests: ShapeAnova | None) -> Thumbnail | None:
    if not (tests and isinstance(model.span_, PointSpan)):
        return None
    if tests.differences is None or tests.point_p is None:
        return None
    values = tests.differences / (tests.differences.max() + 1e-12) * (tests.point_p <= SIGNIFICANT)
    return thumbnail_of_matched(model.span_.shape(model.origin_), values)


def _thumbnail_in_pose(posed: tuple[Affine, Shape], count: int) -> Thumbnail:
    pose, shape = posed
    return thumbnail_of_points(pose(Shape(shape.points, shape.normals)), count)


def _part(name: str) -> str:
    return (files("shapewave.pictures") / "page" / name).read_text(encoding="utf-8")
