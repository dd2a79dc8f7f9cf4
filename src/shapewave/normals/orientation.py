"""Signs that make normals consistent, and then outward."""

import numpy as np

from shapewave.arrays import Array, Bools, Floats, Ints, dots, group_sums, in_3d, inverse_permutation, lengths
from shapewave.normals.local_geometry import LocalGeometry
from shapewave.normals.signs import couple, merge_clusters
from shapewave.spatial.cloud import Cloud
from shapewave.spatial.winding import WindingNumber

NEARLY_CLOSED = 0.25  # the length of a part's mean normal: 0 if it is closed, ½ for half a sphere
LEAST_COUPLING = 0.005
STACKED = 0.5  # the weight of sheets behind one another, beside that of neighbours on one sheet
CONTINUES = 0.03  # a coupling across a gap that only a continuing sheet reaches
PROBES = 2048


def consistent(cloud: Cloud, normals: Floats, noise: float) -> tuple[Floats, Ints, list[Ints]]:
    """The normals with agreeing signs on each connected part, each point's part, and the rounds of merging.

    Clusters merge along their strongest summed coupling, as in Borůvka's spanning tree, so that an uncertain
    place is decided late, by the vote of everything around it.
    """
    couplings = _couplings(cloud, normals, noise, STACKED)
    parts, flips, merges = _merged(
        np.arange(len(cloud) + 1) * couplings.shape[1], cloud.neighbours.ravel(), couplings.ravel()
    )
    normals, few, rows = normals * flips[:, None], cloud, np.arange(len(cloud))
    # Gaps in the sampling leave open pieces, which ever fewer points link across ever wider gaps.
    while parts.any() and len(few) > 2 * cloud.neighbours.shape[1]:
        is_open = _open_parts(parts, normals, cloud.radii ** (cloud.dim - 1))
        if not is_open.any():
            break
        few, chosen = few.downsampled()
        rows = rows[chosen]
        couplings = _couplings(few, normals[rows], noise / 2, 0.0).ravel()
        first, second = parts[rows].repeat(few.neighbours.shape[1]), parts[rows][few.neighbours.ravel()]
        edges = np.flatnonzero(
            (first != second) & (is_open[first] | is_open[second]) & (np.abs(couplings) > CONTINUES)
        )
        edges = edges[np.argsort(first[edges], kind="stable")]
        offsets = np.searchsorted(first[edges], np.arange(len(is_open) + 1))
        merged, flips, more = _merged(offsets, second[edges].astype(np.int32), couplings[edges])
        normals, parts = normals * flips[parts, None], merged[parts]
        merges += more
    return normals, parts, merges


def _couplings(cloud: Cloud, normals: Floats, noise: float, stacked: float) -> Array:
    out = np.empty(cloud.neighbours.shape, np.float32)
    cloud.run(
        couple, (cloud.xyz, in_3d(normals), cloud.neighbours), noise / 2, stacked, out, label="coupling"
    )
    return out


def _open_parts(parts: Ints, normals: Floats, areas: Floats) -> Bools:
    return lengths(group_sums(parts, areas[:, None] * normals)) > NEARLY_CLOSED * np.bincount(parts, areas)


def _merged(offsets: Ints, others: Array, couplings: Array) -> tuple[Ints, Array, list[Ints]]:
    """Each item's part and sign, and each round's labels. A round merges the better coupled half of the clusters."""
    steps = []
    while len(couplings) and np.abs(couplings).max() > LEAST_COUPLING:
        strongest = np.maximum.reduceat(np.abs(couplings), offsets[:-1][np.diff(offsets) > 0])
        least = 0.999 * float(np.median(strongest[strongest > LEAST_COUPLING]))
        labels, signs, offsets, others, couplings = merge_clusters(offsets, others, couplings, least)
        steps.append((labels, signs))
    parts = np.arange(len(offsets) - 1)
    flips = np.ones(len(parts), np.int8)
    for labels, signs in steps[::-1]:
        parts, flips = parts[labels], flips[labels] * signs
    return parts, flips, [labels for labels, _ in steps]


def outward(cloud: Cloud, normals: Floats, parts: Ints, areas: Floats, given: Floats | None = None) -> Floats:
    """Each part facing out of the solid: a closed one by nesting, an open one like its neighbours or as `given`."""
    sizes = np.bincount(parts, areas)
    facing = group_sums(parts, areas[:, None] * normals)
    is_open = _open_parts(parts, normals, areas)
    offsets = cloud.points - (group_sums(parts, areas[:, None] * cloud.points) / sizes[:, None])[parts]
    signs = np.where(np.bincount(parts, areas * dots(offsets, normals)) < 0, -1.0, 1.0)
    if given is not None:
        signs[is_open] = np.where(np.bincount(parts, dots(normals, given))[is_open] < 0, -1, 1)
    elif is_open[sizes.argmax()]:  # the pieces of one scan all face the scanner
        view = signs[sizes.argmax()] * facing[sizes.argmax()]
        signs[is_open] = np.where(facing[is_open] @ view < 0, -1, 1)
    if len(sizes) > 1:
        # With every part enclosing a positive volume, the winding number on one is its depth plus a half.
        winding = WindingNumber(cloud.tree, normals * (signs * ~is_open)[parts, None], areas)
        counts = np.bincount(parts)
        ranks = inverse_permutation(np.argsort(parts, kind="stable"))
        probes = np.flatnonzero(ranks % (1 + counts // 256)[parts] == 0)
        depths = np.bincount(parts[probes], winding(cloud.points[probes])) / np.bincount(parts[probes])
        signs[~is_open & (np.floor(depths.clip(0) + 0.05) % 2 == 1)] *= -1
        if given is None and is_open.any() and not is_open[sizes.argmax()]:  # fragments follow a closed shape
            probes = probes[is_open[parts[probes]]]
            winding = WindingNumber(cloud.tree, normals * (signs * ~is_open)[parts, None], areas)
            agree = dots(winding.outward(cloud.points[probes])[:, : cloud.dim], normals[probes])
            signs[is_open] = np.where(np.bincount(parts[probes], agree, len(sizes))[is_open] < 0, -1, 1)
    return normals * signs[parts, None]


def along_winding_gradient(
    cloud: Cloud, normals: Floats, local: LocalGeometry, *, noisy: bool = False
) -> Floats:
    """Uncertain normals set down the gradient of the winding number, which sees further than any neighbourhood."""
    normals, areas = normals.copy(), local.areas
    rows = np.flatnonzero(
        cloud.mean_around(local.agreement < (0.5 if noisy else 0.7) * np.quantile(local.agreement, 0.9))
    )
    for blur in (1.5,) if noisy else (1.0, 0.7, 0.5):
        winding = WindingNumber(cloud.tree, normals, areas, blur=blur)
        normals[rows] = winding.outward(cloud.points[rows])[:, : cloud.dim]
    return normals
