"""Tiles' pieces and the strips between them as one mesh, which is never whole in memory."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from shapewave.arrays import Array, Bools, Ints, group_sums
from shapewave.errors import InputError, RepairWarning, holding_warnings, warn, warn_of_repair
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.meshes.topology import border_edges
from shapewave.reconstruction.checking import MISSES, MOST_MISSED
from shapewave.reconstruction.fitting import FittedWave
from shapewave.reconstruction.options import Options
from shapewave.reconstruction.reconstruct import reconstruct
from shapewave.reconstruction.repair import STRAYS
from shapewave.reconstruction.trimming import are_spurious
from shapewave.spatial.connectivity import label_parts
from shapewave.spools import spooled
from shapewave.streaming.coarse import coarse_wave, fine_spacings, tiling_for
from shapewave.streaming.large_cloud import LargeCloud, attributes_in
from shapewave.streaming.pieces import Piece, make_piece, part_sums
from shapewave.streaming.seams import Seams, strip_of
from shapewave.streaming.tiles import Tiles, scratch_folder


def streamed_mesh(cloud: LargeCloud, options: Options) -> Mesh:
    with scratch_folder() as folder:
        wave = coarse_wave(cloud, folder, closed=bool(options.closed), repair=options.repair)
        options = _settled(options, cloud, wave)
        tiles = Tiles.of(cloud, tiling_for(cloud, wave, options.resolution), folder)
        pieces = tiles.each(partial(make_piece, tiles, options), "reconstructing")
        tiles.discard("points")
        if not any(piece.sums.size for piece in pieces):
            raise InputError("no boundary passes through these points")
        mesh = _assembled(tiles, pieces, Seams.of(pieces, tiles.each(partial(strip_of, tiles), "joining")))
    warn_of_repair(
        cloud.count - cloud.overview.n_finite, "left out {} points that are missing or marked invalid"
    )
    warn_of_repair(sum(piece.n_strays for piece in pieces), STRAYS)
    if mesh.missed > MOST_MISSED:
        warn(RepairWarning(MISSES.format(mesh.missed)))
    return mesh


def _settled(options: Options, cloud: LargeCloud, wave: FittedWave) -> Options:
    """With `closed` decided as the sample would be."""
    least = float(np.median(fine_spacings(cloud, wave))) / 2
    if options.resolution and options.resolution < least:
        raise InputError(f"a cloud this large takes no resolution under half of its spacing, {least:.3g}")
    if options.closed is not None or options.max_gap is not None:
        return options
    with holding_warnings():
        return replace(options, closed=reconstruct(wave).closed)


def _assembled(tiles: Tiles, pieces: list[Piece], seams: Seams) -> Mesh:
    # Each piece's parts, and then the strips', are joined wherever they share a vertex.
    strips, no_atoms = seams.sheet, np.empty((0, 3))
    tables = [
        *(piece.sums for piece in pieces),
        part_sums(strips, no_atoms, np.empty(0), tiles.tiling.cube.origin),
    ]
    starts = np.cumsum([0, *(table.shape[1] for table in tables)])
    in_pieces = np.concatenate([piece.parts + start for piece, start in zip(pieces, starts, strict=False)])
    links = np.column_stack([in_pieces, strips.parts[: seams.n_shared] + starts[-2]]).astype(np.int32)
    parts = label_parts(links, np.ones(starts[-1], bool))
    sums = group_sums(parts, np.hstack(tables).T).T
    wanted = ~are_spurious(sums[:3], 3)
    area, _, _, invented, volume = sums[:, wanted].sum(axis=1)

    joiner = _Joiner(tiles, seams, np.split(wanted[parts], starts[1:-1]))
    columns = spooled(joiner.chunks(), tiles.folder.parent)
    border, n_parts = joiner.border(), int(wanted.sum())
    mesh = Mesh.__new__(Mesh)  # its constructor would read every array to check it
    mesh.__setstate__(
        {name: columns[name] for name in ("vertices", "faces", "support", "uncertainty")}
        | {
            "attributes": attributes_in(columns),
            "frame": tiles.like.frame,
            "closed": not len(border),
            "invented": float(invented / area),
            "missed": float(
                np.average([one.missed for one in pieces], weights=[one.n_points for one in pieces])
            ),
        }
    )
    used, ends = np.unique(border, return_inverse=True)
    n_loops = label_parts(ends.astype(np.int32), np.ones(len(used), bool)).max(initial=-1) + 1
    euler_number = len(mesh.vertices) - (len(mesh.faces) + len(border)) // 2
    vars(mesh).update(_n_parts=n_parts, genus=max(0, int(2 * n_parts - euler_number - n_loops) // 2))
    vars(mesh).update({"volume": float(volume)} if mesh.closed else {})
    return mesh._as_solid()


@dataclass
class _Joiner:
    """Numbers the vertices of the wanted parts, piece after piece."""

    tiles: Tiles
    seams: Seams
    wanted: list[Bools]  # for the parts of each piece, and of the strips
    edges: list[Ints] = field(default_factory=list)  # that are open in one of them

    def chunks(self) -> Iterator[dict[str, Array]]:
        count, shared = 0, []
        for tile, wanted in enumerate(self.wanted[:-1]):
            with self.tiles.saved("piece", tile) as piece:
                kept, faces, border = wanted[piece["parts"]], piece["faces"], piece["border"]
                numbers = count + kept.cumsum() - 1
                count += kept.sum()
                shared.append(numbers[piece["rim"]])
                self.edges.append(numbers[border[kept[border[:, 0]]]])
                yield _chunk(piece["records"], kept, numbers, faces)
            self.tiles.discard("piece", tile)
        kept, n_shared = self.wanted[-1][self.seams.sheet.parts], self.seams.n_shared
        numbers = np.concatenate([*shared, count + kept[n_shared:].cumsum() - 1])
        chunk = _chunk(self.seams.records, kept, numbers, self.seams.faces, n_shared)
        self.edges.append(border_edges(chunk["faces"]))
        yield chunk

    def border(self) -> Ints:
        """The edges that stay open."""
        edges = np.vstack(self.edges)
        return np.asarray(edges[~np.isin(edges @ [1 << 32, 1], edges @ [1, 1 << 32])])


def _chunk(records: Array, kept: Bools, numbers: Ints, faces: Array, first: int = 0) -> dict[str, Array]:
    """The kept vertices from row `first` on, and the faces over any that are kept."""
    records = records[first:].compress(kept[first:])
    faces = numbers.take(faces.compress(kept[faces[:, 0]], axis=0))
    return {name: records[name] for name in records.dtype.names or ()} | {"faces": faces}
