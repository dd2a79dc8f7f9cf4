"""Layer potentials of a few thousand points at those same points, fast enough to iterate on."""

import numpy as np

from shapewave.arrays import Array, Arrays, Floats
from shapewave.runtime.compiling import kernel
from shapewave.runtime.lanes import WIDTH, load, root, store

FAR = 1.3  # times the sum of two groups' radii


class Potentials:
    """For points (n, 3) of about unit extent, in a tree's order. A far group of WIDTH acts as one source."""

    def __init__(self, points: Floats, dim: int) -> None:
        self.count, self.dim = len(points), dim
        groups = np.pad(points, ((0, -len(points) % WIDTH), (0, 0)), "edge").reshape(-1, WIDTH, 3)
        centres = groups.mean(axis=1)
        radii = np.sqrt(((groups - centres[:, None]) ** 2).sum(axis=2).max(axis=1))
        self.near = ((centres - centres[:, None]) ** 2).sum(axis=2) <= (FAR * (radii + radii[:, None])) ** 2
        self.lanes = np.ascontiguousarray(groups.transpose(0, 2, 1), np.float32).reshape(-1, WIDTH)
        self.places = np.concatenate([groups, centres[:, None]], axis=1).astype(np.float32)

    def __call__(self, dipoles: Floats, charges: Floats, blurs: Floats) -> tuple[Floats, Floats, Floats]:
        """The dipoles' winding number and its descent, and the gradient of Σ charge·winding by each dipole."""
        sources = np.zeros((len(self.near) * WIDTH, 5), np.float32)
        sources[: self.count] = np.column_stack([dipoles, charges, blurs**2])
        sources[self.count :, 4] = 1
        out = np.empty((len(self.near) * 7, WIDTH), np.float32)
        _sum_potentials((self.lanes, self.places, self.near), sources, self.dim, out)
        sums = out.reshape(-1, 7, WIDTH).transpose(0, 2, 1).reshape(-1, 7)[: self.count].astype(np.float64)
        sums /= 2 * np.pi * (self.dim - 1)
        return sums[:, 0], sums[:, 1:4], sums[:, 4:]


@kernel
def _sum_potentials(geometry: Arrays, sources: Array, dim: int, out: Array) -> None:
    lanes, places, near = geometry
    table = np.zeros((len(near), WIDTH + 1, 5), np.float32)
    for row in range(len(sources)):
        for column in range(5):
            table[row // WIDTH, row % WIDTH, column] = sources[row, column]
            table[row // WIDTH, WIDTH, column] += sources[row, column] / (WIDTH if column == 4 else 1)
    for group in range(len(near)):
        x, y, z = load(lanes, 3 * group), load(lanes, 3 * group + 1), load(lanes, 3 * group + 2)
        winding = gx = gy = gz = hx = hy = hz = x * 0
        for other in range(len(near)):
            for k in range(0 if near[group, other] else WIDTH, WIDTH + (not near[group, other])):
                rx, ry, rz = places[other, k, 0] - x, places[other, k, 1] - y, places[other, k, 2] - z
                mx, my, mz = table[other, k, 0], table[other, k, 1], table[other, k, 2]
                inverse = 1 / (rx * rx + ry * ry + rz * rz + table[other, k, 4])
                falloff = inverse * root(inverse) if dim == 3 else inverse
                term, pull = (rx * mx + ry * my + rz * mz) * falloff, falloff * table[other, k, 3]
                radial = term * inverse * dim
                winding = winding + term
                gx, gy, gz = (
                    gx + falloff * mx - radial * rx,
                    gy + falloff * my - radial * ry,
                    gz + falloff * mz - radial * rz,
                )
                hx, hy, hz = hx - pull * rx, hy - pull * ry, hz - pull * rz
        for column, total in enumerate((winding, gx, gy, gz, hx, hy, hz)):
            store(out, 7 * group + column, total)
