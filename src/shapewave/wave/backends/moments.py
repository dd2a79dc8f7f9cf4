"""Gradients by a wave's parameters, from a few moments of each atom. NumPy arrays and tensors serve alike."""

from typing import Any, NamedTuple

Rows = Any  # with a row for each atom, after any axes of a batch
# A silent atom, taken at an amplitude of 1, may far exceed a point's shift. It is held to exp(LOUDEST) times that.
LOUDEST = 50.0


class Moments(NamedTuple):
    """∫ conj(w)·g·(1, y, |y|²) for each atom g, at an amplitude of 1, where y = x − μ.

    The weight w is another wave, or numbers at some points. All three are complex.
    """

    zeroth: Rows  # (n,)
    first: Rows  # (n, d)
    second: Rows  # (n,)

    @classmethod
    def from_slopes(cls, sums: Rows, tau: Rows, dim: int) -> Moments:
        """From each atom's sums (n, 5) of `formula.overlap_slopes`, by the Gaussian's own derivatives."""
        sums, half = sums.conj(), tau / 2
        zeroth = sums[..., 0]
        return cls(
            zeroth, half[..., None] * sums[..., 1 : 1 + dim], half * (half * sums[..., 4] + dim * zeroth)
        )

    def total(self, amplitudes: Rows) -> Rows:
        """∫ conj(w)·ψ."""
        return (amplitudes * self.zeroth).sum(-1)

    def gradient(self, parameters: tuple[Rows, ...], factor: Rows = 1) -> tuple[Rows, ...]:
        """Of Re(factor·total), by each of the `Parameters`. That by an amplitude is ∂/∂Re a + i ∂/∂Im a.

        An atom is a·exp(−|y|²/τ + i ν·y/λ), and each derivative of that exponent is a polynomial in y.
        """
        _, normals, amplitudes, tau, lam = parameters
        weights = factor * amplitudes
        first = weights[..., None] * self.first
        by_normal = first.imag / -lam[..., None]
        return (
            first.real * (2 / tau)[..., None] + normals * ((weights * self.zeroth).imag / lam)[..., None],
            by_normal,
            (factor * self.zeroth).conj(),
            (weights * self.second).real / tau / tau,
            (by_normal * normals).sum(-1) / -lam,
        )
