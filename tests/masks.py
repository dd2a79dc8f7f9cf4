"""A mask for the tests of image formats, and ways to compare what is read with it."""

import numpy as np
from scipy.spatial import KDTree

import shapewave as sw
from shapewave import examples

MASK = np.pad(examples.gear_mask(size=80), [(0, 20), (30, 0)])
GREY = MASK.astype(np.uint8) * 255
VOLUME = np.zeros((6, 8, 9), dtype=np.uint8)
VOLUME[:3, 1:5, 2:7] = VOLUME[1:5, 1:3, 2:4] = 255


def assert_outlines(shape, mask, within=1e-9, spacing=None):
    truth = sw.Shape.from_mask(mask, spacing=spacing)
    assert shape.frame.size == truth.frame.size
    assert np.allclose(shape.frame.spacing, truth.frame.spacing)
    gaps, nearest = KDTree(truth.points).query(shape.points)
    assert max(gaps.max(), KDTree(shape.points).query(truth.points)[0].max()) <= within
    assert (shape.normals * truth.normals[nearest]).sum(axis=1).mean() > 0.95
