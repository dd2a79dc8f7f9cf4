"""The overlap of two small waves of one scale, and how it changes as one of them turns."""

import numpy as np

from shapewave.arrays import Floats, Ints
from shapewave.kernels.compiling import kernel
from shapewave.kernels.exponential import exponentiate


@kernel
def overlaps_and_torques(
    moving: Floats, fixed: Floats, pairs: Ints, turns: Floats, tau: float, lam: float, out: Floats
) -> None:
    """Write Re⟨turned moving[i], fixed[j]⟩ and its gradient by a further small turn to out (pairs, 4).

    A wave is (7, atoms): centres, normals and weights. The kernel's constant factor is left out.
    """
    count = fixed.shape[2]
    real, imag = np.empty(count), np.empty(count)
    rate, stiffness, frequency = 0.5 / tau, tau / (4 * lam * lam), 0.5 / lam
    for row in range(len(pairs)):
        atoms, other, m = moving[pairs[row, 0]], fixed[pairs[row, 1]], turns[row]
        xs, ys, zs, us, vs, ws, weights = other[0], other[1], other[2], other[3], other[4], other[5], other[6]
        out[row] = 0.0
        for j in range(atoms.shape[1]):
            if atoms[6, j] == 0:
                continue
            x = m[0, 0] * atoms[0, j] + m[0, 1] * atoms[1, j] + m[0, 2] * atoms[2, j]
            y = m[1, 0] * atoms[0, j] + m[1, 1] * atoms[1, j] + m[1, 2] * atoms[2, j]
            z = m[2, 0] * atoms[0, j] + m[2, 1] * atoms[1, j] + m[2, 2] * atoms[2, j]
            u = m[0, 0] * atoms[3, j] + m[0, 1] * atoms[4, j] + m[0, 2] * atoms[5, j]
            v = m[1, 0] * atoms[3, j] + m[1, 1] * atoms[4, j] + m[1, 2] * atoms[5, j]
            w = m[2, 0] * atoms[3, j] + m[2, 1] * atoms[4, j] + m[2, 2] * atoms[5, j]
            for k in range(count):
                dx, dy, dz = x - xs[k], y - ys[k], z - zs[k]
                agreement = u * us[k] + v * vs[k] + w * ws[k]
                real[k] = stiffness * (agreement - 1) - rate * (dx * dx + dy * dy + dz * dz)
                imag[k] = frequency * (dx * (u + us[k]) + dy * (v + vs[k]) + dz * (w + ws[k]))
            exponentiate(real, imag, count, 0.0)
            # The gradients by this atom's centre and normal, less the parts along each, which do not turn it.
            total = fx = fy = fz = gx = gy = gz = 0.0
            for k in range(count):
                cosine, sine = weights[k] * real[k], weights[k] * imag[k] * frequency
                total += cosine
                fx += 2 * rate * cosine * xs[k] - sine * us[k]
                fy += 2 * rate * cosine * ys[k] - sine * vs[k]
                fz += 2 * rate * cosine * zs[k] - sine * ws[k]
                gx += stiffness * cosine * us[k] + sine * xs[k]
                gy += stiffness * cosine * vs[k] + sine * ys[k]
                gz += stiffness * cosine * ws[k] + sine * zs[k]
            weight = atoms[6, j]
            out[row, 0] += weight * total
            out[row, 1] += weight * (y * fz - z * fy + v * gz - w * gy)
            out[row, 2] += weight * (z * fx - x * fz + w * gx - u * gz)
            out[row, 3] += weight * (x * fy - y * fx + u * gy - v * gx)
