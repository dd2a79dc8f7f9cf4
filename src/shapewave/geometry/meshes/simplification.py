"""Edge collapse in sweeps: each takes the cheapest edges that share no vertex, and keeps the topology.

fast-simplification opens closed meshes, and Manifold's `simplify` takes no face count and no open mesh.
"""

from functools import partial
from itertools import count

import numpy as np

from shapewave.arrays import Arrays, Bools, Floats, Ints, bounds
from shapewave.geometry.meshes.deviation import beyond
from shapewave.geometry.meshes.quadrics import AREA, anchor_error, best_place, vertex_quadrics
from shapewave.geometry.meshes.topology import compacted, edge_keys, half_edges, odd_edges
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.threads import in_chunks
from shapewave.runtime.vectors import Point, cross, dot, minus, vector
from shapewave.spatial.proximity import Proximity

SWEEP = 0.25  # of the edges. Less would come nearer to one edge at a time, and be slower
UPRIGHT = 0.2  # the least cosine between a face's normals before and after a collapse
COLOR = 0.01  # of the size: how far a vertex would rather move than go from black to white
FIRST_BUDGET, TRIES = 0.5, 16  # an RMS error, in tolerances, and how often it may be tightened


def simplified(
    vertices: Floats, faces: Ints, colors: Floats, tolerance: float | None, n_faces: int
) -> tuple[Floats, Ints]:
    """Down to `n_faces`, or as far as the tolerance lets it. `colors` (n, k) run from 0 to 1."""
    low, high = bounds(vertices)
    centre, size = (low + high) / 2, (high - low).max()
    local = (vertices - centre) / size
    border = np.flatnonzero(np.isin(edge_keys(*half_edges(faces)), edge_keys(*odd_edges(faces).T)))
    on_rim = np.bincount(faces.ravel()[border], minlength=len(vertices)) > 0
    quadrics = vertex_quadrics(local, faces, border, COLOR * colors)
    budgets = np.full(
        len(vertices), np.inf if tolerance is None else min(FIRST_BUDGET * tolerance / size, 1) ** 2
    )
    original = None if tolerance is None else Proximity(local, faces, closed=False)
    ceilings: list[float] = []
    for _ in range(TRIES):
        points, fewer = _collapsed(
            local.copy(), faces.copy(), (quadrics.copy(), budgets.copy(), on_rim.copy()), n_faces, ceilings
        )
        too_far = faces[:0]
        if original and tolerance:
            from_old = beyond(tolerance / size, local[faces], Proximity(points, fewer, closed=False), 1)[0]
            from_new = beyond(tolerance / size, points[fewer], original, 2 + (4 * len(fewer) < len(faces)))[1]
            too_far = faces[np.append(from_old, from_new)]
        if len(too_far):
            budgets[too_far] *= 0.15
        else:
            used, fewer = compacted(fewer)
            return np.where(points == local, vertices, points * size + centre)[used], fewer
    return vertices, faces


def _collapsed(
    vertices: Floats, faces: Ints, state: Arrays, n_faces: int, ceilings: list[float]
) -> tuple[Floats, Ints]:
    """`ceilings` holds the dearest edge of each sweep. A second try repeats them, so that it differs only locally."""
    quadrics, budgets, on_rim = state
    for sweep in count():
        if len(faces) <= n_faces:
            break
        edges = _edges(faces, on_rim)
        costs = np.empty(len(edges))
        in_chunks(
            partial(_price, quadrics, budgets, edges, costs), len(edges), label="simplifying", first=4096
        )
        is_new = sweep == len(ceilings)
        order = np.flatnonzero(costs < np.inf if is_new else costs <= ceilings[sweep])
        order = order[np.argsort(costs[order], kind="stable" if budgets[0] < np.inf else None)]
        quota = int(SWEEP * len(edges)) if is_new else len(edges)
        left, last = _sweep(vertices, faces, state, edges.take(order, axis=0), quota, len(faces) - n_faces)
        if is_new and left == len(faces):
            break
        if is_new:
            ceilings.append(costs[order[last]])
        faces = faces[:left]
    return vertices, faces


@kernel
def _edges(faces: Ints, on_rim: Bools) -> Ints:
    edges, count = np.empty((3 * len(faces), 2), np.int64), 0
    for face in range(len(faces)):
        for corner in range(3):
            a, b = faces[face, corner], faces[face, (corner + 1) % 3]
            edges[count, 0], edges[count, 1] = a, b
            count += a < b or (on_rim[a] and on_rim[b])
    return edges[:count]


@kernel
def _price(quadrics: Floats, budgets: Floats, edges: Ints, costs: Floats, start: int, stop: int) -> None:
    for row in range(start, stop):
        a, b = edges[row, 0], edges[row, 1]
        place, cost = best_place(quadrics, a, b)
        budget = min(budgets[a], budgets[b]) * (quadrics[a, AREA] + quadrics[b, AREA])
        costs[row] = cost if cost - anchor_error(quadrics, a, b, place) <= budget else np.inf


@kernel
def _sweep(
    vertices: Floats, faces: Ints, state: Arrays, edges: Ints, quota: int, surplus: int
) -> tuple[int, int]:
    """Collapse edges in order. The faces that are left move to the front. Returns their number, and the last edge."""
    quadrics, budgets, on_rim = state
    fans = np.zeros(len(vertices) + 2, np.int64), np.empty(3 * len(faces), np.int64)
    _gather_fans(faces, fans)
    busy, marks, last = np.zeros(len(vertices), np.bool_), np.full(len(vertices), -1), 0
    for row in range(len(edges)):
        a, b = edges[row, 0], edges[row, 1]
        if quota < 0 or surplus <= 0:
            break
        if busy[a] or busy[b]:
            quota -= 1
            continue
        place = best_place(quadrics, a, b)[0]
        if not _keeps_topology(faces, fans, on_rim, marks, row, a, b) or _folds(
            vertices, faces, fans, a, b, place
        ):
            continue
        for face in fans[1][fans[0][b] : fans[0][b + 1]]:
            if faces[face, 0] >= 0 and _has(faces, face, a):
                faces[face, 0], surplus = -1, surplus - 1
            for corner in range(3):
                faces[face, corner] = a if faces[face, corner] == b else faces[face, corner]
        vertices[a, 0], vertices[a, 1], vertices[a, 2] = place
        for column in range(quadrics.shape[1]):
            quadrics[a, column] += quadrics[b, column]
        budgets[a], on_rim[a] = min(budgets[a], budgets[b]), on_rim[a] or on_rim[b]
        busy[a], busy[b], quota, last = True, True, quota - 1, row
    left = 0
    for face in range(len(faces)):
        faces[left, 0], faces[left, 1], faces[left, 2] = faces[face, 0], faces[face, 1], faces[face, 2]
        left += faces[left, 0] >= 0
    return left, last


@inline
def _gather_fans(faces: Ints, fans: Arrays) -> None:
    """The faces around vertex v become `members[starts[v]:starts[v + 1]]`."""
    starts, members = fans
    for face in range(len(faces)):
        for corner in range(3):
            starts[faces[face, corner] + 2] += 1
    for vertex in range(2, len(starts)):
        starts[vertex] += starts[vertex - 1]
    for face in range(len(faces)):
        for corner in range(3):
            members[starts[faces[face, corner] + 1]] = face
            starts[faces[face, corner] + 1] += 1


@inline
def _has(faces: Ints, face: int, vertex: int) -> bool:
    return bool(faces[face, 0] == vertex or faces[face, 1] == vertex or faces[face, 2] == vertex)


@inline
def _keeps_topology(faces: Ints, fans: Arrays, on_rim: Bools, marks: Ints, mark: int, a: int, b: int) -> bool:
    """The link condition (Dey and others 1999): the ends share no neighbour but the tips of the edge's faces."""
    shared = common = others = 0
    for end in (a, b):
        for place in range(fans[0][end], fans[0][end + 1]):
            face = fans[1][place]
            if faces[face, 0] < 0:
                continue
            both = _has(faces, face, a) and _has(faces, face, b)
            shared, others = shared + (both and end == a), others + (not both)
            for corner in range(3):
                vertex = faces[face, corner]
                if vertex != a and vertex != b:
                    common += end == b and marks[vertex] == mark
                    marks[vertex] = mark if end == a else -1
    sides = 1 if on_rim[a] and on_rim[b] else 2
    least = 1 if on_rim[a] or on_rim[b] else 3  # a triangle and a tetrahedron stay
    return shared == common == sides and others >= least


@inline
def _folds(vertices: Floats, faces: Ints, fans: Arrays, a: int, b: int, place: Point) -> bool:
    for end, other in ((a, b), (b, a)):
        for row in range(fans[0][end], fans[0][end + 1]):
            face = fans[1][row]
            if faces[face, 0] < 0 or _has(faces, face, other):
                continue
            corner = (faces[face, 1] == end) + 2 * (faces[face, 2] == end)
            u, v = (
                vector(vertices, faces[face, (corner + 1) % 3]),
                vector(vertices, faces[face, (corner + 2) % 3]),
            )
            edge = minus(v, u)
            before, after = cross(edge, minus(vector(vertices, end), u)), cross(edge, minus(place, u))
            sliver = 1e-14 * dot(edge, edge) ** 2  # it has no normal to keep, and none may be made
            flipped = dot(before, after) <= UPRIGHT * np.sqrt(dot(before, before) * dot(after, after))
            if dot(before, before) > sliver and (flipped or dot(after, after) <= sliver):
                return True
    return False
