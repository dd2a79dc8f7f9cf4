"""Groups of scans that grow by joining, two at a time, in the pose that their links agree on."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.special import expit, logit

from shapewave.arrays import Bools, Floats, Ints
from shapewave.registration.result import RELIABLE, Doubt
from shapewave.registration.survey import FAINT, Ends, Link, Survey

SHARED = 0.5  # of a further link's evidence: scans that overlap each other make the same mistakes
SHORTFALL = 3.0  # log odds that witnesses may yet supply
WITNESSES, WITNESS_SHARE = 4, 0.3  # pairs that a join brings together, and how much of them
EXPECTED, LARGEST_VOTE = (
    1.0,
    2.0,
)  # log odds: under which a witness speaks against, and the most that it counts


class Assembly:
    """Each scan's group, and its pose in that group's frame."""

    def __init__(self, survey: Survey) -> None:
        self.survey, self.groups = survey, np.arange(len(survey))
        self.poses = np.tile(np.eye(4), (len(survey), 1, 1))
        self.joins: list[Link] = []  # a spanning forest, with the odds of each join
        self._least = 0.0  # log odds of a join
        self._links: list[Link] = []
        self._refused: set[tuple[float, ...]] = set()

    def members(self, scan: int) -> list[int]:
        return [int(row) for row in np.flatnonzero(self.groups == self.groups[scan])]

    def add(self, links: Iterable[Link], least: float = RELIABLE) -> None:
        """Join groups for as long as the links give a chance of `least`, the best supported first."""
        self._links += links
        self._least = float(logit(least))
        supports: dict[int, float] = {}
        while True:
            between: dict[frozenset[int], list[int]] = defaultdict(list)
            for row, link in enumerate(self._links):
                if len(groups := frozenset(self.groups[[link.source, link.target]])) == 2:
                    between[groups].append(row)
            supports = {
                row: supports[row] if row in supports else self._support(row, rows)
                for rows in between.values()
                for row in rows
            }
            open_ = [
                row
                for row, odds in supports.items()
                if self._case(self._links[row], odds) not in self._refused
            ]
            best = max(open_, key=supports.__getitem__, default=None)
            if best is None or supports[best] < self._least - SHORTFALL:
                return
            if self._join(link := self._links[best], supports[best]):
                joined = self.groups == self.groups[link.source]
                supports = {
                    row: odds for row, odds in supports.items() if not joined[[*self._links[row][:2]]].any()
                }

    def undo_worst_join(self) -> bool:
        """A join had few witnesses if it came early. Undo the one that all of them now speak against most, if any."""
        pairs = [
            ends
            for group in np.unique(self.groups)
            for ends in self.survey.neighbours(self.poses, self.members(group), WITNESSES, WITNESS_SHARE)
        ]
        if not pairs:
            return False
        votes, (sources, targets) = self._votes(pairs, self.poses), np.transpose(pairs)
        parts = [self._beyond(link) for link in self.joins]
        odds = [
            link.odds + np.minimum(votes[part[sources] != part[targets]].sum(), 0)
            for link, part in zip(self.joins, parts, strict=True)
        ]
        if odds[worst := int(np.argmin(odds))] >= logit(RELIABLE):
            return False
        link = self.joins.pop(worst)
        self._links = [x for x in self._links if {*x[:2]} != {*link[:2]}]
        self.groups[~parts[worst] & (self.groups == self.groups[link.target])] = link.target
        self.groups[parts[worst]] = link.source
        self.add([])
        return True

    def confidences(self, anchor: int) -> Floats:
        """The chance of the weakest join on each scan's path to the anchor, whose own is that of its best."""
        found, reached = np.zeros(len(self.groups)), self._paths(anchor, self.joins)
        found[list(reached)] = expit(list(reached.values()))
        found[anchor] = np.delete(found, anchor).max()
        return found

    def doubt(self, scan: int, anchor: int) -> Doubt | None:
        """Why a scan's group is not joined to the anchor: the doubt of the link that came nearest to joining it."""
        ours = self.groups[scan]
        if ours == self.groups[anchor] and len(self.members(anchor)) > 1:
            return None
        links = (x for x in self._links if (self.groups[[x.source, x.target]] == ours).sum() == 1)
        best = max(links, key=lambda x: (x.odds, x.doubt != "weak"), default=None)
        return best.doubt if best and best.doubt else "weak"

    def _beyond(self, link: Link) -> Bools:
        """The scans on the source's side of a join."""
        reached = self._paths(link.source, [other for other in self.joins if other is not link])
        return np.isin(np.arange(len(self.groups)), list(reached))

    @staticmethod
    def _paths(start: int, joins: Sequence[Link]) -> dict[int, float]:
        """The least odds on the way to each scan that can be reached."""
        around, found, frontier = defaultdict(list), {start: np.inf}, [start]
        for link in joins:
            around[link.source].append((link.target, link.odds))
            around[link.target].append((link.source, link.odds))
        for scan in frontier:
            for other, odds in around[scan]:
                if other not in found:
                    found[other] = min(found[scan], odds)
                    frontier.append(other)
        return found

    def _moved(self, link: Link) -> Floats:
        """All poses, with the source's group put where the link says."""
        change = self.poses[link.target] @ link.pose @ np.linalg.inv(self.poses[link.source])
        return np.where(
            (self.groups == self.groups[link.source])[:, None, None], change @ self.poses, self.poses
        )

    def _support(self, row: int, between: list[int]) -> float:
        """A link's log odds, raised by the links that close a cycle with it and lowered by those that break one."""
        link = self._links[row]
        poses, others = self._moved(link), [self._links[k] for k in between if self._links[k][:2] != link[:2]]
        searched = {x[:2] for x in others}

        def vote(other: Link) -> float:
            """A pair that was searched both ways round is still one piece of evidence, and no cycle."""
            share = 0.5 if (other.target, other.source) in searched else 1.0
            if not self.survey.agrees(other, poses):
                return -share * max(other.odds, 0)
            return 0.0 if {*other[:2]} == {*link[:2]} else share * float(other.odds - logit(FAINT))

        return link.odds + SHARED * sum(map(vote, others))

    def _case(self, link: Link, support: float) -> tuple[float, ...]:
        """A refusal stands until the link has more support, or one of its groups has doubled."""
        sizes: Ints = np.bincount(self.groups)[self.groups[[link.source, link.target]]]
        return (
            link.source,
            link.target,
            link.odds,
            int(sizes.prod()).bit_length(),
            round(support - self._least),
        )

    def _join(self, link: Link, support: float) -> bool:
        """The other scans that the join brings together are its witnesses: they must fit too."""
        poses, some, others = self._moved(link), self.members(link.source), self.members(link.target)
        shares = self.survey.nearness(poses, some, others)
        shares[some.index(link.source), others.index(link.target)] = 0
        rows = np.argsort(-shares, axis=None, kind="stable")[
            : min(WITNESSES, int((shares > WITNESS_SHARE).sum()))
        ]
        pairs = [(some[a], others[b]) for a, b in zip(*np.unravel_index(rows, shares.shape), strict=True)]
        odds = support + float(self._votes([(max(ends), min(ends)) for ends in pairs], poses).sum())
        if odds < self._least:
            self._refused.add(self._case(link, support))
            return False
        self.poses, self.groups[some] = poses, self.groups[link.target]
        self.joins.append(link._replace(odds=odds))
        return True

    def _votes(self, witnesses: Sequence[Ends], poses: Floats) -> Floats:
        heard = self.survey.verified(witnesses, poses)
        odds = [link.odds - EXPECTED if self.survey.agrees(link, poses) else -np.inf for link in heard]
        votes = np.clip(odds, -LARGEST_VOTE, LARGEST_VOTE)
        return np.where(votes > 0, SHARED * votes, votes)
