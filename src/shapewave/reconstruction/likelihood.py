"""How badly some atoms explain points as a density and as a boundary, and the gradient of that."""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Floats, dots
from shapewave.wave.backends import Moments, Parameters, prepare

PHASE_WEIGHT = 0.08  # nats of likelihood that are worth an e-fold fall in the squared errors of phase
DEPTH = 18.0  # terms under exp(−DEPTH) of a point's largest are left out of the gradient


class Unknowns(NamedTuple):
    """The atoms as the optimiser sees them, with a row for each."""

    log_sigma: Floats
    log_size: Floats
    angle: Floats
    centres: Floats
    wave_vectors: Floats  # ν/λ

    @classmethod
    def from_table(cls, table: Floats) -> Unknowns:
        """The inverse of `numpy.column_stack`."""
        return cls(table[:, 0], table[:, 1], table[:, 2], *np.hsplit(table[:, 3:], 2))

    def atoms(self) -> Parameters:
        """With λ = 1, and the wave vectors for normals."""
        amplitudes, tau = np.exp(self.log_size + 1j * self.angle), np.exp(2 * self.log_sigma)
        return Parameters(self.centres, self.wave_vectors, amplitudes, tau, np.ones(len(tau)))


class Evidence(NamedTuple):
    """Places (m, d) where the wave is judged."""

    points: Floats
    masses: Floats  # weights in the likelihood, which sum to 1
    phases: Floats  # what arg ψ should be
    stiffness: Floats  # weights of the errors in phase


def loss_and_gradient(unknowns: Unknowns, evidence: Evidence) -> tuple[float, Unknowns]:
    """−Σ mass·log(|ψ|²/‖ψ‖²) + w·log(1 + Σ stiffness·(1 − cos(arg ψ − phase))), and its gradient.

    The logarithm keeps detail that so few atoms cannot trace from spoiling the density.
    """
    atoms = prepare(parameters := unknowns.atoms())
    psi = atoms.at_points(evidence.points)
    errors = np.angle(psi.value) - evidence.phases
    misfit = 1 + dots(evidence.stiffness, 1 - np.cos(errors))
    loss = PHASE_WEIGHT * np.log(misfit) - 2 * dots(evidence.masses, np.log(np.abs(psi.value)) + psi.shift)
    by_phase = PHASE_WEIGHT / misfit * evidence.stiffness * np.sin(errors)
    weights = (1j * by_phase - 2 * evidence.masses) / psi.value.conj()
    of_points = atoms.point_moments(evidence.points, weights, DEPTH, psi.shift)
    of_norm = atoms.overlap_moments(atoms, parameters.depth)
    squared_norm = of_norm.total(parameters.amplitudes).real
    moments = Moments._make(a + 2 / squared_norm * b for a, b in zip(of_points, of_norm, strict=True))
    by = Parameters._make(moments.gradient(parameters))
    by_log = by.amplitudes * parameters.amplitudes.conj()
    gradient = Unknowns(2 * parameters.tau * by.tau, by_log.real, by_log.imag, by.centres, by.normals)
    return float(loss + np.log(squared_norm)), gradient
