# mypy: ignore-errors
# Triton reads a kernel's annotations as its own types.
"""`portable.accumulate` as one Triton kernel, for NVIDIA's GPUs. No term leaves the registers."""

from math import pi

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.language.extra import libdevice

from shapewave.wave.backends import formula, moments
from shapewave.wave.backends.device import blocks

LANES, WARPS = 4, 1  # columns in hand at once, and warps that share a block of rows

_log_overlap, _overlap_slopes = triton.jit(formula.log_overlap), triton.jit(formula.overlap_slopes)
BLOCK, PI, LOUDEST = map(tl.constexpr, (blocks.BLOCK, pi, moments.LOUDEST))


def accumulate(
    rows: Tensor, columns: Tensor, i: Tensor, j: Tensor, out: Tensor, *, dim: int, points: bool
) -> None:
    """See `portable.accumulate`. One program owns each block of rows, so sums have a fixed order."""
    count = rows[0].numel() // blocks.BLOCK
    starts = torch.searchsorted(i, torch.arange(count + 1, device=i.device))
    with torch.cuda.device(out.device):
        _accumulate[count,](
            rows, rows.stride(0), columns, columns.stride(0), starts, j, out, out.shape[2], dim, points, LANES,
            # A lift cancels the decay exactly only if that is rounded as it was when the lift was found.
            num_warps=WARPS, enable_fp_fusion=not points,
        )  # fmt: skip


@triton.jit
def _load(place, stride):
    """In the order of a table's rows."""
    stride = stride.to(tl.int64)
    centre = tl.load(place), tl.load(place + stride), tl.load(place + 2 * stride)
    kappa = tl.load(place + 3 * stride), tl.load(place + 4 * stride), tl.load(place + 5 * stride)
    tau, lift = tl.load(place + 6 * stride), tl.load(place + 7 * stride)
    return centre, kappa, tau, lift, tl.load(place + 8 * stride), tl.load(place + 9 * stride)


@triton.jit
def _cosine_and_sine(angle):
    if angle.dtype == tl.float64:
        return tl.cos(angle), tl.sin(angle)
    else:  # the hardware's are good to 5e-7 within a half turn
        angle -= libdevice.rint(angle * (0.5 / PI)) * (2 * PI)
        return libdevice.fast_cosf(angle), libdevice.fast_sinf(angle)


@triton.jit
def _accumulate(
    rows, row_stride, columns, column_stride, starts, partners, out,
    SUMS: tl.constexpr, DIM: tl.constexpr, POINTS: tl.constexpr, LANES: tl.constexpr,
):  # fmt: skip
    block = tl.program_id(0).to(tl.int64)
    start, stop = tl.load(starts + block), tl.load(starts + block + 1)
    row = block * BLOCK + tl.arange(0, BLOCK)
    centre, kappa, tau, lift, _, _ = _load(rows + row[None, :], row_stride)
    sums = (tl.full((LANES, BLOCK), float("-inf") if SUMS == 1 else 0, tau.dtype),) * SUMS
    for pair in range(start, stop):
        first = columns + tl.load(partners + pair) * BLOCK + tl.arange(0, LANES)[:, None]
        for lane in range(0, BLOCK, LANES):
            place, other_kappa, other_tau, other_lift, log_size, angle = _load(first + lane, column_stride)
            offset = centre[0] - place[0], centre[1] - place[1], centre[2] - place[2]
            decay, phase, product_tau = _log_overlap(offset, tau, kappa, other_tau, other_kappa)
            if SUMS == 1:
                sums = (tl.maximum(sums[0], decay + log_size),)
            else:
                size = tl.exp(tl.minimum(decay + (lift + other_lift) + log_size, LOUDEST))
                if not POINTS:
                    area = product_tau * tl.full((), PI, tau.dtype)
                    size *= area if DIM == 2 else area * tl.sqrt(area)
                cosine, sine = _cosine_and_sine(phase + angle)
                terms = _overlap_slopes(
                    size * cosine, size * sine, offset, tau, kappa, other_tau, other_kappa, DIM
                )
                added = ()
                for k in tl.static_range(SUMS):
                    added += (sums[k] + terms[k],)
                sums = added
    if start < stop:
        for k in tl.static_range(SUMS):
            slot = out + row * SUMS + k
            if SUMS == 1:
                tl.store(slot, tl.maximum(tl.load(slot), tl.max(sums[k], axis=0)))
            else:
                tl.store(slot, tl.load(slot) + tl.sum(sums[k], axis=0))
