import numpy as np
import pytest
from scipy.spatial import cKDTree

from shapewave.runtime.settings import using
from shapewave.spatial.neighbours import nearest
from shapewave.spatial.tree import build_tree

rng = np.random.default_rng(0)
CLOUDS = {
    "random": rng.random((9000, 3)),
    "lattice": np.indices((20, 20, 20)).reshape(3, -1).T.astype(float),
    "repeats": rng.random((30, 2)).repeat(200, axis=0),
    "scales": rng.normal(size=(6000, 2)) * 10.0 ** rng.integers(-6, 6, (6000, 1)),
    "few": rng.random((12, 3)),
}


@pytest.mark.parametrize("name", CLOUDS)
@pytest.mark.parametrize("k", [1, 6, 17])
def test_neighbours_match_scipy_however_the_queries_are_split(name, k):
    points = CLOUDS[name]
    tree = build_tree(points)
    rows, distances = nearest(tree, points, k)
    expected = cKDTree(points).query(points, range(1, rows.shape[1] + 1))[0]
    np.testing.assert_allclose(distances, expected, rtol=1e-12)
    np.testing.assert_allclose(np.linalg.norm(points[rows] - points[:, None], axis=2), expected, rtol=1e-12)
    assert np.diff(np.sort(rows), axis=1).all()
    with using(workers=1):
        backwards = nearest(tree, points[::-1], k)
    np.testing.assert_array_equal(backwards[0][::-1], rows)
    np.testing.assert_array_equal(backwards[1][::-1], distances)
