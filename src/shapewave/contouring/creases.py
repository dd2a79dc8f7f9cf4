"""Sharp edges and corners, put back into a sheet that rounds or overshoots them.

Vertices near a crease move onto the faces that meet there, and edges between two faces are split on the crease,
as in extended marching cubes (Kobbelt et al. 2001). No edge is flipped or collapsed, so the topology stays.
"""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Array, Bools, Floats, Ints, dots, in_3d, lengths
from shapewave.contouring.sheet import Sheet
from shapewave.contouring.wedges import APART, ORIGIN, REACH, Wedges, choose, fit_wedges, project, put
from shapewave.geometry.meshes.topology import edge_keys, ends_of
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.vectors import Point, along, cross, dot, minus, normalised, vector
from shapewave.spatial.tree import Tree, build_tree

CREASE = 0.97  # the cosine between two faces' normals, at most
SMOOTHINGS = 2  # before each projection
FIN_RINGS, FIN_ROUNDS = 3, 6  # of simplices around a fin, and of smoothing and projection there
UPRIGHT = 0.2  # the cosine between a simplex's normal and the one that it should have, at least


class Band(NamedTuple):
    """The vertices near creases."""

    old: Floats  # (n, 3) on the sheet
    new: Floats  # (n, 3) on the wedges
    normals: Floats  # (n, 3) there
    trust: Floats  # (n,) how much of the way to go
    spacings: Floats  # (n,)
    support: Floats  # (n,)


def sharpened(
    sheet: Sheet, tree: Tree, normals: Floats, spacings: Floats, bends: Floats, seam: Bools | None = None
) -> Sheet:
    """The sheet with the creases that these oriented points show. Its vertices keep their rows; new ones follow.

    No edge is split between two of the vertices `seam`, which another sheet shares.
    """
    wedges, dim = fit_wedges(tree, normals, spacings, bends), normals.shape[1]
    if not len(wedges.trust):
        return sheet
    owners, trust = choose(tuple(wedges), tuple(build_tree(wedges.centres)), sheet.vertices)
    touched = _touching(sheet.simplices, trust > 0)
    simplices, used = sheet.simplices.compress(touched, axis=0), np.zeros(len(trust), bool)
    used[simplices] = True
    rows, simplices = np.flatnonzero(used), (used.cumsum(dtype=np.int32) - np.int32(1)).take(simplices)
    old, owners, trust = in_3d(sheet.vertices.take(rows, axis=0)), owners[rows], trust[rows]

    new, facing, cells = _projected(wedges, owners, old, simplices, trust > 0)
    trust *= (2 - cells / APART).clip(0, 1)  # a wedge says little about cells that are larger than itself
    band = Band(old, new, facing, trust, wedges.spacings[owners], sheet.support[rows])
    band, simplices = _split_on_creases(
        band, simplices, np.zeros(len(rows), bool) if seam is None else seam[rows]
    )
    placed = _without_folds(tuple(band), simplices)[:, :dim]

    vertices = np.vstack([sheet.vertices, placed[len(rows) :]])
    vertices[rows] = placed[: len(rows)]
    numbers = np.append(rows, np.arange(len(sheet.vertices), len(vertices))).astype(np.int32)
    simplices = np.vstack([sheet.simplices.compress(~touched, axis=0), numbers.take(simplices)])
    return Sheet(vertices, simplices, np.append(sheet.support, band.support[len(rows) :]))


def _touching(simplices: Array, marked: Bools) -> Bools:
    return np.asarray(np.logical_or.reduce([marked.take(corner) for corner in simplices.T]))


def _projected(
    wedges: Wedges, owners: Ints, vertices: Floats, simplices: Array, free: Bools
) -> tuple[Floats, Floats, Floats]:
    """The free vertices' places on their wedges, the normals there, and the cells' sizes in spacings."""
    (places, normals), dim = _relaxed(vertices, simplices, free), simplices.shape[1]
    cells = (lengths(normals) / (dim * (dim - 1))) ** (1 / (dim - 1)) / wedges.spacings[owners]
    fins = project(tuple(wedges), owners, free, places, normals)
    # A fin lands folded over, and more smoothing on the faces spreads it out.
    for _ in range(FIN_RINGS):
        around = simplices.compress(_touching(simplices, fins), axis=0)
        fins[around] = True
    rows = np.flatnonzero(fins)
    around = np.searchsorted(rows, around).astype(np.int32)
    for _ in range(FIN_ROUNDS):
        moved, facing = _relaxed(places[rows], around, free[rows])
        project(tuple(wedges), owners[rows], free[rows], moved, facing)
        places[rows], normals[rows] = moved, facing
    return places, normals, cells


@kernel
def _relaxed(vertices: Floats, simplices: Array, free: Bools) -> tuple[Floats, Floats]:
    """Vertices, and the sums of their simplices' normals, after Laplacian smoothing.

    It takes out the slivers and fins that projection would fold.
    """
    places, dim = vertices.copy(), simplices.shape[1]
    sums, counts, balance = np.zeros(places.shape), np.zeros(len(places)), np.zeros(len(places), np.int64)
    for _ in range(SMOOTHINGS):
        for row in range(len(simplices)):
            for corner in range(dim):
                a, b = simplices[row, corner], simplices[row, corner - 1]
                put(sums, a, along(vector(sums, a), 1.0, minus(vector(places, b), vector(places, a))))
                counts[a] += 1
                balance[a] += b - simplices[row, corner - 2] if dim == 3 else 2 * corner - 1  # 0 but on a rim
        for a in range(len(places)):
            step = 0.7 / counts[a] if free[a] and not balance[a] else 0.0
            put(places, a, along(vector(places, a), step, vector(sums, a)))
            put(sums, a, ORIGIN)
            counts[a] = 0
    for row in range(len(simplices)):
        normal = _normal(places, simplices, row)
        for corner in range(dim):
            put(sums, simplices[row, corner], along(vector(sums, simplices[row, corner]), 1.0, normal))
    return places, sums


def _split_on_creases(band: Band, simplices: Array, seam: Bools) -> tuple[Band, Array]:
    """With a new vertex on each edge between two faces, where it would cross their crease if they were unfolded."""
    crossed = _between_faces(simplices, band.normals, band.trust)
    creased = crossed[:, 0] | crossed[:, 1] | crossed[:, -1]
    others, simplices, crossed = simplices.compress(~creased, axis=0), simplices[creased], crossed[creased]
    tails, heads = simplices.astype(np.int64), np.roll(simplices, -1, axis=1)
    free = np.ones(len(band.trust), bool)
    if simplices.shape[1] == 3:
        free[_snap_to_corners(band, simplices[crossed.all(axis=1)])] = False
    crossed &= free[tails] & free[heads] & ~(seam[tails] & seam[heads])
    edges, numbers = np.unique(edge_keys(tails, heads)[crossed], return_inverse=True)
    ends = ends_of(edges).T

    places, normals = band.new[ends], band.normals[ends]
    # Along each end's face towards the crease, and as long as the sine of the angle between the faces.
    across = normals[::-1] - dots(*normals)[:, None] * normals
    sines = lengths(across).clip(1e-9)
    depths = dots(places[::-1] - places, normals[::-1]) / sines
    valid = (depths[0] * depths[1] > 0) & (np.abs(depths) < REACH * band.spacings[ends]).all(axis=0)
    feet = places + (depths / sines)[..., None] * across
    feet, ends, depths = feet[:, valid], ends[:, valid], depths[:, valid]
    share = (depths[0] / depths.sum(axis=0)).clip(0.02, 0.98)

    def between(pairs: Floats) -> Floats:
        return np.asarray(pairs[0] + (share * (pairs[1] - pairs[0]).T).T)

    added = Band._make(between(column[ends]) for column in band)._replace(
        new=between(feet), normals=band.normals[ends].mean(axis=0), trust=band.trust[ends].min(axis=0)
    )
    cuts = np.full(simplices.shape, -1)
    cuts[crossed] = np.where(valid, len(free) + valid.cumsum() - 1, -1)[numbers]
    grown = Band._make(map(np.concatenate, zip(band, added, strict=True)))
    return grown, np.vstack([others, _bisected(simplices, cuts)])


@kernel
def _between_faces(simplices: Array, normals: Floats, trust: Floats) -> Bools:
    """For the side that leaves each corner, whether its ends have moved onto different faces."""
    out = np.empty(simplices.shape, np.bool_)
    for row in range(len(simplices)):
        for corner in range(simplices.shape[1]):
            a, b = simplices[row, corner - 1], simplices[row, corner]
            cosine = dot(vector(normals, a), vector(normals, b))
            out[row, corner - 1] = cosine < CREASE and trust[a] * trust[b] > 0
    return out


def _snap_to_corners(band: Band, triangles: Array) -> Array:
    """Move the nearest vertex of each triangle with three faces to where they meet. Returns those moved."""
    triangles = triangles[np.abs(np.linalg.det(band.normals[triangles])) > 1 - CREASE]
    places, normals = band.new[triangles], band.normals[triangles]
    corners = np.linalg.solve(normals, dots(normals, places)[..., None])[..., 0]
    gaps = lengths(places - corners[:, None]) / band.spacings[triangles]
    near = gaps.min(axis=1) < APART
    moved = triangles[near, gaps[near].argmin(axis=1)]
    band.new[moved], band.normals[moved] = corners[near], normals[near].mean(axis=1)
    return np.asarray(moved)


def _bisected(simplices: Array, cuts: Ints) -> Array:
    """Split at the vertices `cuts`, one for the side that leaves each corner, or −1."""
    dim = simplices.shape[1]
    for side in range(3 if dim == 3 else 1):
        rows, following = np.flatnonzero(cuts[:, side] >= 0), (side + 1) % dim
        halves, their_cuts = simplices[rows], cuts[rows]
        simplices[rows, following] = halves[:, side] = cuts[rows, side]
        cuts[rows, following] = their_cuts[:, side - 1] = -1
        simplices, cuts = np.vstack([simplices, halves]), np.vstack([cuts, their_cuts])
    return simplices


@kernel
def _without_folds(band: tuple[Floats, ...], simplices: Array) -> Floats:
    """Places between the old and the new. A simplex that turns over lowers its vertices' trust, until none does."""
    old, new, normals, trust = band[:4]
    places, changed, sweep, again = np.empty(old.shape), np.zeros(len(old), np.int64), 0, True
    for a in range(len(old)):
        put(places, a, along(vector(old, a), trust[a], minus(vector(new, a), vector(old, a))))
    while again:
        again = False
        for row in range(len(simplices)):
            a, b, c = simplices[row, 0], simplices[row, 1], simplices[row, -1]
            if max(changed[a], changed[b], changed[c]) < sweep:
                continue
            before, expected, total = normalised(_normal(old, simplices, row)), ORIGIN, 0.0
            for corner in range(simplices.shape[1]):
                a = simplices[row, corner]
                expected = along(along(expected, 1 - trust[a], before), trust[a], vector(normals, a))
                total += trust[a]
            if total and dot(normalised(_normal(places, simplices, row)), normalised(expected)) < UPRIGHT:
                for corner in range(simplices.shape[1]):
                    a = simplices[row, corner]
                    trust[a], changed[a], again = max(trust[a] - 0.25, 0.0), sweep + 1, True
                    put(places, a, along(vector(old, a), trust[a], minus(vector(new, a), vector(old, a))))
        sweep += 1
    return places


@inline
def _normal(places: Floats, simplices: Array, row: int) -> Point:
    first = vector(places, simplices[row, 0])
    last = minus(vector(places, simplices[row, -1]), first) if simplices.shape[1] == 3 else (0.0, 0.0, 1.0)
    return cross(minus(vector(places, simplices[row, 1]), first), last)
