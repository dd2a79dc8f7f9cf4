"""What the tests of outline formats share."""

import time
import warnings
from contextlib import suppress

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


def assert_survives_damage(path, alphabet=bytes(range(256)), trials=120):
    """Cut short or with bytes changed, the file is read or refused, and quickly."""
    data, rng = path.read_bytes(), np.random.default_rng(7)
    for trial in range(trials):
        damaged = bytearray(data if trial % 6 else data[: rng.integers(len(data))])
        for place in rng.integers(len(data), size=trial % 6 and rng.integers(1, 4)):
            damaged[place] = alphabet[rng.integers(len(alphabet))]
        path.write_bytes(damaged)
        start = time.process_time()
        with suppress(sw.InputError), warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            assert np.isfinite(sw.read(path).points).all()
        assert time.process_time() - start < 3
