"""Many overlapping scans in one frame, with the loops closed."""

from collections.abc import Iterable
from functools import partial
from itertools import permutations

import numpy as np

from shapewave.arrays import Floats
from shapewave.errors import InputError, warn_of_repair
from shapewave.geometry.foreign import Geometry
from shapewave.geometry.transform import Affine
from shapewave.registration.icp import Surface, damped_solve, point_to_plane_icp, robust_weights
from shapewave.registration.linear import Pair, as_affine, strength
from shapewave.registration.models import directions, projected
from shapewave.registration.register import checked
from shapewave.registration.result import Registration
from shapewave.registration.scans import Scan, VoxelCloud
from shapewave.registration.search import search
from shapewave.runtime.jobs import parallel_map
from shapewave.runtime.settings import with_workers
from shapewave.runtime.threads import each

SAMPLE = 1000  # points of each scan
ROUNDS = 8

Link = tuple[float, tuple[int, int], Affine]  # how surely two scans meet, which they are, and in what pose


@with_workers
def register_all(scans: Iterable[Geometry], *, workers: int | None = None) -> list[Registration]:
    """Bring many overlapping scans rigidly into the first one's frame.

    A scan that fits nowhere is named in a warning, and gets an unreliable fit that leaves it where it is. If
    that is the first scan, the frame is that of the first one that does fit.

    Parameters
    ----------
    scans : iterable of Shape or array_like (n, d)
        At least two, in one unit and in any poses.
    workers : int, optional
        Cores to use; -1 means all, which is the default.

    Returns
    -------
    list of Registration
        One for each scan.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> points = examples.fish().points
    >>> fits = sw.register_all([points, points[points[:, 0] < 0.4] + [3, 1]])
    >>> fits[1].transform.shift.round(2)
    array([-3., -1.])
    """
    sides = [Scan(shape) for shape in checked(scans)]
    if len(sides) < 2:
        raise InputError("registering a set of scans takes at least two")
    cell = float(np.median([side.cell for side in sides]))
    clouds = each(lambda side: side.voxels(cell), sides, "downsampling")
    task = partial(_links, [(side.sample(SAMPLE), cloud) for side, cloud in zip(sides, clouds, strict=True)])
    targets = [
        (j, Surface(sides[j], clouds[j])) for j in range(len(sides) - 1, 0, -1)
    ]  # the longest task first
    links = [link for some in parallel_map(task, targets, "matching scans") for link in some]
    poses = _spanning_poses(len(sides), links)
    anchor = min(poses)
    placed = permutations(sorted(poses), 2)
    overlapping = [(i, j) for i, j in placed if strength(clouds[i], clouds[j], poses[j].inverse() @ poses[i])]
    pairs = {(i, j): Pair(sides[i], sides[j], cell, cell) for i, j in overlapping}
    if pairs:
        for _ in range(ROUNDS):
            poses = _adjusted(poses, pairs)
    alone = [i for i in range(len(sides)) if i not in poses or len(poses) == 1]
    lost = [sides[i].shape.name or f"number {i + 1}" for i in alone]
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


def _links(sources: list[tuple[Floats, VoxelCloud]], target: tuple[int, Surface]) -> list[Link]:
    """From each earlier scan to one target, so that a worker process gets its points and builds its tables once."""
    (j, surface), links = target, []
    for i, (sample, cloud) in enumerate(sources[:j]):
        found = as_affine(search(cloud, surface.voxels, "rigid", mirror=False)[0][0], cloud.dim, "rigid")
        pose = point_to_plane_icp(sample, surface, found, "rigid")[0]
        links.append((strength(cloud, surface.voxels, pose), (i, j), pose))
    return links


def _spanning_poses(count: int, links: list[Link]) -> dict[int, Affine]:
    """The poses of the largest group of scans, chained along a maximum spanning tree of the reliable links."""
    identity = Affine(np.eye(links[0][2].dim + 1))
    groups = [{i: identity} for i in range(count)]
    for weight, (i, j), pose in sorted(links, key=lambda link: (-link[0], link[1])):
        if weight and groups[i] is not groups[j]:
            change = groups[j][j] @ pose @ groups[i][i].inverse()
            for member, old in groups[i].items():
                groups[j][member], groups[member] = change @ old, groups[j]
    return max(groups, key=len)


def _adjusted(poses: dict[int, Affine], pairs: dict[tuple[int, int], Pair]) -> dict[int, Affine]:
    """One step of point-to-plane ICP on all the poses together, which spreads the error around every loop."""
    first = next(iter(pairs.values())).source
    rotations, size = directions(np.eye(first.dim), "rigid"), first.size
    width = len(rotations) + first.dim

    def equations(ends: tuple[int, int]) -> tuple[Floats, Floats]:
        pair, (i, j) = pairs[ends], ends
        world = poses[i].apply(pair.source.sample(SAMPLE))
        matches = pair.surface.match(poses[j].inverse().apply(world))
        weights, normals = robust_weights(matches, 1e-9 * size)[0], matches.normals @ poses[j].linear.T
        rows = np.hstack([np.einsum("ni,kij,nj->nk", normals, rotations, world / size), normals])
        return (rows.T * weights) @ rows, -rows.T @ (weights * matches.heights)

    count = max(poses) + 1
    curvature, slope = np.zeros((count, width, count, width)), np.zeros((count, width))
    for (i, j), (block, push) in zip(pairs, each(equations, list(pairs), "closing loops"), strict=True):
        for a, sign in ((i, 1), (j, -1)):
            slope[a] += sign * push
            curvature[a, :, i] += sign * block
            curvature[a, :, j] -= sign * block
    steps = damped_solve(curvature.reshape(slope.size, -1), slope.ravel()).reshape(count, width)
    linear = np.eye(first.dim) + np.tensordot(steps[:, : len(rotations)] / size, rotations, 1)
    shifts = steps[:, len(rotations) :]
    return {i: Affine.from_parts(projected(linear[i], "rigid"), shifts[i]) @ poses[i] for i in poses}
