"""Rigid poses by voting on point pair features (Drost et al. 2010).

A pair's length and three angles do not depend on the pose. Two pairs that agree on them propose a match of
their first points, and a spin: the angle of rotation about the matched normal.
"""

import numpy as np

from shapewave.arrays import Array, Arrays, Floats, Ints
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.vectors import Point, dot, minus, tangents, vector

LENGTHS, ANGLES, SPINS = 48, 15, 32
KINDS = LENGTHS * ANGLES**3
PEAKS = 3  # poses for each voting point
_ANGLE_OF_COSINE = (
    (np.arccos(np.linspace(-1, 1, 1025)) * (ANGLES / np.pi)).clip(0, ANGLES - 1).astype(np.int64)
)


@inline
def _describe(
    points: Floats, normals: Floats, i: int, j: int, u: Point, v: Point, step: float
) -> tuple[int, int]:
    """A pair's kind, or −1, and the spin of its second point about the first's normal."""
    offset, n, m = minus(vector(points, j), vector(points, i)), vector(normals, i), vector(normals, j)
    length = np.sqrt(dot(offset, offset))
    if not 0 < length < LENGTHS * step:
        return -1, 0
    kind = int(length / step)
    for cosine in (dot(offset, n) / length, dot(offset, m) / length, dot(n, m)):
        kind = kind * ANGLES + _ANGLE_OF_COSINE[int(512 * cosine + 512.5)]
    return kind, int(np.arctan2(dot(offset, v), dot(offset, u)) * (SPINS / (2 * np.pi)) + SPINS + 0.5) % SPINS


@kernel
def tabulate_pairs(points: Floats, normals: Floats, step: float) -> tuple[Array, Array]:
    """The pairs of kind k are at offsets[k]:offsets[k + 1], each as (first point)·SPINS + spin."""
    count = len(points)
    kinds, codes = np.empty(count * count, np.int32), np.empty(count * count, np.int32)
    offsets = np.zeros(KINDS + 2, np.int32)
    for i in range(count):
        u, v = tangents(vector(normals, i))
        for j in range(count):
            kind, spin = _describe(points, normals, i, j, u, v, step)
            kinds[i * count + j], codes[i * count + j] = kind, i * SPINS + spin
            offsets[kind + 2] += kind >= 0
    for kind in range(KINDS + 1):
        offsets[kind + 1] += offsets[kind]
    pairs = np.empty(count * count, np.int32)
    for pair in range(count * count):
        if kinds[pair] >= 0:
            pairs[offsets[kinds[pair] + 1]] = codes[pair]
            offsets[kinds[pair] + 1] += 1
    return offsets, pairs


@kernel
def vote(
    sides: Arrays, step: float, spin_step: int, voters: Ints, poses: Floats, start: int, stop: int
) -> None:
    """Write PEAKS poses (3, 4) for each voter, at spins that are multiples of `spin_step`."""
    source, source_normals, target, target_normals, offsets, pairs = sides
    votes = np.empty(len(target) * SPINS, np.float32)
    for voter in range(start, stop):
        i = voters[voter]
        n, (u, v) = vector(source_normals, i), tangents(vector(source_normals, i))
        votes[:] = 0
        for j in range(len(source)):
            kind, spin = _describe(source, source_normals, i, j, u, v, step)
            if kind >= 0 and offsets[kind + 1] > offsets[kind]:
                weight = np.float32(1 / np.sqrt(offsets[kind + 1] - offsets[kind]))  # common kinds say little
                for code in pairs[offsets[kind] : offsets[kind + 1]]:
                    votes[np.uint32(code & -SPINS | (code - spin) & (SPINS - 1))] += weight
        for peak in range(PEAKS):
            best = 0
            for place in range(0, len(votes), spin_step):
                best = place if votes[place] > votes[best] else best
            match, angle = best // SPINS, best % SPINS * (2 * np.pi / SPINS)
            votes[match * SPINS : (match + 1) * SPINS] = -1
            m, (p, q) = vector(target_normals, match), tangents(vector(target_normals, match))
            cosine, sine, pose = np.cos(angle), np.sin(angle), poses[voter * PEAKS + peak]
            for a in range(3):
                pose[a, 3] = target[match, a]
                spun_p, spun_q = cosine * p[a] + sine * q[a], cosine * q[a] - sine * p[a]
                for b in range(3):
                    pose[a, b] = m[a] * n[b] + spun_p * u[b] + spun_q * v[b]
                    pose[a, 3] -= pose[a, b] * source[i, b]
