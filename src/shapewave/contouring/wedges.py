"""Piecewise smooth models of oriented points around edges and corners.

A wedge is a few faces, each a quadric height field, found one after another by robust fits. Its signed
distance is a maximum of minima of theirs, which covers convex, concave and mixed corners. Lengths are in spacings.
"""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Array, Arrays, Bools, Floats, Ints, in_3d
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.vectors import Point, along, dot, minus, normalised, solve, tangents, vector
from shapewave.spatial.knn_search import nearest_by_insertion, points_within
from shapewave.spatial.tree import LEAF, STACK, Tree

BENT = 0.02  # the least bend at a wedge's centre
APART, REACH = 2.1, 3.4  # between centres, and from a centre to where its wedge has faded out
RADIUS = {2: 7.0, 3: 3.5}  # of the points that a wedge is fitted to
ROOM, FACES, ROUNDS = 192, 4, 4  # for those points, for faces, and of a face's fit
ON_FACE = 0.3  # the residual within which a point may belong to a face
CURVATURE = 0.1  # a face's prior standard deviation
STRICTNESS = {2: 8.0, 3: 1.0}  # on heights: an outline has few points, which false corners fit well
MISFIT, MAX_MISFIT = 0.06, 0.085  # over which trust falls from 1 to 0
MARGIN = 0.08  # that projected places keep from a crease
ORIGIN = (0.0, 0.0, 0.0)


class Wedges(NamedTuple):
    centres: Floats  # (n, 3)
    spacings: Floats  # (n,)
    faces: Floats  # (n, FACES, 5, 3) a normal, two tangents, and factors of (1, s, t), (s²/2, st, t²/2)
    counts: Ints  # (n,) of faces
    concave: Bools  # (n, FACES, FACES) for each pair of faces
    trust: Floats  # (n,) from 0 for a smooth bend or a poor fit to 1 for a plain crease


def fit_wedges(tree: Tree, normals: Floats, spacings: Floats, bends: Floats) -> Wedges:
    """The wedges that have any trust, centred a few spacings apart on the points that bend most."""
    dim, centres = normals.shape[1], np.flatnonzero(bends > BENT)
    centres, n = centres[np.argsort(-bends[centres], kind="stable")], len(centres)
    out = np.empty((n, 3)), np.empty(n), np.empty((n, FACES, 5, 3)), np.empty(n, np.int64)
    wedges = Wedges(*out, np.zeros((n, FACES, FACES), bool), np.empty(n))
    if n:
        atoms = in_3d(normals), np.array(spacings)
        n = _fit(tuple(tree), atoms, centres, RADIUS[dim], STRICTNESS[dim], tuple(wedges))
    return Wedges._make(column[:n] for column in wedges)


@kernel
def _fit(
    tree: Arrays, atoms: Arrays, candidates: Ints, radius: float, strictness: float, wedges: Arrays
) -> int:
    """Try each candidate that no earlier one stands for. Returns how many wedges were written."""
    (points, order, boxes), (all_normals, all_spacings) = tree, atoms
    centres, spacings, faces, counts, concave, trust = wedges
    stack, found, squares = np.empty(STACK, np.int64), np.empty(ROOM, np.int32), np.empty(ROOM)
    x, normals, weights, free = np.empty((ROOM, 3)), np.empty((ROOM, 3)), np.empty(ROOM), np.empty(ROOM)
    heights, tilts, system = np.empty((ROOM, FACES)), np.empty((ROOM, FACES)), np.empty((6, 8))
    waiting, i = np.empty(len(order), np.int64), 0  # each point's row in the tree, or −1 once it is covered
    for row in range(len(order)):
        waiting[order[row]] = row
    for candidate in candidates:
        if waiting[candidate] < 0:
            continue
        centre, spacing = vector(points, waiting[candidate]), all_spacings[candidate]
        k = points_within(points, boxes, centre, (radius * spacing) ** 2, stack, found, squares)
        for j in range(k):
            put(x, j, along(ORIGIN, 1 / spacing, minus(vector(points, found[j]), centre)))
            put(normals, j, vector(all_normals, order[found[j]]))
            weights[j] = free[j] = 1 - squares[j] / (radius * spacing) ** 2 / 1.5
        count = 0
        while count < FACES:
            seed = _mode(normals, free[:k])
            if seed < 0:
                break
            scatter = _fit_face(faces[i, count], x, normals, weights[:k], seed, system)
            if count == 0 and scatter > MISFIT:  # not even the largest face is smooth
                break
            for j in range(k):
                heights[j, count], direction = _height(faces[i, count], vector(x, j))
                tilts[j, count] = _square(minus(direction, vector(normals, j)))
                # The far side of a thin wall is another face, however near it is.
                if j == seed or (abs(heights[j, count]) < ON_FACE and tilts[j, count] < 3):
                    free[j] = 0.0
            count += 1
        misfit = np.inf
        if count > 1 and k + LEAF <= ROOM:
            misfit = _assemble(faces[i], count, heights[:k], tilts, weights[:k], concave[i], strictness)
        # Where there is no crease, the next try is further away.
        cover = spacing * (APART if misfit < MAX_MISFIT else radius)
        for j in range(k):
            if squares[j] < cover**2:
                waiting[order[found[j]]] = -1
        if misfit < MAX_MISFIT:
            put(centres, i, centre)
            trust[i] = min((MAX_MISFIT - misfit) / (MAX_MISFIT - MISFIT), 1.0)
            spacings[i], counts[i], i = spacing, count, i + 1
    return i


@kernel
def choose(wedges: Arrays, tree: Arrays, places: Floats) -> tuple[Ints, Floats]:
    """Each place's wedge, which is near and well trusted, and the trust in it there. `tree` holds their centres."""
    (centres, spacings, _, _, _, trusts), (points, order, boxes) = wedges, tree
    rows, trust = np.zeros(len(places), np.int64), np.zeros(len(places))
    anchor, slack, count = ORIGIN, -1.0, 0
    found, squares = np.empty(min(len(order), 4), np.int32), np.empty(4)
    stack, gaps = np.empty(STACK, np.int64), np.empty(STACK)
    for i in range(len(places)):
        x = places[i, 0], places[i, 1], places[i, -1] * (places.shape[1] - 2)
        if _square(minus(x, anchor)) > slack:  # one search serves a run of places that lie together
            nearest_by_insertion(points, boxes, x, stack, gaps, found, squares)
            spacing = spacings[order[found[0]]]
            clearance = np.sqrt(squares[0]) - 1.3 * REACH * spacing  # other wedges may be a little larger
            anchor, slack = x, max(clearance, APART * spacing) ** 2
            count = len(found) if clearance < APART * spacing else 0
        best = 0.0
        for j in range(count):
            row = order[found[j]]
            depth = REACH - np.sqrt(_square(minus(x, vector(centres, row)))) / spacings[row]
            if trusts[row] * depth > best:
                best, rows[i], trust[i] = trusts[row] * depth, row, trusts[row] * min(depth, 1.0)
    return rows, trust


@inline
def _mode(normals: Floats, weights: Floats) -> int:
    """The point whose normal has most weight within about 10° of it, or −1 if there is next to none."""
    best, most = -1, 0.5
    for j in range(len(weights)):
        if weights[j]:
            votes = 0.0
            for other in range(len(weights)):
                votes += weights[other] * max(0.0, 50 * dot(vector(normals, j), vector(normals, other)) - 49)
            if votes > most:
                best, most = j, votes
    return best


@inline
def _fit_face(face: Floats, x: Floats, normals: Floats, weights: Floats, seed: int, system: Floats) -> float:
    """Fit heights and slopes, from the seed's tangent plane, by least squares with Cauchy's weights.

    Each has a scale of its own, so that exact positions overrule blended normals, and good normals noisy positions.
    Returns that of the slopes.
    """
    normal = vector(normals, seed)
    u, v = tangents(normal)
    plane = normal, u, v, (dot(normal, vector(x, seed)), 0.0, 0.0), ORIGIN
    for row in range(5):
        put(face, row, plane[row])
    height_scale, slope_scale = 0.05**2, 0.03**2
    for _ in range(ROUNDS):
        system[:] = 0.0
        heights = slopes = height_errors = slope_errors = 1e-9
        for j in range(len(weights)):
            p, n = vector(x, j), vector(normals, j)
            cosine = dot(n, normal)
            if cosine < 0.5:
                continue
            s, t, z, zs, zt = dot(p, u), dot(p, v), dot(p, normal), -dot(n, u) / cosine, -dot(n, v) / cosine
            errors = minus(_jet(face, s, t), (z, zs, zt))
            if _square(errors) < ON_FACE**2:
                height_error, slope_error = errors[0] ** 2, errors[1] ** 2 + errors[2] ** 2
                a = weights[j] / (height_scale + height_error)
                b = 2 * weights[j] / (slope_scale + slope_error)
                heights, height_errors = heights + a, height_errors + a * height_error
                slopes, slope_errors = slopes + b, slope_errors + b * slope_error
                value = (1.0, s, t, s * s / 2, s * t, t * t / 2, 0.0, z)
                by_s, by_t = (0.0, 1.0, 0.0, s, t, 0.0, 0.0, zs), (0.0, 0.0, 1.0, 0.0, s, t, 0.0, zt)
                for row in range(6):
                    f, g, h = a * value[row], b * by_s[row], b * by_t[row]
                    for column in range(8):
                        system[row, column] += f * value[column] + g * by_s[column] + h * by_t[column]
        for row in range(6):
            system[row, row] += 1e-9 if row < 3 else CURVATURE**-2
        solve(system, 6)
        for row in range(6):
            face[3 + row // 3, row % 3] = system[row, 7]
        height_scale, slope_scale = height_errors / heights + 1e-5, slope_errors / slopes + 1e-5
    return float(np.sqrt(slope_scale))


@inline
def _assemble(
    faces: Floats,
    count: int,
    heights: Floats,
    tilts: Floats,
    weights: Floats,
    concave: Bools,
    strictness: float,
) -> float:
    """Write which pairs of faces are concave, and return the wedge's misfit for its sharpness.

    For each point and face, `heights` are signed distances and `tilts` the squared gaps between normals.
    """
    jump = 0.0
    for a in range(count):
        for b in range(a):
            sides = _side(heights, tilts, a, b, count) + _side(heights, tilts, b, a, count)
            concave[a, b] = concave[b, a] = sides > 0
            jump = max(jump, _square(minus(_height(faces[a], ORIGIN)[1], _height(faces[b], ORIGIN)[1])))
    total = squares = aligned = aligned_squares = angles = 0.0
    for j in range(len(weights)):
        square = heights[j, _active(heights[j], concave, count)] ** 2
        tilt = tilts[j, _owner(heights, tilts, j, count)]
        total, squares = total + weights[j], squares + weights[j] * square
        weight = weights[j] / (tilt + 1e-3)
        aligned, aligned_squares = aligned + weight, aligned_squares + weight * square
        angles += weights[j] * min(np.sqrt(tilt), 0.1)  # capped, as a few normals at a crease are wrong
    # Noise moves all points alike, but a fillet only those whose normals lie between the faces'.
    error = np.sqrt(squares / total)
    noise = min(np.sqrt(aligned_squares / aligned), error, ON_FACE / 2)
    return float((strictness * (error - 0.75 * noise) + angles / total) / jump**0.25)


@inline
def _owner(heights: Floats, tilts: Floats, j: int, count: int) -> int:
    """The face that fits a point best."""
    best = 0
    for a in range(1, count):
        if heights[j, a] ** 2 + tilts[j, a] < heights[j, best] ** 2 + tilts[j, best]:
            best = a
    return best


@inline
def _side(heights: Floats, tilts: Floats, a: int, b: int, count: int) -> float:
    """From −1 if the points of face a all lie well under face b, to 1 if over it."""
    total, size = 0.0, ON_FACE
    for j in range(len(heights)):
        if _owner(heights, tilts, j, count) == a:
            total, size = total + heights[j, b], size + abs(heights[j, b])
    return total / size


@kernel
def project(wedges: Arrays, rows: Array, free: Bools, places: Floats, normals: Floats) -> Bools:
    """Move each free place onto the wedge in its row, and replace its rough normal by that of the face.

    Returns where the two normals are far apart, as on a fin.
    """
    centres, spacings, all_faces, counts, all_concave, _ = wedges
    heights, directions = np.empty(FACES), np.empty((FACES, 3))
    fins = np.zeros(len(rows), np.bool_)
    for i, row in enumerate(rows):
        if not free[i]:
            continue
        faces, count, concave = all_faces[row], counts[row], all_concave[row]
        x = along(ORIGIN, 1 / spacings[row], minus(vector(places, i), vector(centres, row)))
        for a in range(count):
            heights[a], direction = _height(faces[a], x)
            put(directions, a, direction)
        own, rough = _active(heights, concave, count), normalised(vector(normals, i))
        for a in range(count):  # of two faces that lie back to back, the nearer may be the wrong one
            other, normal = vector(directions, a), vector(directions, own)
            better = abs(heights[a]) - dot(other, rough) < abs(heights[own]) - dot(normal, rough)
            if better and dot(other, normal) < -0.3:
                own = a
        normal, drop = vector(directions, own), heights[own]
        x = along(x, -drop, normal)
        for a in range(count):
            cosine = dot(vector(directions, a), normal)
            heights[a] += MARGIN * np.sqrt(abs(1 - cosine**2)) * (1 - 2 * concave[own, a]) - drop * cosine
        # What lands past a crease is squeezed into the margin, so that triangles keep their order and some area.
        for _ in range(2):
            a = _active(heights, concave, count)
            across = along(vector(directions, a), -dot(vector(directions, a), normal), normal)
            square = _square(across)
            if square > 0.01:
                x = along(x, -heights[a] / square / (1 + MARGIN * np.sqrt(square) / abs(heights[a])), across)
                heights[a] *= -1
        drop, normal = _height(faces[own], x)
        put(places, i, along(vector(centres, row), spacings[row], along(x, -drop, normal)))
        put(normals, i, normal)
        fins[i] = dot(rough, normal) < 0.5
    return fins


@inline
def _jet(face: Floats, s: float, t: float) -> Point:
    """A face's height over its tangent plane, and its two slopes."""
    ds, dt = face[4, 0] * s + face[4, 1] * t, face[4, 1] * s + face[4, 2] * t
    z = face[3, 0] + (face[3, 1] + ds / 2) * s + (face[3, 2] + dt / 2) * t
    return z, face[3, 1] + ds, face[3, 2] + dt


@inline
def _height(face: Floats, x: Point) -> tuple[float, Point]:
    """The signed distance from a face, to first order, and its gradient."""
    normal, u, v = vector(face, 0), vector(face, 1), vector(face, 2)
    z, zs, zt = _jet(face, dot(x, u), dot(x, v))
    direction = normalised(along(along(normal, -zs, u), -zt, v))
    return (dot(x, normal) - z) * dot(direction, normal), direction


@inline
def _active(heights: Floats, concave: Bools, count: int) -> int:
    """The face whose height is the wedge's: the greatest of each face's least among those concave with it."""
    best = -1
    for a in range(count):
        least = a
        for b in range(count):
            if concave[a, b] and heights[b] < heights[least]:
                least = b
        if best < 0 or heights[least] > heights[best]:
            best = least
    return best


@inline
def _square(a: Point) -> float:
    return dot(a, a)


@inline
def put(array: Floats, row: int, values: Point) -> None:
    array[row, 0], array[row, 1], array[row, 2] = values
