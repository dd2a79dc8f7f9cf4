"""A registration before and after, and the paper's Fig. 2."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from shapewave.arrays import Floats, lengths
from shapewave.geometry.shape import Shape
from shapewave.pictures.figures import ACCENT, INK, new_figure
from shapewave.registration.result import Registration
from shapewave.registration.trials import NOISE_LEVELS, PAPER, standardised, trial_errors

MOST_DRAWN = 6000  # points of each shape


def registration_figure(fits: list[Registration]) -> Figure:
    """The target in dark, and each source in a colour."""
    figure = new_figure(10, 5)
    _before_and_after(list(figure.subplots(1, 2)), fits)
    return figure


def figure_two(outline: Shape, *, trials: int) -> Figure:
    """One noisy alignment, over a table of RMS errors beside the paper's."""
    template, rng, cells = standardised(outline)[0], np.random.default_rng(0), []
    for noise, theirs in zip(NOISE_LEVELS, PAPER, strict=True):
        results = [trial_errors(template, template.points, noise, rng) for _ in range(trials)]
        ours = np.sqrt(np.mean([errors**2 for errors, _ in results], axis=0))
        cells.append([f"{noise:g}", *(f"{a:.3f}  ({b:.3f})" for a, b in zip(ours, theirs, strict=True))])
    figure = new_figure(10, 7)
    axes = figure.subplot_mosaic("ab;cc", height_ratios=[3, 1])
    _before_and_after([axes["a"], axes["b"]], [results[0][1]])
    axes["c"].set_axis_off()
    axes["c"].set_title(f"RMS error over {trials} trials a level (the paper's in brackets)")
    axes["c"].table(
        cells, colLabels=["noise", "angle, rad", "scale 1", "scale 2"], loc="center", cellLoc="center"
    )
    return figure


def _before_and_after(axes: list[Axes], fits: list[Registration]) -> None:
    target = _drawn(fits[0].target.points)
    # 3D shapes are seen across the target's two longest axes.
    view = np.eye(2) if target.shape[1] == 2 else np.linalg.eigh(np.cov(target.T))[1][:, [2, 1]]
    for axis, title in zip(axes, ("Before", "After"), strict=True):
        size = float(np.clip(4000 / len(target), 1, 10))
        layers = [(target, INK)]
        for number, fit in enumerate(fits):
            points = _drawn(fit.source.points)
            layers.append(
                (
                    points if title == "Before" else fit.transform(points),
                    ACCENT if len(fits) == 1 else f"C{number}",
                )
            )
        for points, colour in layers:
            axis.scatter(points @ view[:, 0], points @ view[:, 1], s=size, color=colour, linewidths=0)
        axis.set(title=title, xticks=[], yticks=[])
        axis.set_aspect("equal", adjustable="datalim")


def _drawn(points: Floats) -> Floats:
    points = points[:: 1 + len(points) // MOST_DRAWN]
    return points[np.isfinite(lengths(points))]
