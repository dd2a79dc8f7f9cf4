"""How badly some atoms explain points as a density and as a boundary, and the gradient of that.

An atom is exp(E), with E = log|a| + i arg a − |y|²/τ + i κ·y, y = x − μ and κ = ν/λ. Each derivative of E is
a polynomial in y, so the whole gradient follows from each atom's moments of 1, y and |y|².
"""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Complexes, Floats, dots, in_3d, lengths, unit
from shapewave.kernels.atoms import Atoms, pack_atoms
from shapewave.kernels.overlaps import sum_overlaps
from shapewave.kernels.shares import MOMENTS, sum_shares
from shapewave.kernels.tree import LEAF, build_tree
from shapewave.wave import sums

PHASE_WEIGHT = 0.08  # nats of likelihood that are worth an e-fold fall in the squared errors of phase
DEPTH = 18.0  # terms under exp(−DEPTH) of a point's largest are left out of the gradient


class Parameters(NamedTuple):
    """The unknowns, with a row for each atom."""

    log_sigma: Floats
    log_size: Floats
    angle: Floats
    centres: Floats
    wave_vectors: Floats  # ν/λ

    @classmethod
    def from_table(cls, table: Floats) -> "Parameters":
        """The inverse of `numpy.column_stack`."""
        return cls(table[:, 0], table[:, 1], table[:, 2], *np.hsplit(table[:, 3:], 2))

    @property
    def tau(self) -> Floats:
        return np.exp(2 * self.log_sigma)

    @property
    def lam(self) -> Floats:
        return 1 / lengths(self.wave_vectors)

    @property
    def normals(self) -> Floats:
        return unit(self.wave_vectors)

    @property
    def amplitudes(self) -> Complexes:
        return np.exp(self.log_size + 1j * self.angle)


class Evidence(NamedTuple):
    """Places (m, d) where the wave is judged."""

    points: Floats
    masses: Floats  # weights in the likelihood, which sum to 1
    phases: Floats  # what arg ψ should be
    stiffness: Floats  # weights of the errors in phase


def loss_and_gradient(parameters: Parameters, evidence: Evidence) -> tuple[float, Parameters]:
    """−Σ mass·log(|ψ|²/‖ψ‖²) + w·log(1 + Σ stiffness·(1 − cos(arg ψ − phase))), and its gradient.

    The logarithm keeps detail that so few atoms cannot trace from spoiling the density.
    """
    # One step is too short to gain from threads.
    tree = build_tree(parameters.centres, workers=1)
    atoms = pack_atoms(tree, parameters.normals, parameters.amplitudes, parameters.tau, parameters.lam)
    at_points, point_moments = _loss_at_points(atoms, evidence)
    log_norm, norm_moments = _log_squared_norm(atoms, parameters.centres.shape[1])
    moments = (point_moments + norm_moments)[np.argsort(tree.order)]
    return at_points + log_norm, _gradient(parameters, moments)


def _loss_at_points(atoms: Atoms, evidence: Evidence) -> tuple[float, Complexes]:
    psi = sums.at_points(atoms, evidence.points, workers=1)
    errors = np.angle(psi.value) - evidence.phases
    misfit = 1 + dots(evidence.stiffness, 1 - np.cos(errors))
    loss = PHASE_WEIGHT * np.log(misfit) - 2 * dots(evidence.masses, np.log(np.abs(psi.value)) + psi.shift)
    torques = PHASE_WEIGHT / misfit * evidence.stiffness * np.sin(errors)
    weights = (-2 * evidence.masses - 1j * torques) / psi.value
    shares = sum_shares(*atoms, in_3d(evidence.points), weights, psi.shift, DEPTH)
    return float(loss), (shares[:, :, 0] + 1j * shares[:, :, 1]).mT.reshape(-1, MOMENTS)


def _log_squared_norm(atoms: Atoms, dim: int) -> tuple[float, Complexes]:
    overlaps = np.zeros((len(atoms.leaves) * LEAF, 13), np.complex128)
    sum_overlaps(atoms.leaves, *atoms, dim, sums.floor(atoms), overlaps, 0, len(overlaps))
    squared_norm = overlaps[:, 0].real.sum()
    moments = np.column_stack([overlaps[:, :4], overlaps[:, 4::4][:, :dim].sum(axis=1)])
    return float(np.log(squared_norm)), 2 * moments.conj() / squared_norm


def _gradient(parameters: Parameters, moments: Complexes) -> Parameters:
    """The loss changes by the real part of each atom's dE, summed with the weights that gave its moments."""
    zeroth, first, second = moments[:, 0], moments[:, 1 : 1 + parameters.centres.shape[1]], moments[:, -1]
    rate = 2 / parameters.tau
    return Parameters(
        log_sigma=rate * second.real,
        log_size=zeroth.real,
        angle=-zeroth.imag,
        centres=rate[:, None] * first.real + parameters.wave_vectors * zeroth.imag[:, None],
        wave_vectors=-first.imag,
    )
