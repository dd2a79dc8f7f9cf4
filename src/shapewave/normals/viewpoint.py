"""Where a single scan was seen from.

Candidate positions are scored on depth images of a summary, and the best on each side of the surface is refined.
The convex side wins unless the other has evidence, and a surface that wraps around needs more of it.
"""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Floats, dots, lengths, unit
from shapewave.normals.depth_images import Cues
from shapewave.normals.surfels import Surfels, is_two_sided
from shapewave.spatial.cloud import Cloud
from shapewave.spatial.downsampling import strided

FEWEST = {2: 20, 3: 100}  # points that make an image
OPAQUE = 0.3  # least share of the points that lie on sheets

FAR = 30.0  # RMS radii from the centre, as all positions are
OUTER = 30  # candidates that far away
INNER = {1.2: 30, 0.6: 16, 0.2: 8}  # candidates at each distance, within a surface that wraps around
MIDDLE = {4.0: 30, 2.6: 50, 1.8: 50}
STEPS = np.geomspace(0.4, 0.08, 6)  # of the refinement, as shares of the range
MOVES = 8  # pairs of opposite trials in each step

NOISE = 0.3  # worth of a rise in thickness with range, against a share of hidden points
STEEPEST = 0.1  # rise that counts in full
MARGIN = 0.025  # least lead over the convex side
UNSEEN = 0.3  # most of one view that may be layered, buried or grazing
HOPELESS = 0.45  # from the best outer candidate: no refinement will make one view of it
NEARER = 0.15  # least lead of a position on the convex side over a far one
EVEN = 0.3  # evenness that marks a raw scan
SHADOWS = 10  # surfels: more than line up by chance
SLACK = 2.5  # on the marks of an interior, for candidates that are not yet refined


class View(NamedTuple):
    position: Floats
    evidence: float  # for this side against the other


def infer_viewpoint(cloud: Cloud) -> Floats | None:
    """A position (d,) that most of the surface faces, or None if the cloud is not one view of something."""
    views = possible_views(cloud)
    return views[0 if views[0].evidence > MARGIN else -1].position[: cloud.dim] if views else None


def possible_views(cloud: Cloud, marks: int = 2) -> list[View]:
    """From the concave side and the convex, from inside alone, or none. Positions have three coordinates.

    A view from inside needs so many `marks` of an interior.
    """
    if len(cloud) < FEWEST[cloud.dim]:
        return []
    surfels = Surfels.of(cloud)
    if len(surfels.areas) < OPAQUE * len(surfels.spacings):
        return []
    centre, radius = surfels.opaque.mean(axis=0), np.sqrt(surfels.opaque.var(axis=0).sum())
    views = _search(surfels.in_frame(centre, radius), marks)
    if not views or is_two_sided(cloud, surfels):
        return []
    return [View(centre + radius * position, evidence) for position, evidence in views]


def _search(surfels: Surfels, marks: int) -> list[View]:
    outer, inner, middle = (_shells(counts, surfels.dim) for counts in ({FAR: OUTER}, INNER, MIDDLE))
    from_outer, from_inner = Cues.of(surfels, outer), Cues.of(surfels, inner)
    wraps_around = from_outer.unseen.min() > HOPELESS
    if wraps_around and not _is_interior(surfels, inner[from_inner.score.argmax()], marks, SLACK):
        return []

    scores = np.concatenate([from_outer.score, from_inner.score, Cues.of(surfels, middle).score])
    starts = _best_of_each_side(surfels, np.vstack([outer, inner, middle]), scores)
    concave, convex = sorted((_refined(surfels, side) for side in starts), key=surfels.convexity)
    opening = surfels.net_area(concave)
    afar = FAR * unit(np.array([convex, -opening, concave, -convex, -concave]))
    from_afar = Cues.of(surfels, afar)
    if min(from_afar.unseen.min(), from_outer.unseen.min()) > UNSEEN:
        return [View(concave, 0.0)] if _is_interior(surfels, concave, marks) else []

    lead = _evidence(surfels, concave) - _evidence(surfels, convex)
    if Cues.of(surfels, convex[None]).score[0] < from_afar.score[0] + NEARER:
        # Pieces may line up by chance from aslant, so also try straight behind the concave side.
        merits = [surfels.convexity(position) for position in afar[:2]] - from_afar.unseen[:2]
        convex = afar[merits.argmax()]
    return [View(concave, lead), View(convex, -lead)]


def _best_of_each_side(surfels: Surfels, candidates: Floats, scores: Floats) -> list[Floats]:
    """The best candidate, and the best among those most opposed to it."""
    some = strided(len(surfels.areas), 200)
    normals = surfels.opaque_normals[some]
    ranked = candidates[np.argsort(-scores)]
    sides = np.sign(ranked @ normals.T - dots(surfels.opaque[some], normals))
    agreement = sides @ sides[0]
    opposed = agreement <= agreement.min() + 0.15 * np.ptp(agreement)
    return [ranked[0], ranked[opposed][0]]


def _refined(surfels: Surfels, position: Floats) -> Floats:
    """An evolution strategy: the mean of the best few trials rides over the pixels' noise."""
    moves = np.zeros((len(STEPS), MOVES, 3))
    moves[..., : surfels.dim] = np.random.default_rng(0).normal(size=(len(STEPS), MOVES, surfels.dim))
    for some in moves * STEPS[:, None, None] / np.sqrt(surfels.dim):
        ranges = np.sort(lengths(surfels.opaque[strided(len(surfels.areas), 100)] - position))
        trials = position + ranges[len(ranges) // 3] * np.vstack([some, -some, np.zeros(3)])
        position = trials[np.argsort(-Cues.of(surfels, trials).score)[:3]].mean(axis=0)
    return position


def _evidence(surfels: Surfels, position: Floats) -> float:
    """The score without what favours one side by shape or by chance: grazing angles, and slight evenness.

    A depth camera's noise grows with range, which tells the sides of a bare corner apart.
    """
    cues = Cues.of(surfels, position[None])
    ranges = lengths(surfels.points[:, : len(surfels.spacings)].T - position)
    halves = np.array_split(surfels.thickness[ranges.argsort()], 2)
    near, far = (np.sort(half)[len(half) // 4] for half in halves)  # a low quantile leaves out edges
    return float(
        cues.visibility[0] + cues.evenness[0] ** 2 + NOISE * np.clip(far - near, -STEEPEST, STEEPEST)
    )


def _is_interior(surfels: Surfels, position: Floats, marks: int, slack: float = 1.0) -> bool:
    """Whether a surface that wraps around a position was scanned from it, and is not a solid's.

    Solids have each mark alone: a box has flat faces, r(θ) is even in angle, and thin parts pass for rims.
    """
    cues = Cues.of(surfels, position[None])
    is_raw = slack * cues.evenness[0] > EVEN
    has_shadows = slack * cues.shadows[0] * len(surfels.areas) > SHADOWS
    return bool(
        sum([surfels.has_flat_faces, is_raw, has_shadows]) >= marks and cues.unseen[0] < slack * UNSEEN
    )


def _shells(counts: dict[float, int], dim: int) -> Floats:
    """Positions (k, 3) spread evenly over circles or, in Fibonacci lattices, over spheres of the given radii."""
    shells = []
    for radius, count in counts.items():
        ranks = np.arange(count) + 0.5
        heights = (1 - 2 * ranks / count) * (dim == 3)
        angles, widths = np.pi * ranks * (3 - 5**0.5 if dim == 3 else 2 / count), np.sqrt(1 - heights**2)
        shells.append(radius * np.column_stack([widths * np.cos(angles), widths * np.sin(angles), heights]))
    return np.vstack(shells)
