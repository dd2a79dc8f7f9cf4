"""Find the pose with no starting guess. Poses here are (3, 4) in 2D too, between the scans' centres."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Bools, Floats, lengths
from shapewave.geometry.rotations import circle_rotations, cubic_rotations, with_reflections
from shapewave.registration.coarse_icp import AFFINE, RIGID, SIMILARITY, icp_on_poses
from shapewave.registration.scans import VoxelCloud
from shapewave.registration.voting import PEAKS, SPINS, vote
from shapewave.runtime.threads import in_chunks
from shapewave.spatial.axes import PrincipalAxes, right_handed

FREEDOM = {"rigid": RIGID, "similarity": SIMILARITY, "anisotropic": AFFINE, "affine": AFFINE}
VOTERS = {2: 40, 3: 200}
ANGLES = 72
FINALISTS = 20
PENALTY = 0.5  # on the area that passes near the target without lying on it
FREE_SPACE_PENALTY = 2.0
LEAST_SHARED = {2: 0.3, 3: 0.1}  # curves meet by chance more readily than surfaces do
LEAST_PURITY, PLAIN_PURITY = {2: 0.7, 3: 0.52}, 0.75  # of the area near the target, the share that lies on it
WHOLE = 0.75  # share of the source on the target, at which the search stops
SCALES = 2.0 ** (np.array([0, -1, 1, -2, 2, -3, 3, -4, 4, -5, 5, -6, 6, -7, -8]) / 4)  # of the ratio of sizes


class Overlap(NamedTuple):
    """How a posed source meets the target, as shares of the source's area."""

    on: Floats
    beside: Floats
    in_free_space: Floats  # in the space that either side's scanner saw to be empty
    area: Floats  # of the whole source, in its own cells

    @property
    def score(self) -> Floats:
        return (self.on - PENALTY * self.beside - FREE_SPACE_PENALTY * self.in_free_space) * self.area

    def sure(self, dim: int, larger: float = 1.0) -> Bools:
        """Which poses are probably right. `larger` is the source's area over the target's, if that exceeds 1."""
        purity = self.on / (self.on + self.beside + 1e-9)
        in_view = (self.in_free_space < 0.03 * self.on + 0.004) | (purity > PLAIN_PURITY)
        return np.asarray((larger * self.on > LEAST_SHARED[dim]) & (purity > LEAST_PURITY[dim]) & in_view)


def search(source: VoxelCloud, target: VoxelCloud, model: str, *, mirror: bool) -> tuple[Floats, Overlap]:
    """The best poses (m, 3, 4), best first. Cheap kinds of start come first, and a whole match ends the search."""
    found, overlaps = [], []
    for voxels, starts in _starts(source, target, model, mirror):
        rough = refined(voxels, target.wide, starts, FREEDOM[model], steps=7, count=150)
        starts = _distinct(starts[np.argsort(-rough.score, kind="stable")], source, target.cell)
        overlaps.append(refined(voxels, target, starts, FREEDOM[model], steps=6, count=800))
        found.append(starts)
        best = overlaps[-1].score.argmax()
        if model == "rigid":  # a start by moments can settle on a near symmetry, so votes get their say first
            enough = WHOLE if len(found) == 1 or source.dim == 2 else 1.5 * LEAST_SHARED[3]
        else:
            enough = WHOLE if _covers(source, target, starts[best]) else np.inf
        if overlaps[-1].on[best] > enough and overlaps[-1].sure(source.dim)[best]:
            break
    overlap = Overlap(*(np.concatenate(parts) for parts in zip(*overlaps, strict=True)))
    order = np.argsort(-overlap.score, kind="stable")
    return np.concatenate(found)[order], Overlap(*(values[order] for values in overlap))


def refined(
    source: VoxelCloud, target: VoxelCloud, poses: Floats, freedom: int, *, steps: int, count: int
) -> Overlap:
    """Move the poses in place, using `count` of the source's points."""
    rows, scores, dim = source.some(count), np.empty((len(poses), 2)), source.dim
    scale = np.median(np.abs(np.linalg.det(poses[:, :dim, :dim]))) ** (1 / dim)
    tolerance = 0.4 * target.cell + target.noise + scale * source.noise
    sides = source.points[rows], source.normals[rows], target.points, target.normals, target.nearest_table
    before = poses.copy()
    task = partial(icp_on_poses, sides, target.cell, float(tolerance), freedom, steps, (poses, scores))
    in_chunks(task, len(poses), label="trying poses", first=4)
    # A pose that flattens or swells the source has run away.
    lost = ~np.isfinite(poses).all(axis=(1, 2))
    poses[lost] = before[lost]
    change = np.linalg.svd(poses[:, :dim, :dim] @ np.linalg.inv(before[:, :dim, :dim]), compute_uv=False)
    lost |= (
        (change[:, 0] > 2) | (change[:, -1] < 0.5) | (np.linalg.det(poses[:, :, :3] @ before[:, :, :3]) <= 0)
    )
    poses[lost], scores[lost] = before[lost], 0
    if dim == 2:  # lengths were scaled by the third axis, which has no meaning
        scores /= np.abs(poses[:, 2, 2:3])
        poses[:, 2] = 0, 0, 1, 0
    area = np.abs(np.linalg.det(poses[:, :, :3])) ** ((dim - 1) / dim)
    on, beside = scores.T / (area * len(rows))
    if freedom == AFFINE:  # stretching adds area, so trust only the share
        area = np.ones(len(poses)) * _mean_radius(target) ** (dim - 1) / _mean_radius(source) ** (dim - 1)
    inverses = np.linalg.inv(poses[:, :, :3]) @ np.concatenate(
        [np.broadcast_to(np.eye(3), (len(poses), 3, 3)), -poses[:, :, 3:]], axis=2
    )
    violations = target.free_space.share_inside(source.points[rows[:300]], poses)
    violations += source.free_space.share_inside(target.points[target.some(min(count, 300))], inverses)
    return Overlap(on, beside, violations / 2, area)


def _mean_radius(voxels: VoxelCloud) -> float:
    return float(lengths(voxels.points - voxels.points.mean(axis=0)).mean())


def _covers(source: VoxelCloud, target: VoxelCloud, pose: Floats) -> bool:
    """Whether the source is about as large as the target. A shrunken one fits any smooth place."""
    moved = source.points @ pose[:, :3].T
    return bool(lengths(moved - moved.mean(axis=0)).mean() > 0.8 * _mean_radius(target))


def _distinct(poses: Floats, source: VoxelCloud, cell: float) -> Floats:
    """The first few poses that differ by more than a cell or two."""
    probes = source.points[source.some(8)]
    places = poses[:, :, :3] @ probes.T + poses[:, :, 3:]
    kept: list[int] = []
    left = np.arange(len(poses))
    while len(left) and len(kept) < FINALISTS:
        kept.append(left[0])
        left = left[np.abs(places[left] - places[left[0]]).max(axis=(1, 2)) > 2 * cell]
    return poses[kept]


def _starts(
    source: VoxelCloud, target: VoxelCloud, model: str, mirror: bool
) -> Iterator[tuple[VoxelCloud, Floats]]:
    """Batches of poses, each with the source's normals as they are or reversed: an open scan has no outside."""
    ratio = 1.0 if model == "rigid" else _mean_radius(target) / _mean_radius(source)
    for voxels in (source, source.reversed):
        if voxels is source or model != "rigid":
            yield voxels, by_moments(source, target, model, mirror)
        for scale in [1.0] if model == "rigid" else ratio * SCALES:
            voters = VOTERS[source.dim] // (1 if model == "rigid" or source.dim == 2 else 5)
            reflections = (1, -1) if mirror else (1,)
            votes = [_by_votes(voxels, target, scale, reflection, voters) for reflection in reflections]
            yield voxels, np.concatenate(votes)
            if FREEDOM[model] == AFFINE:
                break


def by_moments(source: VoxelCloud, target: VoxelCloud, model: str, mirror: bool) -> Floats:
    """Poses that match the centroids and principal axes, rotated every way in between."""
    dim, frames = source.dim, []
    for voxels in (source, target):
        variances, axes, _ = PrincipalAxes.of(voxels.points[:, :dim])
        spreads = np.sqrt(variances.clip(1e-6 * variances[-1]))
        scales: dict[str, ArrayLike] = {"rigid": 1.0, "similarity": np.linalg.norm(spreads)}
        frames.append(np.multiply(right_handed(axes), scales.get(model, spreads)))
    rotations = circle_rotations(ANGLES) if dim == 2 else cubic_rotations(1 if model == "rigid" else 3)
    if mirror:
        rotations = with_reflections(rotations)
    poses = np.tile(np.eye(3, 4), (len(rotations), 1, 1))
    poses[:, :dim, :dim] = frames[1] @ rotations @ np.linalg.inv(frames[0])
    poses[:, :, 3] = target.points.mean(axis=0) - poses[:, :, :3] @ source.points.mean(axis=0)
    return poses


def _by_votes(source: VoxelCloud, target: VoxelCloud, scale: float, reflection: int, voters: int) -> Floats:
    table, flip = target.voting, np.array([reflection, 1.0, 1.0])
    coarse = source.coarser(max(table.cell / (scale * source.cell), source.voting.cell / source.cell / 1.5))
    rows = coarse.some(voters)
    poses = np.empty((len(rows) * PEAKS, 3, 4))
    sides = coarse.points * (scale * flip), coarse.normals * flip, table.points, table.normals
    task = partial(vote, sides + table.pair_table, table.cell, SPINS if source.dim == 2 else 1, rows, poses)
    in_chunks(task, len(rows), label="voting", first=8)
    poses[:, :, :3] *= scale * flip
    return poses
