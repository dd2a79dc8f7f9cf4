"""How triangles join. Half-edge 3f + k runs from corner k of face f to the next."""

import numpy as np

from shapewave.arrays import Array, Bools, Floats, Ints, dots


def half_edges(faces: Ints) -> tuple[Ints, Ints]:
    """Tails and heads."""
    return faces.ravel(), faces[:, [1, 2, 0]].ravel()


def edge_keys(tails: Ints, heads: Ints) -> Ints:
    """A number for each edge, whichever way it runs."""
    return np.asarray(np.minimum(tails, heads) << 32 | np.maximum(tails, heads))


def ends_of(keys: Ints) -> Ints:
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF])


def runs(ordered: Array) -> tuple[Ints, Ints]:
    """Where each run of equal values starts, and its length."""
    starts = np.flatnonzero(np.append(len(ordered) > 0, ordered[1:] != ordered[:-1]))
    return starts, np.diff(starts, append=len(ordered))


def odd_edges(faces: Ints) -> Ints:
    """The edges (k, 2) that have an odd number of faces."""
    keys = np.sort(edge_keys(*half_edges(faces)))
    starts, uses = runs(keys)
    return ends_of(keys[starts[uses % 2 == 1]])


def on_border(faces: Ints, n_vertices: int) -> Bools:
    return np.bincount(odd_edges(faces.astype(np.int64)).ravel(), minlength=n_vertices) > 0


def border_edges(faces: Ints) -> Ints:
    """The half-edges (k, 2) that no opposite one cancels. A closed, consistently wound mesh has none."""
    tails, heads = half_edges(faces)
    keys = np.sort(edge_keys(tails, heads) << 1 | (tails < heads))
    starts, uses = runs(keys >> 1)
    excess = 2 * np.add.reduceat(keys & 1, starts) - uses
    ends = ends_of(np.repeat(keys[starts] >> 1, np.abs(excess)))
    return np.where(np.repeat(excess, np.abs(excess))[:, None] > 0, ends, ends[:, ::-1])


def seam_partners(vertices: Floats, faces: Ints) -> Ints:
    """For each vertex, the first on a border at exactly its place, or itself. STL has only such seams."""
    partners, rows = np.arange(len(vertices)), np.flatnonzero(on_border(faces, len(vertices)))
    places = vertices[rows] + 0.0  # no negative zeros
    hashes = np.zeros(len(rows), np.uint64)
    for bits in places.view(np.uint64).T:  # one sort of hashes is many times faster than a sort of rows
        hashes = (hashes ^ bits ^ (hashes ^ bits) >> np.uint64(31)) * np.uint64(0x9E3779B97F4A7C15)
    order = np.argsort(hashes)
    starts, sizes = runs(hashes[order])
    firsts = np.empty_like(order)
    firsts[order] = np.minimum.reduceat(order, starts).repeat(sizes)
    partners[rows] = np.where((places == places[firsts]).all(axis=1), rows[firsts], rows)
    return partners


def compacted(simplices: Ints) -> tuple[Ints, Ints]:
    """The vertices that are used, in order, and the simplices over those alone."""
    low = simplices.min()
    used = np.bincount(simplices.ravel() - low) > 0
    return np.flatnonzero(used) + low, (used.cumsum() - 1)[simplices - low]


def parities(faces: Ints) -> Ints:
    """+1 for a face that runs as its sorted corners do, −1 for one that runs against them, and 0 if it is collapsed."""
    a, b, c = faces.T
    return np.asarray(np.sign(b - a) * np.sign(c - b) * np.sign(c - a))


def area_vectors(triangles: Floats) -> Floats:
    """The normal times the area of each triangle (m, 3, 3)."""
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2


def cone_volumes(triangles: Floats) -> Floats:
    """The signed volume between each triangle and the mean corner. A closed shell's add up to its own."""
    return dots(area_vectors(triangles), triangles[:, 0] - triangles[:, 0].mean(axis=0)) / 3
