"""Fig. 3 of Corring and Rangarajan: closed curves from linear combinations of closed curves."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from shapewave.arrays import bounds, longest_side
from shapewave.geometry.shape import Shape
from shapewave.pictures.flat import draw_flat
from shapewave.pictures.layers import Layer
from shapewave.pictures.style import new_figure
from shapewave.reconstruction.reconstruct import reconstruct
from shapewave.spaces.pca import ShapePCA

N_TRAINING = 25
PIXELS = 240


def figure_three(families: Sequence[Sequence[Shape]]) -> Figure:
    """Each family's first 25 outlines make a basis. The rest are projected on it, for a curve and a density."""
    n_unseen = len(families[0]) - N_TRAINING
    figure = new_figure(2.3 * n_unseen, 4.6 * len(families))
    for part, family in zip(figure.subfigures(len(families), squeeze=False).flat, families, strict=True):
        model = ShapePCA(N_TRAINING - 1).fit(family[:N_TRAINING])
        part.suptitle(
            f"Unseen {family[0].label} outlines (dots) from {model.n_components_} components of "
            f"{N_TRAINING} others: the closed curve, and the density"
        )
        for (above, below), shape in zip(part.subplots(2, n_unseen).T, family[N_TRAINING:], strict=True):
            wave = model.project(shape)
            draw_flat(above, [Layer(reconstruct(wave)), Layer(shape)])
            steps = np.linspace(-0.58, 0.58, PIXELS) * longest_side(shape.points)
            xs, ys = np.add.outer(bounds(shape.points).mean(axis=0), steps)
            density = np.abs(wave.grid(xs, ys).T) ** 2
            # Thin tips, where two sides add up, would take the whole scale.
            below.pcolormesh(xs, ys, density, cmap="Blues", vmax=1.5 * np.quantile(density, 0.99))
            for axes in (above, below):
                axes.set(aspect="equal", xlim=xs[[0, -1]], ylim=ys[[0, -1]])
                axes.set_axis_off()
    return figure
