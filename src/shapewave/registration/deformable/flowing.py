"""Building a flow: each step is the smooth shift that best yields to some forces, cut so that it cannot fold."""

import numpy as np

from shapewave.arrays import Floats, Ints, bounds, in_3d, lengths
from shapewave.geometry.flow import BORDER, FlowStep, steepest, taps
from shapewave.runtime.compiling import kernel

CONTRACTION = 0.9  # the bound on a step's derivative
REPEATS = 4  # of one step, at most; what they leave undone waits for the next
ITERATIONS = 8  # of conjugate gradients
MOST_NODES = 1 << 19
COARSEST, FINEST = 1.6, 0.025  # lattice spacings, in RMS radii
FOLLOWING_STEPS, FOLLOWING_RIDGE = 8, 0.02  # at each spacing


def spacings(coarsest: float, finest: float) -> list[float]:
    """Those of the halvings of `COARSEST` that lie in a range."""
    return [x for x in COARSEST / 2.0 ** np.arange(8) if max(finest, FINEST) <= x <= coarsest]


def yielding(
    points: Floats, springs: Floats, forces: Floats, spacing: float, ridge: float, dim: int
) -> FlowStep:
    """The step for the least Σ (u·springs·u/2 − forces·u) over points (n, 3), plus a ridge on the nodes."""
    low, high = bounds(points)
    while (
        np.prod(sizes := np.where(np.arange(3) < dim, (high - low) // spacing + 2 * BORDER + 4, 1))
        > MOST_NODES
    ):
        spacing *= 1.25
    corner, shifts = low - (BORDER + 1) * spacing, np.zeros((*sizes.astype(int), 3))
    rows, weights, nodes = _touched((points - corner) / spacing, shifts.shape)
    shifts.reshape(-1, 3)[nodes] = _solved(rows, weights, len(nodes), springs, forces, ridge)
    needed = steepest(shifts) / (CONTRACTION * spacing)
    repeats = int(np.clip(np.ceil(needed), 1, REPEATS))
    return FlowStep(corner, spacing, shifts / max(needed, repeats), repeats)


def following(points: Floats, images: Floats, tolerance: float, finest: float = 0.0) -> list[FlowStep]:
    """Steps, from coarse to fine, that take points (n, d) to within a tolerance of their images."""
    dim, points, images, steps = points.shape[1], in_3d(points), in_3d(images), list[FlowStep]()
    springs = np.tile(np.eye(3), (len(points), 1, 1))
    for spacing in np.repeat(spacings(COARSEST, finest), FOLLOWING_STEPS):
        if lengths(images - points).max() < tolerance:
            break
        steps.append(yielding(points, springs, images - points, spacing, FOLLOWING_RIDGE, dim))
        steps[-1].advance(points, np.empty((0, 3, 3)))
    return steps


@kernel
def _touched(places: Floats, shape: tuple[int, ...]) -> tuple[Ints, Floats, Ints]:
    """Each point's nodes and their weights, where the nodes that any point touches are numbered; and those nodes."""
    layers = min(3, shape[2])
    rows, weights = np.empty((len(places), 9 * layers), np.int64), np.empty((len(places), 9 * layers))
    numbers = np.full(shape[0] * shape[1] * shape[2], -1, np.int32)
    nodes, count = np.empty(rows.size, np.int64), 0
    for p in range(len(places)):
        (i, wx, _), (j, wy, _) = taps(places[p, 0], shape[0]), taps(places[p, 1], shape[1])
        k, wz, _ = taps(places[p, 2], shape[2])
        for tap in range(9 * layers):
            a, b, c = tap % 3, tap // 3 % 3, tap // 9
            node = ((i + a) * shape[1] + j + b) * shape[2] + k + c
            if numbers[node] < 0:
                numbers[node], nodes[count], count = count, node, count + 1
            rows[p, tap], weights[p, tap] = numbers[node], wx[a] * wy[b] * wz[c]
    return rows, weights, nodes[:count]


@kernel
def _solved(rows: Ints, weights: Floats, count: int, springs: Floats, forces: Floats, ridge: float) -> Floats:
    """By conjugate gradients, with the diagonal for a preconditioner. The ridge is a share of that one's mean."""
    residual, diagonal = np.zeros((count, 3)), np.zeros((count, 1))
    for p in range(len(rows)):
        for tap in range(rows.shape[1]):
            row, weight = rows[p, tap], weights[p, tap]
            diagonal[row, 0] += weight * weight * (springs[p, 0, 0] + springs[p, 1, 1] + springs[p, 2, 2]) / 3
            for axis in range(3):
                residual[row, axis] += weight * forces[p, axis]
    ridge = ridge * diagonal.mean() + 1e-300
    diagonal += ridge
    found, way = np.zeros_like(residual), residual / diagonal
    size = (residual * way).sum()
    for _ in range(ITERATIONS):
        if size < 1e-200:
            break
        pushed = ridge * way
        for p in range(len(rows)):
            x = y = z = 0.0
            for tap in range(rows.shape[1]):
                at, weight = np.uint64(rows[p, tap]), weights[p, tap]
                x, y, z = x + weight * way[at, 0], y + weight * way[at, 1], z + weight * way[at, 2]
            u = springs[p, 0, 0] * x + springs[p, 0, 1] * y + springs[p, 0, 2] * z
            v = springs[p, 1, 0] * x + springs[p, 1, 1] * y + springs[p, 1, 2] * z
            w = springs[p, 2, 0] * x + springs[p, 2, 1] * y + springs[p, 2, 2] * z
            for tap in range(rows.shape[1]):
                at, weight = np.uint64(rows[p, tap]), weights[p, tap]
                pushed[at, 0] += weight * u
                pushed[at, 1] += weight * v
                pushed[at, 2] += weight * w
        rate = size / (way * pushed).sum()
        found += rate * way
        residual -= rate * pushed
        before, size = size, (residual * residual / diagonal).sum()
        way = residual / diagonal + size / before * way
    return found
