import numpy as np
import pytest

import shapewave as sw
from shapewave import examples
from shapewave.spatial import locality


@pytest.mark.parametrize("shape", [examples.fish(), examples.torus(1500)])
def test_sorting_the_queries_changes_no_result(shape, monkeypatch):
    x = np.random.default_rng(0).uniform(-1, 1, (2000, shape.dim))
    wave, distance = sw.Wave(shape), sw.SignedDistance(shape)
    calls = [wave, wave.normal, distance, lambda x: sw.estimate_normals(shape).normals]
    plain = [call(x) for call in calls]
    monkeypatch.setattr(locality, "WORTH_SORTING", 0)
    steps = [np.linalg.norm(np.diff(p, axis=0), axis=1).mean() for p in (x, locality.Nearby(x, 1).points)]
    assert steps[1] < 0.8 * steps[0]
    for call, expected in zip(calls, plain, strict=True):
        np.testing.assert_array_equal(call(x), expected)
