"""Queries far from a large wave, which cylinders speed up."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

import shapewave as sw
from shapewave.wave.backends.cpu import atoms


def bumpy(dim, count, rng):
    normals = rng.normal(size=(count, dim))
    normals /= np.linalg.norm(normals, axis=1)[:, None]
    return normals * (1 + 0.2 * np.sin(3 * normals[:, :1])), normals


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("place", [0, 4.5e6])
def test_cylinders_leave_out_no_term_that_matters(dim, place, monkeypatch):
    monkeypatch.setattr(atoms, "MANY", 0)
    rng = np.random.default_rng(0)
    points, x = bumpy(dim, 3001, rng)[0] + place, rng.normal(size=(500, dim)) + place
    wanted = -1e-3 * logsumexp(-cdist(x, points) / 1e-3, axis=1)
    np.testing.assert_allclose(sw.smooth_distance(points, x, width=1e-3), wanted, atol=1e-11)


@pytest.mark.parametrize("dim", [2, 3])
def test_a_far_query_takes_hardly_more_terms_from_ten_times_the_atoms(dim):
    def terms(count):
        rng = np.random.default_rng(0)
        wave = sw.Wave(sw.Shape(*bumpy(dim, count, rng)))
        return wave.atoms.at_points(rng.uniform(-1.5, 1.5, (count // 4, dim))).terms / count

    assert terms(120_000) < 1.6 * terms(12_000)
