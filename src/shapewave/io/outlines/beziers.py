"""Paths as chains of cubic Béziers (n, 4, 2), which any affine map moves exactly, and those as polylines."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
import svgelements as se

from shapewave.arrays import Floats, lengths
from shapewave.errors import InputError

TOLERANCE = 1e-5  # of the drawing's size; a circle that fills it gets some 500 vertices
MAX_VERTICES = 5_000_000
# A line or a quadratic as a cubic, by the number of its control points.
RAISED = {
    2: np.array([[3, 0], [2, 1], [1, 2], [0, 3]]) / 3,
    3: np.array([[3, 0, 0], [1, 2, 0], [0, 2, 1], [0, 0, 3]]) / 3,
    4: np.eye(4),
}


def chains_of(segments: Iterable[Any]) -> list[Floats]:
    """A chain for each subpath of svgelements' segments. A closed one ends exactly where it starts."""
    chains: list[list[Floats]] = [[]]
    for segment in segments:
        if not isinstance(segment, se.Move):
            for piece in segment.as_cubic_curves() if isinstance(segment, se.Arc) else [segment]:
                chains[-1].append(_cubic(piece))
            if isinstance(segment, se.Arc) and not segment.sweep:  # an arc of no radius is a line
                chains[-1].append(_cubic([segment.start, segment.end]))
        if isinstance(segment, se.Move | se.Close):
            chains.append([])
    return [np.array(chain) for chain in chains if chain]


def ellipse(x: float, y: float, rx: float, ry: float) -> list[Floats]:
    return [_unit_circle() * [rx, ry] + [x, y]] if rx > 0 and ry > 0 else []


def rectangle(x: float, y: float, width: float, height: float, rx: float, ry: float) -> list[Floats]:
    return chains_of(se.Rect(x, y, width, height, rx, ry).segments()) if width > 0 and height > 0 else []


def check_finite(coordinates: Floats) -> None:
    if not (np.isfinite(coordinates).all() and float(np.abs(coordinates).max(initial=0)) < 1e50):
        raise InputError("it has coordinates that are not finite, or too large to work with")


def flattened(chains: list[Floats]) -> list[Floats]:
    """Polylines that stay within `TOLERANCE` of the size of all the chains together."""
    if not chains:
        return []
    check_finite(cubics := np.concatenate(chains))
    tolerance = TOLERANCE * np.ptp(cubics, axis=(0, 1)).max() or 1.0
    bends = lengths(np.diff(cubics, 2, axis=1)).max(axis=1)
    # A chord over a parameter step h strays by at most h² / 8 times the second derivative, 6 × bend.
    counts = np.maximum(1, np.ceil(np.sqrt(0.75 * bends / tolerance))).astype(np.int64)
    check_vertex_count(int(counts.sum()))
    ends = counts.cumsum()
    rows = np.repeat(np.arange(len(cubics)), counts)
    t = ((np.arange(len(rows)) - (ends - counts)[rows]) / counts[rows])[:, None]
    a, b, c, d = (cubics[rows, i] for i in range(4))
    points = a + 3 * t * (1 - t) ** 2 * (b - a) + 3 * t**2 * (1 - t) * (c - a) + t**3 * (d - a)
    runs = np.split(points, ends[np.cumsum([len(chain) for chain in chains])[:-1] - 1])
    return [np.vstack([run, chain[-1, -1]]) for run, chain in zip(runs, chains, strict=True)]


def check_vertex_count(count: int) -> None:
    if count > MAX_VERTICES:
        raise InputError(f"its outlines have more than the limit of {MAX_VERTICES:,} vertices")


def _cubic(piece: Any) -> Floats:
    controls = [(point.x, point.y) for point in piece]
    cubic: Floats = RAISED[len(controls)] @ np.array(controls, dtype=float)
    return cubic


@cache
def _unit_circle() -> Floats:
    return chains_of(se.Path("M 1,0 A 1,1 0 0 1 -1,0 A 1,1 0 0 1 1,0"))[0]
