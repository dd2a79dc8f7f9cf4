"""Points that lie on no surface."""

import numpy as np

from shapewave.arrays import Arrays, Bools, Floats, in_3d
from shapewave.normals.plane_fitting import BREADTH, DEVIATION, NORMAL
from shapewave.normals.planes import LINE, Planes, local_planes, on_thin_sheets
from shapewave.runtime.compiling import kernel
from shapewave.runtime.vectors import dot, minus, vector
from shapewave.spatial.cloud import Cloud
from shapewave.spatial.connectivity import label_parts
from shapewave.spatial.neighbours import nearest
from shapewave.spatial.tree import build_tree

DEVIATIONS, SLOPE = 3.0, 0.2  # a plane vouches for a point within its own scatter, and a cone about it
APART = 1.4  # times its neighbours' radii, as a point on the surface is no sparser than they
VOUCHED = 0.15  # least share of a point's neighbours
SHEET, VOLUME = 0.45, 0.5  # thickness under which points lie on a sheet, and over which they do not
DOUBTFUL = 0.35  # and over which they may not, as given sides halve a neighbourhood
SPARSE = {2: 2.2, 3: 1.6}  # the radii of clutter over those of a sheet
MOST = 0.75  # share of the points that can be outliers
MANY = 0.1  # share of outliers
SPIKE, LEAST_SPIKE = 3.5, 0.02  # a point's height over that of its neighbours, and in radii
PUFF = {2: 30, 3: 80}  # points; a clean part of fewer can be as thick
SPARSEST, SPARSER = 100, 2.5  # so few points cannot make a surface so much coarser than all the rest


def outliers_of(cloud: Cloud, planes: Planes) -> Bools:
    """The points that few of their neighbours' planes vouch for, and the very sparsest."""
    shares = np.empty(len(cloud))
    graph = cloud.xyz, cloud.neighbours, planes.table, cloud.radii
    cloud.run(_vouch, graph, cloud.dim, shares, label="finding outliers")
    rank = len(cloud) - 1 - min(SPARSEST, len(cloud) // 50)
    outliers = (shares < VOUCHED) & (cloud.radii > APART * cloud.mean_around(cloud.radii))
    outliers |= cloud.radii > SPARSER * np.partition(cloud.radii, rank)[rank]
    return np.asarray(outliers & (outliers.mean() < MOST))


def clutter_of(cloud: Cloud, masses: Floats, thickness: Floats, rough: Bools) -> Bools:
    """The points in a volume that is sparser than the nearest sheet, or that touches none. Others are detail."""
    around, regions = cloud.mean_around(thickness), cloud.regions
    clutter, sheets = around > DOUBTFUL, regions.rows[(regions.by_leaf(around) < VOLUME).all(axis=1)]
    if not len(sheets) or not clutter.any():
        return np.zeros(len(cloud), bool)
    radii = cloud.radii / cloud.mean_around(masses) ** (1 / cloud.dim)
    usual = np.median(radii[sheets], axis=1)
    clutter &= radii > SPARSE[cloud.dim] * usual.min()
    nearest_sheets = nearest(build_tree(cloud.points[sheets[:, 0]]), cloud.points[clutter], 4)[0]
    clutter[clutter] = radii[clutter] > SPARSE[cloud.dim] * usual[nearest_sheets].min(axis=1)
    if clutter.sum() > PUFF[cloud.dim]:  # a sparse sheet beside a dense one shows once it is alone
        alone = Cloud.of(cloud.points[clutter])
        planes = local_planes(alone)
        clutter[clutter] = (alone.mean_around(planes.thickness) > SHEET) & ~on_thin_sheets(alone)
    else:
        clutter &= around > VOLUME
    if (volumetric := rough & (around > VOLUME)).any():
        parts = label_parts(cloud.neighbours, np.ones(len(cloud), bool))
        apart = (np.bincount(parts, volumetric - 0.5) > 0) & (np.bincount(parts, masses) > PUFF[cloud.dim])
        apart[np.bincount(parts, ~volumetric).argmax()] = False
        clutter |= apart[parts] & (around[~apart[parts]].mean() < DOUBTFUL)
    return np.asarray(clutter & (clutter.mean() < MOST))


@kernel
def _vouch(graph: Arrays, dim: int, out: Floats, start: int, stop: int) -> None:
    points, neighbours, planes, radii = graph
    for i in range(start, stop):
        vouched, total = 0.0, 1e-300
        for j in neighbours[i, 1:]:
            offset = minus(vector(points, i), vector(planes, j))
            height = abs(dot(offset, (planes[j, NORMAL], planes[j, NORMAL + 1], planes[j, NORMAL + 2])))
            weight = (radii[i] / radii[j]) ** 4  # outliers vouch for each other, but they are sparser
            is_line = dim == 3 and planes[j, BREADTH] < LINE  # which lies in any plane
            tolerance = DEVIATIONS * planes[j, DEVIATION] + SLOPE * np.sqrt(dot(offset, offset))
            vouched, total = vouched + weight * (is_line or height < tolerance), total + weight
        out[i] = vouched / total


def spikes_of(cloud: Cloud, normals: Floats, share: float) -> Bools:
    """The points that stand off a sheet on which their neighbours lie far more exactly.

    The higher the `share` of outliers found so far, the less a point gets the benefit of being on a tiny facet.
    """
    heights, means = out = np.empty((2, len(cloud)))
    graph = cloud.xyz, in_3d(normals), cloud.neighbours
    cloud.run(_stand_off, graph, cloud.dim, out, label="finding outliers")
    doubt, floor = min(share / MANY, 1.0), 1e-3 * cloud.radii
    typical = (1 - doubt) * np.log(means + floor) + doubt * np.log(3 * heights + floor)
    usual = np.exp(cloud.mean_around(typical))
    return np.asarray(heights > SPIKE * usual + LEAST_SPIKE * cloud.radii + (1 - doubt) * SLOPE * cloud.gaps)


@kernel
def _stand_off(graph: Arrays, dim: int, out: Floats, start: int, stop: int) -> None:
    """Write the dim-th least and the mean of each point's heights over its neighbours' planes.

    At a corner, the least are those on its own face.
    """
    points, normals, neighbours = graph
    for i in range(start, stop):
        first = second = third = np.inf
        total = 0.0
        for j in neighbours[i, 1:]:
            height = abs(dot(minus(vector(points, i), vector(points, j)), vector(normals, j)))
            first, second, third = (
                min(first, height),
                min(second, max(first, height)),
                min(third, max(second, height)),
            )
            total += height
        out[0, i], out[1, i] = third if dim == 3 else second, total / (neighbours.shape[1] - 1)
