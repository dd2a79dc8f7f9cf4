"""A caller's tensors, arrays and lists of them, as one padded batch; and results in the caller's form."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from shapewave.errors import InputError

TensorLike = Any  # a tensor, an array or numbers; for a batch of different sizes, a list of tensors or arrays
Tensorial = Any  # a tensor; for a batch of different sizes, a list of them


class Kind(NamedTuple):
    """The precision and the device that a wave works in."""

    dtype: torch.dtype
    device: torch.device

    @classmethod
    def of(cls, *values: TensorLike) -> Kind:
        """That of the tensors among some values, in float32 at least. Arrays alone give float64."""
        tensors = [part for part in _parts(values) if isinstance(part, Tensor)]
        if not tensors:
            return cls(torch.float64, torch.get_default_device())
        sized = [tensor for tensor in tensors if tensor.ndim] or tensors  # as PyTorch treats scalars
        if len(devices := {tensor.device for tensor in sized}) > 1:
            raise InputError(f"the tensors lie on different devices: {', '.join(sorted(map(str, devices)))}")
        dtype = reduce(torch.promote_types, (tensor.dtype for tensor in sized), torch.float32)
        return cls(dtype.to_real(), devices.pop())

    def empty(self) -> Tensor:
        """A tensor that stands for this kind in `of`."""
        return torch.empty(0, dtype=self.dtype, device=self.device)

    def tensor(self, value: TensorLike, what: str, *, complex_: bool = False) -> Tensor:
        dtype = self.dtype.to_complex() if complex_ else self.dtype
        if isinstance(value, float | int):  # which need not wait for a device
            return torch.full((), value, dtype=dtype, device=self.device)
        try:
            tensor = value if isinstance(value, Tensor) else torch.from_numpy(np.array(value, order="C"))
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"{what} must be a tensor or an array of numbers") from error
        if tensor.is_complex() and not complex_:
            raise InputError(f"{what} must be real")
        return tensor.to(self.device, dtype)

    def vectors(self, value: TensorLike, what: str) -> tuple[Tensor, Layout]:
        """Vectors (n, d) or (b, n, d), or a list of the first, as (b, n, d)."""
        ragged = is_ragged(value, 2)
        parts = [self.tensor(part, what) for part in (value if ragged else [value])]
        for part in parts:
            shape, dim = tuple(part.shape), parts[0].shape[-1:]
            if part.ndim not in (2, 3 - ragged) or dim not in ((2,), (3,)) or shape[-1:] != dim or 0 in shape:
                raise InputError(
                    f"{what} need shape (n, d) or (b, n, d), or to be a list of (n, d), "
                    f"where d is 2 or 3 and n is not 0; not {shape}"
                )
        if ragged:
            return padded(parts), Layout(tuple(map(len, parts)), batched=True, ragged=True)
        stacked = parts[0].reshape(-1, *parts[0].shape[-2:])
        return stacked, Layout((stacked.shape[1],) * len(stacked), batched=parts[0].ndim == 3, ragged=False)


class Layout(NamedTuple):
    """How a caller gave the rows of some shapes: one shape alone, a stack, or a list."""

    counts: tuple[int, ...]
    batched: bool
    ragged: bool

    def present(self, device: torch.device) -> Tensor:
        """(b, n), false for padding."""
        if not self.ragged:
            return torch.ones(len(self.counts), self.counts[0], dtype=torch.bool, device=device)
        return (
            torch.arange(max(self.counts), device=device) < torch.tensor(self.counts, device=device)[:, None]
        )

    def numbers(self, value: TensorLike, what: str, kind: Kind, *, complex_: bool = False) -> Tensor:
        """One number for all, for each shape or for each atom, as (1, 1), (b, 1) or (b, n)."""
        b, n = len(self.counts), max(self.counts)
        if self.batched and is_ragged(value, 0):
            parts = [kind.tensor(part, what, complex_=complex_) for part in value]
            if len(parts) == b and all(
                x.shape in ((), (k,)) for x, k in zip(parts, self.counts, strict=True)
            ):
                return padded([part.reshape(-1) for part in parts])
        else:
            tensor = kind.tensor(value, what, complex_=complex_)
            if tensor.shape in (((), (b,), (b, 1), (b, n)) if self.batched else ((), (1,), (n,))):
                return tensor.reshape(b if tensor.ndim else 1, -1)
        each = f", one for each of the {b} shapes," if self.batched else ""
        raise InputError(f"{what} must be one number{each} or one for each of the {sum(self.counts)} atoms")

    def queries(self, x: TensorLike, kind: Kind, dim: int) -> tuple[Tensor, Callable[[Tensor], Tensorial]]:
        """Points (b, m, d), and a function that gives results (b, m, ...) the form that those came in."""
        b, ragged = len(self.counts), self.batched and is_ragged(x, 2)
        parts = [kind.tensor(part, "query points") for part in (x if ragged else [x])]
        if wrong := [tuple(part.shape) for part in parts if part.shape[-1:] != (dim,)]:
            raise InputError(f"the shape is {dim}D, so query points need shape (..., {dim}), not {wrong[0]}")
        shapes = [part.shape[:-1] for part in parts]
        if ragged:
            points = padded([part.reshape(-1, dim) for part in parts])
        elif self.batched and len(shapes[0]) > 1:
            points, shapes = parts[0].flatten(1, -2), [shapes[0][1:]]
        else:
            points = parts[0].reshape(1, -1, dim)
        if len(points) not in (b, b if ragged else 1):
            raise InputError(f"there are {b} waves, and query points for {len(points)}")
        require((points.isfinite(), "query points must be finite"))

        def as_asked(results: Tensor) -> Tensorial:
            tail = results.shape[2:]
            if ragged:
                return [row[: s.numel()].reshape(s + tail) for row, s in zip(results, shapes, strict=True)]
            return self.per_shape(results.reshape(b, *shapes[0], *tail))

        return points.expand(b, -1, -1), as_asked

    def per_shape(self, results: Tensorial) -> Tensorial:
        return results if self.batched else results[0]

    def per_atom(self, rows: Tensor) -> Tensorial:
        """Rows (b, n, ...) without their padding."""
        return (
            [x[:n] for x, n in zip(rows, self.counts, strict=True)] if self.ragged else self.per_shape(rows)
        )


def is_ragged(value: TensorLike, axes: int) -> bool:
    """Whether it is a list of tensors or arrays, each of at least so many axes."""
    return (
        isinstance(value, list | tuple) and bool(value) and all(getattr(x, "ndim", -1) >= axes for x in value)
    )


def padded(parts: Sequence[Tensor]) -> Tensor:
    """Stacked, with copies of each one's last row to make up the length. An empty one gives zeros."""
    longest = max(map(len, parts))
    fillers = [part[-1] if len(part) else part.new_zeros(part.shape[1:]) for part in parts]
    return torch.stack(
        [
            torch.cat([x, last.expand(longest - len(x), *last.shape)])
            for x, last in zip(parts, fillers, strict=True)
        ]
    )


def require(*checks: tuple[Tensor, str]) -> None:
    """Raise the message of the first tensor that is not all true. A device is waited for once."""
    outcomes = torch.stack([check.all() for check, _ in checks]).tolist()
    for passed, (_, message) in zip(outcomes, checks, strict=True):
        if not passed:
            raise InputError(message)


def _parts(values: Sequence[TensorLike]) -> Iterator[TensorLike]:
    for value in values:
        yield from value if is_ragged(value, 0) else [value]
