import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import rotation

import shapewave as sw
from shapewave.geometry.flow import Flow, FlowStep
from shapewave.registration.deformable.flowing import following
from shapewave.registration.deformable.pairing import most_overlapping

seeded = settings(derandomize=True, deadline=None, max_examples=10, database=None)


def scrambling(rng, dim):
    """A flow that tries to shuffle some points, which no gentle map could do."""
    points = rng.uniform(-1, 1, (30, dim))
    return Flow(
        sw.Affine.from_parts(2 * rotation(rng, dim), 0.1), following(points, rng.permutation(points), 0, 0.4)
    )


@seeded
@given(st.integers(0, 2**32 - 1), st.sampled_from([2, 3]))
def test_a_flow_never_folds_and_has_an_exact_inverse(seed, dim):
    rng = np.random.default_rng(seed)
    flow, points = scrambling(rng, dim), rng.normal(size=(2000, dim)) * rng.choice([0.4, 9], (2000, 1))
    determinants = np.linalg.det(flow.jacobian(points))
    assert determinants.min() > 0
    assert determinants.max() > 5 * determinants.min()
    np.testing.assert_allclose(flow.inverse()(flow(points)), points, atol=1e-8)


@pytest.mark.parametrize("dim", [2, 3])
def test_its_jacobian_matches_finite_differences_and_it_fades_far_away(dim, tmp_path):
    rng = np.random.default_rng(0)
    flow, points = scrambling(rng, dim), rng.normal(size=(300, dim))
    slopes = [(flow(points + step) - flow(points - step)) / 2e-7 for step in 1e-7 * np.eye(dim)]
    np.testing.assert_allclose(flow.jacobian(points), np.stack(slopes, axis=-1), atol=1e-4)
    np.testing.assert_array_equal(flow(points + 1e3), flow.affine(points + 1e3))
    sw.save(tmp_path / "flow.npz", flow.inverse())
    np.testing.assert_array_equal(sw.load(tmp_path / "flow.npz")(points), flow.inverse()(points))


@pytest.mark.parametrize("shift", [1.0, np.nan])
def test_a_step_that_could_fold_is_refused(shift):
    shifts = np.zeros((7, 7, 1, 3))
    shifts[3, 3, 0, 0] = shift
    with pytest.raises(sw.InputError, match="not to fold"):
        FlowStep(np.zeros(3), 1.0, shifts, 1)


@seeded
@given(st.integers(0, 2**32 - 1), st.integers(1, 400))
def test_pairs_are_the_nearest_in_place_and_normal(seed, count):
    rng = np.random.default_rng(seed)
    queries, atoms = rng.normal(size=(50, 6)), np.cumsum(rng.normal(0, 0.2, (count, 6)), axis=0)
    rows, gaps = most_overlapping(queries, atoms)
    plain = np.linalg.norm(queries[:, None] - atoms, axis=2)
    np.testing.assert_allclose([gaps, plain[np.arange(50), rows]], [plain.min(axis=1)] * 2, rtol=1e-5)
