"""Sets of shapes that vary in known ways."""

import numpy as np
from oracles import rotation

import shapewave as sw

ANGLES = np.linspace(0, 2 * np.pi, 180, endpoint=False)


def outline(*waves, stretch=1.0):
    """The ring r = 1 + Σ a cos(kθ + φ), for waves (k, a, φ)."""
    radii = 1 + sum(a * np.cos(k * ANGLES + phase) for k, a, phase in waves)
    return np.column_stack([stretch * radii * np.cos(ANGLES), radii * np.sin(ANGLES)])


def leaf(lobes=0.1, stretch=1.3, **names):
    """An outline with no symmetry."""
    ring = outline((3, 0.15, 0), (4, 0.08, 1), (5, lobes, 2.5), stretch=stretch)
    return sw.Shape.from_rings([ring], n_points=150).replace(**names)


def lump(stretch=1.0, bump=0.3, seed=0, n=1200):
    """A solid with no symmetry, on a randomly turned spiral of points."""
    heights, angles = 1 - (2 * np.arange(n) + 1) / n, np.arange(n) * np.pi * (3 - 5**0.5)
    rims = np.sqrt(1 - heights**2)
    u = np.column_stack([rims * np.cos(angles), rims * np.sin(angles), heights])
    x, y, z = (u := u @ rotation(np.random.default_rng(seed), 3)).T
    radius = 1 + bump * x * y + 0.25 * z**3 + 0.2 * x**3 + 0.3 * y * y * x
    slope = np.column_stack([bump * y + 0.6 * x * x + 0.3 * y * y, bump * x + 0.6 * x * y, 0.75 * z * z])
    normals = u * (radius + (slope * u).sum(axis=1))[:, None] - slope
    return sw.Affine.from_parts(np.diag([stretch, 1, 1]))(sw.Shape(u * radius[:, None], normals))


def posed(shapes, seed=0):
    """Each turned, scaled and moved at random."""
    rng = np.random.default_rng(seed)
    return [
        sw.Affine.from_parts(rotation(rng, s.dim) * rng.uniform(0.3, 3), rng.normal(0, 20, s.dim))(s)
        for s in shapes
    ]


def mirrored(shape):
    return sw.Affine.from_parts(np.diag([-1.0, 1, 1][: shape.dim]))(shape)
