"""Whatever points come in, the answer is a result or an InputError."""

import numpy as np
import pytest
from oracles import ball, topology

import shapewave as sw

SEEDS = 28


def awkward_shape(seed, dim):
    rng = np.random.default_rng(seed)
    count = rng.choice([3, 4, 5, 7, 12, 20, 40, 90, 250])
    points = [
        lambda: rng.normal(size=(count, dim)),
        lambda: rng.integers(0, 4, (count, dim)),
        lambda: ball(count, dim, seed=seed).points * 10.0 ** rng.uniform(-3, 0, dim),
        lambda: np.outer(rng.random(count), rng.normal(size=dim)),
        lambda: rng.normal(size=(count, dim)) * 1e-6 + rng.normal(size=(3, dim))[rng.integers(0, 3, count)],
        lambda: np.vstack([ball(count - 1, dim).points, np.full(dim, 1e5)]),
        lambda: rng.normal(size=(count, dim)).cumsum(axis=0),
    ][seed % 7]()
    normals = [None, rng.normal(size=(count, dim)), np.ones((count, dim))][rng.integers(3)]
    return sw.Shape(points, normals)


@pytest.mark.filterwarnings("ignore::shapewave.RepairWarning")
@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("job", ["reconstruct", "normals", "register"])
def test_awkward_points(dim, job):
    answered = 0
    for seed in range(SEEDS):
        shape = awkward_shape(seed, dim)
        try:
            if job == "reconstruct":
                boundary = sw.reconstruct(shape)
                assert np.isfinite(boundary.vertices).all()
                assert (
                    dim == 2
                    or isinstance(boundary, sw.Curves)
                    or (topology(boundary)[2] == 0) == boundary.closed
                )
            elif job == "normals":
                np.testing.assert_allclose(np.linalg.norm(sw.estimate_normals(shape).normals, axis=1), 1)
            else:
                model = ["rigid", "similarity", "anisotropic", "affine"][seed % 4]
                fit = sw.register(shape, awkward_shape(seed + seed % 3, dim), model=model)
                assert np.isfinite(fit.moved.points).all()
                assert 0 <= fit.overlap <= 1
            answered += 1
        except sw.InputError:
            continue
    assert answered > SEEDS / 2
