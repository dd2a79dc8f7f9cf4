"""Bodies that overlap or touch as one solid, and its Minkowski sum with a ball, by Manifold."""

from typing import Any

import numpy as np

from shapewave.arrays import Floats, Ints, bounds, group_sums, lengths, longest_side, rows_by_label, unit
from shapewave.errors import InputError
from shapewave.geometry.meshes.shells import find_shells, nesting_of
from shapewave.geometry.meshes.topology import area_vectors, compacted, cone_volumes
from shapewave.spatial.neighbours import nearest_one
from shapewave.spatial.tree import build_tree

CONTACT = 1e-6  # of the largest coordinate: the gap that 32-bit floats can leave between bodies that touch
BALL_SEGMENTS = 32  # around a ball's equator, so that it lies within 1 % of the true one


def united(vertices: Floats, faces: Ints) -> tuple[Floats, Ints] | None:
    """The boundary of the union of a closed mesh's bodies, or None if that is the mesh itself."""
    shells = [faces[rows] for rows in rows_by_label(find_shells(vertices, faces).labels)]
    # Manifold would drop two-sided flaps.
    flaps = np.vstack([faces[:0], *(shell for shell in shells if len(shell) == 2)])
    shells = [shell for shell in shells if len(shell) > 2]
    if len(shells) < 2:
        return None
    gap = CONTACT * min(np.abs(vertices).max(), 10 * longest_side(vertices))
    if not _any_meet(np.array([bounds(vertices[shell.ravel()]) for shell in shells]), gap):
        return None
    from manifold3d import ManifoldError

    try:
        exact, swollen = (_solid(vertices, shells, growth) for growth in (0.0, gap))
    except ManifoldError:  # a shell has no consistent sides; the winding number still gives the inside
        return None
    area = lengths(area_vectors(vertices[np.vstack(shells)])).sum()
    for solid, rival, margin in (swollen, exact.surface_area(), 1e-4), (exact, area, 1e-10):
        if not solid.is_empty() and solid.surface_area() < rival * (1 - margin):
            points, triangles = _arrays(solid)
            rows, shifts = nearest_one(build_tree(vertices), points)
            points = np.where((shifts < 1.001 * gap)[:, None], vertices[rows], points)  # undo the growth
            used, triangles = compacted(np.vstack([triangles + len(vertices), flaps]))
            return np.vstack([vertices, points])[used], triangles
    return None


def minkowski_offset(vertices: Floats, faces: Ints, distance: float) -> tuple[Floats, Ints]:
    from manifold3d import Manifold, ManifoldError

    try:
        solid = _manifold(vertices, faces)
    except ManifoldError as error:
        raise InputError("the mesh has no consistent sides to offset; remesh it with a resolution") from error
    ball = Manifold.sphere(abs(distance), BALL_SEGMENTS)
    return _arrays(solid.minkowski_sum(ball) if distance > 0 else solid.minkowski_difference(ball))


def _any_meet(boxes: Floats, gap: float) -> bool:
    low, high = boxes[np.argsort(boxes[:, 0, 0])].swapaxes(0, 1)
    high = high + gap
    return any(
        ((low[box + 1 : end] <= high[box]) & (high[box + 1 : end] >= low[box])).all(axis=1).any()
        for box, end in enumerate(np.searchsorted(low[:, 0], high[:, 0], side="right"))
    )


def _solid(vertices: Floats, shells: list[Ints], growth: float) -> Any:
    """The union of the outward shells, each less the cavities in it."""
    from manifold3d import Manifold, OpType

    triangles = [vertices[shell] for shell in shells]
    outward = np.array([cone_volumes(corners).sum() >= 0 for corners in triangles])
    bodies = [
        _manifold(vertices, shell if out else shell[:, ::-1], growth)
        for shell, out in zip(shells, outward, strict=True)
    ]
    parents = np.full(len(shells), -1) if outward.all() else nesting_of(triangles)[1]
    hollows: dict[int, list[Any]] = {}
    for cavity in np.flatnonzero(~outward):
        hollows.setdefault(parents[cavity], []).append(bodies[cavity])

    def hollowed(body: Any, row: Any) -> Any:
        return Manifold.batch_boolean([body, *hollows.get(row, [])], OpType.Subtract)

    whole = Manifold.batch_boolean(
        [hollowed(bodies[row], row) for row in np.flatnonzero(outward)], OpType.Add
    )
    return hollowed(whole, -1)  # a cavity that reaches the surface is inside no shell


def _manifold(vertices: Floats, faces: Ints, growth: float = 0.0) -> Any:
    from manifold3d import Manifold, Mesh64

    used, faces = compacted(faces)
    points = vertices[used]
    if growth:
        points += growth * unit(
            group_sums(faces.ravel(), unit(area_vectors(points[faces])).repeat(3, axis=0))
        )
    return Manifold(Mesh64(points, np.ascontiguousarray(faces, np.uint64)))


def _arrays(solid: Any) -> tuple[Floats, Ints]:
    mesh = solid.to_mesh64()
    return np.array(mesh.vert_properties), np.array(mesh.tri_verts, np.int64)
