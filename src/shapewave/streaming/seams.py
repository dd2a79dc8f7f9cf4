"""The strips of surface between tiles.

A dual cell whose corners lie in several tiles is marched from the samples that those tiles saved. Its vertices on a
tile's edges come from the same numbers as that tile's own, so the two meet exactly, however the tiles' waves differ.
"""

import numpy as np

from shapewave.contouring.blocks import ROOT, BlockGrid, refined
from shapewave.contouring.octree import LEVEL, SIDE, locate
from shapewave.contouring.sheet import Sheet
from shapewave.contouring.tracing import marched
from shapewave.streaming.tiles import Tiles


def strip_of(tiles: Tiles, tile: int) -> Sheet:
    """From the cells that it shares with later tiles alone, so that each cell is marched once."""
    tiling, saved = tiles.tiling, []
    neighbours = np.unique(tiling.tiles[tiling.touching(tile, tiling.nodes)])
    for other in neighbours[neighbours >= tile]:
        with tiles.saved("outer", other) as file:
            near = tiling.touching(tile, file["blocks"])
            saved.append([file[name][near] for name in ("blocks", "values", "supports")])
    blocks, values, supports = map(np.concatenate, zip(*saved, strict=True))
    if not len(blocks):  # there is one tile
        return Sheet(np.empty((0, 3)), np.empty((0, 3), np.int32), np.empty(0))
    levels = blocks[:, LEVEL].copy()
    nodes = refined(ROOT, (blocks[:, :3] + 0.5) / 2.0 ** levels[:, None], levels, 3)
    grid, values = BlockGrid(tiling.cube, nodes, locate(nodes, blocks)), values.ravel()
    signs = (values >= 0).astype(np.int8) - (values < 0)  # NaN ends a sheet
    cells = grid.crossings(signs, np.arange(len(blocks)))
    is_own = cells < len(saved[0][0]) * SIDE**3
    shared = is_own.any(axis=1) & ~is_own.all(axis=1) & signs[cells].all(axis=1)
    return marched(grid, values, supports.ravel(), cells[shared])
