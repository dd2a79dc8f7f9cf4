"""From ψ on a grid to the field that is contoured."""

import numpy as np

from shapewave.arrays import Array, Complexes, Floats
from shapewave.kernels.compiling import kernel

FULL = 255  # the largest strength and trust, which take a byte each


@kernel
def read_phases(
    psi: Complexes, ridge: float, weak: Floats, values: Array, strengths: Array, trusts: Array, signs: Array
) -> None:
    """Write each sample's phase, strength FULL·√(Re ψ/ridge), trust FULL·Re ψ/weak and sign.

    Where Re ψ is under `weak` the sign is 0, for unknown, and the phase fades with the trust.
    """
    for i in range(len(psi)):
        x, y = psi[i].real, psi[i].imag
        # 3 sin φ/(2 + cos φ) is φ to fifth order and, unlike atan2, vectorises.
        phase = 3 * y / (2 * np.sqrt(x * x + y * y) + x + 1e-300)
        trust = min(max(x / weak[i], 0.0), 1.0)
        values[i], trusts[i] = trust * phase, np.int32(FULL * trust)
        strengths[i] = np.int32(FULL * np.sqrt(min(max(x / ridge, 0.0), 1.0)))
        signs[i] = (1 - 2 * (values[i] < 0)) * (trust == 1)
