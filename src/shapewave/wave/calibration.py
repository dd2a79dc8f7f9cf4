"""Put a wave's zero phase on its centres.

The plain zero phase lies τ/4R outside a curve of radius R. Shifting each amplitude's phase against the wave's
phase at its own centre takes that bias out: an over-relaxed Jacobi iteration.
"""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Complexes
from shapewave.spatial.tree import Tree
from shapewave.wave.backends import Parameters, prepare


class Calibration(NamedTuple):
    rounds: int
    relaxation: float = 1.3  # an atom makes only a part of the phase at its centre
    largest_shift: float = 1.0  # radians
    depth: float = 6.0  # terms under exp(−depth) of the ridge hardly move the phase

    def amplitudes(self, atoms: Parameters, tree: Tree) -> Complexes:
        """Calibrated amplitudes for atoms with positive ones, and a ridge of height about 1."""
        shifts, amplitudes = np.zeros(len(atoms.centres)), atoms.amplitudes
        for _ in range(self.rounds):
            psi = prepare(atoms._replace(amplitudes=amplitudes), tree).at_points(
                atoms.centres, floor=-self.depth
            )
            shifts = (shifts - self.relaxation * np.angle(psi.value)).clip(
                -self.largest_shift, self.largest_shift
            )
            amplitudes = atoms.amplitudes * np.exp(1j * shifts)
        return amplitudes
