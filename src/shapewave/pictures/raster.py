"""A depth buffer: which triangle or disc is nearest to the eye at each pixel.

Positions are (column, row, height toward the eye), all in pixels. `heights` and `owners` are [row, column].
"""

import math

from shapewave.arrays import Floats, Ints
from shapewave.runtime.compiling import inline, kernel

EDGE = 1e-9  # so that rounding leaves no crack between two triangles
THINNEST = 0.25  # a disc seen edge on keeps this share of its width


@inline
def _covered(low: float, high: float, count: int) -> tuple[int, int]:
    return max(0, math.ceil(low)), min(count, math.floor(high) + 1)


@kernel
def paint_triangles(places: Floats, faces: Ints, heights: Floats, owners: Ints, weights: Floats) -> None:
    """`weights` [row, column, corner] gets each pixel's barycentric coordinates."""
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        x, y = places[a, 0], places[a, 1]
        bx, by, cx, cy = places[b, 0] - x, places[b, 1] - y, places[c, 0] - x, places[c, 1] - y
        area = bx * cy - by * cx
        if not abs(area) > 0:
            continue
        left, right = _covered(x + min(0.0, bx, cx), x + max(0.0, bx, cx), heights.shape[1])
        bottom, top = _covered(y + min(0.0, by, cy), y + max(0.0, by, cy), heights.shape[0])
        for row in range(bottom, top):
            for column in range(left, right):
                v = ((column - x) * cy - (row - y) * cx) / area
                w = ((row - y) * bx - (column - x) * by) / area
                u = 1 - v - w
                height = u * places[a, 2] + v * places[b, 2] + w * places[c, 2]
                if min(u, v, w) >= -EDGE and height > heights[row, column]:
                    heights[row, column], owners[row, column] = height, face
                    weights[row, column, 0], weights[row, column, 1], weights[row, column, 2] = u, v, w


@kernel
def paint_discs(places: Floats, normals: Floats, radius: float, heights: Floats, owners: Ints) -> None:
    """Discs across the normals. A point with no usable normal, or all if `normals` is empty, faces the eye."""
    for point in range(len(places)):
        x, y, z = places[point, 0], places[point, 1], places[point, 2]
        slope_x = slope_y = 0.0
        if len(normals):
            nx, ny, nz = normals[point, 0], normals[point, 1], normals[point, 2]
            length = math.sqrt(nx * nx + ny * ny + nz * nz)
            if 0 < length < math.inf and radius > 1.5:  # a smaller disc, tilted, could miss every pixel
                facing = math.copysign(max(abs(nz), THINNEST * length), nz)
                slope_x, slope_y = -nx / facing, -ny / facing
        left, right = _covered(x - radius, x + radius, heights.shape[1])
        bottom, top = _covered(y - radius, y + radius, heights.shape[0])
        for row in range(bottom, top):
            for column in range(left, right):
                rise = slope_x * (column - x) + slope_y * (row - y)
                squared = (column - x) ** 2 + (row - y) ** 2 + rise**2
                # Slightly domed, so that where discs overlap the nearest centre shows.
                height = z + rise - 0.5 * squared / radius
                if squared <= radius**2 and height > heights[row, column]:
                    heights[row, column], owners[row, column] = height, point
