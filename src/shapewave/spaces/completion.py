"""The missing part of a specimen, as a model of matched points predicts it."""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Floats, Ints, dots, in_3d, unit
from shapewave.errors import holding_warnings
from shapewave.geometry.curves import Curves
from shapewave.geometry.foreign import Geometry, as_shape
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.shape import Shape
from shapewave.reconstruction.reconstruct import reconstruct
from shapewave.reconstruction.repair import repaired_shape
from shapewave.registration.deformable.flowing import following
from shapewave.registration.deformable.pairing import most_overlapping
from shapewave.registration.models import Model, as_affine, poses_of, scale_of
from shapewave.registration.pair import Pair
from shapewave.registration.scans import Scan
from shapewave.registration.search import search
from shapewave.registration.starts import by_moments
from shapewave.spaces.point_span import PointSpan
from shapewave.spaces.specimens import as_specimens
from shapewave.spatial.neighbours import nearest_one, typical_spacing
from shapewave.spatial.tree import build_tree

FITTED = {2: 128, 3: 400}  # atoms of the part
STAGES = (8, 6), (30, 1)  # steps, and the poses that are kept after them
VOICES = 20  # independent observations that a part is worth
NORMAL_LENGTH, LEAST_MISFIT, LEAST_SIZE_RANGE = 0.05, 0.002, 0.05  # shares of the size
BLENDED = 0.2  # the finest lattice on which the model is bent to meet the part


class Guess(NamedTuple):
    pose: Floats  # from the part, about its centre and of size 1, to the model's frame
    deviations: Floats  # along each mode
    cost: float


class PartFit:
    """Point-to-plane ICP of a part on a model whose modes have a normal prior (Cootes et al. 1995)."""

    def __init__(self, span: PointSpan, origin: Floats, modes: Floats, atoms: tuple[Floats, ...]) -> None:
        fields = np.concatenate([in_3d(span.specimens.points), in_3d(span.specimens.normals)], axis=2)
        self.mean, self.modes = np.tensordot(origin, fields, 1), np.tensordot(modes, fields, 1)
        self.points, self.normals, self.weights = in_3d(atoms[0]), in_3d(atoms[1]), atoms[2]
        self.family = Model("similarity", span.specimens.dim)

    def model(self, deviations: Floats) -> tuple[Floats, Floats]:
        fields = self.mean + np.tensordot(deviations, self.modes, 1)
        return fields[:, :3], unit(fields[:, 3:])

    def pairs(self, guess: Guess) -> tuple[Floats, Ints, Floats, Floats, Floats]:
        """The part's points about its centre, and for each: the model's row, its normal, offset and distance."""
        (points, normals), linear = self.model(guess.deviations), guess.pose[:3, :3]
        arms, own = self.points @ linear.T, NORMAL_LENGTH * unit(self.normals @ linear.T)
        places = arms + guess.pose[:3, 3]
        rows, gaps = most_overlapping(np.hstack([places, own]), np.hstack([points, NORMAL_LENGTH * normals]))
        return arms, rows, normals[rows], places - points[rows], gaps

    def improved(self, guess: Guess) -> Guess:
        arms, rows, normals, offsets, gaps = self.pairs(guess)
        scale, heights = float(scale_of(guess.pose, self.family.dim)), dots(offsets, normals)
        misfit = np.sqrt(self.weights @ heights**2) + LEAST_MISFIT
        by_pose = (normals[:, :, None] * np.column_stack([arms, np.ones(len(arms))])[:, None]).reshape(-1, 12)
        by_pose = by_pose @ self.family.tangents(guess.pose).T
        # Heights are measured in the part's size, or it would shrink.
        by_pose[:, 2 * self.family.dim - 3] -= heights
        rates = np.hstack([by_pose, -dots(self.modes[:, rows, :3], normals).T])
        weighted, count = rates.T * (VOICES * self.weights / misfit**2), by_pose.shape[1]
        prior = np.append(np.full(count, 10.0), np.ones(len(self.modes)))  # which only damps the pose
        slope = weighted @ heights + np.append(np.zeros(count), guess.deviations)
        step = -np.linalg.solve(weighted @ rates + np.diag(prior), slope)
        step[:count] /= max(1, np.abs(step[:count]).max() / 0.2)
        pose = self.family.moved(guess.pose[None], step[None, :count], 1.0)[0]
        # Where the part runs off the model, or faces the other way, heights alone would not tell.
        astray = self.weights @ np.maximum(gaps - 2 * np.median(gaps), 0) ** 2
        cost = VOICES * np.log(np.sqrt(misfit**2 + astray) / scale) + guess.deviations @ guess.deviations / 2
        return Guess(pose, guess.deviations + step[count:], float(cost))


def completed(
    part: Geometry, span: PointSpan, origin: Floats, modes: Floats, sizes: Floats, *, mirror: bool
) -> Curves | Mesh:
    """`origin` (m,) and `modes` (k, m), a standard deviation of each, are mixtures of the span's shapes."""
    with holding_warnings():  # `as_specimens` gives them
        part = repaired_shape(as_shape(part))
    specimen = as_specimens([part], span.specimens.settings).matching(span.specimens.dim)
    dim, centre, size = specimen.dim, specimen.centres[0], specimen.sizes[0]
    fit = PartFit(span, origin, modes, specimen.standardised().downsampled(FITTED[dim]).atoms(0))
    whole = float(np.median(sizes / span.specimens.sizes))  # the model's unit, in the data's
    spread = max(float(np.log(sizes).std()), LEAST_SIZE_RANGE)

    def cost(guess: Guess) -> float:
        """A size like the specimens' is likelier, but the part may be in other units."""
        return guess.cost + float(np.log1p((np.log(scale_of(guess.pose, dim) * whole / size) / spread) ** 2))

    guesses = [Guess(pose, np.zeros(len(modes)), 0) for pose in _starts(fit, size / whole, mirror)]
    for steps, kept in STAGES:
        for _ in range(steps):
            guesses = [fit.improved(guess) for guess in guesses]
        guesses = sorted(guesses, key=cost)[:kept]
    back = as_affine(guesses[0].pose, dim).inverse()
    rest = back(_bent_to_meet(fit, guesses[0]))
    rest = rest.replace(points=centre + size * rest.points)
    assert part.normals is not None
    assert rest.normals is not None
    tree = build_tree(part.points)
    partners, gaps = nearest_one(tree, rest.points)
    side = np.sign(dots(rest.normals, part.normals[partners]) @ (gaps <= np.quantile(gaps, 0.25)))
    apart = max(typical_spacing(tree, dim), typical_spacing(build_tree(rest.points), dim))
    missing = gaps > apart
    points = np.vstack([part.points, rest.points[missing]])
    joined = Shape(points, np.vstack([side * part.normals, rest.normals[missing]]), frame=part.frame)
    with holding_warnings():  # of the model's points
        return reconstruct(joined, closed=not span.atlas.mean.is_open(0))


def _starts(fit: PartFit, scale: float, mirror: bool) -> Floats:
    """The search's finalists on the mean, and the part turned about its centre at the specimens' size."""
    dim, (points, normals) = fit.family.dim, fit.model(np.zeros(len(fit.modes)))
    sides = (fit.points, fit.normals), (points, normals)
    source, target = (Scan(Shape(x[:, :dim], n[:, :dim])) for x, n in sides)
    pair = Pair.of(source, target, fit.family)
    found = [pair.transform_of(one.pose) for one in search(pair, mirror=mirror)]
    turned = by_moments(scale * fit.points, points, Model("rigid", dim), mirror)[:: 3 if dim == 2 else 1]
    turned[:, :dim, :dim] *= scale
    return np.concatenate([[poses_of(x.linear, x.shift) for x in found], turned])


def _bent_to_meet(fit: PartFit, guess: Guess) -> Shape:
    """The model's points, with what it could not fit made up smoothly, so that the join has no step."""
    (points, normals), dim = fit.model(guess.deviations), fit.family.dim
    _, rows, across, offsets, _ = fit.pairs(guess)
    feet, moved = points[rows], points.copy()
    images = feet + dots(offsets, across)[:, None] * across
    for step in following(feet[:, :dim], images[:, :dim], LEAST_MISFIT, BLENDED):
        step.advance(moved, np.empty((0, 3, 3)))
    return Shape(moved[:, :dim], normals[:, :dim])
