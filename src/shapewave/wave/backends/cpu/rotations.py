"""The overlaps of many pairs of small waves of one scale, as one of each pair is rotated. Sums are in 32 bits."""

from collections.abc import Callable
from functools import partial

import numpy as np

from shapewave.arrays import Array, Floats, Ints
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.elementary import exponentiate_lanes
from shapewave.runtime.lanes import WIDTH, Lanes, load, store
from shapewave.runtime.vectors import along, cross, minus, times, vector
from shapewave.wave.backends.cpu.formula import log_overlap

Batch = tuple[Floats, Floats, Floats]  # centres and unit normals (m, n, d), and real amplitudes (m, n)


def rotated_overlaps(moving: Batch, fixed: Batch, tau: float, lam: float) -> Callable[[Ints, Floats], Floats]:
    """A function of pairs (p, 2) of a moving and a fixed wave, and of the moving ones' rotations (p, 3, 3).

    It gives (p, 4): Re⟨a, b⟩/‖a‖‖b‖, and its gradient by the rotation vector of a further small rotation.
    """

    def overlaps(first: Array, second: Array, pairs: Ints, rotations: Floats) -> Floats:
        out = np.empty((len(pairs), 4))
        _overlaps_and_torques(first, second, np.ascontiguousarray(pairs), rotations, tau, out)
        return out

    def packed(centres: Floats, normals: Floats, amplitudes: Floats) -> Array:
        count, atoms, dim = centres.shape
        table = np.zeros((count, -(-atoms // WIDTH) * WIDTH, 7), np.float32)
        table[:, :atoms, :dim], table[:, :atoms, 3 : 3 + dim] = centres, normals / lam
        table[:, :atoms, 6] = amplitudes
        waves, selves = table.reshape(count, -1, WIDTH, 7).mT.copy(), np.arange(count)[:, None].repeat(2, 1)
        waves[:, :, 6] /= np.sqrt(
            overlaps(waves, waves, selves, np.tile(np.eye(3), (count, 1, 1)))[:, :1, None]
        )
        return waves

    first = packed(*moving)
    return partial(overlaps, first, first if fixed is moving else packed(*fixed))


@inline
def _vectors(block: Array, row: int) -> tuple[Lanes, Lanes, Lanes]:
    return load(block, row), load(block, row + 1), load(block, row + 2)


@kernel
def _overlaps_and_torques(
    moving: Array, fixed: Array, pairs: Ints, rotations: Floats, tau: float, out: Floats
) -> None:
    """A wave is blocks (7, WIDTH) of centres, wave vectors and amplitudes. The constant factor is left out."""
    sums = np.zeros((4, WIDTH), np.float32)
    real, imag = np.empty((2, fixed.shape[1], WIDTH), np.float32)
    zero = load(sums, 0)
    for row in range(len(pairs)):
        atoms, other, m = moving[pairs[row, 0]], fixed[pairs[row, 1]], rotations[row]
        matrix, overlap, torque = (vector(m, 0), vector(m, 1), vector(m, 2)), zero, (zero, zero, zero)
        for j in range(len(atoms) * WIDTH):
            atom = atoms[j // WIDTH, :, j % WIDTH]
            if atom[6] == 0:
                continue
            centre = times(matrix, (atom[0], atom[1], atom[2]))
            kappa = times(matrix, (atom[3], atom[4], atom[5]))
            # Three short loops, since a processor overlaps the turns of a long one badly.
            for k in range(len(other)):
                offset, theirs = minus(centre, _vectors(other, 7 * k)), _vectors(other, 7 * k + 3)
                decay, phase, _ = log_overlap(offset, tau, kappa, tau, theirs)
                store(real, k, decay)
                store(imag, k, phase)
            exponentiate_lanes(real, imag)
            # The gradients by this atom's centre and wave vector, less the parts that exert no torque.
            total, by_centre, by_kappa = zero, (zero, zero, zero), (zero, zero, zero)
            for k in range(len(other)):
                place, theirs, weight = (
                    _vectors(other, 7 * k),
                    _vectors(other, 7 * k + 3),
                    load(other, 7 * k + 6),
                )
                cosine, sine = weight * load(real, k), weight * load(imag, k) * 0.5
                total = total + cosine
                by_centre = along(along(by_centre, cosine * (1 / tau), place), -sine, theirs)
                by_kappa = along(along(by_kappa, cosine * (0.25 * tau), theirs), sine, place)
            overlap = overlap + atom[6] * total
            torque = along(torque, atom[6], along(cross(centre, by_centre), 1.0, cross(kappa, by_kappa)))
        for column, lanes in enumerate((overlap, *torque)):
            store(sums, column, lanes)
            out[row, column] = 0.0
            for lane in range(WIDTH):
                out[row, column] += sums[column, lane]
