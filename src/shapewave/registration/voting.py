"""Rigid poses by voting on point pair features (Drost et al. 2010).

A pair's length and three angles do not depend on the pose. Two pairs that agree on them propose a match of
their first points, and a spin: the angle of rotation about the matched normal.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from shapewave.arrays import Array, Arrays, Floats
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.threads import in_chunks
from shapewave.runtime.vectors import Point, dot, minus, tangents, vector

LENGTHS, ANGLES, SPINS = 32, 15, 32
KINDS = LENGTHS * ANGLES**3 * 2  # and this itself stands for no kind
COMMON = 200  # pairs of a kind, over which it is not worth its time
PEAKS = 4  # poses for each voter


class PairTable(NamedTuple):
    """The pairs of kind k are at offsets[k]:offsets[k + 1], each as (first point)·SPINS + spin."""

    points: Floats  # (n, 6) with their normals
    offsets: Array
    pairs: Array
    step: float  # of the lengths
    dim: int

    @classmethod
    def of(cls, points: Floats, step: float, dim: int) -> PairTable:
        return cls(points, *_tabulate(points, _columns(points, step), dim), step, dim)

    def histogram(self) -> Floats:
        """The number of pairs of each kind, in bins that are two lengths and three angles wide."""
        counts = np.diff(self.offsets[: KINDS + 1]).reshape(LENGTHS // 2, 2, *[ANGLES // 3, 3] * 3, 2)
        return np.asarray(counts.sum(axis=(1, 3, 5, 7), dtype=np.float64).ravel())

    def poses(self, voters: Floats, partners: Floats) -> Floats:
        """Poses that take each voter (m, 6) onto a point here, by its pairs with `partners` (n, 6)."""
        poses = np.tile(np.eye(4), (len(voters), PEAKS, 1, 1))
        sides = voters, _columns(partners, self.step), self.points, self.offsets, self.pairs
        in_chunks(partial(_vote, sides, self.step, self.dim, poses), len(voters), label="voting", first=4)
        return poses.reshape(-1, 4, 4)


def _columns(points: Floats, step: float) -> Array:
    """(6, n) with lengths in steps, so that loops over the points vectorise."""
    return np.ascontiguousarray((points / np.repeat([step, 1], 3)).T, np.float32)


@inline
def _bin(cosine: Any) -> Any:
    """Of the angle, by an arc cosine that is right within a fifth of a degree."""
    size: Any = min(abs(cosine), np.float32(1))
    angle = np.sqrt(np.float32(1) - size) * (np.float32(0.4992) - np.float32(0.0536) * size)
    return np.int32(np.float32(ANGLES - 0.01) * (angle if cosine > 0 else np.float32(1) - angle))


@inline
def _describe(first: tuple[Point, Point], columns: Array, dim: int, kinds: Array, spins: Array) -> None:
    """Write the kind of each pair of a `first` point and normal, and the spin of its second point about that."""
    (ux, uy, uz), (vx, vy, vz) = tangents(first[1])
    f: Any = np.float32
    x, n = (f(first[0][0]), f(first[0][1]), f(first[0][2])), (f(first[1][0]), f(first[1][1]), f(first[1][2]))
    u, v = (f(ux), f(uy), f(uz)), (f(vx), f(vy), f(vz))
    for j in range(columns.shape[1]):
        offset = minus((columns[0, j], columns[1, j], columns[2, j]), x)
        m, length = (columns[3, j], columns[4, j], columns[5, j]), np.sqrt(dot(offset, offset))
        a, b, inverse = dot(offset, u), dot(offset, v), f(1) / (length + f(1e-9))
        # In the plane there is no spin, and the second point's side tells a pair from its mirror image.
        chirality = (a * dot(m, v) > b * dot(m, u)) if dim == 3 else a > 0
        kind = np.int32(min(length, f(LENGTHS))) * ANGLES + _bin(dot(offset, n) * inverse)
        kind = ((kind * ANGLES + _bin(dot(offset, m) * inverse)) * ANGLES + _bin(dot(n, m))) * 2 + chirality
        kinds[j] = min(kind, KINDS) if length > f(0.5) else KINDS
        ratio = (abs(b) - abs(a)) / (abs(b) + abs(a) + f(1e-9))
        turn = f(0.125) + ratio * (f(0.15625) - f(0.03125) * ratio * ratio)  # the arc tangent, in turns
        turn = turn if a > 0 else f(0.5) - turn
        spins[j] = np.int32(f(SPINS) * (turn if b > 0 else f(1) - turn) + f(0.5)) & (SPINS - 1) * (dim - 2)


@kernel
def _tabulate(points: Floats, columns: Array, dim: int) -> tuple[Array, Array]:
    count = len(points)
    kinds, spins = np.empty((count, count), np.int32), np.empty((count, count), np.int32)
    offsets, pairs = np.zeros(KINDS + 3, np.int32), np.empty(count * count, np.int32)
    for i in range(count):
        x = np.float64(columns[0, i]), np.float64(columns[1, i]), np.float64(columns[2, i])
        _describe((x, (points[i, 3], points[i, 4], points[i, 5])), columns, dim, kinds[i], spins[i])
        for j in range(count):
            offsets[np.uint32(kinds[i, j] + 2)] += 1
    for kind in range(KINDS + 2):
        offsets[kind + 1] += offsets[kind]
    for i in range(count):
        for j in range(count):
            slot = np.uint32(kinds[i, j] + 1)
            pairs[np.uint32(offsets[slot])] = i * SPINS + spins[i, j]
            offsets[slot] += 1
    offsets[KINDS + 1] = offsets[KINDS]
    return offsets, pairs


@kernel
def _vote(sides: Arrays, step: float, dim: int, poses: Floats, start: int, stop: int) -> None:
    voters, partners, target, offsets, pairs = sides
    votes, tops = np.empty(len(target) * SPINS, np.int32), np.empty(len(target), np.int32)
    kinds, spins = np.empty(partners.shape[1], np.int32), np.empty(partners.shape[1], np.int32)
    weights = (4096 / np.sqrt(np.arange(1, COMMON + 1))).astype(np.int32)  # common kinds say little
    for i in range(start, stop):
        x, n = vector(voters, i), (voters[i, 3], voters[i, 4], voters[i, 5])
        _describe(((x[0] / step, x[1] / step, x[2] / step), n), partners, dim, kinds, spins)
        votes[:] = 0
        for j in range(len(kinds)):
            first, end, spin = offsets[kinds[j]], offsets[kinds[j] + 1], spins[j]
            if 0 < end - first <= COMMON:
                weight = weights[end - first - 1]
                for place in range(first, end):
                    code = pairs[np.uint32(place)]
                    votes[np.uint32(code & -SPINS | (code - spin) & (SPINS - 1))] += weight
        for match in range(len(target)):
            top = np.int32(0)
            for spin in range(SPINS):
                top = max(top, votes[np.uint32(match * SPINS + spin)])
            tops[match] = top
        for peak in range(poses.shape[1]):
            match = int(tops.argmax())
            angle = votes[match * SPINS : (match + 1) * SPINS].argmax() * (2 * np.pi / SPINS)
            tops[match], m = -1, (target[match, 3], target[match, 4], target[match, 5])
            (u, v), (p, q), pose = tangents(n), tangents(m), poses[i, peak]
            cosine, sine = np.cos(angle), np.sin(angle)
            for a in range(dim):
                pose[a, 3] = target[match, a]
                spun_p, spun_q = cosine * p[a] + sine * q[a], cosine * q[a] - sine * p[a]
                for b in range(dim):
                    pose[a, b] = m[a] * n[b] + spun_p * u[b] + spun_q * v[b]
                    pose[a, 3] -= pose[a, b] * x[b]
