"""Sums over atoms on tiles of a grid. An atom is a product of one factor an axis, so a cell costs a product."""

import numpy as np

from shapewave.arrays import Arrays, Complexes, Floats
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.elementary import exponentiate
from shapewave.runtime.vectors import Point, along
from shapewave.spatial.tree import LEAF, STACK
from shapewave.wave.backends.cpu.formula import log_atom
from shapewave.wave.backends.cpu.layout import Atom, atom_of, in_reach, leaves_in_reach


@kernel
def sum_on_tiles(nodes: Floats, leaves: Floats, axes: Floats, floor: float, out: Complexes) -> None:
    """Write ψ to out (tiles, nx, ny, nz), leaving out terms under exp(floor).

    A row of `axes` holds a tile's nx, then ny, then nz coordinates, each run ascending.
    """
    tiles, nx, ny, nz = out.shape
    width = nx + ny + nz
    stack, found = np.empty(STACK, np.int64), np.empty(len(leaves), np.int64)
    real, imag = np.empty(LEAF * width), np.empty(LEAF * width)  # the factors of one leaf's atoms
    plane_real, plane_imag = np.empty(ny * nz), np.empty(ny * nz)
    sum_real, sum_imag = np.empty((nx, ny * nz)), np.empty((nx, ny * nz))
    threshold = np.exp(2 * floor)
    for tile in range(tiles):
        ticks = axes[tile]
        low, high = _corners(ticks, nx, ny)
        sum_real[:], sum_imag[:] = 0.0, 0.0
        for place in range(leaves_in_reach(nodes, low, high, 0.0, floor, stack, found)):
            leaf, count = leaves[found[place]], 0
            for slot in range(LEAF):
                at = count * width
                count += _factors(atom_of(leaf, slot), ticks, nx, ny, floor, real[at:], imag[at:])
            exponentiate(real, imag, count * width, 0.0)
            for at in range(0, count * width, width):
                _outer(real[at + nx :], imag[at + nx :], ny, nz, plane_real, plane_imag)
                for i in range(nx):
                    a, b = real[at + i], imag[at + i]
                    if a * a + b * b > threshold:
                        _add_multiple(a, b, plane_real, plane_imag, sum_real[i], sum_imag[i])
        cells = out[tile].reshape(nx, ny * nz)
        for i in range(nx):
            for j in range(ny * nz):
                cells[i, j] = complex(sum_real[i, j], sum_imag[i, j])


@kernel
def sum_tile_moments(
    atoms: Arrays, axes: Floats, weights: Floats, floor: float, out: Complexes, start: int, stop: int
) -> None:
    """The adjoint: add to out (atoms, 5) the moments of 1, x − μ and |x − μ|² of some leaves' atoms.

    `weights` (tiles, 2, nx, ny, nz) are real and imaginary parts.
    """
    nodes, leaves = atoms
    tiles, _, nx, ny, nz = weights.shape
    planes, width = weights.reshape(tiles, 2, nx, ny * nz), nx + ny + nz
    real, imag = np.empty(width), np.empty(width)
    plane_real, plane_imag = np.empty(ny * nz), np.empty(ny * nz)
    sum_real, sum_imag = np.empty(ny * nz), np.empty(ny * nz)
    ys, zs, threshold = np.empty(ny * nz), np.empty(ny * nz), np.exp(2 * floor)
    for tile in range(tiles):
        ticks = axes[tile]
        low, high = _corners(ticks, nx, ny)
        for j in range(ny * nz):
            ys[j], zs[j] = ticks[nx + j // nz], ticks[nx + ny + j % nz]
        for leaf in range(start, stop):
            for slot in range(LEAF if in_reach(nodes, len(nodes) // 2 + leaf, low, high, 0.0, floor) else 0):
                atom, moments = atom_of(leaves[leaf], slot), out[leaf * LEAF + slot]
                if not _factors(atom, ticks, nx, ny, floor, real, imag):
                    continue
                exponentiate(real, imag, width, 0.0)
                _outer(real[nx:], imag[nx:], ny, nz, plane_real, plane_imag)
                sum_real[:], sum_imag[:] = 0.0, 0.0
                for i in range(nx):  # sums over y and z give the moments of x, and the other way round
                    a, b, x = real[i], imag[i], ticks[i] - atom.centre[0]
                    if a * a + b * b > threshold:
                        row_real, row_imag = planes[tile, 0, i], planes[tile, 1, i]
                        _add_multiple(a, b, row_real, row_imag, sum_real, sum_imag)
                        term = complex(a, b) * _product(row_real, row_imag, plane_real, plane_imag)
                        moments[0] += term
                        moments[1] += term * x
                        moments[4] += term * (x * x)
                _add_plane_moments(atom, ys, zs, sum_real, sum_imag, plane_real, plane_imag, moments)


@inline
def _corners(ticks: Floats, nx: int, ny: int) -> tuple[Point, Point]:
    return (ticks[0], ticks[nx], ticks[nx + ny]), (ticks[nx - 1], ticks[nx + ny - 1], ticks[-1])


@inline
def _factors(atom: Atom, ticks: Floats, nx: int, ny: int, floor: float, real: Floats, imag: Floats) -> bool:
    """Whether an atom reaches a tile. If so, write the logarithms of its factors."""
    low, high = _corners(ticks, nx, ny)
    dy, dz = _gap(atom, 1, low, high), _gap(atom, 2, low, high)
    if atom.log_size - _gap(atom, 0, low, high) - dy - dz <= floor:
        return False
    # The first factor takes the amplitude and the other two's decay, so it bounds its plane.
    _factor(atom, 0, ticks[:nx], atom.log_size - dy - dz, atom.angle, real, imag)
    _factor(atom, 1, ticks[nx : nx + ny], dy, 0.0, real[nx:], imag[nx:])
    _factor(atom, 2, ticks[nx + ny :], dz, 0.0, real[nx + ny :], imag[nx + ny :])
    return True


@inline
def _gap(atom: Atom, axis: int, low: Point, high: Point) -> float:
    gap = max(low[axis] - atom.centre[axis], atom.centre[axis] - high[axis], 0.0)
    return gap * gap * atom.rate


@inline
def _factor(
    atom: Atom, axis: int, ticks: Floats, size: float, angle: float, real: Floats, imag: Floats
) -> None:
    centre, kappa = atom.centre[axis], (atom.kappa[axis], 0.0, 0.0)
    for i in range(len(ticks)):
        decay, phase = log_atom((ticks[i] - centre, 0.0, 0.0), atom.rate, kappa, False)
        real[i], imag[i] = size + decay, angle + phase


@inline
def _outer(real: Floats, imag: Floats, ny: int, nz: int, out_real: Floats, out_imag: Floats) -> None:
    y_real, y_imag, z_real, z_imag = real, imag, real[ny:], imag[ny:]
    if nz == 1:  # the same numbers, with the long loop inside
        y_real, y_imag, z_real, z_imag, ny, nz = z_real, z_imag, real, imag, 1, ny
    for j in range(ny):
        a, b, row_real, row_imag = y_real[j], y_imag[j], out_real[j * nz :], out_imag[j * nz :]
        for k in range(nz):
            row_real[k], row_imag[k] = a * z_real[k] - b * z_imag[k], a * z_imag[k] + b * z_real[k]


@inline
def _add_multiple(a: float, b: float, real: Floats, imag: Floats, out_real: Floats, out_imag: Floats) -> None:
    for j in range(len(real)):
        x, y = real[j], imag[j]
        out_real[j] += a * x - b * y
        out_imag[j] += a * y + b * x


@inline
def _product(real: Floats, imag: Floats, other_real: Floats, other_imag: Floats) -> complex:
    a = b = 0.0
    for j in range(len(real)):
        a += real[j] * other_real[j] - imag[j] * other_imag[j]
        b += real[j] * other_imag[j] + imag[j] * other_real[j]
    return complex(a, b)


@inline
def _add_plane_moments(
    atom: Atom,
    ys: Floats,
    zs: Floats,
    real: Floats,
    imag: Floats,
    plane_real: Floats,
    plane_imag: Floats,
    out: Complexes,
) -> None:
    re = im = (0.0, 0.0, 0.0)
    for j in range(len(real)):
        y, z = ys[j] - atom.centre[1], zs[j] - atom.centre[2]
        re = along(re, real[j] * plane_real[j] - imag[j] * plane_imag[j], (y, z, y * y + z * z))
        im = along(im, real[j] * plane_imag[j] + imag[j] * plane_real[j], (y, z, y * y + z * z))
    for k in range(3):
        out[2 + k] += complex(re[k], im[k])
