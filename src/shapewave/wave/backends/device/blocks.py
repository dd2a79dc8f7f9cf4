"""Atoms in blocks along a Morton curve, and the pairs of blocks that are near enough to matter."""

from collections.abc import Iterator
from functools import cache
from math import inf

import torch
from torch import Tensor
from torch.nn.functional import pad

BLOCK = 32  # atoms
# Rows of a table. An atom's terms are multiplied by exp(LIFT + LOG_SIZE + i·ANGLE). A lift may be huge, to cancel
# the decay at a far point, so it is added first; the other two count only on the side that is summed over.
CENTRE, KAPPA, TAU, LIFT, LOG_SIZE, ANGLE, FIELDS = 0, 3, 6, 7, 8, 9, 10
# Rows of a tree's nodes, after −centre and centre. Each is the largest in the node, so empty nodes hold −∞.
TOP_TAU, TOP_LIFT, TOP_LOG_SIZE = 6, 7, 8
FAN_OUT = 8
PAIRS_AT_ONCE = 1 << 22  # of nodes, which bounds the memory
DENSE_PAIRS = 1 << 21  # testing this many costs less than a level of the tree does
BITS = 10  # of a coordinate, in one look-up; a Morton code takes two


def morton_order(centres: Tensor, present: Tensor) -> Tensor:
    """Rows (b, n′) along the curve, with padding last. The final one is repeated to fill a block."""
    low, high = centres.aminmax(dim=1, keepdim=True)
    span = (high - low).amax(dim=2, keepdim=True).clamp(min=torch.finfo(centres.dtype).tiny)
    cells, table = ((centres - low) / span * (4**BITS - 1)).long(), _spread_bits(centres.device)
    spread = table[cells & (2**BITS - 1)] | table[cells >> BITS] << 3 * BITS
    codes = spread[..., 0] | spread[..., 1] << 1 | spread[..., 2] << 2
    order = codes.masked_fill(~present, 2**62).argsort(dim=1, stable=True)
    return torch.cat([order, order[:, -1:].expand(-1, -order.shape[1] % BLOCK)], dim=1)


def near_pairs(rows: Tensor, columns: Tensor, depth: float) -> Iterator[tuple[Tensor, Tensor]]:
    """The blocks of two tables (FIELDS, b, n′) that may have a term over exp(−depth), by a dual-tree descent.

    Blocks are numbered through the batch. Each run of pairs that is yielded is in the order of its rows.
    """
    first = [_leaves(rows)]
    second = first[:] if columns is rows else [_leaves(columns)]
    while first[-1][0].numel() * second[-1].shape[2] > max(DENSE_PAIRS, rows.shape[1]):
        for tree in (first, second):
            tree.append(_grouped(tree[-1]).amax(dim=3))

    def descend(level: int, wave: Tensor, i: Tensor, j: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        if level == 0:
            i, j = wave * first[0].shape[2] + i, wave * second[0].shape[2] + j
            i, order = i.sort(stable=True) if len(first) > 1 else (i, slice(None))
            yield i, j[order]
            return
        own, others = _grouped(first[level - 1]), _grouped(second[level - 1])
        for waves, nodes, partners in zip(
            *(x.split(PAIRS_AT_ONCE // FAN_OUT**2) for x in (wave, i, j)), strict=True
        ):
            pair, a, b = _near(own[:, waves, nodes], others[:, waves, partners], depth)
            yield from descend(
                level - 1, waves[pair], nodes[pair] * FAN_OUT + a, partners[pair] * FAN_OUT + b
            )

    return descend(len(first) - 1, *_near(first[-1], second[-1], depth))


def _leaves(table: Tensor) -> Tensor:
    centres = table[CENTRE:KAPPA]
    tops = torch.cat([-centres, centres, table[TAU:LOG_SIZE], (table[LIFT] + table[LOG_SIZE])[None]])
    return torch.unflatten(tops, 2, (-1, BLOCK)).amax(dim=3)


def _grouped(nodes: Tensor) -> Tensor:
    """With an axis for siblings."""
    return torch.unflatten(pad(nodes, (0, -nodes.shape[2] % FAN_OUT), value=-inf), 2, (-1, FAN_OUT))


def _near(own: Tensor, others: Tensor, depth: float) -> tuple[Tensor, ...]:
    """Of groups of nodes (9, g, p) and (9, g, q), the group and the two places of each pair that is in reach."""
    own, others = own[..., None], others[..., None, :]
    gaps = torch.minimum(own[:3] + others[3:6], own[3:6] + others[:3]).clamp_(max=0).square_().sum(dim=0)
    # A lift as large as the decay has as large a rounding error.
    slack = 1 + 16 * torch.finfo(own.dtype).eps
    room = (own[TOP_LIFT] + depth + others[TOP_LOG_SIZE]) * ((own[TOP_TAU] + others[TOP_TAU]) * slack)
    return (gaps < room).nonzero(as_tuple=True)


@cache
def _spread_bits(device: torch.device) -> Tensor:
    """Each number under 2^BITS, with two zeros after every bit."""
    numbers, bits = torch.arange(2**BITS)[:, None], torch.arange(BITS)
    return ((numbers >> bits & 1) << 3 * bits).sum(dim=1).to(device)
