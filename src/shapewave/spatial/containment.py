"""Which closed curves or surfaces lie inside which."""

from collections.abc import Callable, Sequence

import numpy as np

from shapewave.arrays import Bools, Floats, Ints, bounds

PAIRS_AT_ONCE = 1_000_000


def nesting(outlines: Sequence[Floats], encloses: Callable[[int, Ints], Bools]) -> tuple[Ints, Ints]:
    """Each part's depth, and the innermost part around it or −1. A part of odd depth is a hole or a cavity.

    `outlines` has each part's vertices. `encloses(part, others)` is asked only about others within its box.
    """
    depths, parents, contents = np.zeros(len(outlines), np.int64), np.full(len(outlines), -1), {}
    if len(outlines) < 2:
        return depths, parents
    low, high = np.array([bounds(vertices) for vertices in outlines]).swapaxes(0, 1)
    by_x = np.argsort(low[:, 0])
    firsts, ends = np.searchsorted(low[by_x, 0], low[:, 0]), np.searchsorted(low[by_x, 0], high[:, 0])
    for part in np.flatnonzero(ends - firsts > 1).tolist():
        others = by_x[firsts[part] : ends[part]]
        others = others[
            ((low[others] >= low[part]) & (high[others] <= high[part])).all(axis=1) & (others != part)
        ]
        if len(others):
            contents[part] = others[encloses(part, others)]
            depths[contents[part]] += 1
    for part in sorted(contents, key=depths.__getitem__):
        parents[contents[part]] = part
    return depths, parents


def ring_windings(ring: Floats, points: Floats) -> Ints:
    """How many times a closed polyline (n, 2) runs counter-clockwise around each point (m, 2)."""
    ends = np.roll(ring, -1, axis=0)
    steps, counts = ends - ring, []
    for block in np.array_split(points, 1 + len(points) * len(ring) // PAIRS_AT_ONCE):
        x, y = block[:, :1], block[:, 1:]
        rises = (ends[:, 1] > y).astype(np.int8) - (ring[:, 1] > y)
        sides = steps[:, 0] * (y - ring[:, 1]) - steps[:, 1] * (x - ring[:, 0])
        counts.append((rises * (rises * sides > 0)).sum(axis=1))
    return np.concatenate(counts)
