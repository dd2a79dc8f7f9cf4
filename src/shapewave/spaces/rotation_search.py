"""The rotation that makes one standardised shape overlap another most, by Re⟨a, b⟩/‖a‖‖b‖."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from shapewave.arrays import Floats, Ints
from shapewave.geometry.rotations import circle_rotations, cubic_rotations, plane_rotations
from shapewave.registration.models import SPINS, Model, poses_of
from shapewave.registration.optimiser import Expansion, optimised
from shapewave.spaces.specimens import Specimens
from shapewave.spatial.axes import right_handed
from shapewave.wave.backends import prepare, rotated_overlaps

Spectra = NDArray[np.complex64]

ROUNDING = 1e-6  # of an overlap


def best_rotations(moving: Specimens, fixed: Specimens, mirror: bool) -> tuple[Floats, Floats]:
    """For all pairs, the matrices (m, n, d, d) that rotate `moving` onto `fixed`, and the overlaps (m, n)."""
    if moving.dim == 2:
        return rotations_from_spectra(polar_spectra(moving), polar_spectra(fixed), mirror)
    pairs = pairs_across(len(moving), len(fixed))
    rotations, overlaps = rotations_in_3d(Specimens.join([moving, fixed]), pairs, mirror)
    return rotations.reshape(len(moving), len(fixed), 3, 3), overlaps.reshape(len(moving), len(fixed))


def pairs_across(first: int, second: int) -> Ints:
    """Each of the first rows with each of those that follow them."""
    return np.mgrid[:first, first : first + second].reshape(2, -1).T


def overlaps_of(shapes: Specimens, pairs: Ints, rotations: Floats | None = None) -> Floats:
    """Of pairs (p, 2) as they lie, or with the first of each rotated."""
    rotations = np.tile(np.eye(shapes.dim), (len(pairs), 1, 1)) if rotations is None else rotations
    return maximise_overlap(shapes, shapes, pairs, rotations, shapes.settings.sigma, 0)[1]


def rotations_in_3d(shapes: Specimens, pairs: Ints, mirror: bool) -> tuple[Floats, Floats]:
    """`best_rotations` for pairs (p, 2) of a moving and a fixed shape: many starts, of which ever fewer go on."""
    starts = cubic_rotations(shapes.settings.start_reach)
    starts = np.concatenate([starts, -starts]) if mirror else starts
    axes = np.array([right_handed(shapes.axes(row)) for row in range(len(shapes))])
    rotations = axes[pairs[:, 1], None] @ starts @ axes[pairs[:, 0], None].mT
    for atoms, sigma, steps, kept in shapes.settings.stages:
        rows, few = pairs.repeat(rotations.shape[1], axis=0), shapes.downsampled(atoms)
        found, overlaps = maximise_overlap(few, few, rows, rotations.reshape(-1, 3, 3), sigma, steps)
        best = np.argsort(-overlaps.reshape(len(pairs), -1), axis=1, kind="stable")[:, :kept]
        best += rotations.shape[1] * np.arange(len(pairs))[:, None]
        rotations, overlaps = found[best], overlaps[best]
    return rotations[:, 0], overlaps[:, 0]


def polar_spectra(specimens: Specimens) -> Spectra:
    """Each 2D wave's circular harmonics, on rings about the origin: (m, angles, rings), of norm 1."""
    settings = specimens.settings
    radii = settings.ring_step * (np.arange(settings.rings) + 0.5)
    directions = circle_rotations(settings.angles)[..., 0]
    places = (directions[:, None] * radii[:, None]).reshape(-1, 2)
    values = np.empty((len(specimens), len(directions), len(radii)), np.complex128)
    for row, out in enumerate(values):
        atoms = prepare(specimens.wave(row, settings.sigma, settings.lam))
        found = atoms.at_points(places, floor=-settings.spectrum_depth)
        out[:] = (found.value * np.exp(found.shift)).reshape(out.shape)
    spectra = np.fft.fft(values * np.sqrt(radii), axis=1)
    return np.asarray(spectra / np.linalg.norm(spectra, axis=(1, 2), keepdims=True), np.complex64)


def rotations_from_spectra(moving: Spectra, fixed: Spectra, mirror: bool) -> tuple[Floats, Floats]:
    """`best_rotations` in 2D: one matrix product for each frequency gives the overlap at every angle."""
    _, angles, rings = moving.shape
    versions = [moving, moving[:, -np.arange(angles)]] if mirror else [moving]
    products = np.stack(versions, axis=1).reshape(-1, angles, rings).transpose(1, 0, 2).conj()
    products = products @ fixed.transpose(1, 2, 0)
    half = np.arange(angles // 2 + 1)  # only the real part is wanted
    by_angle = np.fft.irfft((products[half] + products[-half].conj()).transpose(1, 2, 0)) * (angles / 2)
    by_angle = by_angle.reshape(len(moving), len(versions), len(fixed), angles).transpose(0, 2, 1, 3)
    by_angle = by_angle.reshape(len(moving), len(fixed), -1)
    mirrored, best = np.divmod(by_angle.argmax(axis=2), angles)
    around = mirrored[..., None] * angles + (best[..., None] + [-1, 0, 1]) % angles
    before, top, after = np.moveaxis(np.take_along_axis(by_angle, around, axis=2).astype(np.float64), 2, 0)
    offset = 0.5 * (after - before) / np.maximum(2 * top - before - after, 1e-12)  # the parabola's peak
    rotations = plane_rotations((best + offset) * (2 * np.pi / angles))
    rotations[..., 1] *= 1 - 2 * mirrored[..., None]
    return rotations, top + 0.25 * (after - before) * offset


def maximise_overlap(
    moving: Specimens, fixed: Specimens, pairs: Ints, rotations: Floats, sigma: float, steps: int
) -> tuple[Floats, Floats]:
    """Rotations (p, d, d) of the pairs (p, 2) after some BFGS steps up the overlap, and the overlaps (p,)."""
    dim, settings = moving.dim, moving.settings
    first, second = ((side.points, side.normals, side.weights) for side in (moving, fixed))
    lam = sigma * settings.lam / settings.sigma
    overlaps = rotated_overlaps(first, first if fixed is moving else second, sigma**2, lam)
    loss, poses = _Overlap(partial(overlaps, pairs), sigma), poses_of(rotations)
    if not steps:
        return rotations, -loss(poses).values
    poses, found = optimised(
        loss, Model("rotation", dim), poses, steps, longest=settings.max_step, rounding=ROUNDING
    )
    return poses[:, :dim, :dim], -found.values


@dataclass
class _Overlap:
    """The `Loss` −Re⟨a, b⟩/‖a‖‖b‖ of some pairs of waves, for their rotations."""

    overlaps_and_torques: Callable[[Floats], Floats]
    sigma: float
    unit: float = 1.0
    tolerance: float = 0.0
    damping: float = 0.0
    is_least_squares: bool = False

    def __call__(self, poses: Floats) -> Expansion:
        found = self.overlaps_and_torques(np.ascontiguousarray(poses[:, :3, :3]))
        slopes = found[:, 1:] @ np.pad(SPINS, [(0, 0), (0, 0), (0, 1)]).reshape(3, 12) / 2
        return Expansion(-found[:, 0], -slopes, np.eye(12)[None] / (2 * self.sigma**2))
