"""Downsampling, principal axes and nesting."""

import numpy as np
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import ball, rotation

from shapewave.spatial.axes import PrincipalAxes
from shapewave.spatial.containment import nesting, ring_windings
from shapewave.spatial.downsampling import at_random, evenly_spaced, strided, voxel_groups

seeded = settings(derandomize=True, deadline=None, max_examples=30, database=None)
seeds = st.integers(0, 2**32 - 1)


@seeded
@given(st.integers(1, 3000), st.integers(1, 3000))
def test_samples_are_distinct_rows_within_their_limit(count, most):
    for rows in evenly_spaced(count, most), at_random(count, most):
        assert len(set(rows) & set(range(count))) == min(count, most)
    assert min(count, most) / 2 <= len(np.arange(count)[strided(count, most)]) <= most


@seeded
@given(seeds, st.sampled_from([2, 3, 6]))
def test_points_share_a_voxel_only_if_they_share_a_cell(seed, dim):
    points = np.random.default_rng(seed).normal(size=(300, dim))
    (firsts, groups), cells = voxel_groups(points, 0.7), np.floor(points / 0.7)
    np.testing.assert_array_equal(cells[firsts[groups]], cells)
    assert len(firsts) == len(np.unique(cells, axis=0))


@seeded
@given(seeds, st.sampled_from([2, 3]))
def test_canonical_axes_follow_the_pose(seed, dim):
    rng = np.random.default_rng(seed)
    points, matrix = rng.exponential(size=(500, dim)) * [3, 2, 1][:dim], rotation(rng, dim)
    axes = PrincipalAxes.of(points).canonical()
    np.testing.assert_allclose(PrincipalAxes.of(points @ matrix.T + 5).canonical(), matrix @ axes, atol=1e-9)
    np.testing.assert_allclose(
        np.cov((points @ axes).T, ddof=0), np.diag(PrincipalAxes.of(points).variances), atol=1e-9
    )


@seeded
@given(seeds)
def test_windings_agree_with_shapely(seed):
    rng = np.random.default_rng(seed)
    ring, x = ball(30, 2).points * rng.uniform(0.2, 1, (30, 1)), rng.uniform(-1, 1, (200, 2))
    inside = shapely.contains_xy(shapely.Polygon(ring), x)
    np.testing.assert_array_equal(ring_windings(ring, x), inside)
    np.testing.assert_array_equal(ring_windings(np.vstack([ring, ring])[::-1], x), -2 * inside)


def test_nesting_gives_depths_and_innermost_parents():
    rings = [ball(40, 2, radius, (x, 0)).points for radius, x in [(1, 2), (9, 0), (4, 3), (1, -5), (1, 20)]]
    depths, parents = nesting(
        rings, lambda i, others: ring_windings(rings[i], np.array(rings)[others, 0]) > 0
    )
    assert (depths.tolist(), parents.tolist()) == ([2, 0, 1, 1, 0], [2, -1, 1, 1, -1])
