"""The mathematics written plainly, and known solids, for tests to compare against."""

import numpy as np

import shapewave as sw


def exponents(wave, x, dtype=np.float64):
    offsets = np.asarray(x, dtype)[..., None, :] - wave.shape.points
    return -(offsets**2).sum(-1) / wave.tau + 1j * (offsets * wave.normals).sum(-1) / wave.lam


def plain_sum(wave, x):
    return np.exp(exponents(wave, x)) @ wave.amplitudes


def random_wave(rng, n, dim, sigma=0.2):
    """Atoms that share nothing: each has its own direction, amplitude and scales."""
    shape = sw.Shape(rng.uniform(-0.5, 0.5, (n, dim)), rng.normal(size=(n, dim)))
    return sw.Wave(
        shape,
        tau=(sigma * rng.uniform(0.7, 1.4, n)) ** 2,
        lam=sigma * rng.uniform(0.5, 3, n),
        amplitudes=rng.normal(size=n) + 1j * rng.normal(size=n),
    )


def ball(n, dim, radius=1.0, centre=0.0, seed=None):
    """A circle or sphere, sampled evenly or, with a seed, at random."""
    if seed is not None:
        normals = np.random.default_rng(seed).normal(size=(n, dim))
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    elif dim == 2:
        angle = 2 * np.pi * np.arange(n) / n
        normals = np.column_stack([np.cos(angle), np.sin(angle)])
    else:
        z, angle = (2 * np.arange(n) + 1) / n - 1, np.pi * (3 - 5**0.5) * np.arange(n)
        normals = np.column_stack([np.sqrt(1 - z * z) * np.cos(angle), np.sqrt(1 - z * z) * np.sin(angle), z])
    return sw.Shape(np.add(centre, radius * normals), normals)


def torus(n, major=1.0, minor=0.35, seed=0):
    u, v = np.random.default_rng(seed).uniform(0, 2 * np.pi, (2, n))
    radial = np.column_stack([np.cos(u), np.sin(u), 0 * u])
    normals = np.cos(v)[:, None] * radial + np.sin(v)[:, None] * [0, 0, 1]
    return sw.Shape(major * radial + minor * normals, normals)


def inverted(shape):
    return shape.replace(normals=-shape.normals)


def joined(*shapes):
    return sw.Shape(np.vstack([s.points for s in shapes]), np.vstack([s.normals for s in shapes]))


def rotation(rng, dim):
    q, _ = np.linalg.qr(rng.normal(size=(dim, dim)))
    q[:, 0] *= np.linalg.det(q)
    return q


def topology(mesh):
    """(parts, Euler number, boundary edges), after checking that the mesh is an oriented manifold."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    n = len(mesh.vertices)
    tails, heads = mesh.faces.ravel(), np.roll(mesh.faces, -1, axis=1).ravel()
    assert (tails != heads).all()
    assert len(np.unique(tails)) == n
    keys = tails * n + heads
    order = np.argsort(keys)
    assert np.diff(keys[order]).all(), "an edge is used twice in one direction"
    twins = order[np.searchsorted(keys[order], heads * n + tails) % len(keys)]
    paired = np.flatnonzero(keys[twins] == heads * n + tails)

    def count(first, second, size):
        return connected_components(coo_array((np.ones(len(first)), (first, second)), (size, size)))[0]

    following = twins[paired] // 3 * 3 + (twins[paired] + 1) % 3
    assert count(paired, following, len(keys)) == n, "a vertex has more than one fan of faces"
    rim = len(keys) - len(paired)
    return count(tails, heads, n), n - (len(keys) + rim) // 2 + len(mesh.faces), rim
