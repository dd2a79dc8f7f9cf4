"""Soft matches between all the points of two small sets, for many placements of the first.

One-to-one matchings are summed by loopy belief propagation (Williams and Lau 2014).
"""

import numpy as np

from shapewave.arrays import Arrays, Floats
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.elementary import exponential

LOOPS = 1.2  # Bethe's count misses about LOOPS·q(1 − q) a point, in logs, where 1/q points can swap places


@inline
def _offer(odds: Floats, claims: Floats, totals: Floats, offers: Floats) -> float:
    """One source point's odds for each target point, given the others' claims. Returns one plus their sum."""
    total = 1.0
    for j in range(len(odds)):
        offers[j] = odds[j] / max(totals[j] - claims[j], 1.0)
        total += offers[j]
    return total


@inline
def _propagate(odds: Floats, claims: Floats, totals: Floats, offers: Floats, sweeps: int) -> float:
    """Convert odds to the probabilities of a one-to-one matching. Returns the rows' part of Bethe's log Z."""
    claims[:] = 0.0
    for _ in range(sweeps):
        for i in range(len(odds)):
            mine, claimed = odds[i], claims[i]
            total = _offer(mine, claimed, totals, offers)
            for j in range(len(totals)):
                claim = mine[j] / max(total - offers[j], 1.0)
                totals[j] += claim - claimed[j]
                claimed[j] = claim
    log_sum = 0.0
    for i in range(len(odds)):
        mine = odds[i]
        total = _offer(mine, claims[i], totals, offers)
        product, purity = total, 0.0
        for j in range(len(totals)):
            mine[j] = offers[j] / total
            purity += mine[j] * mine[j]
            product *= max(total - offers[j], 1.0) / total
        log_sum += np.log(product) + LOOPS * purity * ((1 - 1 / total) ** 2 - purity)
    return log_sum


@kernel
def match_softly(fits: Arrays, target: Floats, sweeps: int, out: Arrays, start: int, stop: int) -> None:
    """Match placements (b, m, 3) to a target (3, n). A pair's odds against no match are peak·exp(−r²/2σ²).

    Writes each source point's sums (b, m, 5) of probability times 1, r² and the offset to the target, and the
    log of the odds summed over all matchings. Where `exclusive`, a source point takes one target point at most,
    by that many `sweeps` of belief propagation.
    """
    (moved, variances, peaks, exclusive), (sums, log_sums) = fits, out
    m, n = moved.shape[1], target.shape[1]
    odds, claims, totals, offers = np.empty((m, n)), np.empty((m, n)), np.empty(n), np.empty(n)
    xs, ys, zs = target[0], target[1], target[2]
    for b in range(start, stop):
        rate, peak = -0.5 / variances[b], peaks[b]
        for i in range(m):
            x, y, z, mine = moved[b, i, 0], moved[b, i, 1], moved[b, i, 2], odds[i]
            for j in range(n):
                mine[j] = peak * exponential(rate * ((xs[j] - x) ** 2 + (ys[j] - y) ** 2 + (zs[j] - z) ** 2))
        totals[:] = 1.0
        if exclusive[b]:
            log_sums[b] = _propagate(odds, claims, totals, offers, sweeps)
            offers[:] = 1.0
        else:
            log_sums[b] = 0.0
            for i in range(m):
                for j in range(n):
                    totals[j] += odds[i, j]
            for j in range(n):
                offers[j] = 1 / totals[j]
        for j in range(n):
            log_sums[b] += np.log(totals[j])
        for i in range(m):
            x, y, z, mine = moved[b, i, 0], moved[b, i, 1], moved[b, i, 2], odds[i]
            mass = square = along_x = along_y = along_z = 0.0
            for j in range(n):
                share, dx, dy, dz = mine[j] * offers[j], xs[j] - x, ys[j] - y, zs[j] - z
                mass += share
                square += share * (dx * dx + dy * dy + dz * dz)
                along_x += share * dx
                along_y += share * dy
                along_z += share * dz
            sums[b, i, 0], sums[b, i, 1] = mass, square
            sums[b, i, 2], sums[b, i, 3], sums[b, i, 4] = along_x, along_y, along_z
