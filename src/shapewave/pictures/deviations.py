"""A scan coloured by its deviations, and their histogram."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from shapewave.arrays import lengths, unit
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.shape import Shape
from shapewave.inspection import Comparison
from shapewave.pictures.camera import Direction, camera
from shapewave.pictures.layers import layer_of
from shapewave.pictures.scene import draw_scene
from shapewave.pictures.style import INK, STONE, new_figure

BINS = 60


def draw_deviations(
    ax: Axes, gap: Comparison, *, view: Direction | None = None, up: Direction | None = None
) -> None:
    """With a colour bar. In 3D it is seen from the side of the largest deviation, unless `view` says otherwise."""
    scale = _scale(gap)
    colors = np.asarray(scale.to_rgba(np.nan_to_num(gap.distances), bytes=True))[:, :3]
    scan = gap.scan if isinstance(gap.scan, Shape | Mesh) else Shape(gap.scan.vertices)
    layers = [layer_of(scan.replace(attributes={"color": colors}))]
    reference = gap.reference.boundary
    if scan.dim == 2:
        layers.insert(0, layer_of(reference or gap.reference, STONE))
    elif reference:
        points = layers[0].points
        _, feet, rows = reference.solid._proximity(points)
        normals = unit(reference.solid._area_vectors[rows])
        # Lit as the reference is, so that noise does not speckle the colours.
        if isinstance(layers[0].item, Shape):
            layers = [layer_of(layers[0].item.replace(normals=normals))]
        if view is None:
            view = unit(normals[lengths(points - feet).argmax()]) + 0.25 * camera(layers)[2]
        # The reference stands behind the scan, where it fills the gaps between the points.
        behind = reference.vertices - 2 * scale.get_clim()[1] * camera(layers, view, up)[2]
        layers.append(layer_of(reference.replace(vertices=behind), "0.8"))
    draw_scene(ax, layers, view=view, up=up)
    ax.figure.colorbar(
        scale, ax=ax, shrink=0.8, label="deviation, negative inside" if gap.signed else "distance"
    )


def deviation_figure(gap: Comparison, width: float, tolerance: float | None = None) -> Figure:
    figure = new_figure(width, 0.45 * width)
    left, right = figure.subplots(1, 2, width_ratios=[3, 2])
    draw_deviations(left, gap)
    scale = _scale(gap)
    counts, edges = np.histogram(gap.distances[np.isfinite(gap.distances)], BINS, scale.get_clim())
    middles = (edges[:-1] + edges[1:]) / 2
    colors = scale.to_rgba(middles)
    # Counts on a log scale, or a small dent would vanish beside the sound surface.
    right.bar(middles, counts, np.diff(edges), color=colors, edgecolor=INK, linewidth=0.3, log=True)
    low, high = gap.quantile([0, 1])
    title = f"from {low:.3g} to {high:.3g}, RMS {gap.rms:.3g}"
    if tolerance is not None:
        title += f"\n{gap.share_within(tolerance):.2%} within {tolerance:g}"
        for limit in (-tolerance, tolerance)[not gap.signed :]:
            right.axvline(limit, color=INK, linestyle="--", linewidth=0.8)
    right.set(title=title, xlabel="deviation" if gap.signed else "distance", ylabel="points")
    return figure


def _scale(gap: Comparison) -> ScalarMappable:
    largest = float(np.nanmax(np.abs(gap.distances))) or 1.0
    return ScalarMappable(
        Normalize(-largest * gap.signed, largest), colormaps["coolwarm" if gap.signed else "viridis"]
    )
