"""Sums over pairs of blocks in PyTorch's own operations, for any device."""

from math import pi

import torch
from torch import Tensor

from shapewave.wave.backends.device.blocks import ANGLE, BLOCK, CENTRE, KAPPA, LIFT, LOG_SIZE, TAU
from shapewave.wave.backends.formula import log_overlap, overlap_slopes
from shapewave.wave.backends.moments import LOUDEST

TERMS_AT_ONCE = 1 << 22


def accumulate(
    rows: Tensor, columns: Tensor, i: Tensor, j: Tensor, out: Tensor, *, dim: int, points: bool
) -> None:
    """Add to `out` (b, n′, k) the terms of some pairs of blocks. `points` says that one side has τ = 0.

    With k = 10 the sums are of `overlap_slopes`, and with 2 of its first two. With 1, `out` is raised to the
    largest logarithm of a term's size, lifts aside.
    """
    rows, columns = (table.reshape(len(table), -1, BLOCK) for table in (rows, columns))
    out, step = out.view(-1, BLOCK, out.shape[2]), TERMS_AT_ONCE // BLOCK**2
    for blocks, partners in zip(i.split(step), j.split(step), strict=True):
        own, other = rows[:, blocks, :, None], columns[:, partners, None, :]
        offset = (own[CENTRE:KAPPA] - other[CENTRE:KAPPA]).unbind()
        pair = offset, own[TAU], own[KAPPA:TAU].unbind(), other[TAU], other[KAPPA:TAU].unbind()
        decay, phase, tau = log_overlap(*pair)  # type: ignore[arg-type]
        if out.shape[2] == 1:
            largest = (decay + other[LOG_SIZE]).amax(dim=2, keepdim=True)
            out.scatter_reduce_(0, blocks[:, None, None].expand_as(largest), largest, "amax")
            continue
        size = (decay + (own[LIFT] + other[LIFT]) + other[LOG_SIZE]).clamp_(max=LOUDEST).exp_()
        size, phase = size if points else size * (pi * tau) ** (dim / 2), phase + other[ANGLE]
        terms: tuple[Tensor, ...] = size * phase.cos(), size * phase.sin()
        if out.shape[2] > 2:
            terms = overlap_slopes(*terms, *pair, dim)  # type: ignore[arg-type, call-arg]
        out.index_add_(0, blocks, torch.stack([term.sum(dim=2) for term in terms], dim=2))
