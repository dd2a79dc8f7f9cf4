"""Many overlapping scans in one frame, with the loops closed."""

from collections.abc import Iterable
from functools import partial
from itertools import combinations, permutations

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Floats
from shapewave.errors import InputError, warn_of_repair
from shapewave.geometry.shape import Shape
from shapewave.geometry.transform import Affine
from shapewave.kernels.jobs import spread
from shapewave.kernels.threads import each
from shapewave.registration.linear import Pair
from shapewave.registration.models import directions, projected
from shapewave.registration.polishing import damped_solve, polished, robust_weights
from shapewave.registration.register import checked
from shapewave.registration.result import Registration
from shapewave.registration.scans import Scan
from shapewave.registration.search import search

SAMPLE = 1000  # points of each scan
ROUNDS = 8


def register_all(scans: Iterable[Shape | ArrayLike], *, workers: int | None = None) -> list[Registration]:
    """A rigid fit for each scan, into the first one's frame.

    A scan that fits nowhere is named in a warning, and gets an unreliable fit that leaves it where it is. If that
    is the first scan, the frame is that of the first one that does fit.
    """
    sides = [Scan(shape, 1) for shape in checked(scans)]
    if len(sides) < 2:
        raise InputError("registering a set of scans takes at least two")
    cell = float(np.median([side.cell for side in sides]))
    ordered = list(permutations(range(len(sides)), 2))
    each(lambda side: side.sketch(cell), sides, workers, "sketching")
    pairs = {(i, j): Pair(sides[i], sides[j], cell, cell) for i, j in ordered}
    links = spread(partial(_link, pairs), list(combinations(range(len(sides)), 2)), workers, "matching scans")
    poses = _spanning_poses(len(sides), links)
    anchor = min(poses)
    overlapping = [
        (i, j)
        for i, j in ordered
        if i in poses and j in poses and pairs[i, j].strength(poses[j].inverse() @ poses[i])
    ]
    for _ in range(ROUNDS if overlapping else 0):
        poses = _adjusted(poses, {ends: pairs[ends] for ends in overlapping}, workers)
    lost = [
        side.shape.name or f"number {i + 1}"
        for i, side in enumerate(sides)
        if i not in poses or len(poses) == 1
    ]
    names = ", ".join(lost).replace("{", "{{").replace("}", "}}")
    warn_of_repair(len(lost), "scans that fit nowhere stay where they are ({}): " + names)

    to_frame = Affine.from_parts(np.eye(sides[0].dim), sides[anchor].centre) @ poses[anchor].inverse()
    fits = []
    for i, side in enumerate(sides):
        partners = [pairs[i, j].result(poses[j].inverse() @ poses[i]) for a, j in overlapping if a == i]
        best = max(partners, key=lambda fit: fit.overlap, default=None)
        transform = Affine(np.eye(side.dim + 1))
        if i in poses and i != anchor:
            transform = to_frame @ poses[i] @ Affine.from_parts(np.eye(side.dim), -side.centre)
        overlap, rmse = (best.overlap, best.rmse) if best else (0.0, np.inf)
        fits.append(
            Registration(
                source=side.shape,
                target=sides[anchor].shape,
                transform=transform,
                overlap=overlap,
                rmse=rmse,
                reliable=bool(best),
            )
        )
    return fits


def _link(pairs: dict[tuple[int, int], Pair], ends: tuple[int, int]) -> tuple[float, tuple[int, int], Affine]:
    """How surely two scans meet, and in what pose. A cluster's worker gets all the scans once, not two a task."""
    pair = pairs[ends]
    found = search(*pair.sketches, "rigid", mirror=False, workers=1)[0][0]
    pose = polished(pair.source.sample(SAMPLE), pair.surface, pair.affine(found, "rigid"), "rigid")[0]
    return pair.strength(pose), ends, pose


def _spanning_poses(count: int, links: list[tuple[float, tuple[int, int], Affine]]) -> dict[int, Affine]:
    """The poses of the largest group of scans, chained along the strongest reliable links."""
    identity = Affine(np.eye(links[0][2].dim + 1))
    groups = [{i: identity} for i in range(count)]
    for strength, (i, j), pose in sorted(links, key=lambda link: -link[0]):
        if strength and groups[i] is not groups[j]:
            change = groups[j][j] @ pose @ groups[i][i].inverse()
            for member, old in groups[i].items():
                groups[j][member], groups[member] = change @ old, groups[j]
    return max(groups, key=len)


def _adjusted(
    poses: dict[int, Affine], pairs: dict[tuple[int, int], Pair], workers: int | None
) -> dict[int, Affine]:
    """One point-to-plane step on all the poses together, which spreads the error around every loop."""
    first = next(iter(pairs.values())).source
    turns, size = directions(np.eye(first.dim), "rigid"), first.size
    width = len(turns) + first.dim

    def equations(ends: tuple[int, int]) -> tuple[Floats, Floats]:
        pair, (i, j) = pairs[ends], ends
        world = poses[i].apply(pair.source.sample(SAMPLE))
        matches = pair.surface.match(poses[j].inverse().apply(world))
        weights, normals = robust_weights(matches, 1e-9 * size)[0], matches.normals @ poses[j].linear.T
        rows = np.hstack([np.einsum("ni,kij,nj->nk", normals, turns, world / size), normals])
        return (rows.T * weights) @ rows, -rows.T @ (weights * matches.heights)

    count = max(poses) + 1
    curvature, slope = np.zeros((count, width, count, width)), np.zeros((count, width))
    for (i, j), (block, push) in zip(
        pairs, each(equations, list(pairs), workers, "closing loops"), strict=True
    ):
        for a, sign in ((i, 1), (j, -1)):
            slope[a] += sign * push
            curvature[a, :, i] += sign * block
            curvature[a, :, j] -= sign * block
    steps = damped_solve(curvature.reshape(slope.size, -1), slope.ravel()).reshape(count, width)
    return {
        i: Affine.from_parts(
            projected(np.eye(first.dim) + np.tensordot(steps[i, : len(turns)] / size, turns, 1), "rigid"),
            steps[i, len(turns) :],
        )
        @ pose
        for i, pose in poses.items()
    }
