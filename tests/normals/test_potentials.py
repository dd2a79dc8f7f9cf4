import numpy as np
import pytest
from oracles import ball

import shapewave as sw
from shapewave.normals.potentials import Potentials


@pytest.mark.parametrize("dim", [2, 3])
def test_layer_potentials_against_plain_sums(dim):
    rng, count = np.random.default_rng(0), 700
    points = np.zeros((count, 3))
    points[:, :dim] = ball(count, dim, seed=0).points
    points = points[sw.Wave(ball(count, dim, seed=0)).tree.order]
    dipoles, charges, blurs = points / count, rng.uniform(1, 2, count) / count, np.full(count, 0.1)
    offsets = points - points[:, None]
    squares = (offsets**2).sum(axis=2) + blurs**2
    falloff, terms = squares ** (-dim / 2) / (2 * np.pi * (dim - 1)), (offsets * dipoles).sum(axis=2)
    descent = falloff @ dipoles - np.einsum("ij,ijk->ik", dim * terms * falloff / squares, offsets)
    expected = (terms * falloff).sum(axis=1), descent, -np.einsum("ij,ijk->ik", falloff * charges, offsets)
    for found, plain in zip(Potentials(points, dim)(dipoles, charges, blurs), expected, strict=True):
        assert np.linalg.norm(found - plain) < 0.1 * np.linalg.norm(plain)
