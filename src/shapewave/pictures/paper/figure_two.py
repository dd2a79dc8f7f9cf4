"""Fig. 2 of Corring and Rangarajan: noisy points aligned by their likelihood."""

import numpy as np
from matplotlib.figure import Figure

from shapewave.geometry.shape import Shape
from shapewave.pictures.registration import draw_before_and_after
from shapewave.pictures.style import new_figure
from shapewave.registration.trials import NOISE_LEVELS, PAPER, standardised, trial_errors


def figure_two(outline: Shape, *, trials: int) -> Figure:
    """One noisy alignment, over a table of RMS errors beside the paper's."""
    template, rng, cells = standardised(outline)[0], np.random.default_rng(0), []
    for noise, theirs in zip(NOISE_LEVELS, PAPER, strict=True):
        results = [trial_errors(template, template.points, noise, rng) for _ in range(trials)]
        ours = np.sqrt(np.mean([errors**2 for errors, _ in results], axis=0))
        cells.append([f"{noise:g}", *(f"{a:.3f}  ({b:.3f})" for a, b in zip(ours, theirs, strict=True))])
    figure = new_figure(10, 7)
    axes = figure.subplot_mosaic("ab;cc", height_ratios=[3, 1])
    draw_before_and_after([axes["a"], axes["b"]], [results[0][1]])
    axes["c"].set_axis_off()
    axes["c"].set_title(f"RMS error over {trials} trials a level (the paper's in brackets)")
    axes["c"].table(
        cells, colLabels=["noise", "angle, rad", "scale 1", "scale 2"], loc="center", cellLoc="center"
    )
    return figure
