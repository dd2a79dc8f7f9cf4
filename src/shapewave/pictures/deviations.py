"""A scan coloured by its deviations, and their histogram."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from shapewave.arrays import Bools, Floats, lengths, longest_side, unit
from shapewave.geometry.foreign import rows_of
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.shape import Shape
from shapewave.inspection import Comparison, largest_regions
from shapewave.pictures.camera import Direction, camera
from shapewave.pictures.layers import layer_of
from shapewave.pictures.scene import draw_scene
from shapewave.pictures.style import INK, STONE, new_figure
from shapewave.spatial.neighbours import nearest_one
from shapewave.spatial.tree import build_tree

BINS = 60
REGIONS = 20  # among which a defect is sought
SPREAD = 15  # median deviations to the end of the scale: ten standard deviations of normal noise


def draw_deviations(
    ax: Axes,
    gap: Comparison,
    *,
    view: Direction | None = None,
    up: Direction | None = None,
    tolerance: float | None = None,
) -> None:
    """With a colour bar. In 3D it faces the largest defect, unless `view` says otherwise."""
    scale, distances = _scale(gap, tolerance), gap.distances
    colors = np.asarray(scale.to_rgba(distances, bytes=True))[:, :3]
    scan = gap.scan if isinstance(gap.scan, Shape | Mesh) else Shape(gap.scan.vertices)
    scan = scan.replace(attributes={"color": colors})
    if isinstance(scan, Shape):  # a few distant outliers would shrink the part to a dot
        reach = max(np.nanquantile(np.abs(distances), 0.99), _size(gap) / 4)
        shown = np.abs(distances) <= reach
        scan, distances = scan.select(shown), distances[shown]
    layers = [layer_of(scan)]
    reference = gap.reference.boundary
    if scan.dim == 2:
        layers.insert(0, layer_of(reference or gap.reference, STONE))
    elif reference:
        points, limit = layers[0].points, scale.get_clim()[1]
        _, feet, rows = reference.solid._proximity(points)
        normals = unit(reference.solid._area_vectors[rows])
        # Lit as the reference is, so that noise does not speckle the colours.
        if isinstance(scan, Shape):
            layers = [layer_of(scan.replace(normals=normals))]
        own = ~_is_clutter(points, feet) & np.isfinite(distances)
        if view is None:
            regions = largest_regions(points, np.abs(distances) > limit / 2, REGIONS)
            defects = (rows for rows in regions if own[rows].mean() > 0.5)
            # With no defect, it faces the side that was scanned.
            facing = normals[next(defects, own)]
            view = facing.sum(axis=0) / max(len(facing), 1) + 0.25 * camera(layers)[2]
        # The reference stands behind the scan, where it fills the gaps between the points.
        depth = -distances[own].min(initial=-limit)
        behind = reference.vertices - 2 * depth * camera(layers, view, up)[2]
        layers.append(layer_of(reference.replace(vertices=behind), "0.8"))
    draw_scene(ax, layers, view=view, up=up)
    label, extend = ("deviation, negative inside", "both") if gap.signed else ("distance", "max")
    ax.figure.colorbar(scale, ax=ax, shrink=0.8, label=label, extend=extend)


def deviation_figure(gap: Comparison, width: float, tolerance: float | None = None) -> Figure:
    figure = new_figure(width, 0.45 * width)
    left, right = figure.subplots(1, 2, width_ratios=[3, 2])
    draw_deviations(left, gap, tolerance=tolerance)
    scale = _scale(gap, tolerance)
    clipped = gap.distances[np.isfinite(gap.distances)].clip(*scale.get_clim())
    counts, edges = np.histogram(clipped, BINS, scale.get_clim())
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
    label = "deviation" if gap.signed else "distance"
    if max(-low, high) > edges[-1]:
        label += "; an end bar counts all beyond it"
    right.set(title=title, xlabel=label, ylabel="points")
    return figure


def _scale(gap: Comparison, tolerance: float | None) -> ScalarMappable:
    """To twice the tolerance, or else a little past the noise, so that no outlier can wash a dent out."""
    sizes = np.abs(gap.distances)
    largest = float(np.nanmax(sizes)) or 1.0
    limit = (
        2 * tolerance
        if tolerance and tolerance < np.inf
        else min(SPREAD * float(np.nanmedian(sizes)), largest) or largest
    )
    colors = colormaps["coolwarm" if gap.signed else "viridis"].with_extremes(bad="0.5")
    return ScalarMappable(Normalize(-limit * gap.signed, limit), colors)


def _size(gap: Comparison) -> float:
    points = rows_of(gap.reference.boundary or gap.reference)
    return float(longest_side(points[np.isfinite(points).all(axis=1)]))


def _is_clutter(points: Floats, feet: Floats) -> Bools:
    """A defect is the scan's nearest part to the reference under it. A table or an outlier mostly is not."""
    return np.asarray(lengths(points - feet) > 1.5 * nearest_one(build_tree(points), feet)[1])
