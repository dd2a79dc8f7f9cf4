"""Deterministic samples and clusters of points."""

import heapq

import numpy as np
from scipy.spatial import KDTree

from shapewave.arrays import Floats, Ints
from shapewave.kernels.tree import build_tree

ROUNDS = 10


def even_sample(points: Floats, count: int, *, workers: int | None) -> Ints:
    """Up to `count` rows that follow the points' density, in an order that ignores the one they came in."""
    total, dim = points.shape
    # An arbitrary skew breaks the ties that lattices and symmetric shapes have.
    skewed = points @ (np.eye(dim) + np.sin(np.arange(1, 1 + dim**2)).reshape(dim, dim) / 7)
    order = np.argsort(skewed[:, 0])
    order = order[build_tree(skewed[order], workers=workers).order]
    count = min(count, total)
    return np.asarray(order[(2 * np.arange(count) + 1) * total // (2 * count)])


def k_means(features: Floats, count: int) -> tuple[Floats, Ints]:
    """The clusters' means and each row's cluster. A cluster may end with no rows."""
    means = _bisected(features, count)
    for _ in range(ROUNDS):
        owners = KDTree(means).query(features)[1]
        np.add.at(means, owners, features)  # the old mean counts as a member, so that none is undefined
        means /= 1 + np.bincount(owners, minlength=count)[:, None]
    return means, owners


def _bisected(features: Floats, count: int) -> Floats:
    """The means that result from cutting the most scattered cluster across its long axis, again and again."""
    heap = [(0.0, 0, features)]
    for step in range(1, count):
        members = heapq.heappop(heap)[2]
        offsets = members - members.mean(axis=0)
        along = offsets @ np.linalg.eigh(offsets.T @ offsets)[1][:, -1]
        cut = np.clip((along < 0).sum(), 1, len(along) - 1)
        for side, part in enumerate(np.split(members[np.argsort(along)], [cut])):
            scatter = len(part) * part.var(axis=0).sum() if len(part) > 1 else -1.0
            heapq.heappush(heap, (-scatter, 2 * step + side, part))
    return np.array([members.mean(axis=0) for *_, members in heap])
