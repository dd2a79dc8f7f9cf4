"""Splitting edges until a mesh follows a curved surface."""

from collections.abc import Callable

import numpy as np

from shapewave.arrays import Bools, Floats, Ints, distinct, lengths
from shapewave.geometry.meshes.topology import edge_keys, ends_of, half_edges


def refined(
    vertices: Floats, faces: Ints, split: Callable[[Floats, Floats], tuple[Bools, Floats]], rounds: int
) -> tuple[Floats, Ints]:
    """`split(tails, heads)` says which edges to split, and where every edge's new vertex would go."""
    settled = 0  # edges among the vertices before this one have been asked about
    for _ in range(rounds):
        keys = distinct(edge_keys(*half_edges(faces)))
        keys = keys[ends_of(keys)[:, 1] >= settled]
        marked, middles = split(*vertices[ends_of(keys).T])
        if not marked.any():
            break
        keys, settled, vertices = keys[marked], len(vertices), np.vstack([vertices, middles[marked]])
        for _ in range(3):  # each face is halved across its longest marked edge
            tails, heads = half_edges(faces)
            places = np.searchsorted(keys, edge_keys(tails, heads)).clip(max=len(keys) - 1)
            spans = np.where(
                keys[places] == edge_keys(tails, heads), lengths(vertices[heads] - vertices[tails]), -1
            )
            whole = spans.reshape(-1, 3).max(axis=1) < 0
            rows = np.flatnonzero(~whole)
            corner = spans.reshape(-1, 3)[rows].argmax(axis=1)
            a, b, c = (faces[rows, (corner + k) % 3] for k in range(3))
            middle = settled + places[3 * rows + corner]
            faces = np.vstack(
                [faces[whole], np.column_stack([a, middle, c]), np.column_stack([middle, b, c])]
            )
    return vertices, faces
