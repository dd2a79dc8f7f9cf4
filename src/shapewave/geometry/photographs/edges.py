"""A figure's edges as oriented points, placed within a pixel as by Devernay (1995)."""

from itertools import product

import numpy as np
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from shapewave.arrays import Array, Floats, Ints, dots, lengths, unit
from shapewave.errors import InputError
from shapewave.geometry.photographs.figure import Figure
from shapewave.geometry.sampling.rows import Rows

FAINTEST = 0.15  # of the usual strength: a weaker crest is the noise in a gap
LINK, ALIKE = 2.0, 0.85  # pixels between neighbours on an edge, and the cosine between their normals
SHORTEST = 5  # points: fewer are a speck that touches the outline


def edge_rows(figure: Figure) -> Rows:
    """In the picture's pixels, with y up. Where the figure ends without an edge there is a gap."""
    inside, pixel = figure.margin > 0, np.divide(figure.size, figure.margin.shape)
    down, across = (ndimage.sobel(figure.contrast, axis, mode="nearest") / 8 for axis in (0, 1))
    in_rows = _crests(inside, down, across, figure.reach)
    in_columns = _crests(inside.T, across.T, down.T, figure.reach)[:, ::-1]
    places = np.vstack([in_rows, in_columns])
    slopes = [ndimage.map_coordinates(slope, places.T, float, order=1) for slope in (down, across)]
    gradients = np.column_stack(slopes) / pixel
    strengths = lengths(gradients)
    clear = strengths * strengths.sum() > FAINTEST * strengths @ strengths
    clear &= _chain_lengths(places, unit(gradients)) >= SHORTEST
    if not clear.any():
        raise InputError("nothing in the image stands out from its background")
    cuts, outward = _cuts(inside)
    places, normals = np.vstack([places[clear], cuts]), np.vstack([-unit(gradients[clear]), outward])
    points = ((places + 0.5) * pixel)[:, ::-1] * [1, -1] + [0, figure.size[0]]
    return Rows(
        points, normals[:, ::-1] * [1, -1], {"strength": np.pad(strengths[clear], (0, len(cuts)))}, None
    )


def _chain_lengths(places: Floats, normals: Floats) -> Ints:
    """For each point, the number that smooth links join it to."""
    first, second = KDTree(places).query_pairs(LINK, output_type="ndarray").T
    alike = dots(normals[first], normals[second]) > ALIKE
    links = coo_array((alike[alike], (first[alike], second[alike])), shape=(len(places),) * 2)
    _, chains = connected_components(links, directed=False)
    return np.asarray(np.bincount(chains)[chains])


def _cuts(inside: Array) -> tuple[Floats, Floats]:
    """Places (row, col) where the picture's border cuts the figure, and their normals."""
    places, normals = [], []
    for axis, side in product((0, 1), (-1, 1)):
        last = (inside.shape[axis] - 1) * (side > 0)
        along = np.flatnonzero(inside.take(last, axis))
        places.append(np.insert(along[:, None].astype(float), axis, last + side / 2, axis=1))
        normals.append(np.tile(side * np.eye(2)[axis], (len(along), 1)))
    return np.vstack(places), np.vstack(normals)


def _crests(inside: Array, down: Array, across: Array, reach: int) -> Floats:
    """The steepest place (row, col) near each change of `inside` along a row, for edges that cross rows squarely."""
    rows, cols = np.nonzero(inside[:, 1:] != inside[:, :-1])
    inward = np.where(inside[rows, cols], -1, 1)[:, None]
    near = (cols[:, None] + np.arange(-reach, reach + 2)).clip(0, inside.shape[1] - 1)
    rise, other = across[rows[:, None], near] * inward, down[rows[:, None], near]
    slopes = np.hypot(rise, other, dtype=float)
    before, here, after = slopes[:, :-2], slopes[:, 1:-1], slopes[:, 2:]
    is_crest = (here > before) & (here >= after) & (rise[:, 1:-1] > 0)
    nearness = 1 / (1 + (np.arange(1 - reach, reach + 1) - 0.5) ** 2)
    each, best = np.arange(len(rows)), (here * is_crest * nearness).argmax(axis=1)
    found = is_crest[each, best] & (rise >= np.abs(other))[each, best + 1]
    before, here, after = (np.log(side[each, best][found] + 1e-30) for side in (before, here, after))
    cols = near[each, best + 1][found]
    # A blurred step's slope is a Gaussian, whose logarithm is a parabola.
    shifts = (after - before) / (4 * here - 2 * (before + after))
    return np.unique(np.column_stack([rows[found], cols + shifts]), axis=0)
