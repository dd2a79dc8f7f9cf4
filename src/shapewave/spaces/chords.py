"""A histogram of point pair features (Wahl et al. 2003): chords between atoms, by length and how their ends face."""

import numpy as np

from shapewave.arrays import Floats
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.vectors import cross, dot, minus, vector


@inline
def _place(value: float, bins: int) -> tuple[int, tuple[float, float]]:
    """The first of the two bins that share a value from −1 to 1, and their shares."""
    position = (min(max(value, -1.0), 1.0) + 1) * (0.5 * (bins - 1))
    first = min(int(position), bins - 2)
    return first, (first + 1 - position, position - first)


@kernel
def count_chords(
    points: Floats,
    normals: Floats,
    weights: Floats,
    flat: bool,
    span: tuple[float, float],
    bins: tuple[int, int, int],
) -> Floats:
    """By length within `span`, elevation from each end's normal, the normals' cosine, and chirality.

    Points and normals are (n, 3). A rotation changes nothing, and a reflection swaps the two chiralities.
    """
    counts, (shortest, longest) = np.zeros((bins[0], bins[1], bins[1], bins[2], 2)), span
    scale = 2 / np.log(longest / shortest)
    for i in range(len(points)):
        for j in range(i + 1):
            chord = minus(vector(points, j), vector(points, i))
            start = vector(normals, i)
            end = vector(normals, j)
            length = np.sqrt(dot(chord, chord) + (shortest / 8) ** 2)
            out, back = dot(chord, start) / length, -dot(chord, end) / length
            if flat:  # whether the end that rises more has the chord on its left
                chirality = (cross(start, chord)[2] - cross(chord, end)[2]) / length * (out - back)
            else:
                chirality = dot(cross(start, end), chord) / length
            r, by_length = _place(np.log(length / shortest) * scale - 1, bins[0])
            a, by_out = _place(out, bins[1])
            b, by_back = _place(back, bins[1])
            c, by_agreement = _place(dot(start, end), bins[2])
            _, by_chirality = _place(2 * chirality, 2)
            weight = weights[i] * weights[j] * (0.5 if i == j else 1.0)
            for p in range(2):
                for q in range(2):
                    for s in range(2):
                        share = weight * by_length[p] * by_out[q] * by_back[s]
                        for t in range(2):
                            counts[r + p, a + q, b + s, c + t, 0] += share * by_agreement[t] * by_chirality[0]
                            counts[r + p, a + q, b + s, c + t, 1] += share * by_agreement[t] * by_chirality[1]
    return counts
