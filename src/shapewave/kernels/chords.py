"""A histogram of the chords between a shape's atoms, by length and by how their ends face."""

import numpy as np

from shapewave.arrays import Floats
from shapewave.kernels.compiling import inline, kernel
from shapewave.kernels.tree import Point
from shapewave.kernels.vectors import cross, dot, minus

SHORTEST, LONGEST = 0.08, 2.5  # of the shape's size
# Length; the rise of the chord from each end's normal; the agreement of the normals; the chord's hand.
BINS = (8, 5, 5, 3, 2)


@inline
def _row(vectors: Floats, row: int) -> Point:
    return vectors[row, 0], vectors[row, 1], vectors[row, 2]


@inline
def _place(value: float, bins: int) -> tuple[int, tuple[float, float]]:
    """The first of the two bins that share a value from −1 to 1, and their shares."""
    position = (min(max(value, -1.0), 1.0) + 1) * (0.5 * (bins - 1))
    first = min(int(position), bins - 2)
    return first, (first + 1 - position, position - first)


@kernel
def count_chords(points: Floats, normals: Floats, weights: Floats, flat: bool) -> Floats:
    """Of shape BINS, for points and normals (n, 3). Turning changes nothing; a mirror swaps the hands."""
    counts = np.zeros(BINS)
    for i in range(len(points)):
        for j in range(i + 1):
            chord, start, end = minus(_row(points, j), _row(points, i)), _row(normals, i), _row(normals, j)
            length = np.sqrt(dot(chord, chord) + (SHORTEST / 8) ** 2)
            out, back = dot(chord, start) / length, -dot(chord, end) / length
            if flat:  # whether the end that rises more has the chord on its left
                hand = (cross(start, chord)[2] - cross(chord, end)[2]) / length * (out - back)
            else:
                hand = dot(cross(start, end), chord) / length
            r, by_length = _place(2 * np.log(length / SHORTEST) / np.log(LONGEST / SHORTEST) - 1, BINS[0])
            a, by_out = _place(out, BINS[1])
            b, by_back = _place(back, BINS[2])
            c, by_agreement = _place(dot(start, end), BINS[3])
            _, by_hand = _place(2 * hand, BINS[4])
            weight = weights[i] * weights[j] * (0.5 if i == j else 1.0)
            for p in range(2):
                for q in range(2):
                    for s in range(2):
                        share = weight * by_length[p] * by_out[q] * by_back[s]
                        for t in range(2):
                            counts[r + p, a + q, b + s, c + t, 0] += share * by_agreement[t] * by_hand[0]
                            counts[r + p, a + q, b + s, c + t, 1] += share * by_agreement[t] * by_hand[1]
    return counts
