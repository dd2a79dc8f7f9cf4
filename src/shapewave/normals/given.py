"""Given normals that are inward, or mixed in and out. The rest are kept."""

import numpy as np

from shapewave.arrays import Arrays, Floats, Ints, in_3d
from shapewave.normals.local_geometry import LocalGeometry, reach
from shapewave.normals.nesting import linked, openings, outward_signs
from shapewave.normals.signs import solve_signs
from shapewave.runtime.compiling import kernel
from shapewave.runtime.vectors import dot, minus, vector
from shapewave.spatial.cloud import Cloud
from shapewave.spatial.connectivity import label_parts

OPPOSED = -0.7  # cosine
# The share of a point's neighbours that are opposed beside it, and their weight against those that agree.
SEAM = 0.3
WALL = 0.1  # the weight of those that are opposed behind it, which agree
CLOSED = {2: 0.1, 3: 0.04}  # opening that uneven sampling gives a closed part
CLEAR = 0.5  # mean of a part's signs towards the sensors


def given_signs(cloud: Cloud, normals: Floats, facing: Floats) -> Floats:
    """−1 for the normals that their own neighbours contradict, and for whole parts that are inside out.

    `facing` (n,) is each normal's sign towards its sensor, or 0. A part is inside out if it clearly faces away
    from them or, where they say nothing, if it is closed and faces into the solid.
    """
    local, signs = LocalGeometry.of(cloud, normals), np.ones(len(cloud))
    if (local.opposed > SEAM).any():
        signs, parts = _agreeing(cloud, normals, local)
        normals = normals * signs[:, None]
        local = LocalGeometry.of(cloud, normals) if (signs < 0).any() else local
    else:
        parts = label_parts(cloud.neighbours, np.ones(len(cloud), bool))
    towards = (np.bincount(parts, signs * facing) / np.bincount(parts).clip(1))[parts]
    flips, parts = linked(cloud, normals, local.areas, parts)
    normals = normals * flips[:, None]
    closed = openings(parts, normals, local.areas) < CLOSED[cloud.dim]
    outward = np.where(
        closed[parts], flips * outward_signs(cloud, normals, local.areas, parts, closed)[parts], 1
    )
    return np.asarray(signs * np.where(np.abs(towards) > CLEAR, np.sign(towards), outward))


def _agreeing(cloud: Cloud, normals: Floats, local: LocalGeometry) -> tuple[Floats, Ints]:
    """Signs that agree on each connected part and keep most of it as it is, and each point's part."""
    cosines, depths = np.zeros(cloud.neighbours.shape, np.float32), np.empty(len(cloud))
    cloud.run(_compare, (cloud.xyz, in_3d(normals), cloud.neighbours), (cosines, depths), label="coupling")
    # On the two sides of a wall, the opposed neighbours lie behind; on one sheet they lie level.
    level = np.abs(cloud.regions.mean(depths)) <= cloud.regions.mean(
        local.behind * (np.sqrt(local.scatter) / 2 + 1e-4 * cloud.radii)
    )
    weights = np.where(level, SEAM, -WALL).astype(np.float32)
    signs, parts = solve_signs(
        cloud, np.where(cosines > 0, cosines, weights[:, None] * cosines), np.zeros(len(cloud))
    )
    return signs * np.where(np.bincount(parts, signs) < 0, -1, 1)[parts], parts


@kernel
def _compare(graph: Arrays, out: Arrays, start: int, stop: int) -> None:
    """Write weighted cosines to the neighbours, and the weighted depth of those that are opposed."""
    (points, normals, neighbours), (cosines, depths) = graph, out
    for i in range(start, stop):
        limit, n = reach(points, normals, neighbours, i), vector(normals, i)
        total, depth = 1e-300, 0.0
        for k in range(1, neighbours.shape[1]):
            j = neighbours[i, k]
            d, m = minus(vector(points, j), vector(points, i)), vector(normals, j)
            weight, cosine = 1 - dot(d, d) / limit, dot(n, m)
            opposed = cosine < OPPOSED
            cosines[i, k] = weight * (cosine if opposed else (1 + cosine) / 2)
            total, depth = total + weight, depth + weight * opposed * (dot(d, m) - dot(d, n)) / 2
        depths[i] = depth / total
