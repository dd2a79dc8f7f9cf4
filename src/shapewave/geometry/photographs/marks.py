"""Coloured lines that were drawn over a picture."""

import numpy as np
from scipy import ndimage
from skimage.filters import threshold_otsu

from shapewave.arrays import Array
from shapewave.geometry.photographs.scale import norms

FOREIGN = 10.0  # times the objects' own spread of hue
VISIBLE = 0.06  # of their contrast
WIDEST, SHORTEST = 0.03, 2  # of the picture's side, and in such widths


def without_marks(difference: Array) -> Array:
    """A picture less its ground, with thin strokes of a hue that the objects lack filled in from beside them."""
    if len(difference) == 1:
        return difference
    contrast = norms(difference)
    colours = difference[:, contrast >= threshold_otsu(contrast)]
    tone = np.median(colours, axis=1)
    if not tone.any():
        return difference

    def off_tone(values: Array) -> Array:
        return norms(np.cross(tone / norms(tone), values, axisb=0, axisc=0))

    foreign = off_tone(difference) > max(FOREIGN * np.median(off_tone(colours)), VISIBLE * norms(tone))
    width = int(WIDEST * np.sqrt(foreign.size)) // 2 * 2 + 9
    patches = ndimage.maximum_filter(ndimage.minimum_filter(foreign, width), 2 * width + 1)
    strokes, _ = ndimage.label(ndimage.maximum_filter(foreign, 3) & ~patches)
    lengths = [max(side.stop - side.start for side in box) for box in ndimage.find_objects(strokes)]
    marks = (np.array([0, *lengths]) > SHORTEST * width)[strokes]
    if not marks.any() or marks.all():
        return difference
    rows, cols = ndimage.distance_transform_edt(marks, return_distances=False, return_indices=True)
    return np.asarray(difference[:, rows, cols])
