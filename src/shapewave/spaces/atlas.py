"""A mean shape that is matched to every specimen, so that a shape becomes a list of corresponding points."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from shapewave.arrays import Floats, dots, in_3d, unit
from shapewave.registration.deformable.flowing import COARSEST, spacings
from shapewave.registration.deformable.overlap_flow import Flowing, Surfels
from shapewave.registration.deformable.pairing import both_ways
from shapewave.runtime.jobs import blocks, parallel_map
from shapewave.spaces.rotation_search import overlaps_of
from shapewave.spaces.specimens import Specimens
from shapewave.spaces.topology import topology
from shapewave.spatial.axes import procrustes

MEAN_SHAPES = {2: 32, 3: 12}  # the most shapes that the mean is made of
ROUNDS, LANDMARK_ROUNDS = 2, 8
BLOCK = {2: 16, 3: 2}
MOST_MISSED = 0.1  # of a specimen or of the mean, for the two to count as matched
MOST_UNMATCHED = 0.2  # of a set that can be matched: those are strangers


class Matched(NamedTuple):
    specimens: Specimens  # row for row with the mean's points
    gaps: Floats  # (m,) the RMS distance that is left between each specimen and its matched points
    missed: Floats  # (m,) the share of either that has no counterpart
    corrections: Floats  # (m, d + 1, d + 1) that Procrustes alignment made to the poses


@dataclass(frozen=True, eq=False)
class Atlas:
    mean: Specimens  # one shape, about the origin and of size 1
    keep: tuple[str, ...]
    mirror: bool  # for landmarks: other shapes come mirrored already
    landmarks: bool  # whether the specimens' rows correspond as they are

    @classmethod
    def of(
        cls, aligned: Specimens, keep: tuple[str, ...], mirror: bool, landmarks: bool
    ) -> tuple[Atlas, bool]:
        """And whether the set can be matched. The mean starts as the most central shape, and then forgets it."""
        few = aligned[
            aligned.representatives(len(aligned) if landmarks else MEAN_SHAPES[aligned.dim])
        ].standardised()
        rotation = tuple({"rotation"} & {*keep})
        atlas = cls(few[0] if landmarks else _sorted(few[_most_central(few)]), rotation, mirror, landmarks)
        for _ in range(LANDMARK_ROUNDS if landmarks else ROUNDS):
            matched = atlas.matched(few)
            good = matched.missed <= max(MOST_MISSED, np.median(matched.missed))
            points, normals = (
                x[good].mean(axis=0)[None] for x in (matched.specimens.points, matched.specimens.normals)
            )
            atlas = replace(
                atlas, mean=replace(atlas.mean, points=points, normals=unit(normals)).standardised()
            )
        if np.linalg.det(matched.corrections).mean() < 0:  # the commoner chirality is the unmirrored one
            atlas = replace(atlas, mean=atlas.mean.moved(np.diag([-1.0, 1, 1][: few.dim])))
        return replace(atlas, keep=keep), landmarks or _can_be_matched(few, matched)

    def matched(self, aligned: Specimens) -> Matched:
        """In the set's frame, after Procrustes alignment to the mean in whatever is not kept."""
        shapes, count, dim = aligned.standardised(), len(aligned), aligned.dim
        if self.landmarks:
            points, normals, gaps, missed = shapes.points, shapes.normals, np.zeros(count), np.zeros(count)
        else:
            parts = [shapes[rows] for rows in blocks(count, BLOCK[dim])]
            found = [
                one
                for part in parallel_map(partial(_match_each, self.mean), parts, "matching")
                for one in part
            ]
            points, normals, gaps, missed = map(np.array, zip(*found, strict=True))
        points = aligned.centres[:, None] + aligned.sizes[:, None, None] * points
        rough = Specimens(points, normals, self.mean.weights.repeat(count, axis=0), aligned.settings)
        linear = np.tile(np.eye(dim), (count, 1, 1))
        if "rotation" not in self.keep:
            targets, sign = (
                self.mean.weights[0, :, None] * self.mean.points[0],
                int(not (self.mirror and self.landmarks)),
            )
            linear[:] = [procrustes(own, targets, sign) for own in rough.standardised().points]
        if "size" not in self.keep:
            linear *= (aligned.sizes / rough.sizes)[:, None, None]
        shifts = (rough.centres if "position" in self.keep else 0) - dots(linear, rough.centres[:, None])
        corrections = np.tile(np.eye(dim + 1), (count, 1, 1))
        corrections[:, :dim, :dim], corrections[:, :dim, dim] = linear, shifts
        return Matched(rough.moved(linear, shifts), gaps * aligned.sizes, missed, corrections)


def as_surfels(shapes: Specimens, row: int = 0) -> Surfels:
    return Surfels.sorted(*shapes.atoms(row))[0]


def _sorted(shape: Specimens) -> Specimens:
    points, normals, weights = as_surfels(shape)
    return Specimens(
        points[None, :, : shape.dim], normals[None, :, : shape.dim], weights[None], shape.settings
    )


def _can_be_matched(shapes: Specimens, matched: Matched) -> bool:
    """Single outlines share their topology, so a ragged one need only be matched to within how far it differs."""
    kinds, points = [topology(*shapes.atoms(row)) for row in range(len(shapes))], matched.specimens.points
    good, usual = matched.missed <= MOST_MISSED, Counter(kinds).most_common(1)[0][0]
    if shapes.dim == 2 and usual.parts == 1:
        good |= (
            matched.gaps**2
            < np.square(points - points.mean(axis=0)).sum(axis=2) @ matched.specimens.weights[0]
        )
    return bool(np.mean(good & [kind == usual for kind in kinds]) >= 1 - MOST_UNMATCHED)


def _most_central(shapes: Specimens) -> int:
    pairs = np.indices((len(shapes), len(shapes))).reshape(2, -1).T
    return int(overlaps_of(shapes.downsampled(256), pairs).reshape(len(shapes), -1).sum(axis=0).argmax())


def _match_each(mean: Specimens, shapes: Specimens) -> list[tuple[Floats, Floats, float, float]]:
    """The mean's points on each shape, the normals there, the gap and the share that is missed."""
    dim, settings, found = mean.dim, mean.settings, []
    source = Surfels(in_3d(mean.points[0]), in_3d(mean.normals[0]), mean.weights[0])
    finest, tolerance = settings.match_finest[dim - 2], settings.match_tolerance[dim - 2]
    for row in range(len(shapes)):
        flowing = Flowing(source, target := as_surfels(shapes, row), dim)
        for spacing in spacings(COARSEST, finest):
            flowing.refine(
                spacing,
                reach=settings.match_reach,
                stiffness=settings.match_stiffness,
                steps=settings.match_steps,
            )
        moved = flowing.moved()
        own, others = moved.features(tolerance / 2), target.features(tolerance / 2)
        (partners, forth), (_, fro) = both_ways(own, others)
        # What the flow leaves is finer than its lattice, so each point drops onto the shape's tangent plane.
        on = (forth < tolerance)[:, None]
        normals = np.where(on, target.normals[partners], moved.normals)
        points = moved.points - on * dots(moved.points - target.points[partners], normals)[:, None] * normals
        far = [np.maximum(x - tolerance, 0) for x in (forth, fro)]
        gap = np.sqrt(source.weights @ far[0] ** 2 + target.weights @ far[1] ** 2)
        missed = max(source.weights @ (far[0] > 0), target.weights @ (far[1] > 0))
        found.append((points[:, :dim], normals[:, :dim], float(gap), float(missed)))
    return found
