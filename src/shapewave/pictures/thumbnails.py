"""Small pictures of shapes, as the data that the report's page draws."""

from base64 import b64encode

import numpy as np
from scipy.spatial import KDTree

from shapewave.arrays import Floats, bounds, lengths
from shapewave.errors import InputError
from shapewave.geometry.curves import Curves
from shapewave.geometry.shape import Shape
from shapewave.reconstruction.reconstruct import reconstruct
from shapewave.spaces.settings import DEFAULTS
from shapewave.spaces.specimens import merged
from shapewave.wave.wave import Wave

Thumbnail = dict[str, object]

MOST_POINTS = {2: 600, 3: 4000}
LEVELS = 32767
# A point covers this share of the way to its nth nearest neighbour, which leaves no gaps.
COVER = {2: (2, 0.6), 3: (5, 0.75)}


def thumbnail_of_points(shape: Shape, count: int) -> Thumbnail:
    """Up to `count` oriented points, each to be drawn as a stroke or a disc across its normal."""
    if shape.normals is None:
        return thumbnail_of_matched(shape)
    weights = np.full(len(shape), 1 / len(shape))
    points, normals, _ = merged(shape.points, shape.normals, weights, count, DEFAULTS).atoms(0)
    return _covering(points, normals)


def thumbnail_of_matched(shape: Shape, values: Floats | None = None) -> Thumbnail:
    """Every point, or a dot for each landmark, coloured by values from −1 to 1."""
    if shape.normals is None:
        thumbnail = _packed(shape.points) | {"dots": True}
    else:
        thumbnail = _covering(shape.points, shape.normals)
    return thumbnail if values is None else thumbnail | {"values": np.rint(100 * values).astype(int).tolist()}


def _covering(points: Floats, normals: Floats) -> Thumbnail:
    nth, share = COVER[points.shape[1]]
    gaps = KDTree(points).query(points, [min(nth + 1, len(points))])[0]
    return _packed(points, normals * share * np.minimum(gaps, 3 * np.median(gaps)))


def thumbnail_of_wave(wave: Wave) -> Thumbnail | None:
    """Its boundary, or None if it has none."""
    try:
        boundary = reconstruct(wave)
    except InputError:
        return None
    if isinstance(boundary, Curves):
        return _packed(boundary.vertices) | {"offsets": boundary.offsets.tolist(), "rings": boundary.n_rings}
    count = MOST_POINTS[3]
    return thumbnail_of_points(Shape.from_mesh(boundary.vertices, boundary.faces, n_points=count), count)


def _packed(points: Floats, *vectors: Floats) -> Thumbnail:
    """Rows of 16-bit numbers in base 64, in steps of `unit` from `centre`."""
    centre = bounds(points).mean(axis=0)
    rows = np.hstack([points - centre, *vectors])
    unit = np.abs(rows).max() / LEVELS
    return {
        "rows": b64encode(np.rint(rows / unit).astype("<i2").tobytes()).decode(),
        "centre": centre.tolist(),
        "unit": unit,
        "radius": np.abs(points - centre).max() if len(centre) == 2 else lengths(points - centre).max(),
    }
