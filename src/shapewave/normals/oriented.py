"""From any points to distinct, finite points with outward unit normals."""

from dataclasses import dataclass, replace

import numpy as np

from shapewave.arrays import Floats, Ints, dots, inverse_permutation, lengths, unit
from shapewave.errors import InputError
from shapewave.geometry.shape import Shape
from shapewave.normals.cleaning import clean
from shapewave.normals.consolidation import OUTLIER
from shapewave.normals.estimation import Prior
from shapewave.normals.filled import fills_region
from shapewave.normals.orientation import OrientedCloud, orient_cloud
from shapewave.spatial.neighbours import nearest_one

MISSING = -1


@dataclass(frozen=True, eq=False)
class Oriented(OrientedCloud):
    """A shape's usable points, in the order that `clean` sorted them into. `leaders` are rows of `source`."""

    source: Shape  # the cleaned input, with its attributes

    def in_given_order(self) -> tuple[Shape, Ints]:
        """The points as a Shape in the order that they came in, and the row here of each."""
        places = np.full(len(self.source), -1)
        places[self.leaders] = np.arange(len(self.leaders))
        order, source = places[places >= 0], self.source
        shape = source if len(order) == len(source) else source.select(places >= 0)
        points, normals = self.cloud.points.take(order, axis=0), self.normals.take(order, axis=0)
        return shape.replace(points=points, normals=normals), order


def orient(
    shape: Shape,
    *,
    closed: bool = False,
    repair: bool = True,
    boundary_only: bool = False,
    prior: Prior | None = None,
) -> Oriented:
    """Clean and consolidate the points, and estimate or repair the normals. `closed` says they bound a solid."""
    # A closed boundary's thin walls and small parts would pass for faults.
    exact = shape.boundary is not None and shape.boundary.closed and shape.viewpoint is None
    shape, cloud, order, rows = clean(shape, whole=prior is None)
    given = np.zeros_like(cloud.points) if shape.normals is None else shape.normals.take(order, axis=0)
    if boundary_only and not exact and fills_region(cloud, given):
        raise InputError(
            "the points fill a region instead of tracing its boundary; give an outline or a mask"
        )
    found = orient_cloud(
        cloud,
        given,
        views_of(cloud.points, shape.viewpoint, order),
        closed=closed,
        repair=repair and not exact,
        prior=prior,
    )
    groups = np.where(rows < 0, MISSING, found.groups[inverse_permutation(order)[rows]])
    return Oriented(**vars(replace(found, leaders=order[found.leaders], groups=groups)), source=shape)


def views_of(points: Floats, viewpoint: Floats | None, rows: Ints | slice = slice(None)) -> Floats:
    """The direction from each point to its sensor, or zeros. `rows` are the points' among per-point viewpoints."""
    if viewpoint is None:
        return np.zeros_like(points)
    return unit(
        np.nan_to_num((viewpoint if viewpoint.ndim == 1 else viewpoint[rows]) - points, posinf=0, neginf=0)
    )


def with_normals(shape: Shape, prior: Prior | None = None) -> Shape:
    """The same rows with outward unit normals, and the attributes `confidence` and `stray`."""
    found = orient(shape, prior=prior)
    cloud, local, places = found.cloud, found.local, found.groups.clip(0)
    outlier, missing = found.groups == OUTLIER, found.groups == MISSING
    places[outlier] = nearest_one(cloud.tree, shape.points[outlier, : cloud.dim])[0]
    out, views = np.zeros_like(shape.points), views_of(shape.points, shape.viewpoint)
    out[:, : cloud.dim] = found.normals[places]
    # One that its neighbours turned away from the sensor is seen at a grazing angle, so it tilts back.
    out -= 2 * np.minimum(dots(out, views), 0)[:, None] * views
    if shape.normals is not None:  # a given line is kept, and only takes a side
        given = unit(np.nan_to_num(shape.normals, posinf=0, neginf=0))
        own = ~outlier & (lengths(given) > 0)
        sides = dots(given, np.where(lengths(views)[:, None] > 0, views, out))
        out[own] = (given * np.where(sides < 0, -1, 1)[:, None])[own]
    out[missing] = np.nan
    confidence = np.where(outlier | missing, 0.0, (local.agreement * (1 - local.opposed))[places])
    return shape.replace(
        normals=out, attributes={**shape.attributes, "confidence": confidence, "stray": outlier}
    )
