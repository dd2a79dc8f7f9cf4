"""A user's triangles, each once and wound outward."""

from collections.abc import Mapping

import numpy as np

from shapewave.arrays import (
    MAX_COORDINATE,
    Array,
    Bools,
    Floats,
    Ints,
    distinct,
    distinct_rows,
    dots,
    lengths,
    rows_by_label,
)
from shapewave.errors import InputError, warn_of_repair
from shapewave.geometry.meshes.shells import find_shells, nesting_of, search_of
from shapewave.geometry.meshes.topology import (
    area_vectors,
    border_edges,
    compacted,
    cone_volumes,
    edge_keys,
    half_edges,
    odd_edges,
    parities,
    seam_partners,
)

SMALL_HOLES = 0.1  # of a shell's area: with less missing, it can still be a cavity or hold one
NEARLY_CLOSED = 0.25  # the largest opening, as a share of the area, at which volume tells in from out


def cleaned(vertices: Floats, faces: Ints, attributes: Mapping[str, Array]) -> tuple[Ints, Ints, bool]:
    """The rows of the vertices to keep, the faces over those, and whether they are closed."""
    if not np.isfinite(vertices).all():
        finite = np.asarray(np.isfinite(vertices).all(axis=1))
        sound, spoiled = finite[faces].all(axis=1), len(distinct(faces[~finite[faces]]))
        if not sound.any():
            raise InputError("every face has a vertex that is not finite")
        warn_of_repair((~sound).sum(), f"left out {{}} faces at {spoiled:,} vertices that are not finite")
        faces = faces[sound]
    if not len(faces):
        raise InputError("the mesh has no faces")
    if not (np.abs(vertices).max(axis=1) < MAX_COORDINATE)[faces].all():
        raise InputError(f"some vertices lie beyond {MAX_COORDINATE:g}")
    partners = seam_partners(vertices, faces)
    welded = partners[faces]
    rows, flipped = _oriented(vertices, welded)
    # A seam stays where its sides differ, as between the colours of two faces.
    alike = np.ones(len(vertices), bool)
    for values in attributes.values():
        alike &= (values == values[partners]).reshape(len(values), -1).all(axis=1)
    faces, welded = np.where(alike, partners, np.arange(len(vertices)))[faces[rows]], welded[rows]
    faces[flipped], welded[flipped] = faces[flipped, ::-1], welded[flipped, ::-1]
    return *compacted(faces), not len(border_edges(welded))


def _oriented(vertices: Floats, faces: Ints) -> tuple[Ints, Bools]:
    """The rows of the faces to keep, and which of those to flip. Seams must be welded."""
    rows, votes = _distinct_faces(faces)
    triangles = vertices.take(faces[rows], axis=0)
    if not (vectors := area_vectors(triangles)).any():
        raise InputError("the mesh's faces have no area")
    labels, signs, closed = find_shells(vertices, faces[rows])
    vectors *= signs[:, None]
    areas, volumes = lengths(vectors), dots(vectors, triangles[:, 0] - triangles[:, 0].mean(axis=0))
    # Open shells follow most of their faces, as the input wound them.
    verdicts = np.where(closed, np.bincount(labels, volumes), np.bincount(labels, votes * signs * areas))
    outward, loose = np.where(verdicts < 0, -1.0, 1.0)[labels], ~closed[labels]
    opening = np.linalg.norm(outward[loose] @ vectors[loose])
    if opening < NEARLY_CLOSED * areas[loose].sum() and outward[loose] @ volumes[loose] < 0:
        outward[loose] *= -1
    flipped = signs * outward < 0
    if len(closed) > 1:
        flipped = _with_cavities(vertices, faces[rows], flipped, rows_by_label(labels), closed)
    return rows, flipped


def _with_cavities(vertices: Floats, faces: Ints, flipped: Bools, shells: list[Ints], closed: Bools) -> Bools:
    """`flipped`, amended so that each shell that encloses something faces outward or, as a cavity, inward."""
    wound, flipped = np.where(flipped[:, None], faces[:, ::-1], faces), flipped.copy()
    groups, bodies = [], []
    for group, whole in zip(shells, closed, strict=True):
        if (body := _body(vertices, wound[group], whole)) is not None:
            flipped[group] ^= cone_volumes(body).sum() < 0
            groups.append(group)
            bodies.append(body)
    if len(bodies) > 1:
        inward = np.array([flipped[group].mean() for group in groups]).round(2)
        for group, cavity in zip(groups, _cavities(bodies, inward), strict=True):
            flipped[group] ^= cavity
    return flipped


def _body(vertices: Floats, shell: Ints, closed: bool) -> Floats | None:
    """The triangles (k, 3, 3) of a shell that encloses something, with its small holes patched."""
    triangles = vertices[shell]
    if closed:
        return triangles if len(shell) > 2 else None
    vectors = area_vectors(triangles)
    most = SMALL_HOLES * lengths(vectors).sum()
    if lengths(vectors.sum(axis=0)) >= most:
        return None
    from shapewave.geometry.meshes.holes import patches

    used, own = np.unique(shell, return_inverse=True)
    lids = vertices[used][patches(vertices[used], own)]
    return np.vstack([triangles, lids]) if lengths(area_vectors(lids)).sum() < most else None


def _distinct_faces(faces: Ints) -> tuple[Ints, Floats]:
    """The row of each face once, and +1, 0 or −1 for how its copies agree with that row's winding.

    A wall that two touching bodies both have is no part of their boundary. A two-sided flap on a closed mesh
    keeps both its sides, so that the mesh stays closed.
    """
    winding = parities(faces)
    rows = np.flatnonzero(winding)
    ordered = np.sort(faces[rows], axis=1)
    hashes = np.sort(ordered @ [1, 1 << 21, 1 << 42])
    if (hashes[1:] != hashes[:-1]).all():
        return rows, np.ones(len(rows))
    firsts, copies = distinct_rows(ordered)
    votes: Floats = np.sign(np.bincount(copies, winding[rows])).astype(np.float64) * winding[rows[firsts]]
    rows, votes = rows[np.sort(firsts)], votes[np.argsort(firsts)]
    if votes.any() and len(odd_edges(faces[rows[votes != 0]])) < len(odd_edges(faces[rows])):
        keys = edge_keys(*half_edges(faces[rows]))
        edges, uses = np.unique(keys, return_counts=True)
        flaps = rows[(votes == 0) & np.isin(keys, edges[uses == 1]).reshape(-1, 3).any(axis=1)]
        rows, votes = rows[votes != 0], votes[votes != 0]
        return np.concatenate([rows, flaps, flaps]), np.concatenate(
            [votes, np.ones(len(flaps)), -np.ones(len(flaps))]
        )
    return rows, votes


def _cavities(shells: list[Floats], inward: Floats) -> Bools:
    """Shells that the input wound against the body around them or, with none, those inside an odd number of others.

    `inward` is the share of each shell's faces that the input wound inward.
    """
    depths, parents = nesting_of(shells)
    if np.isin(inward, (0, 1)).all() and np.ptp(inward):
        roots = np.arange(len(shells))
        for _ in range(depths.max()):
            roots = np.where(parents[roots] < 0, roots, parents[roots])
        # Decimation leaves cavities that graze the surface, and those are inside nothing.
        largest = int(np.argmax([abs(cone_volumes(shell).sum()) for shell in shells]))
        if len(grazing := np.flatnonzero((depths == 0) & (inward != inward[largest]))):
            search = search_of(shells[largest])
            for shell in grazing:
                if (search.distances(shells[shell].mean(axis=1)) < 0).mean() > 0.5:
                    roots[roots == shell] = largest
        if (against := inward != inward[roots]).any():
            return np.asarray(against)
    return np.asarray(depths % 2 == 1)
