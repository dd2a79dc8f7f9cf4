"""Find the pose with no starting guess: make many starts, and narrow them down with ever more points."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np

from shapewave.arrays import Floats, Ints
from shapewave.registration.contact import Contact
from shapewave.registration.evidence import Candidate, weighed
from shapewave.registration.judge import chances
from shapewave.registration.models import Model, placed, scale_of
from shapewave.registration.optimiser import optimised
from shapewave.registration.pair import Pair
from shapewave.registration.plane_distance import RoughDistance
from shapewave.registration.sample import Sample
from shapewave.registration.starts import by_moments, by_votes
from shapewave.spatial.downsampling import evenly_spaced

VOTERS, FEW_VOTERS, SCALED_VOTERS = {2: 50, 3: 500}, {2: 10, 3: 50}, 50
SCALES = 2.0 ** (np.array([0, -1, 1, -2, 2, -3, 3, -4, 4, -5, 5, -6, 6, -7, -8]) / 4)  # of the ratio of sizes
STAGES = (80, 1.0, 3, 100), (250, 0.8, 3, 30), (800, 0.5, 3, 30)  # points, width in cells, steps, poses kept
COARSE_STAGE = 120, 1.0, 6  # the first three of those
NEAR = 0.1  # radii of the smaller side, within which two poses will end as one
APART, FINALISTS = 0.25, 12  # radii between rivals, and how many
SURE, SURE_ODDS = 0.85, 2.5  # the chance and the log odds that end a search
COMPARED = 400  # of the best poses, for those that are distinct
EXCUSED = 0.2  # of the overlap, that may be against a pose which has not settled yet
RUNAWAY = 2.0  # stretch from a start


def search(pair: Pair, *, mirror: bool, most_rounds: int | None = None) -> list[Candidate]:
    """The best distinct poses, best first. The one that the source came in always competes."""
    found: list[Candidate] = []
    for candidates in islice(rounds(pair, mirror), most_rounds):
        found = finalists(found + candidates)
        if _is_settled(found):
            break
    return found


def near(pair: Pair, starts: Floats) -> Candidate:
    """The best pose that some starts lead to."""
    found = []
    for source, target in pair.pairings():
        rough = np.concatenate([starts, coarse_icp(source, target, pair.model, starts)])
        poses = narrowed(source, target, pair.model, rough)
        found += weighed(source, target, pair.model, poses)
        if max(one.odds for one in found) > SURE_ODDS:
            break
    return max(found, key=lambda one: one.odds)


def rounds(pair: Pair, mirror: bool) -> Iterator[list[Candidate]]:
    """Candidates from one batch of starts after another, the likeliest and cheapest first."""
    for rank, (source, target) in enumerate(pair.pairings()):
        for starts in _batches(source, target, pair.model, pair.in_place, mirror, likeliest=not rank):
            yield weighed(source, target, pair.model, narrowed(source, target, pair.model, starts))


def _batches(
    source: Sample, target: Sample, model: Model, given: Floats, mirror: bool, likeliest: bool
) -> Iterator[Floats]:
    rough = np.concatenate([given[None], by_moments(source.points, target.points, model, mirror)])
    rough, votes = coarse_icp(source, target, model, rough), partial(by_votes, source, target, mirror)
    if model.scales:
        yield rough
        for scale in target.radius / source.radius * SCALES[: 1 if model.shears else None]:
            yield votes(scale, SCALED_VOTERS)
    elif likeliest:  # most pairs are easy
        yield np.concatenate([rough, votes(1.0, FEW_VOTERS[model.dim])])
        yield votes(1.0, VOTERS[model.dim])
    else:
        yield np.concatenate([rough, votes(1.0, VOTERS[model.dim])])


def finalists(candidates: list[Candidate]) -> list[Candidate]:
    ranked = sorted(candidates, key=lambda one: -one.odds)
    poses = np.array([one.pose for one in ranked])
    return [ranked[row] for row in distinct(poses, ranked[0].source, ranked[0].target, APART, FINALISTS)]


def coarse_icp(source: Sample, target: Sample, model: Model, starts: Floats) -> Floats:
    """Rough starts, after some steps towards a coarser target."""
    return _stepped(source, target.wide, model, starts, *COARSE_STAGE)[0]


def narrowed(source: Sample, target: Sample, model: Model, poses: Floats) -> Floats:
    for count, width, steps, kept in STAGES:
        poses, scores = _stepped(source, target, model, poses, count, width, steps)
        if len(poses) > kept:
            scores -= _conflict(source, target, poses, 2 * count)
        poses = poses[np.argsort(-scores, kind="stable")]
        poses = poses[distinct(poses, source, target, NEAR, kept)]
    return poses


def _stepped(
    source: Sample, target: Sample, model: Model, starts: Floats, count: int, width: float, steps: int
) -> tuple[Floats, Floats]:
    """The poses after some steps of ICP, and scores that are high where the matches face many ways."""
    dim, scale = model.dim, float(np.median(scale_of(starts, model.dim)))
    width = width * target.cell + target.noise + scale * source.noise
    loss = RoughDistance(source, target, count, width, scale * source.radius)
    poses, found = optimised(loss, model, starts, steps)
    scores = np.linalg.slogdet(found.curvatures[:, -dim:, -dim:] + 0.1 * np.eye(dim))[1] / dim
    if model.scales:  # a shrunken source fits anywhere
        scores += (dim - 1) * np.log(np.minimum(scale_of(poses, dim) * source.cell / target.cell, 1))
        stretches = np.linalg.svd(poses[:, :3, :3] @ np.linalg.inv(starts[:, :3, :3]), compute_uv=False)
        lost = np.abs(np.log(stretches)).max(axis=1) > np.log(RUNAWAY)
        poses[lost], scores[lost] = starts[lost], -np.inf
    return poses, scores


def _conflict(source: Sample, target: Sample, poses: Floats, count: int) -> Floats:
    """Without this, large wrong overlaps would crowd out a small right one."""
    contact = Contact.of(source, target, poses, count)
    point = contact.whole / count
    beside, seen_through = (
        (x + point) / (contact.on + point) for x in (contact.beside, contact.seen_through)
    )
    return np.asarray(np.log(beside + EXCUSED) / 2 + np.log(seen_through + EXCUSED))


def distinct(poses: Floats, source: Sample, target: Sample, apart: float, most: int) -> Ints:
    """The rows of the first few poses that put the smaller side `apart` radii from where earlier ones do."""
    if scale_of(poses[0], source.dim) * source.radius > target.radius:
        moves, small = np.linalg.inv(poses), target
    else:
        moves, small = poses, source
    places = placed(moves, small.points[evenly_spaced(len(small.points), 12)]).reshape(len(poses), -1)
    limit = apart * small.radius * scale_of(moves[0], source.dim) * np.sqrt(places.shape[1] / 3)
    places = places[:COMPARED]
    squares = (places * places).sum(axis=1)
    far = squares[:, None] + squares - 2 * places @ places.T > limit**2
    kept, left = list[int](), np.ones(len(places), bool)
    while len(kept) < most and left.any():
        kept.append(int(left.argmax()))
        left &= far[kept[-1]]
    return np.array(kept)


def _is_settled(finalists: list[Candidate]) -> bool:
    return bool(finalists[0].odds > SURE_ODDS and chances([one.odds for one in finalists])[0] > SURE)
