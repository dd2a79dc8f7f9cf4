"""The rotation that makes one standardised shape overlap another most, by Re⟨a, b⟩/‖a‖‖b‖."""

import numpy as np
from numpy.typing import NDArray

from shapewave.arrays import Floats, Ints, dots, lengths
from shapewave.geometry.rotations import from_quaternions, plane_rotations, spread_rotations
from shapewave.kernels.turning import overlaps_and_torques
from shapewave.spaces.specimens import Specimens
from shapewave.wave import sums

Spectra = NDArray[np.complex64]

SIGMA, LAM = 0.3, 0.15
RINGS, RING_STEP, ANGLES = 20, 0.18, 64
LEAST = -15.0  # the log size of the smallest term, where the weights add up to 1
# In 3D: atoms, σ, steps of ascent, and how many starts go on to the next stage.
STAGES = ((48, 0.5, 0, 12), (96, 0.4, 4, 2), (256, SIGMA, 6, 1))
LONGEST_STEP = 0.4  # radians


def best_turns(moving: Specimens, fixed: Specimens, mirror: bool) -> tuple[Floats, Floats]:
    """For all pairs, the matrices (m, n, d, d) that turn `moving` onto `fixed`, and the overlaps (m, n)."""
    if moving.dim == 2:
        return turns_from_spectra(polar_spectra(moving), polar_spectra(fixed), mirror)
    pairs = np.indices((len(moving), len(fixed))).reshape(2, -1).T
    starts = spread_rotations(2)
    starts = np.concatenate([starts, -starts]) if mirror else starts
    turns = _axes(fixed)[pairs[:, 1], None] @ starts @ _axes(moving)[pairs[:, 0], None].mT
    for atoms, sigma, steps, kept in STAGES:
        rows = pairs.repeat(turns.shape[1], axis=0)
        found, overlaps = climb(
            moving.thinned(atoms), fixed.thinned(atoms), rows, turns.reshape(-1, 3, 3), sigma, steps
        )
        best = np.argsort(-overlaps.reshape(len(pairs), -1), axis=1, kind="stable")[:, :kept]
        best += turns.shape[1] * np.arange(len(pairs))[:, None]
        turns, overlaps = found[best], overlaps[best]
    return turns.reshape(len(moving), len(fixed), 3, 3), overlaps.reshape(len(moving), len(fixed))


def polar_spectra(specimens: Specimens) -> Spectra:
    """Each 2D wave on rings about the origin, by frequency in the angle: (m, ANGLES, RINGS), of norm 1."""
    radii = RING_STEP * (np.arange(RINGS) + 0.5)
    directions = plane_rotations(2 * np.pi * np.arange(ANGLES) / ANGLES)[..., 0]
    places = (directions[:, None] * radii[:, None]).reshape(-1, 2)
    values = np.empty((len(specimens), ANGLES, RINGS), np.complex128)
    for row, out in enumerate(values):
        found = sums.at_points(specimens.wave(row, SIGMA, LAM).atoms, places, least=LEAST, workers=1)
        out[:] = (found.value * np.exp(found.shift)).reshape(out.shape)
    spectra = np.fft.fft(values * np.sqrt(radii), axis=1)
    return np.asarray(spectra / np.linalg.norm(spectra, axis=(1, 2), keepdims=True), np.complex64)


def turns_from_spectra(moving: Spectra, fixed: Spectra, mirror: bool) -> tuple[Floats, Floats]:
    """`best_turns` in 2D: one matrix product for each frequency gives the overlap at every angle."""
    versions = [moving, moving[:, -np.arange(ANGLES)]] if mirror else [moving]
    products = np.stack(versions, axis=1).reshape(-1, ANGLES, RINGS).transpose(1, 0, 2).conj()
    products = products @ fixed.transpose(1, 2, 0)
    half = np.arange(ANGLES // 2 + 1)  # only the real part is wanted
    by_angle = np.fft.irfft((products[half] + products[-half].conj()).transpose(1, 2, 0)) * (ANGLES / 2)
    by_angle = by_angle.reshape(len(moving), len(versions), len(fixed), ANGLES).transpose(0, 2, 1, 3)
    by_angle = by_angle.reshape(len(moving), len(fixed), -1)
    mirrored, best = np.divmod(by_angle.argmax(axis=2), ANGLES)
    around = mirrored[..., None] * ANGLES + (best[..., None] + [-1, 0, 1]) % ANGLES
    before, top, after = np.moveaxis(np.take_along_axis(by_angle, around, axis=2).astype(np.float64), 2, 0)
    offset = 0.5 * (after - before) / np.maximum(2 * top - before - after, 1e-12)  # the parabola's peak
    turns = plane_rotations((best + offset) * (2 * np.pi / ANGLES))
    turns[..., 1] *= 1 - 2 * mirrored[..., None]
    return turns, top + 0.25 * (after - before) * offset


def climb(
    moving: Specimens, fixed: Specimens, pairs: Ints, turns: Floats, sigma: float, steps: int
) -> tuple[Floats, Floats]:
    """Turns (p, d, d) of the pairs (p, 2) after some BFGS steps up the overlap, and the overlaps (p,)."""
    dim, first, second = moving.dim, _packed(moving, sigma), _packed(fixed, sigma)
    turns, given = np.tile(np.eye(3), (len(pairs), 1, 1)), turns
    turns[:, :dim, :dim] = given
    state = _overlaps(first, second, pairs, turns, sigma)
    inverses = np.tile(sigma**2 * np.eye(3), (len(pairs), 1, 1))
    for _ in range(steps):
        step = (inverses @ state[:, 1:, None])[..., 0]
        step /= np.maximum(1, lengths(step) / LONGEST_STEP)[:, None]
        trial = from_quaternions(np.column_stack([np.ones(len(step)), step / 2])) @ turns
        reached = _overlaps(first, second, pairs, trial, sigma)
        change = state[:, 1:] - reached[:, 1:]
        curvature = dots(step, change)[:, None, None]
        bends = curvature > 1e-18
        curvature = np.where(bends, curvature, 1)
        across = np.eye(3) - step[:, :, None] * change[:, None] / curvature
        updated = across @ inverses @ across.mT + step[:, :, None] * step[:, None] / curvature
        better = reached[:, 0] >= state[:, 0] - 1e-13
        inverses = np.where(bends, updated, inverses * np.where(better, 3, 0.25)[:, None, None])
        turns[better], state[better] = trial[better], reached[better]
    return turns[:, :dim, :dim], state[:, 0]


def _axes(specimens: Specimens) -> Floats:
    """The principal axes, as the columns of rotations."""
    axes: Floats = np.linalg.eigh(specimens.covariances)[1]
    return np.asarray(axes * np.linalg.det(axes)[:, None, None])


def _packed(specimens: Specimens, sigma: float) -> Floats:
    """As the kernel takes them, with norm 1."""
    waves, dim = np.zeros((len(specimens), 7, specimens.weights.shape[1])), specimens.dim
    waves[:, :dim], waves[:, 3 : 3 + dim] = specimens.points.mT, specimens.normals.mT
    waves[:, 6] = specimens.weights
    selves = np.arange(len(waves))[:, None].repeat(2, axis=1)
    waves[:, 6] /= np.sqrt(
        _overlaps(waves, waves, selves, np.tile(np.eye(3), (len(waves), 1, 1)), sigma)[:, :1]
    )
    return waves


def _overlaps(first: Floats, second: Floats, pairs: Ints, turns: Floats, sigma: float) -> Floats:
    out = np.empty((len(pairs), 4))
    overlaps_and_torques(
        first, second, np.ascontiguousarray(pairs), turns, sigma**2, sigma * LAM / SIGMA, out
    )
    return out
