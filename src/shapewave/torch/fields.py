"""The fields of a batch of waves at points (b, m, d), made of `sums` so that PyTorch differentiates them."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from shapewave.torch.inputs import require
from shapewave.torch.sums import at_points, inner
from shapewave.wave.backends.batches import Tensors
from shapewave.wave.backends.moments import LOUDEST


def values(atoms: Tensors, points: Tensor) -> Tensor:
    return at_points(atoms, points, relative=False)[0]


def gradient(atoms: Tensors, points: Tensor, shifts: Tensor | None = None) -> Tensor:
    """∇ψ over exp(shifts). An atom's gradient is the atom times a linear function of x: d + 1 more waves."""
    origin = atoms.centres.detach().mean(dim=1, keepdim=True)
    pull = 2 / atoms.tau
    slopes = torch.complex(pull[..., None] * (atoms.centres - origin), atoms.normals / atoms.lam[..., None])
    sums = [_weighted(atoms, factor, points, shifts) for factor in (pull, *slopes.unbind(2))]
    return torch.stack(sums[1:], dim=2) - (points - origin) * sums[0][..., None]


def phase(atoms: Tensors, points: Tensor) -> Tensor:
    return at_points(atoms, points, relative=True)[0].angle()


def local_lam(atoms: Tensors, points: Tensor) -> Tensor:
    """The atoms' λ, averaged by the size of their terms."""
    envelope = _envelope(atoms, atoms.amplitudes.abs())
    total, shifts = at_points(envelope, points, relative=True)
    return _weighted(envelope, atoms.lam, points, shifts).real / total.real


def unsigned_distance(atoms: Tensors, points: Tensor) -> Tensor:
    tau = median(atoms.tau, atoms.present)[:, None]
    envelope = _envelope(atoms, atoms.present)._replace(tau=tau.expand_as(atoms.tau))
    total, shifts = at_points(envelope, points, relative=True)
    return root(-tau * (total.real.log() + shifts))


def normal(atoms: Tensors, points: Tensor) -> Tensor:
    value, shifts = at_points(atoms, points, relative=True)
    slope = (gradient(atoms, points, shifts) * value.sgn().conj()[..., None]).imag
    return normalize(slope, dim=2, eps=torch.finfo(slope.dtype).tiny)


def density(atoms: Tensors, points: Tensor) -> Tensor:
    return (values(atoms, points).abs() / _positive_norm(atoms)).square()


def log_density(atoms: Tensors, points: Tensor) -> Tensor:
    value, shifts = at_points(atoms, points, relative=True)
    return 2 * ((value.abs() / _positive_norm(atoms)).log() + shifts)


def norm(atoms: Tensors) -> Tensor:
    # Squares of tiny or huge amplitudes would leave float32's range.
    peak = atoms.amplitudes.detach().abs().amax(dim=1).clamp(min=torch.finfo(atoms.tau.dtype).tiny)
    atoms = atoms._replace(amplitudes=atoms.amplitudes / peak[:, None])
    return peak * root(inner(atoms, atoms).real)


def root(squares: Tensor) -> Tensor:
    """√max(0, x), whose gradient is 0 where it would be infinite."""
    zero = squares <= 0
    return squares.masked_fill(zero, 1).sqrt().masked_fill(zero, 0)


def median(numbers: Tensor, present: Tensor) -> Tensor:
    """Of each shape; of an even count, the mean of the middle two."""
    numbers = numbers.where(present, torch.nan)
    return (numbers.nanmedian(dim=1).values - (-numbers).nanmedian(dim=1).values) / 2


def _positive_norm(atoms: Tensors) -> Tensor:
    size, alone = norm(atoms), atoms.amplitudes.abs() * atoms.tau ** (atoms.centres.shape[2] / 4)
    least = atoms.tolerance**0.5 * alone.norm(dim=1)
    require((size > least, "this wave is zero everywhere, so it has no density"))
    return size[:, None]


def _envelope(atoms: Tensors, sizes: Tensor) -> Tensors:
    return atoms._replace(
        normals=torch.zeros_like(atoms.normals), amplitudes=sizes.to(atoms.amplitudes.dtype)
    )


def _weighted(atoms: Tensors, factors: Tensor, points: Tensor, shifts: Tensor | None) -> Tensor:
    """The wave with each amplitude times a factor, over exp(shifts)."""
    atoms = atoms._replace(amplitudes=atoms.amplitudes * factors)
    sums, own = at_points(atoms, points, relative=shifts is not None)
    return sums if shifts is None else sums * (own - shifts).clamp(max=LOUDEST).exp()
