"""The regions that polylines enclose, as shapely geometries."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import shapely

from shapewave.arrays import Floats, Ints
from shapewave.errors import InputError
from shapewave.geometry.outlines.polylines import signed_area
from shapewave.spatial.containment import nesting, ring_windings

MAX_CROSSINGS = 100_000
SAME_VERTEX = 3e-5  # of the size of all the lines


def filled(polylines: Sequence[Floats], *, even_odd: bool) -> Any:
    """What a path covers by the even-odd or the nonzero rule. Open polylines are closed by a straight line."""
    loops = [np.vstack([line, line[0]]) for line in polylines if len(line) > 2]
    if len(loops) == 1 and (polygon := shapely.Polygon(loops[0])).is_valid:
        return polygon
    faces, windings = _arrangement(loops, lambda _, winding: winding)
    return united(faces[(windings % 2 if even_odd else windings) != 0])


def enclosed(rings: Sequence[Floats]) -> Any:
    """Where more counter-clockwise rings cover the plane than clockwise ones. Every lobe of a ring counts."""
    faces, depths = _arrangement(
        [np.vstack([ring, ring[0]]) for ring in rings],
        lambda loop, winding: (winding != 0) * (1 if signed_area(loop) >= 0 else -1),
    )
    return united(faces[depths > 0])


def rings_of(region: Any) -> list[Floats]:
    """With the inside on their left."""
    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(region)))
    return [shapely.get_coordinates(ring)[:-1] for ring in rings if not ring.is_empty]


def _arrangement(loops: list[Floats], count: Callable[[Floats, Ints], Ints]) -> tuple[Any, Ints]:
    """The faces that loops cut the plane into, and for each the sum of `count(loop, winding number)`."""
    _check_crossings(loops)
    lines = [shapely.LineString(loop) for loop in loops]
    faces = shapely.get_parts(shapely.polygonize([shapely.union_all(lines)]))
    probes = shapely.point_on_surface(faces)
    places, tree = shapely.get_coordinates(probes), shapely.STRtree(probes)
    sums = np.zeros(len(faces), dtype=np.int64)
    for loop, line in zip(loops, lines, strict=True):
        boxed = tree.query(line)
        sums[boxed] += count(loop, ring_windings(loop, places[boxed]))
    return faces, sums


def nested(regions: Sequence[Any]) -> Any:
    """Outlines with no fill: one inside another is a hole in it, and those that cross are merged."""
    distinct = np.array(list(dict.fromkeys(shapely.normalize(regions))), dtype=object)
    corners = list(shapely.bounds(distinct).reshape(-1, 2, 2))
    depths = nesting(
        corners, lambda outer, others: shapely.contains_properly(distinct[outer], distinct[others])
    )[0]
    order = np.argsort(depths, kind="stable")
    return layered(distinct[order], depths[order] % 2 == 1)


def layered(regions: Any, erases: Any) -> Any:
    """Regions laid down in order, of which some rub out what lies under them."""
    regions, erases = np.array(regions, dtype=object), np.array(erases, dtype=bool)
    erasers = np.flatnonzero(erases)
    tree = shapely.STRtree(regions[erasers])
    kept = []
    for index in np.flatnonzero(~erases):
        near = erasers[tree.query(regions[index])]
        above = regions[near[near > index]]
        kept.append(regions[index].difference(shapely.union_all(above)) if len(above) else regions[index])
    return united(kept)


def united(regions: Any) -> Any:
    """One MultiPolygon, without the lines and points that are left where regions only touch."""
    parts = shapely.get_parts(shapely.union_all(regions))
    return shapely.MultiPolygon(list(parts[shapely.area(parts) > 0]))


def stitched(lines: Any) -> Any:
    """Open lines joined end to end. CAD draws an outline in pieces, some twice, and rounds each on its own."""
    if len(lines) < 2:
        return shapely.MultiLineString(list(lines))
    from scipy.spatial import KDTree

    points, owners = shapely.get_coordinates(lines, return_index=True)
    reach = SAME_VERTEX * np.ptp(points, axis=0).max()
    distinct, firsts, rows = np.unique(points, axis=0, return_index=True, return_inverse=True)
    distances, near = KDTree(distinct).query(distinct, k=8, distance_upper_bound=reach)
    near = firsts[np.where(np.isfinite(distances), near, near[:, :1])]
    leaders = np.where(owners[near] != owners[firsts, None], near, firsts[:, None]).min(axis=1)
    leaders = np.minimum(leaders, firsts)[rows]
    edges = np.stack([leaders[:-1], leaders[1:]], axis=1)[owners[:-1] == owners[1:]]
    edges = np.unique(np.sort(edges[edges[:, 0] != edges[:, 1]]), axis=0)
    return shapely.line_merge(shapely.multilinestrings(shapely.linestrings(points[edges])))


def _check_crossings(loops: list[Floats]) -> None:
    """A scribble of n strokes can have n² faces, so count before cutting it up."""
    if not loops:
        return
    edges = shapely.linestrings(np.concatenate([np.stack([loop[:-1], loop[1:]], axis=1) for loop in loops]))
    tree, count = shapely.STRtree(edges), 0
    for block in np.array_split(edges, 1 + len(edges) // 64):
        count += tree.query(block, predicate="crosses").shape[1]
        if count > 2 * MAX_CROSSINGS:
            raise InputError(f"a path crosses itself more than the limit of {MAX_CROSSINGS:,} times")
