"""scikit-learn's conventions, beside the argument names that the manual gives."""

import numpy as np
import pytest
from saved.make import aircraft

import shapewave as sw

SHAPES = aircraft(range(2))


@pytest.mark.parametrize("kind", [sw.ShapePCA, sw.ShapeDictionary, sw.ShapeIndex])
@pytest.mark.parametrize("name", ["shapes", "X"])
def test_transforms_take_their_argument_by_either_name(kind, name):
    model = kind()
    fitted = model.fit_transform(**{name: SHAPES}, y=None)
    np.testing.assert_array_equal(model.transform(**{name: SHAPES}), model.transform(SHAPES))
    np.testing.assert_allclose(fitted, model.transform(SHAPES), atol=1e-3)


def test_set_output_is_still_offered():
    assert sw.ShapePCA(2).set_output(transform="default").fit_transform(SHAPES).shape == (4, 2)


@pytest.mark.parametrize("name", ["labels", "y"])
def test_labels_go_by_either_name(name):
    assert sw.ShapeClassifier().fit(SHAPES, **{name: [7, 7, 3, 3]}).predict(SHAPES).tolist() == [7, 7, 3, 3]
    with pytest.raises(sw.InputError, match="only one"):
        sw.ShapeClassifier().fit(SHAPES, [1, 1, 2, 2], y=[2, 2, 1, 1])
