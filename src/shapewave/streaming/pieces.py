"""A tile's piece of the surface, from the cells that lie wholly within it."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from shapewave.arrays import Array, Floats, Ints, distinct_rows, dots
from shapewave.contouring.blocks import BlockGrid
from shapewave.contouring.creases import sharpened
from shapewave.contouring.octree import CHILD, SIDE
from shapewave.contouring.sheet import Sheet
from shapewave.contouring.tracing import crossed_cells, marched
from shapewave.geometry.meshes.topology import border_edges
from shapewave.normals.oriented import orient
from shapewave.reconstruction.checking import missed, uncertainty
from shapewave.reconstruction.closing import cell_in_spacings, fallback_of, sampling
from shapewave.reconstruction.fitting import FittedWave, fitted
from shapewave.reconstruction.options import Options
from shapewave.reconstruction.reconstruct import carried_attributes
from shapewave.reconstruction.thin_walls import Thickened
from shapewave.reconstruction.trimming import INVENTED, evidence, in_wide_gaps, within_reach
from shapewave.streaming.coarse import Coarse
from shapewave.streaming.large_cloud import ATTRIBUTE
from shapewave.streaming.tiles import MARGINAL, Tiles, as_records

# Which of a block's samples touch each of the 27 blocks around it.
FACING = np.array(
    [
        [
            all(step == 0 or at == (SIDE - 1) * (step > 0) for step, at in zip(steps, place, strict=True))
            for place in product(range(SIDE), repeat=3)
        ]
        for steps in product((-1, 0, 1), repeat=3)
    ],
    np.float32,
)


@dataclass(frozen=True)
class Piece:
    """What the seams need of a piece. Its vertices and faces stay on disk."""

    sums: Floats  # as `part_sums` gives them
    traced: Floats  # (k, 3) where each vertex on its rim was first placed, which is where a seam finds it
    removed: Floats  # likewise, for those that were then cut away
    parts: Ints  # (k,)
    records: Array  # (k,) as they are in the piece
    n_points: int
    n_strays: int
    missed: float


def make_piece(tiles: Tiles, options: Options, tile: int) -> Piece:
    """`options.closed` is already decided, for the whole."""
    (shape, rows), coarse = tiles.load(tile), Coarse.load(tiles.folder)
    wave = fitted(orient(shape, repair=options.repair, prior=coarse), options.smoothed_noise)
    thick = Thickened.of(wave)
    whole = sheet = _traced(tiles, tile, thick.wave, options, coarse)
    if not options.closed:
        sheet = within_reach(sheet, wave, options.max_gap)
        unwanted = sheet.support < INVENTED
        unwanted[unwanted] = in_wide_gaps(sheet.vertices[unwanted], wave, options.max_gap)
        sheet = sheet.cut_out(unwanted)
    on_rim = sheet.rim()
    rim, traced = np.flatnonzero(on_rim), sheet.vertices[on_rim]
    before = traced if sheet is whole else whole.vertices[whole.rim()]
    firsts = distinct_rows(np.vstack([traced, before]))[0] - len(traced)
    border = border_edges(sheet.simplices[on_rim[sheet.simplices].any(axis=1)].astype(np.int64))
    sheet = sharpened(thick.pressed(sheet), wave.tree, wave.normals, wave.spacings, wave.bends, on_rim)

    columns = {"vertices": sheet.vertices, "support": sheet.support, "uncertainty": uncertainty(sheet, wave)}
    attributes = carried_attributes(wave, sheet.vertices)
    records = as_records(columns | {ATTRIBUTE + name: values for name, values in attributes.items()})
    tiles.save(
        "piece", tile, records=records, faces=sheet.simplices, parts=sheet.parts.astype(np.int32), rim=rim,
        border=border[on_rim[border].all(axis=1)],
    )  # fmt: skip
    members, homes, is_home = tiles.tiling.members(wave.shape.points)
    own = np.bincount(members, is_home & (homes == tile)) > 0
    return Piece(
        part_sums(sheet, wave.shape.points[own], wave.noises[own], tiles.tiling.cube.origin),
        traced,
        before[firsts[firsts >= 0]],
        sheet.parts[rim],
        records[rim],
        int(np.count_nonzero(rows != MARGINAL)),
        int(np.count_nonzero(rows[wave.strays] != MARGINAL)),
        missed(sheet, wave, options.resolution or 0.0, own) if own.any() and len(records) else 0.0,
    )


def part_sums(sheet: Sheet, atoms: Floats, noises: Floats, origin: Floats) -> Floats:
    """Each part's `evidence`, invented area, and volume of cones from the origin: (5, parts)."""
    if not len(sheet.vertices):
        return np.empty((5, 0))
    invented, cones = (
        sheet.areas * (sheet.support < INVENTED),
        dots(sheet.vector_areas, sheet.vertices - origin) / 3,
    )
    return np.vstack(
        [evidence(sheet, atoms, noises), *(np.bincount(sheet.parts, one) for one in (invented, cones))]
    )


def _traced(tiles: Tiles, tile: int, wave: FittedWave, options: Options, coarse: Coarse) -> Sheet:
    """It also saves the blocks that touch other tiles, with their outermost samples settled."""
    tiling, tree = tiles.tiling, wave.tree
    atoms, sizes, weak = sampling(wave, options.resolution, cell_in_spacings(int(tiles.counts.sum()), 3))
    nodes = tiling.cube.refined(tiling.nodes, tree.points, sizes[tree.order])
    is_own = tiling.tiles_of(nodes) == tile
    grid = BlockGrid(tiling.cube, nodes, np.flatnonzero(is_own & (nodes[:, CHILD] == 0)))
    foreign = grid.neighbours(nodes, (~is_own).astype(np.int64)) > 0
    outer = np.flatnonzero(foreign.any(axis=1))
    blocks, samples = np.nonzero(foreign[outer] @ FACING)
    fallback = fallback_of(wave, options.closed, options.max_gap, coarse.beyond(tiling, tile))
    values, supports, cells = crossed_cells(
        atoms, grid, wave.ridge, weak, fallback, SIDE**3 * outer[blocks] + samples
    )
    kept = {"values": values.reshape(-1, SIDE**3)[outer], "supports": supports.reshape(-1, SIDE**3)[outer]}
    tiles.save("outer", tile, blocks=grid.blocks[outer], **kept)
    return marched(grid, values, supports, cells)
