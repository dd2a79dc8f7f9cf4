"""Fewer rows to stand for many. In a k-d tree's order, a systematic sample is a stratified one."""

import numpy as np

from shapewave.arrays import Floats, Ints, bounds


def strided(count: int, most: int) -> slice:
    """A systematic sample of at most `most` rows, as a view."""
    return slice(0, count, 1 + (count - 1) // most)


def evenly_spaced(count: int, most: int) -> Ints:
    """A systematic sample of exactly `most` rows, or all of them."""
    most = min(count, most)
    return (2 * np.arange(most) + 1) * count // (2 * most)


def at_random(count: int, most: int) -> Ints:
    """A fixed random sample, for rows in an order that a stride would alias with."""
    return np.random.default_rng(0).permutation(count)[:most]


def voxel_groups(points: Floats, size: float) -> tuple[Ints, Ints]:
    """The first row in each occupied cell of a grid, and each row's cell."""
    indices = np.floor(points / size).clip(-(2**20), 2**20 - 1)  # so that three pack into one integer
    extents = np.ptp(bounds(indices), axis=0).astype(np.int64) + 1
    keys = indices.astype(np.int64) @ np.cumprod([1, *extents[:-1]])
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    return firsts, groups
