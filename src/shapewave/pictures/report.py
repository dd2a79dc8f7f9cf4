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
from shapewave.pictures.thumbnails import MOST_POINTS, Thumbnail, thumbnail_of_points, thumbnail_of_wave
from shapewave.runtime.jobs import parallel_map
from shapewave.runtime.settings import with_workers
from shapewave.spaces.pca import ShapePCA
from shapewave.wave.wave import Wave

N_MODES = {2: 5, 3: 3}
DEVIATIONS = (-2, -1, 1, 2)
N_WORST = {2: 10, 3: 5}
POINTS_IN_ALL = 800_000  # shared among the specimens' thumbnails, to keep the page light
FEWEST_POINTS = {2: 100, 3: 300}


@with_workers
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
            "specimens": parallel_map(partial(_thumbnail_in_pose, count=count), posed, "drawing"),
            "mean": thumbnail_of_wave(model.mean_),
            "deviations": DEVIATIONS,
            "modes": [_thumbnails([model.mode(k, step) for step in DEVIATIONS]) for k in modes],
            "worst": worst.tolist(),
            "fits": _thumbnails(model.inverse_transform(model.scores_[worst])),
        }
    return Template(_part("report.html")).substitute(
        style=_part("report.css"),
        script="\n".join(map(_part, ["thumbnail.js", "scatter.js", "report.js"])),
        data=json.dumps(data, separators=(",", ":")).replace("<", r"\u003c"),  # no name can end the script
    )


def _thumbnail_in_pose(posed: tuple[Affine, Shape], count: int) -> Thumbnail:
    pose, shape = posed
    return thumbnail_of_points(pose(shape), count)


def _thumbnails(waves: Sequence[Wave]) -> list[Thumbnail | None]:
    return parallel_map(thumbnail_of_wave, waves, "drawing")


def _part(name: str) -> str:
    return (files("shapewave.pictures") / "page" / name).read_text(encoding="utf-8")
