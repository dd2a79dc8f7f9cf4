"""The overlaps of many pairs of small waves of one scale, as one of each pair is rotated."""

from collections.abc import Callable
from functools import partial

import numpy as np

from shapewave.arrays import Floats, Ints
from shapewave.runtime.compiling import kernel
from shapewave.runtime.elementary import exponentiate
from shapewave.runtime.vectors import along, cross, minus, times, vector
from shapewave.wave.backends.cpu.formula import log_overlap

Batch = tuple[Floats, Floats, Floats]  # centres and unit normals (m, n, d), and real amplitudes (m, n)


def rotated_overlaps(moving: Batch, fixed: Batch, tau: float, lam: float) -> Callable[[Ints, Floats], Floats]:
    """A function of pairs (p, 2) of a moving and a fixed wave, and of the moving ones' rotations (p, 3, 3).

    It gives (p, 4): Re⟨a, b⟩/‖a‖‖b‖, and its gradient by the rotation vector of a further small rotation.
    """

    def overlaps(first: Floats, second: Floats, pairs: Ints, rotations: Floats) -> Floats:
        out = np.empty((len(pairs), 4))
        _overlaps_and_torques(first, second, np.ascontiguousarray(pairs), rotations, tau, out)
        return out

    def packed(centres: Floats, normals: Floats, amplitudes: Floats) -> Floats:
        count, atoms, dim = centres.shape
        waves, selves = np.zeros((count, 7, atoms)), np.arange(count)[:, None].repeat(2, axis=1)
        waves[:, :dim], waves[:, 3 : 3 + dim], waves[:, 6] = centres.mT, normals.mT / lam, amplitudes
        waves[:, 6] /= np.sqrt(overlaps(waves, waves, selves, np.tile(np.eye(3), (count, 1, 1)))[:, :1])
        return waves

    return partial(overlaps, packed(*moving), packed(*fixed))


@kernel
def _overlaps_and_torques(
    moving: Floats, fixed: Floats, pairs: Ints, rotations: Floats, tau: float, out: Floats
) -> None:
    """A wave is (7, atoms): centres, wave vectors and amplitudes. The overlap's constant factor is left out."""
    count = fixed.shape[2]
    real, imag = np.empty(count), np.empty(count)
    for row in range(len(pairs)):
        atoms, other, m = moving[pairs[row, 0]], fixed[pairs[row, 1]], rotations[row]
        xs, ys, zs, us, vs, ws, weights = other[0], other[1], other[2], other[3], other[4], other[5], other[6]
        matrix, overlap, torque = (vector(m, 0), vector(m, 1), vector(m, 2)), 0.0, (0.0, 0.0, 0.0)
        for j in range(atoms.shape[1]):
            if atoms[6, j] == 0:
                continue
            centre = times(matrix, (atoms[0, j], atoms[1, j], atoms[2, j]))
            kappa = times(matrix, (atoms[3, j], atoms[4, j], atoms[5, j]))
            for k in range(count):
                offset = minus(centre, (xs[k], ys[k], zs[k]))
                real[k], imag[k], _ = log_overlap(offset, tau, kappa, tau, (us[k], vs[k], ws[k]))
            exponentiate(real, imag, count, 0.0)
            # The gradients by this atom's centre and wave vector, less the parts that exert no torque.
            total, by_centre, by_kappa = 0.0, (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
            for k in range(count):
                cosine, sine = weights[k] * real[k], weights[k] * imag[k] * 0.5
                place, theirs = (xs[k], ys[k], zs[k]), (us[k], vs[k], ws[k])
                total += cosine
                by_centre = along(along(by_centre, cosine / tau, place), -sine, theirs)
                by_kappa = along(along(by_kappa, cosine * (0.25 * tau), theirs), sine, place)
            overlap += atoms[6, j] * total
            torque = along(torque, atoms[6, j], along(cross(centre, by_centre), 1.0, cross(kappa, by_kappa)))
        out[row, 0] = overlap
        out[row, 1], out[row, 2], out[row, 3] = torque
