import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebpts1, chebvander

from shapewave.wave.chebyshev import sum_series, terms_for


@pytest.mark.parametrize("low", [-1, 0.2])  # the second leaves some halves empty
def test_halved_boxes_keep_a_plane_wave(low):
    radians, points = np.array([15.0, 9, 12]), np.random.default_rng(0).uniform(low, 1, (20_000, 3))
    x, y, z = (
        np.linalg.solve(chebvander(chebpts1(n), n - 1), np.exp(1j * turn * chebpts1(n)))
        for turn, n in zip(radians, terms_for(radians), strict=True)
    )
    series = np.einsum("i,j,k", x, y, z)
    found = sum_series(np.array([series.real, series.imag]), radians, points) @ [1, 1j]
    np.testing.assert_allclose(found, np.exp(1j * points @ radians), atol=1e-10)
