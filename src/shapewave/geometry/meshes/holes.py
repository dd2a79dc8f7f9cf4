"""Patches of least area over a mesh's holes (Barequet and Sharir 1995)."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from shapewave.arrays import Bools, Floats, Ints, distinct, lengths, longest_side, unit
from shapewave.geometry.meshes.sections import plane_axes
from shapewave.geometry.meshes.topology import border_edges, edge_keys, half_edges
from shapewave.runtime.compiling import kernel
from shapewave.runtime.vectors import cross, dot, minus, vector
from shapewave.spatial.connectivity import chains_of, label_parts

MOST_CORNERS = 200  # of a loop that is solved whole, at a cost of their cube
CRACK = 1e-6  # of the size: border vertices this near are one
LEVEL = 0.02  # of a loop's radius: how far out of its plane a loop inside it may lie
CHORD_COST = 1e-3  # a squared length's, against an area: among equal patches, prefer short edges


def across_cracks(vertices: Floats, faces: Ints) -> Ints:
    """The faces, with border vertices that differ only by rounding made one."""
    from scipy.spatial import KDTree

    rows = distinct(border_edges(faces))
    pairs = KDTree(vertices[rows]).query_pairs(CRACK * longest_side(vertices), output_type="ndarray")
    groups = label_parts(pairs.astype(np.int32), np.ones(len(rows), bool))
    partners = np.arange(len(vertices))
    partners[rows] = rows[np.unique(groups, return_index=True)[1][groups]]
    faces = partners[faces]
    return faces.compress((faces != faces[:, [1, 2, 0]]).all(axis=1), axis=0)


def patches(vertices: Floats, faces: Ints) -> Ints:
    """Triangles over the mesh's own vertices that close it."""
    border = border_edges(faces)
    on_rim = np.bincount(border.ravel(), minlength=len(vertices)) > 0
    tails, heads = half_edges(faces)
    taken = np.sort(edge_keys(tails, heads)[on_rim[tails] & on_rim[heads]])

    def is_edge(one: Ints, other: Ints) -> Bools:
        chords = edge_keys(one, other)
        return np.asarray(taken.take(np.searchsorted(taken, chords), mode="clip") == chords)

    loops = [loop for chain in chains_of(border, vertices) for loop in _simple_loops(chain[::-1])]
    loops, pieces = _annuli(vertices, loops)
    while loops:
        loop = loops.pop()
        if len(loop) > MOST_CORNERS:  # span some of its corners, and then the bays that this leaves
            kept = np.linspace(0, len(loop), MOST_CORNERS // 2 + 1).astype(int)
            while (ears := is_edge(loop[kept[:-1]], np.roll(loop[kept[:-1]], -1))).any() and len(kept) > 4:
                kept = np.delete(kept, max(1, int(ears.argmax())))
            loops += [loop[np.arange(a, b + 1) % len(loop)] for a, b in pairwise(kept)]
            loop = loop[kept[:-1]]
        if len(loop) > 2:
            pieces.append(loop[_least_area(vertices[loop], is_edge(loop[:, None], loop))])
    return np.vstack([faces[:0], *pieces])


def _annuli(vertices: Floats, loops: list[Ints]) -> tuple[list[Ints], list[Ints]]:
    """The loops that stand alone, and a patch for each that has others inside it in its plane, facing back."""
    if len(loops) < 2:
        return loops, []
    import shapely
    from manifold3d import triangulate
    from scipy.spatial import KDTree

    centres = np.array([vertices[loop].mean(axis=0) for loop in loops])
    spokes = [vertices[loop] - centre for loop, centre in zip(loops, centres, strict=True)]
    vectors = np.array([np.cross(spoke, np.roll(spoke, -1, axis=0)).sum(axis=0) for spoke in spokes])
    normals, radii = unit(vectors), np.array([lengths(spoke).max() for spoke in spokes])
    alone, pieces, tree = np.ones(len(loops), bool), [], KDTree(centres)
    for outer in np.argsort(-lengths(vectors), kind="stable"):
        near = np.array(tree.query_ball_point(centres[outer], radii[outer], return_sorted=True))
        near = near[alone[near] & alone[outer] & (normals[near] @ normals[outer] < -0.5)]
        if not len(near):
            continue
        axes = np.vstack([plane_axes(normals[outer]), normals[outer]])
        rim, *others = ((vertices[loops[row]] - centres[outer]) @ axes.T for row in [outer, *near])
        region, depth = shapely.Polygon(rim[:, :2]), np.abs(rim[:, 2]).max() + LEVEL * radii[outer]
        inner = {
            row: ring
            for row, ring in zip(near, others, strict=True)
            if np.abs(ring[:, 2]).max() < depth and shapely.contains_xy(region, ring[:, :2]).all()
        }
        flat = [np.ascontiguousarray(ring[:, :2]) for ring in [rim, *inner.values()]]
        if inner and shapely.Polygon(flat[0], flat[1:]).is_valid:
            alone[[outer, *inner]] = False
            pieces.append(np.concatenate([loops[row] for row in [outer, *inner]])[triangulate(flat)])
    return [loop for loop, single in zip(loops, alone, strict=True) if single], pieces


def _simple_loops(walk: Ints) -> Iterator[Ints]:
    """A closed walk, cut wherever it comes back to a vertex. Holes that touch at a corner are two holes."""
    path: dict[int, None] = {}
    for vertex in walk.tolist():
        if vertex in path:
            loop = [path.popitem()[0]]
            while loop[-1] != vertex:
                loop.append(path.popitem()[0])
            yield np.array(loop[::-1])
        path[vertex] = None


@kernel
def _least_area(corners: Floats, barred: Bools) -> Ints:
    """A polygon's triangles, by dynamic programming. `barred` chords would double an edge, so they come last."""
    count, girth = len(corners), 0.0
    for i in range(1, count):
        edge = minus(vector(corners, i), vector(corners, i - 1))
        girth += np.sqrt(dot(edge, edge))
    costs, tips = np.zeros((count, count)), np.zeros((count, count), np.int64)
    for span in range(2, count):
        for i in range(count - span):
            j, least = i + span, np.inf
            chord = minus(vector(corners, j), vector(corners, i))
            for k in range(i + 1, j):
                normal = cross(chord, minus(vector(corners, k), vector(corners, i)))
                cost = costs[i, k] + costs[k, j] + np.sqrt(dot(normal, normal))
                if cost < least:
                    least, tips[i, j] = cost, k
            costs[i, j] = least + CHORD_COST * dot(chord, chord) + barred[i, j] * girth**2
    triangles, found = np.zeros((count - 2, 3), np.int64), 1
    triangles[0, 2] = count - 1
    for row in range(count - 2):
        i, j = triangles[row, 0], triangles[row, 2]
        triangles[row, 1] = tips[i, j]
        for first, last in ((i, tips[i, j]), (tips[i, j], j)):
            if last - first > 1:
                triangles[found, 0], triangles[found, 2] = first, last
                found += 1
    return triangles
