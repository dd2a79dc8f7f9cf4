import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import random_wave

import shapewave as sw
from shapewave import examples
from shapewave.spaces.gram import _cheaper_lattice


def by_pairs(waves):
    return np.array([[a.inner(b) for b in waves] for a in waves])


def test_many_outlines_go_through_the_lattice_and_equal_the_closed_form():
    rng = np.random.default_rng(0)
    fish = examples.fish()
    waves = [
        sw.Wave(
            fish.replace(points=fish.points * rng.uniform(0.8, 1.2, 2)).select(np.arange(0, len(fish), 4)),
            tau=rng.uniform(0.01, 0.02),
            lam=0.1,
            amplitudes=np.exp(1j * rng.normal()),
        )
        for _ in range(40)
    ]
    assert _cheaper_lattice(waves) is not None
    found, expected = sw.gram(waves), by_pairs(waves)
    np.testing.assert_allclose(found, expected, atol=1e-8 * np.abs(expected).max())
    assert np.array_equal(found, sw.gram(waves, workers=1))


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.sampled_from([2, 3]), st.integers(1, 12))
def test_any_waves_give_a_hermitian_positive_matrix(seed, dim, count):
    rng = np.random.default_rng(seed)
    waves = [random_wave(rng, 20, dim) for _ in range(count)]
    found = sw.gram(waves)
    np.testing.assert_allclose(found, by_pairs(waves), atol=1e-8 * np.abs(found).max())
    assert np.array_equal(found, found.conj().T)
    assert np.linalg.eigvalsh(found)[0] > -1e-9 * np.abs(found).max()


def test_waves_of_very_different_scales_need_no_huge_lattice():
    circle = examples.circle()
    waves = [sw.Wave(circle.replace(points=circle.points * size)) for size in (1e-6, 1, 1e6)]
    np.testing.assert_allclose(sw.gram(waves).diagonal(), [wave.norm() ** 2 for wave in waves])


@pytest.mark.parametrize(
    ("waves", "cause"),
    [
        (lambda: [], "one or more"),
        (lambda: [examples.circle()], "similarity"),
        (lambda: [sw.Wave(examples.circle()), sw.Wave(examples.sphere())], "2D and 3D"),
    ],
)
def test_refusals(waves, cause):
    with pytest.raises(sw.InputError, match=cause):
        sw.gram(waves())
