"""A user's mesh, repaired and oriented outward, as points with normals."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from shapewave.arrays import Bools, Floats, Ints, as_floats, bounds, check_faces, distinct_rows, dots, lengths
from shapewave.errors import InputError
from shapewave.geometry.sampling import check_count
from shapewave.geometry.sampling.surfaces import area_vectors, sample_triangles
from shapewave.spatial.containment import nesting

USUAL_POINTS = (20_000, 1_000_000)  # between these, one for each face
NEARLY_CLOSED = 0.25  # the largest opening, as a share of the area, at which volume tells in from out


def sample_mesh(
    vertices: ArrayLike, faces: ArrayLike, n_points: int | None = None
) -> tuple[Floats, Floats, Ints]:
    """Points, outward normals and the vertex nearest each. Neither row order nor winding matters."""
    check_count(n_points)
    positions = as_floats(vertices, "vertices")
    corners, votes = _distinct_faces(positions, _checked(positions, np.asarray(faces)))
    triangles = positions[corners]
    if not area_vectors(triangles).any():
        raise InputError("the mesh's faces have no area")
    flipped = _flips(triangles - triangles.mean(axis=(0, 1)), corners, votes)
    count = n_points or int(np.clip(len(corners), *USUAL_POINTS))
    points, normals, nearest = sample_triangles(triangles, count)
    normals[flipped[nearest // 3]] *= -1
    return points, normals, corners.ravel()[nearest]


def _checked(vertices: Floats, faces: Ints) -> Ints:
    if vertices.ndim != 2 or vertices.shape[1] != 3:
        raise InputError(f"vertices need shape (n, 3), not {vertices.shape}")
    if faces.ndim != 2 or faces.shape[1] != 3 or faces.dtype.kind not in "iu" or not len(faces):
        raise InputError(f"faces need integers of shape (m, 3), not {faces.dtype} of shape {faces.shape}")
    check_faces(faces, len(vertices))
    if not np.isfinite(vertices)[faces].all():
        raise InputError("some faces have vertices that are not finite")
    return faces


def _distinct_faces(vertices: Floats, faces: Ints) -> tuple[Ints, Floats]:
    """Each face once, in an order set by position alone, and +1 or -1 for how the input wound it."""
    first_vertex, ranks = distinct_rows(vertices)
    faces = ranks[faces]
    a, b, c = faces.T
    winding = np.sign(b - a) * np.sign(c - b) * np.sign(c - a)  # zero for a collapsed face
    faces = np.sort(faces[winding != 0], axis=1)
    first_face, copies = distinct_rows(faces)
    return first_vertex[faces[first_face]], np.sign(np.bincount(copies, winding[winding != 0]))


def _flips(triangles: Floats, faces: Ints, votes: Floats) -> Bools:
    """Which faces point into the solid. Open parts follow most of their faces, as the input wound them."""
    parts, signs, closed = _parts(faces)
    vectors = area_vectors(triangles) * signs[:, None]
    areas, volumes = lengths(vectors), dots(vectors, triangles[:, 0])
    verdicts = np.where(closed, np.bincount(parts, volumes), np.bincount(parts, votes * signs * areas))
    outward = np.where(verdicts < 0, -1.0, 1.0)[parts]

    loose = ~closed[parts]
    opening = np.linalg.norm(outward[loose] @ vectors[loose])
    if opening < NEARLY_CLOSED * areas[loose].sum() and outward[loose] @ volumes[loose] < 0:
        outward[loose] *= -1
    signs = signs * outward
    flips: Bools = (signs < 0) ^ _cavities(triangles, signs, parts, closed)[parts]
    return flips


def _parts(faces: Ints) -> tuple[Ints, Floats, Bools]:
    """Each face's connected part, a sign that winds it like its neighbours, and which parts are closed."""
    count = len(faces)
    tails, heads = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    keys = np.minimum(tails, heads) * (faces.max() + 1) + np.maximum(tails, heads)
    _, edges, uses = np.unique(keys, return_inverse=True, return_counts=True)
    order = np.argsort(edges, kind="stable")
    one, other = order[uses[edges[order]] == 2].reshape(-1, 2).T

    # A graph with a node for each side of each face falls apart into the two sides of each part.
    clash = tails[one] == tails[other]
    rows = np.concatenate([one // 3, one // 3 + count])
    columns = np.concatenate([other // 3 + count * clash, other // 3 + count * ~clash])
    graph = coo_array((np.ones(len(rows)), (rows, columns)), shape=(2 * count, 2 * count))
    front, back = connected_components(graph, directed=False)[1].reshape(2, count)
    parts = np.unique(np.minimum(front, back), return_inverse=True)[1]

    pairs, uses = np.unique(np.repeat(parts, 3) * len(keys) + edges, return_counts=True)
    closed = np.bincount(pairs // len(keys), uses % 2) == 0
    return parts, np.where(front <= back, 1.0, -1.0), closed


def _cavities(triangles: Floats, signs: Floats, parts: Ints, closed: Bools) -> Bools:
    """Which closed parts lie wholly inside an odd number of the others."""
    cavities = np.zeros(len(closed), dtype=bool)
    if closed.sum() < 2:
        return cavities
    groups = np.split(np.argsort(parts, kind="stable"), np.cumsum(np.bincount(parts))[:-1])
    shells = [groups[part] for part in np.flatnonzero(closed)]
    clouds = [triangles[faces].reshape(-1, 3) for faces in shells]
    extremes = np.array([cloud[[*cloud.argmin(axis=0), *cloud.argmax(axis=0)]] for cloud in clouds])

    def encloses(shell: int, others: Ints) -> Bools:
        wall = triangles[shells[shell]]
        wall_signs = signs[shells[shell]]
        low, high = bounds(extremes[shell])
        clear = ((extremes[others] > low) & (extremes[others] < high)).all(axis=(1, 2))
        clear[clear] = [
            all(wall_signs @ _solid_angles(wall - x) > 0.75 for x in xs) for xs in extremes[others[clear]]
        ]
        return np.asarray(clear)

    cavities[closed] = nesting(list(extremes), encloses)[0] % 2 == 1
    return cavities


def _solid_angles(triangles: Floats) -> Floats:
    """The share of all directions from the origin that each triangle covers (van Oosterom and Strackee 1983)."""
    a, b, c = triangles.transpose(1, 0, 2)
    la, lb, lc = lengths(triangles).T
    spread = la * lb * lc + dots(a, b) * lc + dots(b, c) * la + dots(c, a) * lb
    shares: Floats = np.arctan2(dots(a, np.cross(b, c)), spread) / (2 * np.pi)
    return shares
