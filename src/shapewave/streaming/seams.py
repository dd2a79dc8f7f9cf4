"""The strips of surface between tiles.

A dual cell whose corners lie in several tiles is marched from the samples that those tiles saved. Its vertices on a
tile's edges come from the same numbers as that tile's own, so the two meet exactly, however the tiles' waves differ.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shapewave.arrays import Array, Ints, distinct_rows
from shapewave.contouring.blocks import ROOT, BlockGrid, refined
from shapewave.contouring.octree import LEVEL, SIDE, locate
from shapewave.contouring.sheet import Sheet
from shapewave.contouring.tracing import marched
from shapewave.spatial.neighbours import nearest_one
from shapewave.spatial.tree import build_tree
from shapewave.streaming.pieces import Piece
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


@dataclass(frozen=True)
class Seams:
    """All the strips, over the pieces' rim vertices end to end and then their own."""

    records: Array
    faces: Ints
    n_shared: int

    @classmethod
    def of(cls, pieces: list[Piece], strips: list[Sheet]) -> Seams:
        traced, removed = (
            np.vstack([getattr(piece, name) for piece in pieces]) for name in ("traced", "removed")
        )
        shared, n_known = np.concatenate([piece.records for piece in pieces]), len(traced) + len(removed)
        places = np.vstack([traced, removed, *(strip.vertices for strip in strips)])
        starts = np.cumsum([n_known, *(len(strip.vertices) for strip in strips)])
        firsts, numbers = distinct_rows(places)
        faces = firsts[numbers][
            np.vstack([strip.simplices + start for strip, start in zip(strips, starts, strict=False)])
        ]
        faces = faces[((faces < len(traced)) | (faces >= n_known)).all(axis=1) & bool(len(traced))]
        new, ranks = np.unique(faces[faces >= n_known], return_inverse=True)
        faces[faces >= n_known] = len(traced) + ranks
        # A strip's own vertex moves as its neighbour was pressed or sharpened, and takes what is known of that.
        nearest = nearest_one(build_tree(traced), places[new])[0] if len(new) else new
        records = shared[nearest]
        records["vertices"] += places[new] - traced[nearest]
        records["support"] = np.concatenate([strip.support for strip in strips])[new - n_known]
        return cls(np.concatenate([shared, records]), faces, len(traced))

    @cached_property
    def sheet(self) -> Sheet:
        return Sheet(self.records["vertices"].copy(), self.faces.astype(np.int32), self.records["support"])
