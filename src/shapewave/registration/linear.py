"""Rigid, similarity, anisotropic and affine registration: search, fit, and judge."""

import numpy as np

from shapewave.arrays import Floats
from shapewave.errors import InputError
from shapewave.geometry.shape import Shape
from shapewave.geometry.transform import Affine
from shapewave.registration.coarse_icp import AFFINE, RIGID
from shapewave.registration.icp import ExactSurface, Surface, point_to_plane_icp
from shapewave.registration.likelihood import most_likely
from shapewave.registration.models import projected
from shapewave.registration.result import Registration
from shapewave.registration.scans import Scan, VoxelCloud
from shapewave.registration.search import FREEDOM, Overlap, by_moments, refined, search
from shapewave.registration.whole import best_starts, differs_by_noise
from shapewave.runtime.threads import each

SAMPLE, LIKELIHOOD_SAMPLE, EXACT_SAMPLE = 2500, 1500, 20_000  # source points
SHRUNK = 0.6  # of the source's cells against the target's, under which ever more of it must fit
FLOORS = np.array([1 / 2, 1 / 16, 1 / 128, 0])  # cells
FEW = 2000  # points, up to which the shapes are first tried as wholes
CLEAN = 0.2  # cells of scatter, under which point-to-plane ICP beats the likelihood


def register_linear(
    source: Shape, target: Shape, *, model: str, init: Affine | None, mirror: bool
) -> Registration:
    scans = each(lambda shape: Scan(shape), [source, target], "sorting")
    if FREEDOM[model] == AFFINE and any(np.linalg.cond(np.cov(scan.points.T)) > 1e12 for scan in scans):
        raise InputError(f"the points are flat, so they do not determine an {model} map; try similarity")
    cells = [scan.cell for scan in scans]
    if model == "rigid":
        cells = [min(max(cells), 2 * min(cells))] * 2
    each(lambda side: scans[side].voxels(cells[side]), [0, 1], "downsampling")
    pair = Pair(scans[0], scans[1], cells[0], cells[1])
    if init is not None:
        start = Affine.from_parts(
            projected(init.linear, model), init.apply(scans[0].centre) - scans[1].centre
        )
        return pair.result(pair.fitted([pair.from_init(start, model)], model))
    if max(len(scan.points) for scan in scans) <= FEW:
        pose = pair.as_wholes(model, mirror)
        if differs_by_noise(pair.source, pair.target, pose):
            return pair.result(pair.polished(pose, model))
    poses, overlap = search(*pair.clouds, model, mirror=mirror)
    starts = poses[overlap.score >= overlap.score[0] - 0.3 * abs(overlap.score[0])][:3]
    return pair.result(pair.fitted([as_affine(start, source.dim, model) for start in starts], model))


class Pair:
    """A source and a target. Poses map between their centres."""

    def __init__(self, source: Scan, target: Scan, source_cell: float, target_cell: float) -> None:
        self.source, self.target = source, target
        self.clouds = source.voxels(source_cell), target.voxels(target_cell)
        self.surface = (ExactSurface if target.shape.boundary else Surface)(target, self.clouds[1])

    def from_init(self, start: Affine, model: str) -> Affine:
        """A user's start, or where wide atoms pull it if that meets the target better."""
        size = self.target.size
        pulled = self._most_likely([start], model, size / 3, max(size / 20, self.clouds[1].cell), 300)
        poses = np.array([_embedded(start), _embedded(pulled)])
        source = _best_overlap(*self.clouds, pulled)[0]
        for target in (self.clouds[1].wide, self.clouds[1]):
            overlap = refined(source, target, poses, FREEDOM[model], steps=10, count=800)
        return as_affine(poses[overlap.score.argmax()], start.dim, model)

    def fitted(self, starts: list[Affine], model: str) -> Affine:
        """Point-to-plane ICP finishes a clean pair. A noisy one is fitted by likelihood."""
        pose, spread = point_to_plane_icp(self.source.sample(SAMPLE), self.surface, starts[0], model)
        target = self.clouds[1]
        if spread >= CLEAN * target.cell:
            widest = max(2 * target.cell, 4 * self._noise(starts[0]))
            narrowest = max(self.target.spacing, target.cell / 2)
            pose = self._most_likely(starts, model, widest, narrowest, LIKELIHOOD_SAMPLE)
        return self.polished(pose, model)

    def polished(self, pose: Affine, model: str) -> Affine:
        """An exact target has no noise of its own, so more of the source's points make a better fit to it.

        The weights narrow in steps, or the few points on a plate's rim would be taken for outliers.
        """
        if self.target.shape.boundary is None:
            return pose
        exact, spread, cell, points = pose, 0.0, self.clouds[1].cell, self.source.sample(EXACT_SAMPLE)
        for floor in cell * FLOORS:
            if floor > 2 * spread or not floor:
                exact, spread = point_to_plane_icp(points, self.surface, exact, model, floor)
        # Under heavy noise, ICP shrinks whatever may change its size.
        return exact if spread < (np.inf if model == "rigid" else CLEAN * cell) else pose

    def as_wholes(self, model: str, mirror: bool) -> Affine:
        starts = best_starts(self.source, self.target, by_moments(*self.clouds, model, mirror), model)
        pose = self._most_likely(starts, model, 0.22 * self.target.size, 0.0, LIKELIHOOD_SAMPLE)
        exact, spread = point_to_plane_icp(self.source.sample(SAMPLE), self.surface, pose, model)
        return exact if spread < CLEAN * self.clouds[1].cell else pose

    def result(self, pose: Affine) -> Registration:
        matches = self.surface.match(pose.apply(self.source.sample(SAMPLE)))
        noise = self._noise(pose)
        on = np.abs(matches.heights) < 0.5 * self.clouds[1].cell + 3 * noise
        on &= matches.over | (matches.distances < 3 * noise)
        gaps = matches.distances if self.target.shape.boundary else matches.heights
        return Registration(
            source=self.source.shape,
            target=self.target.shape,
            transform=Affine.from_parts(
                pose.linear, pose.shift + self.target.centre - pose.linear @ self.source.centre
            ),
            overlap=float(on.mean()),
            rmse=float(np.sqrt(np.mean(gaps[on] ** 2))) if on.any() else np.inf,
            reliable=strength(*self.clouds, pose) > 0 or differs_by_noise(self.source, self.target, pose),
        )

    def _noise(self, pose: Affine) -> float:
        return float(np.hypot(self.clouds[1].noise, self.clouds[0].noise * _scale(pose)))

    def _most_likely(
        self, starts: list[Affine], model: str, widest: float, narrowest: float, count: int
    ) -> Affine:
        points = self.target.sample(3 * count)
        normals = self.surface.match(points).normals if self.target.shape.normals is not None else None
        sparser = (len(self.target.points) / len(points)) ** (1 / (self.target.dim - 1))
        narrowest = max(narrowest, self.target.spacing * sparser)
        return most_likely(
            self.source.sample(count), Shape(points, normals), starts, model, widest, narrowest
        )


def strength(source: VoxelCloud, target: VoxelCloud, pose: Affine) -> float:
    """Larger for a surer fit, and 0 for one that is probably wrong."""
    overlap = _best_overlap(source, target, pose)[1]
    stretch = _scale(pose) * source.cell / target.cell
    larger = max(1, len(source.points) / len(target.points) * stretch ** (pose.dim - 1))
    (on,), (beside,), (sure,) = overlap.on, overlap.beside, overlap.sure(pose.dim, larger)
    sure &= on > 1 - stretch / SHRUNK  # half of a small enough copy fits somewhere by chance
    return float(sure * larger * on**2 / (on + beside + 1e-9))


def _best_overlap(source: VoxelCloud, target: VoxelCloud, pose: Affine) -> tuple[VoxelCloud, Overlap]:
    """The source with its normals the better way round, and how it meets the target."""
    sides, poses = (source, source.reversed), _embedded(pose)[None]
    options = [(side, refined(side, target, poses, RIGID, steps=0, count=4000)) for side in sides]
    return max(options, key=lambda option: float(option[1].on[0]))


def _scale(pose: Affine) -> float:
    return float(abs(np.linalg.det(pose.linear)) ** (1 / pose.dim))


def _embedded(pose: Affine) -> Floats:
    out = np.eye(3, 4)
    out[: pose.dim, : pose.dim], out[: pose.dim, 3] = pose.linear, pose.shift
    return out


def as_affine(pose: Floats, dim: int, model: str) -> Affine:
    return Affine.from_parts(projected(pose[:dim, :dim], model), pose[:dim, 3])
