"""Which pixels of a photograph are objects: those that differ from its ground by half of their own contrast."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from shapewave.arrays import Array, Bools
from shapewave.errors import InputError
from shapewave.geometry.photographs.ground import ground_of, usual_contrast
from shapewave.geometry.photographs.marks import without_marks
from shapewave.geometry.photographs.scale import at_edge_scale, norms, resized, rim, slopes_of, smoothed
from shapewave.geometry.sampling.masks import check_size

FAINTEST = 0.25  # of the usual contrast: the least that an object has
NOISE = 6.0  # times the ground's contrast: likewise
THROUGH = 0.2  # of the usual contrast: under this, the ground shows through a hole
DUST = 0.01, 0.001  # a speck or a pinhole is under both: shares of the largest object, and of the picture


@dataclass(frozen=True, eq=False)
class Figure:
    """Arrays [row, col] at the scale of the picture's edges."""

    size: tuple[int, ...]  # the picture's own rows and columns
    contrast: Array  # with the ground, as a share of the picture's range
    margin: Array  # positive in the objects, and passing through zero at their edges
    reach: int  # from the middle of an edge to its ends
    clutter: float  # as for the ground

    @classmethod
    def of(cls, image: ArrayLike) -> Figure:
        picture = _channels(np.asarray(image))
        size, picture = picture.shape[1:], at_edge_scale(picture)
        ground, seen, clutter = ground_of(smoothed(picture))
        contrast = norms(smoothed(without_marks(picture - ground)))
        usual = usual_contrast(contrast)
        faintest = max(FAINTEST * usual, NOISE * np.median(contrast[seen]))
        reach = _edge_width(contrast, usual)
        margin = contrast - np.maximum(ndimage.maximum_filter(contrast, 2 * reach + 1) / 2, faintest)
        # A dim streak beside a bright one is under half of it, yet is no inlet of the ground.
        closed = ndimage.grey_closing(margin > 0, 2 * reach + 1)
        streaks = closed & ndimage.minimum_filter(contrast > faintest, 3)
        inside = _whole_objects((margin > 0) | streaks, contrast < THROUGH * usual)
        if not inside.any():
            raise InputError("nothing in the image stands out from its background")
        margin = np.where(inside == (margin > 0), margin, np.where(inside, usual, -usual))
        return cls(size, contrast, margin, reach, clutter)

    @property
    def mask(self) -> Bools:
        """At the picture's own size."""
        return np.asarray(resized(self.margin[None], self.size)[0] > 0)


def _channels(image: Array) -> Array:
    """Float32 [channel, row, col] from 0 to 1. Of a picture with transparency, only that."""
    if image.dtype.kind not in "biuf" or image.ndim not in (2, 3) or image.shape[2:] > (4,) or not image.size:
        raise InputError(
            "an image is an array [row, col] or [row, col, channel] of numbers, with up to 4 channels, "
            f"not {image.dtype} of shape {image.shape}; for a file, use read(path, edges=True)"
        )
    check_size(image.shape[:2])
    if min(image.shape[:2]) < 3:
        raise InputError("an image needs three rows and three columns to have edges")
    channels = np.moveaxis(np.atleast_3d(image), 2, 0)
    if len(channels) in (2, 4):
        channels = channels[-1:] if channels[-1].min() < channels[-1].max() / 2 else channels[:-1]
    low, high = float(channels.min()), float(channels.max())
    if not np.isfinite(high - low):
        raise InputError("the image has missing or infinite values")
    if (channels == channels[:, :1, :1]).all():
        raise InputError("the image is all one colour")
    return np.stack([((channel - low) / (high - low)).astype(np.float32) for channel in channels])


def _edge_width(contrast: Array, usual: float) -> int:
    """The pixels over which the contrast rises, at its slope half way up."""
    upper = contrast > usual / 2
    slopes = slopes_of(contrast[None])[upper != ndimage.minimum_filter(upper, 3)]
    widest = min(contrast.shape) / 4
    return int(np.ceil(min(widest, usual / np.median(slopes)) if slopes.any() else widest))


def _whole_objects(inside: Bools, like_ground: Bools) -> Bools:
    """Without dust or a scan's margins, and with only the holes that the ground shows through."""
    parts, areas = _parts(inside)
    dust = min(DUST[0] * areas.max(), DUST[1] * inside.size)
    gaps, _ = ndimage.label(~inside)
    shown = np.bincount(gaps[like_ground & ~inside], minlength=gaps.max() + 1)
    is_open = shown > np.maximum(dust, np.bincount(gaps.ravel()) / 2)
    parts, areas = _parts(~is_open[gaps])
    in_rim = np.bincount(parts[rim(parts.shape)], minlength=len(areas))
    return np.asarray(((areas > dust) & (areas > in_rim))[parts])


def _parts(inside: Bools) -> tuple[Array, Array]:
    """Each pixel's part, and each part's area. Part 0 is the rest, and has none."""
    parts, _ = ndimage.label(inside, np.ones((3, 3)))
    return parts, np.bincount(parts[inside], minlength=1)
