"""Rigid, similarity, anisotropic and affine registration: search, fit, and judge."""

import numpy as np

from shapewave.arrays import Floats
from shapewave.errors import InputError
from shapewave.geometry.shape import Shape
from shapewave.geometry.transform import Affine
from shapewave.kernels.poses import AFFINE, RIGID
from shapewave.kernels.threads import each
from shapewave.registration.likelihood import most_likely
from shapewave.registration.models import projected
from shapewave.registration.polishing import Surface, polished
from shapewave.registration.result import Registration
from shapewave.registration.scans import Scan, Sketch
from shapewave.registration.search import FREEDOM, Contact, by_moments, refined, search
from shapewave.registration.whole import best_starts, differs_by_noise

SAMPLE, LIKELIHOOD_SAMPLE = 2500, 1500  # source points
FEW = 2000  # points, up to which the shapes are first tried as wholes
CLEAN = 0.2  # cells of scatter, under which point-to-plane steps beat the likelihood


def register_linear(
    source: Shape, target: Shape, *, model: str, init: Affine | None, mirror: bool, workers: int | None
) -> Registration:
    scans = each(lambda shape: Scan(shape, workers), [source, target], workers, "sorting")
    if FREEDOM[model] == AFFINE and any(np.linalg.cond(np.cov(scan.points.T)) > 1e12 for scan in scans):
        raise InputError(f"the points are flat, so they do not determine an {model} map; try similarity")
    cells = [scan.cell for scan in scans]
    if model == "rigid":
        cells = [min(max(cells), 2 * min(cells))] * 2
    each(lambda side: scans[side].sketch(cells[side]), [0, 1], workers, "sketching")
    pair = Pair(scans[0], scans[1], cells[0], cells[1])
    if init is not None:
        start = Affine.from_parts(
            projected(init.linear, model), init.apply(scans[0].centre) - scans[1].centre
        )
        return pair.result(pair.fitted([pair.drawn_in(start, model)], model))
    if max(len(scan.points) for scan in scans) <= FEW:
        pose = pair.as_wholes(model, mirror)
        if differs_by_noise(pair.source, pair.target, pose):
            return pair.result(pose)
    poses, contact = search(*pair.sketches, model, mirror=mirror, workers=workers)
    starts = poses[contact.score >= contact.score[0] - 0.3 * abs(contact.score[0])][:3]
    return pair.result(pair.fitted([pair.affine(start, model) for start in starts], model))


class Pair:
    """A source and a target. Poses map between their centres."""

    def __init__(self, source: Scan, target: Scan, source_cell: float, target_cell: float) -> None:
        self.source, self.target, self.workers = source, target, source.workers
        self.sketches = source.sketch(source_cell), target.sketch(target_cell)
        self.surface = Surface(target, self.sketches[1])

    def affine(self, pose: Floats, model: str) -> Affine:
        dim = self.source.dim
        return Affine.from_parts(projected(pose[:dim, :dim], model), pose[:dim, 3])

    def drawn_in(self, start: Affine, model: str) -> Affine:
        """A user's start, or where wide atoms pull it if that meets the target better."""
        size = self.target.size
        pulled = self._most_likely([start], model, size / 3, max(size / 20, self.sketches[1].cell), 300)
        poses = np.array([_embedded(start), _embedded(pulled)])
        source = self._contact(pulled)[0]
        for target in (self.sketches[1].wide, self.sketches[1]):
            contact = refined(
                source, target, poses, FREEDOM[model], steps=10, count=800, workers=self.workers
            )
        return self.affine(poses[contact.score.argmax()], model)

    def fitted(self, starts: list[Affine], model: str) -> Affine:
        """Point-to-plane steps settle a clean pair. A noisy one is fitted by likelihood."""
        pose, spread = polished(self.source.sample(SAMPLE), self.surface, starts[0], model)
        target = self.sketches[1]
        if spread < CLEAN * target.cell:
            return pose
        widest = max(2 * target.cell, 4 * self._noise(starts[0]))
        return self._most_likely(
            starts, model, widest, max(self.target.spacing, target.cell / 2), LIKELIHOOD_SAMPLE
        )

    def as_wholes(self, model: str, mirror: bool) -> Affine:
        starts = best_starts(self.source, self.target, by_moments(*self.sketches, model, mirror), model)
        pose = self._most_likely(starts, model, 0.22 * self.target.size, 0.0, LIKELIHOOD_SAMPLE)
        exact, spread = polished(self.source.sample(SAMPLE), self.surface, pose, model)
        return exact if spread < CLEAN * self.sketches[1].cell else pose

    def result(self, pose: Affine) -> Registration:
        matches = self.surface.match(pose.apply(self.source.sample(SAMPLE)))
        noise = self._noise(pose)
        on = np.abs(matches.heights) < 0.5 * self.sketches[1].cell + 3 * noise
        on &= matches.over | (matches.distances < 3 * noise)
        return Registration(
            source=self.source.shape,
            target=self.target.shape,
            transform=Affine.from_parts(
                pose.linear, pose.shift + self.target.centre - pose.linear @ self.source.centre
            ),
            overlap=float(on.mean()),
            rmse=float(np.sqrt(np.mean(matches.heights[on] ** 2))) if on.any() else np.inf,
            reliable=self.strength(pose) > 0 or differs_by_noise(self.source, self.target, pose),
        )

    def strength(self, pose: Affine) -> float:
        """Larger for a surer fit, and 0 for one that is probably wrong."""
        (source, target), contact = self.sketches, self._contact(pose)[1]
        stretch = abs(np.linalg.det(pose.linear)) ** (1 / pose.dim) * source.cell / target.cell
        larger = max(1, len(source.points) / len(target.points) * stretch ** (pose.dim - 1))
        return float(
            contact.sure(pose.dim, larger)[0]
            * larger
            * contact.on[0] ** 2
            / (contact.on[0] + contact.beside[0] + 1e-9)
        )

    def _contact(self, pose: Affine) -> tuple[Sketch, Contact]:
        """The source's sketch with its normals the better way round, and how it meets the target."""
        source, target = self.sketches
        options = [
            (sketch, refined(sketch, target, _embedded(pose)[None], RIGID, steps=0, count=4000, workers=1))
            for sketch in (source, source.reversed)
        ]
        return max(options, key=lambda option: float(option[1].on[0]))

    def _noise(self, pose: Affine) -> float:
        return float(
            np.hypot(
                self.sketches[1].noise,
                self.sketches[0].noise * abs(np.linalg.det(pose.linear)) ** (1 / pose.dim),
            )
        )

    def _most_likely(
        self, starts: list[Affine], model: str, widest: float, narrowest: float, count: int
    ) -> Affine:
        points = self.target.sample(3 * count)
        normals = self.surface.match(points).normals if self.target.shape.normals is not None else None
        narrowest = max(
            narrowest,
            self.target.spacing * (len(self.target.points) / len(points)) ** (1 / (self.target.dim - 1)),
        )
        return most_likely(
            self.source.sample(count), Shape(points, normals), starts, model, widest, narrowest, self.workers
        )


def _embedded(pose: Affine) -> Floats:
    out = np.eye(3, 4)
    out[: pose.dim, : pose.dim], out[: pose.dim, 3] = pose.linear, pose.shift
    return out
