"""ψ on a grid, tile by tile."""

from collections.abc import Sequence

import numpy as np

from shapewave.arrays import Complexes, Floats, Ints
from shapewave.runtime.threads import in_chunks
from shapewave.wave.backends import Atoms

TILE = {2: 32, 3: 16}  # cells along each side of a tile


def on_grid(atoms: Atoms, axes: Sequence[Floats]) -> Complexes:
    """ψ on the grid that axes span, which may be uneven and in any order."""
    shape = [len(axis) for axis in axes]
    if 0 in shape:
        return np.empty(shape, np.complex128)
    pieces = [_cut(np.argsort(axis), TILE[len(axes)]) for axis in axes]
    counts = [len(piece) for piece in pieces]
    out, floor = np.empty(shape, np.complex128), atoms.log_peak - atoms.parameters.depth

    def fill(start: int, stop: int) -> None:
        places = np.unravel_index(np.arange(start, stop), counts)
        rows = [piece[place] for piece, place in zip(pieces, places, strict=True)]
        values = atoms.on_tiles([axis[row] for axis, row in zip(axes, rows, strict=True)], floor)
        others = [[1 + other for other in range(len(axes)) if other != axis] for axis in range(len(axes))]
        out[tuple(np.expand_dims(row, tuple(other)) for row, other in zip(rows, others, strict=True))] = (
            values
        )

    in_chunks(fill, int(np.prod(counts)), label="evaluating", first=1)
    return out


def _cut(order: Ints, longest: int) -> Ints:
    """Rows of equal length, filled up by repeating the last entry."""
    count = -(-len(order) // longest)
    return np.pad(order, (0, -len(order) % count), mode="edge").reshape(count, -1)
