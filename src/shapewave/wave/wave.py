"""The complex wave of an oriented point set, and the fields that it holds."""

from __future__ import annotations

from functools import cached_property
from numbers import Complex

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import (
    Array,
    Complexes,
    Floats,
    as_axes,
    as_positive,
    as_queries,
    frozen,
    lengths,
    unit,
)
from shapewave.errors import InputError
from shapewave.geometry.neighbours import typical_spacing
from shapewave.geometry.shape import Shape, as_shape, concatenate
from shapewave.kernels.atoms import Atoms, pack_atoms
from shapewave.kernels.tree import Tree, build_tree
from shapewave.wave import sums
from shapewave.wave.integrals import integrate
from shapewave.wave.sampling import sample_density
from shapewave.wave.smooth_distance import soft_minimum
from shapewave.wave.values import sums_at, values_at

SIGMA_IN_SPACINGS = 0.9
LAM_IN_SIGMAS = 2.0


class Wave:
    """ψ(x) = Σₖ aₖ exp(−|x − μₖ|²/τₖ + i νₖ·(x − μₖ)/λₖ), the paper's eq. 4.

    The centres μ and normals ν are those of `shape`; only a normal's direction counts. `tau` (a squared
    length), `lam` (a length) and the complex `amplitudes` are each one number, or one an atom. By default
    √τ is 0.9 point spacings and λ = 2√τ. Queries `x` have shape (..., d).
    """

    __array_ufunc__ = None  # so that a NumPy scalar times a wave is a wave

    def __init__(
        self,
        shape: Shape,
        *,
        tau: ArrayLike | None = None,
        lam: ArrayLike | None = None,
        amplitudes: ArrayLike = 1.0,
        workers: int | None = None,
    ) -> None:
        self.shape = shape = as_shape(shape)
        if shape.normals is None:
            raise InputError("a wave needs normals, and these points have none")
        if not np.isfinite(shape.points).all():
            raise InputError("a wave's points must be finite")
        if not (np.isfinite(shape.normals).all() and lengths(shape.normals).all()):
            raise InputError("a wave's normals must be finite and not zero")
        self._workers = workers
        if tau is None:
            tau = (SIGMA_IN_SPACINGS * typical_spacing(self.tree, self.dim, workers=workers)) ** 2
        already_unit = np.abs(lengths(shape.normals) - 1).max() < 1e-14
        self.normals: Floats = shape.normals if already_unit else frozen(unit(shape.normals))
        self.tau: Floats = self._per_atom(as_positive(tau, "tau"), "tau")
        lam = LAM_IN_SIGMAS * np.sqrt(self.tau) if lam is None else lam
        self.lam: Floats = self._per_atom(as_positive(lam, "lam"), "lam")
        self.amplitudes: Complexes = self._per_atom(np.asarray(amplitudes, np.complex128), "amplitudes")
        if not np.isfinite(self.amplitudes).all():
            raise InputError("amplitudes must be finite")

    @property
    def dim(self) -> int:
        return self.shape.dim

    def __len__(self) -> int:
        return len(self.shape)

    def __repr__(self) -> str:
        return f"Wave({len(self)} atoms, {self.dim}D, tau={np.median(self.tau):.3g}, lam={np.median(self.lam):.3g})"

    def _repr_png_(self) -> bytes:
        from shapewave.pictures.notebook import png_of

        return png_of(self)

    def __call__(self, x: ArrayLike, *, workers: int | None = None) -> Complexes:
        """ψ(x), to 1e-10 of the wave's peak. Far away that is zero: use `phase` and `log_density` there."""
        x = as_queries(x, self.dim)
        return values_at(self.atoms, x.reshape(-1, self.dim), workers=workers).reshape(x.shape[:-1])

    def grid(self, *axes: ArrayLike, workers: int | None = None) -> Complexes:
        """ψ on the grid of coordinates xs, ys(, zs), indexed [ix, iy(, iz)]."""
        return sums.on_grid(self.atoms, as_axes(axes, self.dim), workers=workers)

    def gradient(self, x: ArrayLike, *, workers: int | None = None) -> Complexes:
        """∇ψ(x), of shape (..., d)."""
        result, shape = self._sums(x, workers, gradient=True)
        return np.reshape(result.gradient * np.exp(result.shift)[:, None], (*shape, self.dim))

    def phase(self, x: ArrayLike, *, workers: int | None = None) -> Floats:
        """arg ψ(x): negative just inside the shape and positive just outside."""
        result, shape = self._sums(x, workers)
        return np.reshape(np.angle(result.value), shape)

    def modular_distance(self, x: ArrayLike, *, workers: int | None = None) -> Floats:
        """λ(x)·arg ψ(x) (eq. 5): the signed distance, wrapped every 2πλ."""
        if np.ptp(self.lam) == 0:
            return np.asarray(self.lam[0] * self.phase(x, workers=workers))
        x = as_queries(x, self.dim)
        result = sums.at_points(self.atoms, x.reshape(-1, self.dim), gradient=True, workers=workers)
        return np.reshape(result.lam * np.angle(result.value), x.shape[:-1])

    def unsigned_distance(self, x: ArrayLike, *, workers: int | None = None) -> Floats:
        """√max(0, −τ log Σ exp(−|x − μₖ|²/τ)), with the median τ."""
        tau = float(np.median(self.tau))
        return np.asarray(np.sqrt(np.maximum(0, soft_minimum(self.tree, x, self.dim, tau, False, workers))))

    def normal(self, x: ArrayLike, *, workers: int | None = None) -> Floats:
        """The unit gradient of the phase, of shape (..., d)."""
        result, shape = self._sums(x, workers, gradient=True)
        return np.reshape(unit((result.gradient * result.value.conj()[:, None]).imag), (*shape, self.dim))

    def density(self, x: ArrayLike, *, workers: int | None = None) -> Floats:
        """The probability density |ψ(x)|²/‖ψ‖²."""
        return np.asarray((np.abs(self(x, workers=workers)) / self._positive_norm(workers)) ** 2)

    def log_density(self, x: ArrayLike, *, workers: int | None = None) -> Floats:
        """The logarithm of `density`, which stays finite at any distance."""
        result, shape = self._sums(x, workers)
        with np.errstate(divide="ignore"):
            return np.reshape(
                2 * (np.log(np.abs(result.value) / self._positive_norm(workers)) + result.shift), shape
            )

    def sample(
        self, n: int, *, seed: int | np.random.Generator | None = None, workers: int | None = None
    ) -> Floats:
        """Independent draws (n, d) from the density."""
        if n < 0:
            raise InputError(f"cannot draw {n} samples")
        self._positive_norm(workers)
        envelope = self.replace(lam=1e100, amplitudes=np.abs(self.amplitudes))
        return sample_density(self, envelope, n, np.random.default_rng(seed), workers)

    def moments(self, *, workers: int | None = None) -> tuple[Floats, Floats]:
        """The density's mean (d,) and covariance (d, d)."""
        self._positive_norm(workers)
        centre = np.average(self.shape.points, axis=0, weights=np.abs(self.amplitudes))
        moments = integrate(self.atoms, self.atoms, self.dim, about=centre, workers=workers).real
        moments = moments / moments[0, 0]
        return centre + moments[0, 1:], moments[1:, 1:] - np.outer(moments[0, 1:], moments[0, 1:])

    def inner(self, other: Wave, *, workers: int | None = None) -> complex:
        """∫ conj(self)·other (eq. 7), conjugate on the first argument like `numpy.vdot`."""
        self._check_matches(other)
        return complex(integrate(self.atoms, other.atoms, self.dim, workers=workers)[0, 0])

    def norm(self, *, workers: int | None = None) -> float:
        """‖ψ‖, the root of eq. 6."""
        if "_norm" not in vars(self):
            self._norm = max(0.0, self.inner(self, workers=workers).real) ** 0.5
        return float(self._norm)

    def replace(
        self,
        *,
        tau: ArrayLike | None = None,
        lam: ArrayLike | None = None,
        amplitudes: ArrayLike | None = None,
    ) -> Wave:
        """The same centres and normals with other scales or amplitudes."""
        wave = Wave(
            self.shape,
            tau=self.tau if tau is None else tau,
            lam=self.lam if lam is None else lam,
            amplitudes=self.amplitudes if amplitudes is None else amplitudes,
        )
        wave.tree = self.tree
        return wave

    def __add__(self, other: Wave) -> Wave:
        if not isinstance(other, Wave):
            return NotImplemented
        self._check_matches(other)
        shape = concatenate([self.shape, other.shape])
        tau, lam = np.append(self.tau, other.tau), np.append(self.lam, other.lam)
        return Wave(shape, tau=tau, lam=lam, amplitudes=np.append(self.amplitudes, other.amplitudes))

    def __radd__(self, other: int) -> Wave:
        """Lets `sum` start from its 0."""
        if not isinstance(other, int) or other:
            raise TypeError(f"cannot add {other!r} and a wave")
        return self

    def __mul__(self, factor: complex) -> Wave:
        if not isinstance(factor, Complex):
            raise TypeError(f"a wave is multiplied by a number, not by {factor!r}")
        return self.replace(amplitudes=factor * self.amplitudes)

    __rmul__ = __mul__

    def __truediv__(self, divisor: complex) -> Wave:
        return self * (1 / divisor)

    def __neg__(self) -> Wave:
        return self * -1

    def __sub__(self, other: Wave) -> Wave:
        return self + other * -1

    @cached_property
    def atoms(self) -> Atoms:
        """The atoms as the kernels take them."""
        return pack_atoms(self.tree, self.normals, self.amplitudes, self.tau, self.lam)

    @cached_property
    def tree(self) -> Tree:
        return build_tree(self.shape.points, workers=self._workers)

    def _per_atom(self, values: Array, what: str) -> Array:
        if values.shape not in ((), (len(self),)):
            raise InputError(f"{what} must be one number or one for each of the {len(self)} atoms")
        return np.broadcast_to(values.copy(), len(self))

    def _sums(
        self, x: ArrayLike, workers: int | None, gradient: bool = False
    ) -> tuple[sums.Sums, tuple[int, ...]]:
        x = as_queries(x, self.dim)
        return sums_at(self.atoms, x.reshape(-1, self.dim), gradient=gradient, workers=workers), x.shape[:-1]

    def _positive_norm(self, workers: int | None) -> float:
        norm = self.norm(workers=workers)
        alone = np.abs(self.amplitudes) * self.tau ** (self.dim / 4)
        if norm <= sums.TOLERANCE**0.5 * np.linalg.norm(alone):  # what is left when atoms cancel
            raise InputError("this wave is zero everywhere, so it has no density")
        return norm

    def _check_matches(self, other: Wave) -> None:
        if not isinstance(other, Wave) or other.dim != self.dim:
            raise InputError(f"a {self.dim}D wave combines only with another {self.dim}D wave, not {other!r}")
