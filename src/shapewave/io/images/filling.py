"""Where the lines of a grid pass through a closed surface."""

import numpy as np

from shapewave.arrays import Array, Ints
from shapewave.runtime.compiling import inline, kernel

SUBCELLS = 1024  # vertices are whole numbers of these, so that neighbouring triangles agree exactly


@inline
def _side(vertices: Ints, a: int, b: int, y: int, z: int) -> tuple[int, int]:
    """Twice the area from an edge to a line, and its sign once the line is nudged off the edge."""
    dy, dz = vertices[b, 1] - vertices[a, 1], vertices[b, 2] - vertices[a, 2]
    area = dy * (z * SUBCELLS - vertices[a, 2]) - dz * (y * SUBCELLS - vertices[a, 1])
    return area, np.sign(area if area else -dz if dz else dy)


@kernel
def mark_crossings(vertices: Ints, faces: Ints, steps: Array) -> None:
    """Add ±1 to `steps` [iz, iy, ix] at the first cell past each crossing of a line along x."""
    depth, height, width = steps.shape
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ys = vertices[a, 1], vertices[b, 1], vertices[c, 1]
        zs = vertices[a, 2], vertices[b, 2], vertices[c, 2]
        for z in range(max(0, -(-min(zs) // SUBCELLS)), min(depth, max(zs) // SUBCELLS + 1)):
            for y in range(max(0, -(-min(ys) // SUBCELLS)), min(height, max(ys) // SUBCELLS + 1)):
                u, sign = _side(vertices, b, c, y, z)
                v, second = _side(vertices, c, a, y, z)
                w, third = _side(vertices, a, b, y, z)
                if sign and sign == second == third:
                    moment = float(u) * vertices[a, 0] + float(v) * vertices[b, 0] + float(w) * vertices[c, 0]
                    x = max(0, int(np.ceil(moment / (u + v + w) / SUBCELLS)))
                    if x < width:
                        steps[z, y, x] += sign
