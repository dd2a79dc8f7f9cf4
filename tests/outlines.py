"""What the tests of outline formats share."""

import numpy as np
import shapely

import shapewave as sw


def assert_outlines(shape, region, tolerance=1e-3):
    """The points lie on a shapely region's boundary, cover all of it, and have outward normals."""
    size = np.sqrt(region.envelope.area)
    assert shapely.distance(shapely.points(shape.points), region.boundary).max() < tolerance * size
    along = shapely.get_coordinates(shapely.segmentize(region.boundary, size / 20))
    assert shapely.distance(shapely.points(along), shapely.multipoints(shape.points)).max() < size / 30
    assert shapely.contains_xy(region, shape.points - shape.normals * size / 100).mean() > 0.95


def disc(x, y, radius):
    return shapely.Point(x, y).buffer(radius, quad_segs=128)


def read_finite(path):
    assert np.isfinite(sw.read(path).points).all()
