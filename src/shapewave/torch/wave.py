"""The wave of one shape, or of a batch of shapes, on tensors."""

from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor

from shapewave.arrays import as_axes
from shapewave.errors import InputError
from shapewave.geometry.shape import Shape
from shapewave.spatial.tree import build_tree
from shapewave.torch import fields, sums
from shapewave.torch.faces import Faces
from shapewave.torch.host import as_array, threads
from shapewave.torch.inputs import Kind, Layout, Tensorial, TensorLike, is_ragged, require
from shapewave.wave import wave as arrays
from shapewave.wave.backends.batches import Tensors


class Wave:
    """`shapewave.Wave` on tensors: one wave or a batch of b, in their precision and on their device.

    Results are differentiable, once, by the queries and by every argument. The wave reads its tensors at each
    call, so it follows an optimiser's steps. A batch adds a first axis to every result. Its queries are
    (m, d) for all shapes, (b, ..., d), or a list with a tensor for each shape, which gives a list.

    Parameters
    ----------
    centres, normals : tensor (n, d) or (b, n, d), or a list of tensors (n, d) of any sizes
        Only a normal's direction counts. Arrays will do, and with no tensor among them give float64.
    tau : float or tensor, optional
        The squared width: one for all, one for each shape of a batch, or one for each atom. By default √τ
        is 0.9 point spacings, which is found on the CPU and counts as a constant.
    lam : float or tensor, optional
        A length: the phase repeats every 2πλ. By default 2√τ.
    amplitudes : complex or tensor, optional
        By default 1.

    Examples
    --------
    >>> import torch
    >>> import shapewave.torch as swt
    >>> from shapewave import examples
    >>> circle = examples.circle()
    >>> x = torch.tensor([[1.1, 0.0]], requires_grad=True)
    >>> swt.Wave(circle.points, circle.normals).modular_distance(x).backward()
    >>> x.grad.round(decimals=1).abs()
    tensor([[1., 0.]])
    """

    __array_ufunc__ = None  # so that a NumPy scalar times a wave is a wave

    def __init__(
        self,
        centres: TensorLike,
        normals: TensorLike,
        *,
        tau: TensorLike = None,
        lam: TensorLike = None,
        amplitudes: TensorLike = None,
    ) -> None:
        self._kind = Kind.of(centres, normals, amplitudes, tau, lam)
        points, self._layout = self._kind.vectors(centres, "centres")
        self.dim: int = points.shape[2]
        self._corners: Tensor | None = None  # of faces, while the amplitudes are their areas
        if tau is None:
            require((points.isfinite(), "a wave's centres must be finite"))
            with threads():
                shapes = zip(as_array(points), self._layout.counts, strict=True)
                tau = self._layout.per_shape(
                    [arrays.default_tau(build_tree(x[:n]), self.dim) for x, n in shapes]
                )
        given = {"centres": centres, "normals": normals, "tau": tau, "lam": lam}
        given["amplitudes"] = 1.0 if amplitudes is None else amplitudes
        self._given = {name: self._kept(value, name) for name, value in given.items()}
        with torch.no_grad():
            self._tensors(self._kind)

    @classmethod
    def from_mesh(
        cls, vertices: TensorLike, faces: TensorLike, *, tau: TensorLike = None, lam: TensorLike = None
    ) -> Wave:
        """An atom at the centre of each face, with the face's area for its amplitude.

        `vertices` are given as `centres` are. `faces` are triangles (f, 3) that run anticlockwise seen from
        outside, or in 2D segments (f, 2) with the inside on their left. A batch shares them, or has a set
        for each shape. By default √τ is 0.9 of the root of a typical face's area, or of a segment's length.
        """
        return cls._from_faces(Faces.of_mesh(vertices, faces), tau, lam)

    @classmethod
    def from_polygon(cls, vertices: TensorLike, *, tau: TensorLike = None, lam: TensorLike = None) -> Wave:
        """As `from_mesh`, for a closed ring of 2D vertices. Normals point out whichever way it runs."""
        return cls._from_faces(Faces.of_polygon(vertices), tau, lam)

    @property
    def centres(self) -> Tensorial:
        return self._layout.per_atom(self.atoms.centres)

    @property
    def normals(self) -> Tensorial:
        """Of unit length."""
        return self._layout.per_atom(self.atoms.normals)

    @property
    def amplitudes(self) -> Tensorial:
        return self._layout.per_atom(self.atoms.amplitudes)

    @property
    def tau(self) -> Tensorial:
        return self._layout.per_atom(self.atoms.tau)

    @property
    def lam(self) -> Tensorial:
        return self._layout.per_atom(self.atoms.lam)

    @property
    def atoms(self) -> Tensors:
        """All five, as a padded batch."""
        return self._tensors(self._kind)

    def __len__(self) -> int:
        """The number of atoms, or for a batch of waves."""
        return len(self._layout.counts) if self._layout.batched else self._layout.counts[0]

    def __repr__(self) -> str:
        shapes = f"{len(self)} shapes, " if self._layout.batched else ""
        return f"Wave({shapes}{sum(self._layout.counts)} atoms, {self.dim}D, {self._kind.dtype}, {self._kind.device})"

    def __call__(self, x: TensorLike) -> Tensorial:
        """ψ(x). Far away that is zero: use `phase` and `log_density` there."""
        return self._field(fields.values, x)

    def grid(self, *axes: TensorLike) -> Tensor:
        """ψ on the grid of coordinates xs, ys(, zs), indexed [ix, iy(, iz)]."""
        ticks = [Kind.of(self._given["centres"], *axes).tensor(axis, "grid axes") for axis in axes]
        as_axes([as_array(axis) for axis in ticks], self.dim)
        nodes = torch.stack(torch.meshgrid(*ticks, indexing="ij"), dim=-1)
        values: Tensor = self(nodes[None] if self._layout.batched else nodes)
        return values

    def gradient(self, x: TensorLike) -> Tensorial:
        """∇ψ(x), of shape (..., d). It is differentiable as ψ is, which serves for second derivatives."""
        return self._field(fields.gradient, x)

    def phase(self, x: TensorLike) -> Tensorial:
        """arg ψ(x): negative just inside the shape and positive just outside."""
        return self._field(fields.phase, x)

    def modular_distance(self, x: TensorLike) -> Tensorial:
        """λ(x)·arg ψ(x): the signed distance, wrapped every 2πλ."""

        def field(atoms: Tensors, points: Tensor) -> Tensor:
            shared = atoms.lam.stride(1) == 0  # one number was given for each shape
            lam = atoms.lam[:, :1] if shared else fields.local_lam(atoms, points)
            return lam * fields.phase(atoms, points)

        return self._field(field, x)

    def unsigned_distance(self, x: TensorLike) -> Tensorial:
        """√max(0, −τ log Σ exp(−|x − μₖ|²/τ)), with the median τ."""
        return self._field(fields.unsigned_distance, x)

    def normal(self, x: TensorLike) -> Tensorial:
        """The unit gradient of the phase, of shape (..., d)."""
        return self._field(fields.normal, x)

    def density(self, x: TensorLike) -> Tensorial:
        """The probability density |ψ(x)|²/‖ψ‖²."""
        return self._field(fields.density, x)

    def log_density(self, x: TensorLike) -> Tensorial:
        """The logarithm of `density`, which stays finite at any distance."""
        return self._field(fields.log_density, x)

    def sample(self, n: int, *, seed: int | np.random.Generator | None = None) -> Tensor:
        """Independent draws (n, d) from the density. They are made on the CPU, and have no gradient."""
        rng = np.random.default_rng(seed)
        return self._through_arrays(lambda wave: [wave.sample(n, seed=rng)])[0]

    def moments(self) -> tuple[Tensor, Tensor]:
        """The density's mean (d,) and covariance (d, d). They are found on the CPU, and have no gradient."""
        mean, covariance = self._through_arrays(arrays.Wave.moments)
        return mean, covariance

    def inner(self, other: Wave) -> Tensor:
        """∫ conj(self)·other. One wave may meet a whole batch."""
        first, second, batched = paired(self, other)
        return sums.inner(first, second)[slice(None) if batched else 0]

    def norm(self) -> Tensor:
        """‖ψ‖."""
        return fields.norm(self.atoms)[slice(None) if self._layout.batched else 0]

    def replace(
        self, *, tau: TensorLike = None, lam: TensorLike = None, amplitudes: TensorLike = None
    ) -> Wave:
        """The same centres and normals with other scales or amplitudes."""
        changes = {"tau": tau, "lam": lam, "amplitudes": amplitudes}
        if lam is None and self._given["lam"] is None:
            changes["lam"] = self.lam
        wave = Wave(**self._given | {name: value for name, value in changes.items() if value is not None})
        wave._corners = self._corners if amplitudes is None else None
        return wave

    def to(self, *where: Any, **options: Any) -> Wave:
        """A copy on another device, or in another precision. It takes what `Tensor.to` does."""
        wave = copy(self)
        wave._kind = Kind.of(self._kind.empty().to(*where, **options))
        wave._given = {name: wave._kept(value, name, move=True) for name, value in self._given.items()}
        return wave

    def numpy(self) -> Any:
        """A `shapewave.Wave` of the same atoms, or for a batch a list of them."""
        batch, waves = [as_array(tensor) for tensor in self.atoms[:5]], []
        for k, n in enumerate(self._layout.counts):
            centres, normals, amplitudes, tau, lam = (array[k, :n] for array in batch)
            waves.append(arrays.Wave(Shape(centres, normals), tau=tau, lam=lam, amplitudes=amplitudes))
        return self._layout.per_shape(waves)

    def __add__(self, other: Wave) -> Wave:
        if not isinstance(other, Wave):
            return NotImplemented
        first, second, batched = paired(self, other)
        both = first.joined(second)
        rows: list[Tensorial]
        if self._layout.ragged or other._layout.ragged:
            rows = [[row[kept] for row, kept in zip(x, both.present, strict=True)] for x in both[:5]]
        else:
            rows = [x if batched else x[0] for x in both[:5]]
        return Wave(*rows[:2], amplitudes=rows[2], tau=rows[3], lam=rows[4])

    def __radd__(self, other: int) -> Wave:
        """Lets `sum` start from its 0."""
        if not isinstance(other, int) or other:
            raise TypeError(f"cannot add {other!r} and a wave")
        return self

    def __mul__(self, factor: complex | Tensor) -> Wave:
        """A batch takes one factor, or one for each shape."""
        factors = self._layout.numbers(factor, "a wave's factor", self._kind, complex_=True)
        return self.replace(amplitudes=self._layout.per_atom(factors * self.atoms.amplitudes))

    __rmul__ = __mul__

    def __truediv__(self, divisor: complex | Tensor) -> Wave:
        return self * (1 / divisor)

    def __neg__(self) -> Wave:
        return self * -1

    def __sub__(self, other: Wave) -> Wave:
        return self + other * -1

    @classmethod
    def _from_faces(cls, faces: Faces, tau: TensorLike, lam: TensorLike) -> Wave:
        centres, normals, areas = map(faces.layout.per_atom, faces[:3])
        if tau is None:
            spacing = faces.spacing
            require(
                (faces.centres.isfinite(), "vertices must be finite"), (spacing > 0, "the faces have no area")
            )
            tau = faces.layout.per_shape((arrays.SIGMA_IN_SPACINGS * spacing) ** 2)
        wave = cls(centres, normals, tau=tau, lam=lam, amplitudes=areas)
        wave._corners = faces.corners
        return wave

    def _corners_of(self, atoms: Tensors) -> Tensor | None:
        """In the precision and the size of batch that `paired` gave the atoms."""
        if self._corners is None:
            return None
        return self._corners.to(atoms.centres).expand(len(atoms.centres), -1, -1, -1)

    def _kept(self, value: TensorLike, name: str, *, move: bool = False) -> Tensorial:
        """The caller's own tensors, whose later values count; anything else is copied."""
        if is_ragged(value, 0 if name not in ("centres", "normals") else 2) and self._layout.batched:
            return [self._kept(part, name, move=move) for part in value]
        if value is None or (isinstance(value, Tensor) and not move):
            return value
        return self._kind.tensor(value, name, complex_=name == "amplitudes")

    def _tensors(self, kind: Kind) -> Tensors:
        """Checked at each reading, since an optimiser may have diverged."""
        layout, given = self._layout, self._given
        (centres, _), (normals, others) = (kind.vectors(given[name], name) for name in ("centres", "normals"))
        if (normals.shape, others.counts) != (centres.shape, layout.counts):
            raise InputError("centres and normals must have the same shape")
        tau, present = layout.numbers(given["tau"], "tau", kind), layout.present(kind.device)
        lam = (
            arrays.LAM_IN_SIGMAS * tau.sqrt()
            if given["lam"] is None
            else layout.numbers(given["lam"], "lam", kind)
        )
        amplitudes = layout.numbers(given["amplitudes"], "amplitudes", kind, complex_=True) * present
        masked = ((amplitudes == 0) & (normals == 0).all(dim=2))[..., None]  # a caller's own padding
        normals = normals.where(~masked, 1)
        normals = normals / normals.norm(dim=2, keepdim=True)
        tiny = torch.finfo(kind.dtype).tiny
        require(
            (centres.isfinite(), "a wave's centres must be finite"),
            (normals.isfinite(), "a wave's normals must be finite and not zero"),
            (amplitudes.isfinite(), "amplitudes must be finite"),
            (tau.clamp(tiny, 1 / tiny) == tau, "tau must be positive and finite"),
            (lam.clamp(tiny, 1 / tiny) == lam, "lam must be positive and finite"),
        )
        return Tensors(centres, normals, amplitudes, tau.expand_as(present), lam.expand_as(present), present)

    def _field(self, field: Callable[[Tensors, Tensor], Tensor], x: TensorLike) -> Tensorial:
        kind = Kind.of(self._kind.empty(), x)
        points, as_asked = self._layout.queries(x, kind, self.dim)
        return as_asked(field(self._tensors(kind), points))

    def _through_arrays(self, task: Callable[[arrays.Wave], Any]) -> list[Tensor]:
        with threads():
            results = [task(wave) for wave in (self.numpy() if self._layout.batched else [self.numpy()])]
        stacks = (self._kind.tensor(np.stack(parts), "results") for parts in zip(*results, strict=True))
        return [self._layout.per_shape(stack) for stack in stacks]


def distance(a: Wave, b: Wave) -> Tensor:
    """‖a − b‖, the distance between two waves, or between each pair of two batches.

    Where it is 0, so is its gradient. It sees no farther than the atoms' widths: to fit shapes that start far
    apart, use `WaveLoss`.

    Parameters
    ----------
    a, b : Wave
        Of one dimension. One wave may meet a whole batch.

    Examples
    --------
    >>> import shapewave.torch as swt
    >>> square = swt.Wave.from_polygon([[0, 0], [1, 0], [1, 1], [0, 1]])
    >>> round(float(swt.distance(square, 3 * square) / square.norm()), 6)
    2.0
    """
    first, second, batched = paired(a, b)
    difference = first.joined(second._replace(amplitudes=-second.amplitudes))
    return fields.norm(difference)[slice(None) if batched else 0]


def paired(first: Wave, second: Wave) -> tuple[Tensors, Tensors, bool]:
    """The atoms of two waves in one precision and one size of batch, and whether either is a batch."""
    if not (isinstance(first, Wave) and isinstance(second, Wave)) or first.dim != second.dim:
        raise InputError(
            f"this needs two `shapewave.torch.Wave`s, both 2D or both 3D, not {first!r} and {second!r}"
        )
    layouts: list[Layout] = [first._layout, second._layout]
    sizes = [len(layout.counts) for layout in layouts]
    if min(sizes) not in (1, max(sizes)):
        raise InputError(f"a batch of {sizes[0]} waves cannot be paired with one of {sizes[1]}")
    kind = Kind.of(first._kind.empty(), second._kind.empty())

    def atoms(wave: Wave) -> Tensors:
        return Tensors._make(x.expand(max(sizes), *x.shape[1:]) for x in wave._tensors(kind))

    own = atoms(first)
    return own, own if first is second else atoms(second), any(layout.batched for layout in layouts)
