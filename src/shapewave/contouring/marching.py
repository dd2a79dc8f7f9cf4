"""Dual marching cubes (Schaefer and Warren 2004): the zero set as segments in 2D, and as triangles in 3D.

Each face of a cell is cut by one rule that both cells beside it share, with the asymptotic decider (Nielson and
Hamann 1991), and the cuts are chained into polygons. That makes the mesh an oriented manifold, whatever the signs
and the sizes of the cells.
"""

import numpy as np

from shapewave.arrays import Array, Arrays, Floats, Ints
from shapewave.contouring.octree import LEVEL, sample_position
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.vectors import along, dot, minus, vector

# Each face's corners, counter-clockwise from outside. The first face is the whole of a 2D cell.
FACES = np.array([[4, 5, 7, 6], [0, 2, 3, 1], [1, 3, 7, 5], [0, 4, 6, 2], [2, 6, 7, 3], [0, 1, 5, 4]])
NONE = -1


@kernel
def march(grid: Arrays, cells: Array, dim: int, out: Arrays, count: int) -> tuple[int, Array]:
    """Append to the first `count` vertices (x, y, z, support). Returns their new count, and simplices (m, dim).

    `heads` (one for 8 samples) and `links` (key, next) find the vertices that earlier cells made.
    """
    (blocks, values, supports), (heads, links, vertices) = grid, out
    simplices, emitted = np.empty((12 * len(cells), dim), np.int32), 0
    following, loop, starts = np.full(64, NONE), np.empty(12, np.int64), np.empty(24, np.int64)
    for row in range(len(cells)):
        cell = cells[row]
        cuts, plain = _cut_faces(blocks, values, cell, dim, following, starts)
        for cut in range(cuts):
            edge, size = starts[cut], 0
            while edge != NONE and (following[edge] != NONE or dim == 2):
                corner, step = edge >> 3, (edge >> 3) ^ (edge & 7)
                low, high = cell[corner & ~step], cell[corner | step]
                # An edge is known by the smaller of its two cells, and the face of that which it crosses.
                key = (
                    8 * high + 4 if _level(blocks, high, dim) > _level(blocks, low, dim) else 8 * low
                ) + step // 2
                vertex = heads[key >> 6]
                while vertex != NONE and links[vertex, 0] != key & 63:
                    vertex = links[vertex, 1]
                if vertex == NONE:
                    vertex, count = count, count + 1
                    links[vertex, 0], links[vertex, 1], heads[key >> 6] = key & 63, heads[key >> 6], vertex
                    _locate(blocks, values, supports, low, high, dim, vertices[vertex])
                if size == 0 or (vertex != loop[size - 1] and vertex != loop[0]):
                    loop[size], size = vertex, size + 1
                following[edge], edge = NONE, following[edge]
            if dim == 2:
                if size == 2:
                    simplices[emitted, 0], simplices[emitted, 1] = loop[0], loop[1]
                    emitted += 1
            elif size == 3 or (size > 3 and plain):
                first = int(size == 4 and _gap(vertices, loop[1], loop[3]) < _gap(vertices, loop[0], loop[2]))
                for i in range(first + 1, first + size - 1):
                    emitted = _emit(
                        simplices, emitted, loop[first], loop[i + 1 if i + 1 < size else 0], loop[i]
                    )
            elif size > 3:  # a diagonal could repeat an edge of the next cell, so fan out from the middle
                for axis in range(4):
                    vertices[count, axis] = 0.0
                    for i in range(size):
                        vertices[count, axis] += vertices[loop[i], axis] / size
                for i in range(size):
                    emitted = _emit(simplices, emitted, count, loop[(i + 1) % size], loop[i])
                count += 1
    return count, simplices[:emitted].copy()


@inline
def _cut_faces(
    blocks: Ints, values: Array, cell: Array, dim: int, following: Ints, starts: Ints
) -> tuple[int, bool]:
    """Link the crossed edges, each named 8·(inner corner) + (outer corner), with the inside on the left.

    Returns the number of cuts, and whether the cell is a plain cube with one cut a face at most.
    """
    last = len(cell) - 1
    inner, plain, cuts = 0, True, 0
    for corner in range(len(cell)):
        inner |= (values[cell[corner]] < 0) << corner
        plain &= _level(blocks, cell[corner], dim) == _level(blocks, cell[0], dim)
    for face in range(6 if dim == 3 else 1):
        for side in range(4):
            a, b = FACES[face, side] & last, FACES[face, (side + 1) & 3] & last
            if inner >> a & 1 and not inner >> b & 1:
                c, d = FACES[face, (side + 2) & 3] & last, FACES[face, (side + 3) & 3] & last
                if inner >> c & 1 and not inner >> d & 1:
                    plain = False
                    joined = _joined(blocks, values, cell[a], cell[b], cell[c], cell[d], dim)
                    end = 8 * c + b if joined else 8 * a + d
                else:
                    end = 8 * c + b if inner >> c & 1 else 8 * d + c if inner >> d & 1 else 8 * a + d
                following[8 * a + b], starts[cuts] = end, 8 * a + b
                cuts += 1
    return cuts, plain


@inline
def _joined(blocks: Ints, values: Array, a: int, b: int, c: int, d: int, dim: int) -> bool:
    """Whether the inner corners a and c of a face are joined across it, rather than the outer b and d."""
    inner = max(_level(blocks, a, dim), _level(blocks, c, dim))
    outer = max(_level(blocks, b, dim), _level(blocks, d, dim))
    if inner != outer:  # larger cells meet in a row of such faces, which must all agree
        return inner < outer
    return bool(np.float64(values[a]) * values[c] > np.float64(values[b]) * values[d])


@inline
def _level(blocks: Ints, sample: int, dim: int) -> int:
    return int(blocks[sample >> 3 * dim, LEVEL])


@inline
def _locate(blocks: Ints, values: Array, supports: Array, low: int, high: int, dim: int, out: Floats) -> None:
    # Staying off the samples keeps vertices apart for programs that merge them by position.
    share = min(max(values[low] / (np.float64(values[low]) - values[high]), 1e-3), 1 - 1e-3)
    p, q = sample_position(blocks, low, dim), sample_position(blocks, high, dim)
    out[0], out[1], out[2] = along(p, share, minus(q, p))
    out[3] = (1 - share) * supports[low] + share * supports[high]


@inline
def _gap(places: Floats, a: int, b: int) -> float:
    offset = minus(vector(places, a), vector(places, b))
    return dot(offset, offset)


@inline
def _emit(simplices: Array, count: int, a: int, b: int, c: int) -> int:
    simplices[count, 0], simplices[count, 1], simplices[count, 2] = a, b, c
    return count + 1
