"""A fitted ShapePCA as one HTML page that needs nothing else. The page's own files are in page/."""

import json
from collections.abc import Sequence
from functools import partial
from importlib.resources import files
from string import Template

import numpy as np

from shapewave.errors import holding_warnings
from shapewave.geometry.shape import Shape
from shapewave.geometry.transform import Affine
from shapewave.kernels.jobs import spread
from shapewave.pictures.sketches import MOST_POINTS, Sketch, sketch_of_points, sketch_of_wave
from shapewave.spaces.pca import ShapePCA
from shapewave.wave.wave import Wave

N_MODES = {2: 5, 3: 3}
DEVIATIONS = (-2, -1, 1, 2)
N_WORST = {2: 10, 3: 5}
POINTS_IN_ALL = 800_000  # shared among the specimens' sketches, to keep the page light
FEWEST_POINTS = {2: 100, 3: 300}


def pca_report(model: ShapePCA, shapes: Sequence[Shape], *, title: str) -> str:
    """`shapes` are those that the model was fitted to, with normals."""
    dim = shapes[0].dim
    count = int(np.clip(POINTS_IN_ALL // len(shapes), FEWEST_POINTS[dim], MOST_POINTS[dim]))
    posed = list(zip(model.poses_, shapes, strict=True))
    worst = np.argsort(-model.residuals_, kind="stable")[: N_WORST[dim]]
    modes = range(min(N_MODES[dim], model.n_components_))
    with holding_warnings():  # of our drawing, not their data
        data = {
            "title": title,
            "dim": dim,
            "keep": [model.keep] if isinstance(model.keep, str) else list(model.keep),
            "mirror": bool(model.mirror),
            "names": [shape.name for shape in shapes],
            "labels": [shape.label for shape in shapes],
            "sizes": model.sizes_.tolist(),
            "mirrored": model.mirrored_.tolist(),
            "residuals": model.residuals_.tolist(),
            "scores": [[float(f"{score:.4g}") for score in scores] for scores in model.scores_.T],
            "variance": model.explained_variance_ratio_.tolist(),
            "specimens": spread(partial(_sketch_in_pose, count=count), posed, model.workers, "drawing"),
            "mean": sketch_of_wave(model.mean_),
            "deviations": DEVIATIONS,
            "modes": [_sketches([model.mode(k, step) for step in DEVIATIONS], model.workers) for k in modes],
            "worst": worst.tolist(),
            "fits": _sketches(model.inverse_transform(model.scores_[worst]), model.workers),
        }
    return Template(_part("report.html")).substitute(
        style=_part("report.css"),
        script="\n".join(map(_part, ["sketch.js", "scatter.js", "report.js"])),
        data=json.dumps(data, separators=(",", ":")).replace("<", r"\u003c"),  # no name can end the script
    )


def _sketch_in_pose(posed: tuple[Affine, Shape], count: int) -> Sketch:
    pose, shape = posed
    return sketch_of_points(pose(shape), count)


def _sketches(waves: Sequence[Wave], workers: int | None) -> list[Sketch | None]:
    return spread(sketch_of_wave, waves, workers, "drawing")


def _part(name: str) -> str:
    return (files("shapewave.pictures") / "page" / name).read_text(encoding="utf-8")
