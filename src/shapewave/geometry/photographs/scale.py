"""The resolution at which a picture's edges stand clear of its noise. Pictures are float32 [channel, row, col]."""

import numpy as np
from PIL import Image
from scipy import ndimage

from shapewave.arrays import Array, Bools

MOST_PIXELS, FEWEST_PIXELS = 4e6, 4e3  # that are worked on
CLEAR = 7.0  # the strongest edges over the ground's grain; noise alone gives 1.6
WORTHWHILE = 1.05  # the gain in that ratio that pays for a coarser picture
STRONGEST, GRAIN = 0.998, 0.9  # quantiles of the slopes: all of them, and those on the rim
SPARSEST = 6.0  # median slopes: anything steeper on the rim is an object's edge, and not grain
RIM = 0.04  # of each side: the band that is taken to be mostly ground


def at_edge_scale(picture: Array) -> Array:
    """The picture, reduced by half octaves until its edges are clear, or are at their clearest."""
    size = np.array(picture.shape[1:])
    zoom = min(1.0, np.sqrt(MOST_PIXELS / size.prod()))
    best, clearest = picture, 0.0
    while True:
        reduced = resized(picture, np.ceil(size * zoom).astype(int))
        strongest, grain = strongest_and_grain(slopes_of(smoothed(reduced)))
        clearness = strongest / grain if grain else np.inf
        if clearness >= WORTHWHILE * clearest:
            best, clearest = reduced, clearness
        zoom /= np.sqrt(2)
        if clearness > CLEAR or size.prod() * zoom**2 < FEWEST_PIXELS:
            return best


def strongest_and_grain(slopes: Array) -> tuple[float, float]:
    """The slopes of the objects' edges, and of the ground's noise and texture."""
    median, high = np.quantile(slopes[rim(slopes.shape)], [0.5, GRAIN])
    return float(np.quantile(slopes, STRONGEST)), float(min(high, SPARSEST * median))


def resized(picture: Array, size: Array | tuple[int, ...]) -> Array:
    """Linear interpolation, which averages when it reduces. The picture's corners stay in place."""
    if tuple(size) == picture.shape[1:]:
        return picture
    channels = (Image.fromarray(channel) for channel in picture)
    return np.array([channel.resize((size[1], size[0]), Image.Resampling.BILINEAR) for channel in channels])


def smoothed(picture: Array) -> Array:
    return np.asarray(ndimage.gaussian_filter(picture, 0.8, axes=(-2, -1), mode="nearest"))


def slopes_of(picture: Array) -> Array:
    """The gradient's length, over all channels."""
    return np.asarray(np.hypot(*map(norms, np.gradient(picture, axis=(1, 2)))))


def norms(picture: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("c...,c...->...", picture, picture)))


def rim(size: tuple[int, ...]) -> Bools:
    rows, cols = np.ceil(np.multiply(size, RIM)).astype(int)
    band = np.ones(size, bool)
    band[rows:-rows, cols:-cols] = False
    return band
