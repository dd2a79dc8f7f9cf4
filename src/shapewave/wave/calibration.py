"""Put a wave's zero phase on its centres.

The plain zero phase lies τ/4R outside a curve of radius R. Turning each amplitude against the phase at its
own centre takes that bias out.
"""

import numpy as np

from shapewave.arrays import Floats
from shapewave.kernels.atoms import ANGLE, Atoms
from shapewave.wave import sums

OVERSHOOT = 1.3  # an atom makes only a part of the phase at its centre
LARGEST_TURN = 1.0  # radians
DEPTH = 6.0  # terms under exp(−DEPTH) of the ridge hardly move the phase


def calibrate(atoms: Atoms, centres: Floats, rounds: int, *, workers: int | None) -> Floats:
    """Turn, in place, atoms with positive amplitudes and a ridge of height 1. Returns their new angles."""
    angles = np.zeros((len(atoms.leaves), atoms.leaves.shape[2]))
    used = angles.reshape(-1)[: len(centres)]
    for _ in range(rounds):
        psi = sums.at_points(atoms, centres, least=-DEPTH, workers=workers).value
        used[:] = (used - OVERSHOOT * np.angle(psi)).clip(-LARGEST_TURN, LARGEST_TURN)
        atoms.leaves[:, ANGLE] = angles
    return used
