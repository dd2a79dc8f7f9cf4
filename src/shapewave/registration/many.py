"""Many overlapping scans in one frame, with the loops closed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, partial
from itertools import chain, count

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Bools, Floats, Ints
from shapewave.errors import InputError, RepairWarning, warn
from shapewave.geometry.foreign import Geometry
from shapewave.geometry.shape import Shape
from shapewave.geometry.transform import Affine
from shapewave.registration.assembly import Assembly
from shapewave.registration.fitting import FLOOR, by_icp
from shapewave.registration.judge import INIT_PRIOR
from shapewave.registration.models import as_affine
from shapewave.registration.plane_distance import ExactDistance
from shapewave.registration.pose_graph import Edge, adjusted
from shapewave.registration.register import as_given, checked, checked_init
from shapewave.registration.result import RELIABLE, Registration
from shapewave.registration.scans import Scan
from shapewave.registration.survey import Ends, Link, Survey, relative, searched
from shapewave.runtime.blas import one_blas_thread
from shapewave.runtime.jobs import parallel_map
from shapewave.runtime.settings import with_workers
from shapewave.runtime.threads import each

TRIES = 6  # the most pairs that a group searches at a time
MOST_TRIES = 12  # for a scan
# Among many scans another pair is a better bet than another round of a search, at first.
FIRST_ROUNDS, LATER_ROUNDS = 1, 3
SURE, PATIENCE = 0.98, 3  # the chance that a join needs, for so many waves of searches
NEIGHBOURS, LEAST_SHARE = 5, 0.1  # for each scan in the pose graph, and how much must pass near them
POINTS = 1500  # of a scan, for an edge
SLACK = 0.3  # cells


@with_workers
@one_blas_thread()
def register_all(
    scans: Iterable[Geometry],
    *,
    init: Iterable[Affine | ArrayLike] | None = None,
    ordered: bool = False,
    workers: int | None = None,
) -> list[Registration]:
    """Bring many overlapping scans rigidly into the first one's frame.

    The largest group of scans that fit together is placed, whatever their order, in the frame of its first.
    Any other scan is named in a warning, and gets an unreliable fit that leaves it where it is, or where
    `init` puts it.

    Parameters
    ----------
    scans : iterable of Shape or array_like (n, d)
        At least two, in one unit and in any poses.
    init : iterable of Affine or array_like (d + 1, d + 1), optional
        For each scan, a rough map into any one frame, in place of the search.
    ordered : bool
        The scans are a sequence, so each is first tried with those before it.
    workers : int, optional
        Cores to use; -1 means all, which is the default.

    Returns
    -------
    list of Registration
        One for each scan. Its `target` is the scan that it overlaps most, moved into the common frame.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> points = examples.fish().points
    >>> fits = sw.register_all([points, points[points[:, 0] < 0.4] + [3, 1]])
    >>> fits[1].transform.shift.round(2)
    array([-3., -1.])
    """
    shapes = checked(scans := list(scans))
    if len(shapes) < 2:
        raise InputError("registering a set of scans takes at least two")
    starts = None if init is None else _checked_starts(init, shapes)
    unsorted = each(Scan, shapes, "sorting")
    order = sorted(range(len(shapes)), key=lambda k: k if ordered else _rank(unsorted[k]))
    rows = np.argsort(order)  # of each given scan, in the survey
    survey = Survey([unsorted[k] for k in order])
    assembly, in_place = Assembly(survey), survey.in_place
    given = survey.poses_of([starts[k] for k in order]) if starts else in_place
    if starts:
        ends = survey.neighbours(given, range(len(survey)), NEIGHBOURS, 0)
        assembly.add(survey.verified(ends, given, INIT_PRIOR))
    else:
        _search(assembly, ordered)
    largest = assembly.members(int(np.bincount(assembly.groups)[assembly.groups].argmax()))
    anchor = min(largest, key=order.__getitem__) if len(largest) > 1 else int(rows[0])
    poses, edges = _close_loops(assembly, anchor)
    joined = (assembly.groups == assembly.groups[anchor])[:, None, None]
    poses = in_place[anchor] @ np.where(joined, *(np.linalg.solve(x[anchor], x) for x in (poses, given)))
    fits = _results(assembly, poses, edges, anchor)
    fits = [fits[row] for row in rows]
    _warn_of_unplaced(fits, assembly.groups[rows], shapes)
    return list(map(as_given, fits, scans, strict=True))


def _rank(scan: Scan) -> tuple[float, ...]:
    """An order that the scans decide: by their points and spread, which ignore pose. Copies go by position."""
    return -len(scan.shape), -float(scan.points.var(axis=0).sum()), *scan.centre


def _warn_of_unplaced(fits: Sequence[Registration], groups: Ints, shapes: Sequence[Shape]) -> None:
    lost: dict[int, list[str]] = defaultdict(list)
    for k, fit in enumerate(fits):
        if not fit.reliable:
            lost[groups[k]].append(shapes[k].name or f"number {k + 1}")
    reasons = [
        f"{', '.join(names)} fit each other, but their group could not be joined to the rest"
        for names in lost.values()
        if len(names) > 1
    ]
    if alone := [names[0] for names in lost.values() if len(names) == 1]:
        reasons.append(f"{', '.join(alone)} fit{'s' * (len(alone) == 1)} nowhere, or in more than one way")
    if reasons:
        counts = f"{sum(map(len, lost.values())):,} of {len(fits):,}"
        warn(RepairWarning(f"could not place {counts} scans: {'; '.join(reasons)}"))


def _checked_starts(init: Iterable[Affine | ArrayLike], shapes: Sequence[Shape]) -> list[Affine]:
    given = [checked_init(start, shapes[0].dim) for start in init]
    starts = [start for start in given if isinstance(start, Affine)]
    if not len(starts) == len(given) == len(shapes):
        raise InputError(f"init must hold a linear map for each of the {len(shapes)} scans")
    return starts


def _search(assembly: Assembly, ordered: bool) -> None:
    """Until all scans are one group, each group tries the few pairs with others that look most alike."""
    survey = assembly.survey
    tried: Bools = np.eye(len(survey), dtype=bool)  # by source and target
    ends = [(k, k - 1) for k in range(1, len(survey))] if ordered else _likeliest(assembly, tried)
    assembly.add(_links(survey, ends, FIRST_ROUNDS), SURE)
    # A doubtful join waits while a surer one may still turn up.
    for wave in count():
        ends = _likeliest(assembly, tried) or _reversed(assembly, tried)
        for pair in ends:
            tried[pair] = True
        assembly.add(_links(survey, ends, LATER_ROUNDS), SURE if ends and wave < PATIENCE else RELIABLE)
        if not ends and not assembly.undo_worst_join():
            return


def _links(survey: Survey, ends: Sequence[Ends], rounds: int) -> Iterable[Link]:
    jobs = [(pair, survey.pair(*pair)) for pair in ends]
    return chain(*parallel_map(partial(searched, rounds=rounds), jobs, "matching scans"))


def _likeliest(assembly: Assembly, tried: Bools) -> list[Ends]:
    """Pairs that have not been searched either way round."""
    known = tried | tried.T
    pairs = _most_alike(assembly, ~known & (known.sum(axis=1) <= MOST_TRIES)[:, None])
    return sorted({(max(pair), min(pair)) for pair in pairs})


def _reversed(assembly: Assembly, tried: Bools) -> list[Ends]:
    """Pairs that have been searched one way round. The other way has other starts, and may find what it missed."""
    return sorted({(min(pair), max(pair)) for pair in _most_alike(assembly, tried ^ tried.T)})


def _most_alike(assembly: Assembly, allowed: Bools) -> set[Ends]:
    """A few of the allowed pairs for each group, from one of its scans to another group's."""
    groups, found = assembly.groups, set()
    open_ = allowed & (groups[:, None] != groups)
    scores = np.where(open_, assembly.survey.likeness, -np.inf)
    labels, sizes = np.unique(groups, return_counts=True)
    # The largest group is searched from the others, unless it is no larger than they are.
    for label in labels[(sizes < sizes.max()) | ((sizes == sizes.max()).sum() > 1)]:
        rows = np.flatnonzero(groups == label)
        best = np.argsort(-scores[rows], axis=None, kind="stable")[: min(1 + len(rows), TRIES)]
        pairs = zip(rows[best // len(groups)].tolist(), (best % len(groups)).tolist(), strict=True)
        found |= {pair for pair in pairs if open_[pair]}
    return found


def _close_loops(assembly: Assembly, anchor: int) -> tuple[Floats, list[Edge]]:
    """The poses of the anchor's group, adjusted to its joins and to the other overlaps that those bring about."""
    survey, poses, members = assembly.survey, assembly.poses, assembly.members(anchor)
    links = [link for link in assembly.joins if link.source in members]
    if not links:
        return poses, []
    joined = {frozenset(link[:2]) for link in links}
    ends = [
        x for x in survey.neighbours(poses, members, NEIGHBOURS, LEAST_SHARE) if frozenset(x) not in joined
    ]
    links += [link for link in survey.verified(ends, poses) if link.odds > 0 and survey.agrees(link, poses)]

    def edge(link: Link) -> Edge:
        pair = survey.pair(link.source, link.target)
        pose = by_icp(pair, link.pose, POINTS)[0]
        loss = ExactDistance(pair.overlapping(pose, POINTS), pair.surface, survey.radius, FLOOR * survey.cell)
        return Edge(link.source, link.target, pose, loss(pose[None]).curvatures[0])

    edges = each(edge, links, "closing loops")
    return adjusted(poses, edges, survey.model, survey.radius, SLACK * survey.cell), edges


def _results(assembly: Assembly, poses: Floats, edges: Sequence[Edge], anchor: int) -> list[Registration]:
    survey, confidences = assembly.survey, assembly.confidences(anchor)
    scans, identity = survey.scans, np.eye(survey.model.dim)
    transforms = [
        as_affine(pose, scan.dim) @ Affine.from_parts(identity, -scan.centre)
        for pose, scan in zip(poses, scans, strict=True)
    ]
    transforms[anchor] = Affine.from_parts(identity)  # to the last digit

    @cache
    def moved(k: int) -> Shape:
        shape = scans[k].shape
        return shape if k == anchor else transforms[k](shape).replace(frame=scans[anchor].shape.frame)

    fits = []
    for k, scan in enumerate(scans):
        others = [edge.source + edge.target - k for edge in edges if k in edge[:2]]
        best = others[survey.nearness(poses, [k], others).argmax()] if others else anchor
        overlap, rmse = survey.pair(k, best).measure(relative(poses, k, best)) if others else (0.0, np.inf)
        fits.append(
            Registration(
                source=scan.shape,
                target=moved(best),
                transform=transforms[k],
                overlap=overlap,
                rmse=rmse,
                confidence=float(confidences[k]),
                doubt=assembly.doubt(k, anchor),
            )
        )
    return fits
