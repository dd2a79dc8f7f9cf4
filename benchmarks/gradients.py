"""The inner product and its gradient on tensors: against KeOps on the CPU, and against plain PyTorch on a GPU."""

import resource
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import torch
from pykeops.torch import LazyTensor
from scipy.spatial import KDTree

import shapewave.torch as swt

from .common import header, row, run, timed
from .wave import blob

PAIRS_AT_ONCE = 1 << 28


def pair(n, dim, dtype, device="cpu", batch=()):
    """Centres and normals of two lobed shapes, one a little larger."""
    rng, tensors = np.random.default_rng(0), []
    for size in (1, 1.02):
        shape = blob(n * int(np.prod(batch)), dim, rng)
        tensors += [size * shape.points, shape.normals]
    return [
        torch.tensor(x.reshape(*batch, n, dim), dtype=dtype, device=device, requires_grad=True)
        for x in tensors
    ]


def with_gradient(measure, tensors):
    """Its value and, end to end, its gradients by the first shape's centres and normals."""
    own, value, gradients = tensors[:2], 0, 0
    for part in measure(*own, *(x.detach() for x in tensors[2:])):
        slopes = torch.autograd.grad(part, own, allow_unused=True, materialize_grads=True)
        value, gradients = value + part.detach(), gradients + torch.cat(slopes, dim=-2)
    return value.item(), gradients[..., :1000, :].cpu()


def ours(sigma, x, m, y, n):
    yield swt.Wave(x, m, tau=sigma**2).inner(swt.Wave(y, n, tau=sigma**2)).real.sum()


def keops(sigma, x, m, y, n):
    """With one σ for all atoms, λ = 2σ and the real part alone, which is the least work."""
    m, n = (torch.nn.functional.normalize(v, dim=1) / 4 for v in (m, n))
    offset = LazyTensor(x[:, None] / sigma) - LazyTensor(y[None] / sigma)
    m, n = LazyTensor(m[:, None]), LazyTensor(n[None])
    terms = (-0.5 * (offset.sqnorm2() + m.sqdist(n))).exp() * (offset | m + n).cos()
    yield (torch.pi * sigma**2 / 2) ** (x.shape[1] / 2) * terms.sum(dim=1).sum()


def dense(sigma, x, m, y, n):
    """The same, as two matrix products for each run of rows that fits in memory."""

    def dot(a, b):
        return (a * b).sum(dim=-1)

    y, n = y / sigma, torch.nn.functional.normalize(n, dim=-1) / 4
    for rows in runs(x, y):
        p, k = x[..., rows, :] / sigma, torch.nn.functional.normalize(m[..., rows, :], dim=-1) / 4
        left, right = torch.cat([p, k], dim=-1), torch.cat([y, n], dim=-1)
        decay = left @ right.mT - (dot(left, left)[..., None] + dot(right, right)[..., None, :]) / 2
        phase = left @ torch.cat([n, -y], dim=-1).mT + (dot(p, k)[..., None] - dot(y, n)[..., None, :])
        yield (torch.pi * sigma**2 / 2) ** (x.shape[-1] / 2) * (decay.exp() * phase.cos()).sum()


def by_brute_force(a, b):
    left = torch.cat([-2 * a, torch.ones_like(a[..., :1])], dim=-1)
    right = torch.cat([b, b.square().sum(dim=-1, keepdim=True)], dim=-1)
    return torch.cat([(left[..., rows, :] @ right.mT).argmin(dim=-1) for rows in runs(a, b)], dim=-1)


def by_tree(a, b):
    """On the CPU's cores, since PyTorch has no k-d tree."""
    found = [KDTree(q).query(p, workers=-1)[1] for p, q in zip(a.cpu(), b.cpu(), strict=True)]
    return torch.from_numpy(np.stack(found)).to(a.device)


def chamfer(nearest, x, _, y, __):
    """Only the nearest neighbours are differentiated."""
    yield sum(
        (a - b.take_along_dim(nearest(a.detach(), b.detach())[..., None], dim=-2)).square().sum()
        for a, b in ((x, y), (y, x))
    )


def loss(sigma, x, m, y, n):
    yield swt.WaveLoss()(swt.Wave(x, m, tau=sigma**2), swt.Wave(y, n, tau=sigma**2))


def runs(x, y):
    step = max(1, PAIRS_AT_ONCE // y[..., 0].numel())
    return [slice(start, start + step) for start in range(0, x.shape[-2], step)]


def measured(measure, tensors, repeats):
    """Results and milliseconds, after any compiling."""
    with_gradient(measure, [x[..., :2000, :] for x in tensors])
    results, seconds = timed(lambda: with_gradient(measure, tensors), repeats)
    return results, 1e3 * seconds


def difference(first, second):
    return max(
        abs(first[0] / second[0] - 1), float((first[1] - second[1]).abs().max() / second[1].abs().max())
    )


def cpu(_):
    header("dimension", "atoms", "σ", "precision", "shapewave, ms", "KeOps, ms", "ratio", "difference")
    cases = [(dim, 20_000, sigma, torch.float32) for dim in (2, 3) for sigma in (0.02, 1.0)]
    for dim, n, sigma, dtype in [
        *cases,
        (3, 20_000, 0.15, torch.float32),
        (3, 1000, 0.05, torch.float32),
    ]:
        tensors = pair(n, dim, dtype)
        own, time = measured(partial(ours, sigma), tensors, 7)
        theirs, their_time = measured(partial(keops, sigma), tensors, 1 if n > 1000 else 7)
        row(dim, n, sigma, dtype, time, their_time, their_time / time, difference(own, theirs))


def million():
    _, time = measured(partial(ours, 0.0015), pair(1_000_000, 3, torch.float32), 1)
    return time / 1e3, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def memory(_):
    header("a million atoms a side: seconds", "the process's peak, GB")
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        row(*pool.submit(million).result())


def on_gpu(measure, tensors, repeats):
    """Results, milliseconds and the peak in GB."""
    torch.cuda.reset_peak_memory_stats()
    return *measured(measure, tensors, repeats), torch.cuda.max_memory_allocated() / 1e9


def gpu(_):
    if not torch.cuda.is_available():
        return
    sizes = [(1, 2000), (32, 2000), (1, 20_000), (1, 200_000), (1, 1_000_000)]
    narrow = [(b, n, 1.5 / n**0.5) for b, n in sizes]
    header("shapes", "atoms", "σ", "inner product, ms", "GB", "error", "dense, ms", "GB", "error")
    for b, n, sigma in [*narrow, (1, 20_000, 1.0), (1, 200_000, 1.0)]:
        tensors, small = pair(n, 3, torch.float32, "cuda", (b,)), n < 100_000
        own, *own_costs = on_gpu(partial(ours, sigma), tensors, 9)
        theirs, *their_costs = on_gpu(partial(dense, sigma), tensors, 9 if small else 1)
        exact = with_gradient(partial(dense if small else ours, sigma), [x.double() for x in tensors])
        row(b, n, sigma, *own_costs, difference(own, exact), *their_costs, difference(theirs, exact))
    header("shapes", "atoms", "loss, ms", "GB", "Chamfer by brute force, ms", "GB", "by a k-d tree, ms")
    for b, n, sigma in narrow:
        tensors = pair(n, 3, torch.float32, "cuda", (b,))
        row(
            b,
            n,
            *on_gpu(partial(loss, sigma), tensors, 9)[1:],
            *on_gpu(partial(chamfer, by_brute_force), tensors, 9 if n < 100_000 else 1)[1:],
            measured(partial(chamfer, by_tree), tensors, 3)[1],
        )


if __name__ == "__main__":
    run(cpu, memory, gpu)
