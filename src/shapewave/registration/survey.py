"""Many scans at one resolution: which look alike, which lie near each other, and the links between them."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from shapewave.arrays import Floats, lengths, unit
from shapewave.geometry.transform import Affine
from shapewave.registration.judge import chances, held, verdict
from shapewave.registration.models import Model, placed, poses_of
from shapewave.registration.pair import Pair
from shapewave.registration.result import Doubt
from shapewave.registration.scans import Scan
from shapewave.registration.search import APART, NEAR, near, search
from shapewave.runtime.threads import each
from shapewave.spatial.downsampling import evenly_spaced

PROBES = 200  # points of a scan
DESCRIBED = 400  # points whose pairs make its descriptor
FAINT, CERTAIN = 0.02, 0.998  # the least chance of a link, and the most that counts

type Ends = tuple[int, int]


class Link(NamedTuple):
    source: int
    target: int
    pose: Floats
    odds: float  # their logarithm, that the pose is right
    doubt: Doubt | None = None  # of the search that found it


class Survey:
    """A scan's pose maps from its centre to a common frame."""

    def __init__(self, scans: Sequence[Scan]) -> None:
        self.scans, self.model = scans, Model("rigid", scans[0].dim)
        self.cell = float(np.median([scan.cell for scan in scans]))
        self.sides = each(lambda scan: scan.sides(self.cell), scans, "downsampling")
        self.radius = float(np.median([sides[0].radius for sides in self.sides]))
        self._verified: dict[Ends, tuple[Link, Link]] = {}  # what was expected, and what it led to
        points = [sides[0].points for sides in self.sides]
        self._probes = np.array([np.resize(x[evenly_spaced(len(x), PROBES)], (PROBES, 3)) for x in points])

    def __len__(self) -> int:
        return len(self.scans)

    def pair(self, source: int, target: int) -> Pair:
        return Pair(
            self.scans[source], self.scans[target], self.sides[source], self.sides[target], self.model
        )

    @property
    def in_place(self) -> Floats:
        """The poses that leave the scans where they are."""
        return self.poses_of([Affine(np.eye(self.model.dim + 1))] * len(self))

    def poses_of(self, transforms: Sequence[Affine]) -> Floats:
        """From maps of the scans' own coordinates."""
        both = zip(transforms, self.scans, strict=True)
        return self.model.nearest(
            np.array([poses_of(move.linear, move.apply(scan.centre)) for move, scan in both])
        )

    @cached_property
    def likeness(self) -> Floats:
        """(n, n) the correlation of two scans' counts of each kind of point pair."""
        counts = each(
            lambda sides: sides[0].pair_table(DESCRIBED).histogram(), self.sides, "describing scans"
        )
        roots = unit(np.sqrt(counts))
        roots = (roots - roots.mean(axis=0)) / (roots.std(axis=0) + 0.1 * roots.mean() + 1e-9)
        return np.asarray(unit(roots) @ unit(roots).T)

    def nearness(self, poses: Floats, some: Sequence[int], others: Sequence[int]) -> Floats:
        """For some scans and others, the share of the smaller of each two that passes near the other."""

        def onto(rows: Sequence[int], targets: Sequence[int]) -> Floats:
            places = placed(poses[rows], self._probes[rows]).reshape(-1, 3)
            near = [self.sides[j][0].grid.covers(placed(np.linalg.inv(poses[j]), places)) for j in targets]
            return np.asarray(np.reshape(near, (len(targets), len(rows), PROBES)).mean(axis=2))

        return np.maximum(onto(some, others).T, onto(others, some))

    def neighbours(self, poses: Floats, members: Sequence[int], count: int, least: float) -> list[Ends]:
        """Each member with the few that it passes nearest to, by at least some share."""
        shares = self.nearness(poses, members, members) * (1 - np.eye(len(members)))
        best = np.argsort(-shares, axis=1, kind="stable")[:, :count]
        found = {(members[a], members[b]) for a, row in enumerate(best) for b in row if shares[a, b] > least}
        return sorted({(max(ends), min(ends)) for ends in found})

    def agrees(self, link: Link, poses: Floats) -> bool:
        """Whether a link is the motion between its scans' poses."""
        return self._apart(link, poses) < APART

    def verified(self, pairs: Sequence[Ends], poses: Floats, prior: float = 0.0) -> list[Link]:
        """The links that the poses lead to. Only a user's poses, which have a `prior`, are doubted for sliding."""

        def verify(ends: Ends) -> Link:
            if (known := self._verified.get(ends)) and self._apart(known[0], poses) < NEAR:
                return known[1]
            expected = Link(*ends, relative(poses, *ends), 0.0)
            best = near(self.pair(*ends), expected.pose[None])
            chance = chances([best.odds + prior])[0] * (held(best) if prior else 1)
            link = Link(*ends, best.pose, float(logit(np.clip(chance, 1 - CERTAIN, CERTAIN))))
            self._verified[ends] = expected, link
            return link

        return each(verify, pairs, "checking overlaps")

    def _apart(self, link: Link, poses: Floats) -> float:
        """In radii of the link's source."""
        expected, probes = relative(poses, link.source, link.target), self._probes[link.source, ::10]
        gaps = lengths(placed(link.pose, probes) - placed(expected, probes))
        return float(np.mean(gaps) / self.sides[link.source][0].radius)


def relative(poses: Floats, source: int, target: int) -> Floats:
    return np.linalg.solve(poses[target], poses[source])


def searched(job: tuple[Ends, Pair], rounds: int) -> list[Link]:
    """A link for each pose that has a chance."""
    ends, pair = job
    found = search(pair, mirror=False, most_rounds=rounds)
    chance, fixed = chances([one.odds for one in found]), [held(one) for one in found]
    doubt = verdict(np.array([one.pose for one in found]), chance, found[0], fixed[0]).doubt
    both = zip(found, np.clip(chance * fixed, FAINT, CERTAIN), strict=True)
    # The best is kept however faint, for its doubt.
    return [
        Link(*ends, one.pose, float(logit(p)), doubt) for k, (one, p) in enumerate(both) if p > FAINT or not k
    ]
