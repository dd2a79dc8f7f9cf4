import numpy as np
import pytest
from families import leaf, lump
from oracles import rotation

import shapewave as sw
from shapewave.spaces.rotation_search import best_rotations, maximise_overlap
from shapewave.spaces.settings import DEFAULTS
from shapewave.spaces.specimens import as_specimens


def solid(dim):
    return leaf() if dim == 2 else lump()


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("dim", [2, 3])
def test_a_rotated_copy_is_found(dim, mirror):
    rng = np.random.default_rng(dim)
    rotations = np.array([rotation(rng, dim) * ([-1] + [1] * (dim - 1) if mirror else 1) for _ in range(4)])
    one = as_specimens([solid(dim)]).standardised()
    found, overlaps = best_rotations(one, one[np.zeros(4, int)].moved(rotations), mirror)
    np.testing.assert_allclose(found[0], rotations, atol=0.01)
    np.testing.assert_allclose(overlaps, 1, atol=0.005)


@pytest.mark.parametrize("dim", [2, 3])
def test_the_overlap_is_eq_7_and_the_ascent_ends_at_its_peak(dim):
    first = as_specimens([solid(dim)]).standardised().downsampled(100)
    second = first.moved(np.diag([1.2, 0.9, 1][:dim]))
    (found,), (overlap,) = maximise_overlap(
        first, second, np.array([[0, 0]]), np.eye(dim)[None], DEFAULTS.sigma, 12
    )

    def eq_7(matrix):
        a, b = (
            sw.Wave(
                sw.Shape(*side.atoms(0)[:2]),
                tau=DEFAULTS.sigma**2,
                lam=DEFAULTS.lam,
                amplitudes=side.weights[0],
            )
            for side in (first.moved(matrix), second)
        )
        return a.inner(b).real / (a.norm() * b.norm())

    assert overlap == pytest.approx(eq_7(found), rel=2e-6)
    for angle in (-1e-3, 1e-3):
        nudge = np.eye(dim)
        nudge[:2, :2] = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
        assert eq_7(nudge @ found) < overlap


@pytest.mark.parametrize("dim", [2, 3])
def test_downsampling_ignores_pose_and_row_order(dim):
    rng = np.random.default_rng(1)
    shape = solid(dim)
    shape = shape.replace(points=shape.points + rng.normal(0, 1e-5, shape.points.shape))  # no exact ties
    move = sw.Affine.from_parts(3 * rotation(rng, dim), 7.0)
    both = as_specimens([shape, move(shape).select(rng.permutation(len(shape)))]).downsampled(50)
    np.testing.assert_allclose(move(both.points[0]), both.points[1], atol=1e-8)
    np.testing.assert_allclose(both.weights[0], both.weights[1], atol=1e-10)
