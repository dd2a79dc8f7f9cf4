"""From ψ on a grid to the field that is contoured."""

import numpy as np

from shapewave.arrays import Array, Complexes
from shapewave.kernels.compiling import kernel

FULL = 255  # the strength of the ridge


@kernel
def read_phases(psi: Complexes, ridge: float, weak: float, values: Array, strengths: Array, signs: Array) -> None:
    """Write the phase, FULL·√(Re ψ/ridge), and the phase's sign, which is 0 where Re ψ is under `weak`."""
    for i in range(len(psi)):
        x, y = psi[i].real, psi[i].imag
        # 3 sin φ/(2 + cos φ) is φ to fifth order and, unlike atan2, vectorises.
        values[i] = 3 * y / (2 * np.sqrt(x * x + y * y) + x + 1e-300)
        strengths[i] = np.int32(FULL * np.sqrt(min(max(x / ridge, 0.0), 1.0)))
        signs[i] = (1 - 2 * (values[i] < 0)) * (x > weak)
