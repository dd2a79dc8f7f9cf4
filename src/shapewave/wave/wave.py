"""The complex wave of an oriented point set, and the fields that it holds."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Complex

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Array, Complexes, Floats, as_axes, as_positive, as_queries, frozen, lengths, unit
from shapewave.errors import InputError
from shapewave.geometry.concatenation import concatenate
from shapewave.geometry.displayed import Displayed
from shapewave.geometry.foreign import as_shape
from shapewave.geometry.immutable import Immutable
from shapewave.geometry.shape import Shape
from shapewave.runtime.settings import HasWorkers, check_workers, using, with_workers
from shapewave.spatial.neighbours import typical_spacing
from shapewave.spatial.tree import Tree, build_tree
from shapewave.wave.backends import Atoms, Parameters, Sums, prepare
from shapewave.wave.backends.protocol import TOLERANCE
from shapewave.wave.grids import on_grid
from shapewave.wave.integrals import integrate
from shapewave.wave.sampling import sample_density
from shapewave.wave.smooth_distance import soft_minimum
from shapewave.wave.values import sums_at, values_at

SIGMA_IN_SPACINGS = 0.9
LAM_IN_SIGMAS = 2.0


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Wave(Immutable, Displayed, HasWorkers):
    """The immutable wave ψ(x) = Σₖ aₖ exp(−|x − μₖ|²/τₖ + i νₖ·(x − μₖ)/λₖ), the paper's eq. 4.

    Its arrays are read-only, with a row for each of the shape's points, in their order. Queries `x` have
    shape (..., d), and give results of shape (...) unless a method says otherwise. Sums and multiples of
    waves are waves.

    Parameters
    ----------
    shape : Shape
        The n centres μ and normals ν. Only a normal's direction counts.
    tau : float or array_like (n,), optional
        The squared width, a squared length. By default √τ is 0.9 point spacings.
    lam : float or array_like (n,), optional
        A length: the phase repeats every 2πλ. By default 2√τ.
    amplitudes : complex or array_like (n,)
        The factors a.
    workers : int, optional
        Cores for every call on this wave that names none; -1 means all, which is the default.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> wave = sw.Wave(examples.circle())
    >>> wave.modular_distance([[0.9, 0], [1.1, 0]]).round(2)
    array([-0.1,  0.1])
    """

    shape: Shape
    normals: Floats
    tau: Floats
    lam: Floats
    amplitudes: Complexes
    workers: int | None

    __array_ufunc__ = None  # so that a NumPy scalar times a wave is a wave

    def __init__(
        self,
        shape: Shape,
        *,
        tau: ArrayLike | None = None,
        lam: ArrayLike | None = None,
        amplitudes: ArrayLike = 1.0,
        workers: int | None = None,
        _tree: Tree | None = None,
    ) -> None:
        check_workers(workers)
        shape = as_shape(shape)
        shape = shape.replace(boundary=None) if shape.boundary else shape  # a wave holds only its atoms
        if shape.normals is None:
            raise InputError("a wave needs normals, and these points have none")
        if not np.isfinite(shape.points).all():
            raise InputError("a wave's points must be finite")
        if not (np.isfinite(shape.normals).all() and (sizes := lengths(shape.normals)).all()):
            raise InputError("a wave's normals must be finite and not zero")
        if tau is None:
            with using(workers=workers):
                _tree = _tree or build_tree(shape.points)
                tau = default_tau(_tree, shape.dim)
        tau, amplitudes = as_positive(tau, "tau"), np.asarray(amplitudes, np.complex128)
        if not np.isfinite(amplitudes).all():
            raise InputError("amplitudes must be finite")
        vars(self).update(
            shape=shape,
            normals=shape.normals if np.abs(sizes - 1).max() < 1e-14 else frozen(unit(shape.normals)),
            tau=per_atom(tau, shape, "tau"),
            lam=per_atom(
                as_positive(LAM_IN_SIGMAS * np.sqrt(tau) if lam is None else lam, "lam"), shape, "lam"
            ),
            amplitudes=per_atom(amplitudes, shape, "amplitudes"),
            workers=workers,
        )
        if _tree:
            vars(self)["tree"] = _tree

    @property
    def dim(self) -> int:
        return self.shape.dim

    def __len__(self) -> int:
        return len(self.shape)

    def __repr__(self) -> str:
        return f"Wave({len(self)} atoms, {self.dim}D, tau={np.median(self.tau):.3g}, lam={np.median(self.lam):.3g})"

    @with_workers
    def __call__(self, x: ArrayLike, *, workers: int | None = None) -> Complexes:
        """ψ(x), to 1e-10 of the wave's peak. Far away that is zero: use `phase` and `log_density` there."""
        x = as_queries(x, self.dim)
        return values_at(self.atoms, x.reshape(-1, self.dim)).reshape(x.shape[:-1])

    @with_workers
    def grid(self, *axes: ArrayLike, workers: int | None = None) -> Complexes:
        """ψ on the grid of coordinates xs, ys(, zs), indexed [ix, iy(, iz)]."""
        return on_grid(self.atoms, as_axes(axes, self.dim))

    @with_workers
    def gradient(self, x: ArrayLike, *, workers: int | None = None) -> Complexes:
        """∇ψ(x), of shape (..., d)."""
        result, shape = self._sums(x, gradient=True)
        return np.reshape(result.gradient * np.exp(result.shift)[:, None], (*shape, self.dim))

    @with_workers
    def phase(self, x: ArrayLike, *, workers: int | None = None) -> Floats:
        """arg ψ(x): negative just inside the shape and positive just outside."""
        result, shape = self._sums(x)
        return np.reshape(np.angle(result.value), shape)

    @with_workers
    def modular_distance(self, x: ArrayLike, *, workers: int | None = None) -> Floats:
        """λ(x)·arg ψ(x) (eq. 5): the signed distance, wrapped every 2πλ."""
        if np.ptp(self.lam) == 0:
            return np.asarray(self.lam[0] * self.phase(x))
        x = as_queries(x, self.dim)
        result = self.atoms.at_points(x.reshape(-1, self.dim), gradient=True)
        return np.reshape(result.lam * np.angle(result.value), x.shape[:-1])

    @with_workers
    def unsigned_distance(self, x: ArrayLike, *, workers: int | None = None) -> Floats:
        """√max(0, −τ log Σ exp(−|x − μₖ|²/τ)), with the median τ."""
        tau = float(np.median(self.tau))
        return np.asarray(
            np.sqrt(np.maximum(0, soft_minimum(self.shape.points, self.tree, x, tau, laplacian=False)))
        )

    @with_workers
    def normal(self, x: ArrayLike, *, workers: int | None = None) -> Floats:
        """The unit gradient of the phase, of shape (..., d)."""
        result, shape = self._sums(x, gradient=True)
        return np.reshape(unit((result.gradient * result.value.conj()[:, None]).imag), (*shape, self.dim))

    @with_workers
    def density(self, x: ArrayLike, *, workers: int | None = None) -> Floats:
        """The probability density |ψ(x)|²/‖ψ‖²."""
        return np.asarray((np.abs(self(x)) / self._positive_norm()) ** 2)

    @with_workers
    def log_density(self, x: ArrayLike, *, workers: int | None = None) -> Floats:
        """The logarithm of `density`, which stays finite at any distance."""
        result, shape = self._sums(x)
        with np.errstate(divide="ignore"):
            return np.reshape(
                2 * (np.log(np.abs(result.value) / self._positive_norm()) + result.shift), shape
            )

    @with_workers
    def sample(
        self, n: int, *, seed: int | np.random.Generator | None = None, workers: int | None = None
    ) -> Floats:
        """Independent draws (n, d) from the density."""
        if n < 0:
            raise InputError(f"cannot draw {n} samples")
        self._positive_norm()
        envelope = self.replace(lam=1e100, amplitudes=np.abs(self.amplitudes))
        return sample_density(self, envelope, n, np.random.default_rng(seed))

    @with_workers
    def moments(self, *, workers: int | None = None) -> tuple[Floats, Floats]:
        """The density's mean (d,) and covariance (d, d)."""
        self._positive_norm()
        centre = np.average(self.shape.points, axis=0, weights=np.abs(self.amplitudes))
        moments = integrate(self.atoms, self.atoms, centre).real
        moments = moments / moments[0, 0]
        return centre + moments[0, 1:], moments[1:, 1:] - np.outer(moments[0, 1:], moments[0, 1:])

    @with_workers
    def inner(self, other: Wave, *, workers: int | None = None) -> complex:
        """∫ conj(self)·other (eq. 7), conjugate on the first argument like `numpy.vdot`."""
        self._check_matches(other)
        return complex(integrate(self.atoms, other.atoms)[0, 0])

    @with_workers
    def norm(self, *, workers: int | None = None) -> float:
        """‖ψ‖, the root of eq. 6."""
        return self._norm

    def replace(
        self,
        *,
        tau: ArrayLike | None = None,
        lam: ArrayLike | None = None,
        amplitudes: ArrayLike | None = None,
    ) -> Wave:
        """The same centres and normals with other scales or amplitudes."""
        return Wave(
            self.shape,
            tau=self.tau if tau is None else tau,
            lam=self.lam if lam is None else lam,
            amplitudes=self.amplitudes if amplitudes is None else amplitudes,
            workers=self.workers,
            _tree=vars(self).get("tree"),
        )

    def __add__(self, other: Wave) -> Wave:
        if not isinstance(other, Wave):
            return NotImplemented
        self._check_matches(other)
        shape = concatenate([self.shape, other.shape])
        tau, lam = np.append(self.tau, other.tau), np.append(self.lam, other.lam)
        amplitudes, workers = np.append(self.amplitudes, other.amplitudes), self.workers or other.workers
        return Wave(shape, tau=tau, lam=lam, amplitudes=amplitudes, workers=workers)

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

    @property
    def parameters(self) -> Parameters:
        """The centres, normals, amplitudes, τ and λ, each with a row an atom."""
        return Parameters(self.shape.points, self.normals, self.amplitudes, self.tau, self.lam)

    @cached_property
    @with_workers
    def atoms(self) -> Atoms:
        """The atoms as their back end evaluates them."""
        return prepare(self.parameters, self.tree)

    @cached_property
    @with_workers
    def tree(self) -> Tree:
        """The k-d tree of the centres."""
        return build_tree(self.shape.points)

    @cached_property
    def _norm(self) -> float:
        return float(max(0.0, integrate(self.atoms, self.atoms)[0, 0].real) ** 0.5)

    def _sums(self, x: ArrayLike, gradient: bool = False) -> tuple[Sums, tuple[int, ...]]:
        x = as_queries(x, self.dim)
        return sums_at(self.atoms, x.reshape(-1, self.dim), gradient=gradient), x.shape[:-1]

    def _positive_norm(self) -> float:
        norm = self.norm()
        alone = np.abs(self.amplitudes) * self.tau ** (self.dim / 4)
        if norm <= TOLERANCE**0.5 * np.linalg.norm(alone):  # what is left when atoms cancel
            raise InputError("this wave is zero everywhere, so it has no density")
        return norm

    def _check_matches(self, other: Wave) -> None:
        if not isinstance(other, Wave) or other.dim != self.dim:
            raise InputError(f"a {self.dim}D wave combines only with another {self.dim}D wave, not {other!r}")


def default_tau(tree: Tree, dim: int) -> float:
    return (SIGMA_IN_SPACINGS * typical_spacing(tree, dim)) ** 2


def per_atom(values: Array, shape: Shape, what: str) -> Array:
    """A read-only copy, with a number for each of the shape's points."""
    if values.shape not in ((), (len(shape),)):
        raise InputError(f"{what} must be one number or one for each of the {len(shape)} atoms")
    return np.broadcast_to(frozen(values), len(shape))
