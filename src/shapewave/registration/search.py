"""Find the pose with no starting guess. Poses here are (3, 4) in 2D too, between the scans' centres."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from shapewave.arrays import Bools, Floats, lengths
from shapewave.geometry.rotations import even_turns, spread_rotations, with_mirror_images
from shapewave.kernels.poses import AFFINE, RIGID, SIMILARITY, refine_poses
from shapewave.kernels.threads import in_chunks
from shapewave.kernels.voting import PEAKS, TURNS, vote
from shapewave.registration.scans import Sketch

FREEDOM = {"rigid": RIGID, "similarity": SIMILARITY, "anisotropic": AFFINE, "affine": AFFINE}
VOTERS = {2: 40, 3: 200}
ANGLES = 72
FINALISTS = 20
PENALTY = 0.5  # on the area that passes near the target without lying on it
AHEAD_PENALTY = 2.0
LEAST_SHARED = {2: 0.3, 3: 0.1}  # curves meet by chance more readily than surfaces do
LEAST_PURITY, PLAIN_PURITY = {2: 0.7, 3: 0.52}, 0.75  # of the area near the target, the share that lies on it
WHOLE = 0.75  # share of the source on the target, at which the search stops
SCALES = 2.0 ** (np.array([0, -1, 1, -2, 2, -3, 3, -4, 4, -5, 5, -6, 6, -7, -8]) / 4)  # of the ratio of sizes


class Contact(NamedTuple):
    """How a posed source meets the target, as shares of the source's area."""

    on: Floats
    beside: Floats
    ahead: Floats  # in the space that either side's scanner saw to be empty
    area: Floats  # of the whole source, in its own cells

    @property
    def score(self) -> Floats:
        return (self.on - PENALTY * self.beside - AHEAD_PENALTY * self.ahead) * self.area

    def sure(self, dim: int, larger: float = 1.0) -> Bools:
        """Which poses are probably right. `larger` is the source's area over the target's, if that exceeds 1."""
        purity = self.on / (self.on + self.beside + 1e-9)
        in_view = (self.ahead < 0.03 * self.on + 0.004) | (purity > PLAIN_PURITY)
        return np.asarray((larger * self.on > LEAST_SHARED[dim]) & (purity > LEAST_PURITY[dim]) & in_view)


def search(
    source: Sketch, target: Sketch, model: str, *, mirror: bool, workers: int | None
) -> tuple[Floats, Contact]:
    """The best poses (m, 3, 4), best first. Cheap kinds of start come first, and a whole match ends the search."""
    found, contacts = [], []
    for sketch, starts in _starts(source, target, model, mirror, workers):
        rough = refined(sketch, target.wide, starts, FREEDOM[model], steps=7, count=150, workers=workers)
        starts = _distinct(starts[np.argsort(-rough.score, kind="stable")], source, target.cell)
        contacts.append(refined(sketch, target, starts, FREEDOM[model], steps=6, count=800, workers=workers))
        found.append(starts)
        best = contacts[-1].score.argmax()
        if model == "rigid":  # a start by moments can settle on a near symmetry, so votes get their say first
            enough = WHOLE if len(found) == 1 or source.dim == 2 else 1.5 * LEAST_SHARED[3]
        else:
            enough = WHOLE if _covers(source, target, starts[best]) else np.inf
        if contacts[-1].on[best] > enough and contacts[-1].sure(source.dim)[best]:
            break
    contact = Contact(*(np.concatenate(parts) for parts in zip(*contacts, strict=True)))
    order = np.argsort(-contact.score, kind="stable")
    return np.concatenate(found)[order], Contact(*(values[order] for values in contact))


def refined(
    source: Sketch,
    target: Sketch,
    poses: Floats,
    freedom: int,
    *,
    steps: int,
    count: int,
    workers: int | None,
) -> Contact:
    """Move the poses in place, using `count` of the source's points."""
    rows, scores, dim = source.spread(count), np.empty((len(poses), 2)), source.dim
    scale = np.median(np.abs(np.linalg.det(poses[:, :dim, :dim]))) ** (1 / dim)
    tolerance = 0.4 * target.cell + target.noise + scale * source.noise
    sides = source.points[rows], source.normals[rows], target.points, target.normals, target.nearest_table
    before = poses.copy()
    task = partial(refine_poses, *sides, target.cell, float(tolerance), freedom, steps, poses, scores)
    in_chunks(task, len(poses), workers=workers, label="trying poses", first=4)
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
    ahead = target.free_space.share_inside(source.points[rows[:300]], poses)
    ahead += source.free_space.share_inside(target.points[target.spread(min(count, 300))], inverses)
    return Contact(on, beside, ahead / 2, area)


def _mean_radius(sketch: Sketch) -> float:
    return float(lengths(sketch.points - sketch.points.mean(axis=0)).mean())


def _covers(source: Sketch, target: Sketch, pose: Floats) -> bool:
    """Whether the source is about as large as the target. A shrunken one fits any smooth place."""
    moved = source.points @ pose[:, :3].T
    return bool(lengths(moved - moved.mean(axis=0)).mean() > 0.8 * _mean_radius(target))


def _distinct(poses: Floats, source: Sketch, cell: float) -> Floats:
    """The first few poses that differ by more than a cell or two."""
    probes = source.points[source.spread(8)]
    places = poses[:, :, :3] @ probes.T + poses[:, :, 3:]
    kept: list[int] = []
    left = np.arange(len(poses))
    while len(left) and len(kept) < FINALISTS:
        kept.append(left[0])
        left = left[np.abs(places[left] - places[left[0]]).max(axis=(1, 2)) > 2 * cell]
    return poses[kept]


def _starts(
    source: Sketch, target: Sketch, model: str, mirror: bool, workers: int | None
) -> Iterator[tuple[Sketch, Floats]]:
    """Batches of poses, each with the source's normals as they are or reversed: an open scan has no outside."""
    ratio = 1.0 if model == "rigid" else _mean_radius(target) / _mean_radius(source)
    for sketch in (source, source.reversed):
        if sketch is source or model != "rigid":
            yield sketch, by_moments(source, target, model, mirror)
        for scale in [1.0] if model == "rigid" else ratio * SCALES:
            voters = VOTERS[source.dim] // (1 if model == "rigid" or source.dim == 2 else 5)
            hands = (1, -1) if mirror else (1,)
            votes = [_by_votes(sketch, target, scale, hand, voters, workers) for hand in hands]
            yield sketch, np.concatenate(votes)
            if FREEDOM[model] == AFFINE:
                break


def by_moments(source: Sketch, target: Sketch, model: str, mirror: bool) -> Floats:
    """Poses that match the centroids and principal axes, turned every way in between."""
    dim, frames = source.dim, []
    for sketch in (source, target):
        points = sketch.points[:, :dim]
        variances, axes = np.linalg.eigh(np.cov(points.T))
        spreads = np.sqrt(variances.clip(1e-6 * variances[-1]))
        scales = {"rigid": 1.0, "similarity": np.linalg.norm(spreads)}.get(model, spreads)
        frames.append(axes * np.append(np.ones(dim - 1), np.linalg.det(axes)) * scales)
    turns = even_turns(ANGLES) if dim == 2 else spread_rotations(1 if model == "rigid" else 3)
    if mirror:
        turns = with_mirror_images(turns)
    poses = np.tile(np.eye(3, 4), (len(turns), 1, 1))
    poses[:, :dim, :dim] = frames[1] @ turns @ np.linalg.inv(frames[0])
    poses[:, :, 3] = target.points.mean(axis=0) - poses[:, :, :3] @ source.points.mean(axis=0)
    return poses


def _by_votes(
    source: Sketch, target: Sketch, scale: float, hand: int, voters: int, workers: int | None
) -> Floats:
    table, flip = target.voting, np.array([hand, 1.0, 1.0])
    coarse = source.coarser(max(table.cell / (scale * source.cell), source.voting.cell / source.cell / 1.5))
    rows = coarse.spread(voters)
    poses = np.empty((len(rows) * PEAKS, 3, 4))
    sides = (
        coarse.points * (scale * flip),
        coarse.normals * flip,
        table.points,
        table.normals,
        *table.pair_table,
    )
    task = partial(vote, *sides, table.cell, TURNS if source.dim == 2 else 1, rows, poses)
    in_chunks(task, len(rows), workers=workers, label="voting", first=8)
    poses[:, :, :3] *= scale * flip
    return poses
