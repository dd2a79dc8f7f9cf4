"""Several shapes, meshes or sets of curves as one."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, overload

import numpy as np

from shapewave.errors import InputError
from shapewave.geometry.attributes import stacked
from shapewave.geometry.boundary import Boundary
from shapewave.geometry.curves import Curves
from shapewave.geometry.foreign import as_shape
from shapewave.geometry.frame import Frame
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.sampling.rows import Rows, sampled
from shapewave.geometry.shape import Shape, all_rows


@overload
def concatenate(shapes: Iterable[Mesh]) -> Mesh: ...
@overload
def concatenate(shapes: Iterable[Curves]) -> Curves: ...
@overload
def concatenate(shapes: Iterable[Shape]) -> Shape: ...
def concatenate(shapes: Iterable[Any]) -> Shape | Curves | Mesh:
    """All of them as one, with the normals, attributes, frame and exact boundary that every one has.

    Viewpoints that differ become one for each point, which is NaN for a shape that has none.

    Parameters
    ----------
    shapes : iterable of Shape, Curves, Mesh or array_like (n, d)
        Of one dimension. Bodies that overlap or touch are measured as their union.

    Returns
    -------
    Shape, Curves or Mesh
        A Mesh of meshes, Curves of curves, and otherwise a Shape with all their rows in order.

    Examples
    --------
    >>> import shapewave as sw
    >>> square = sw.Curves.from_rings([[(0, 0), (2, 0), (2, 2), (0, 2)]])
    >>> sw.concatenate([square, square.replace(vertices=square.vertices + 1)]).area
    7.0
    """
    items = list(shapes)
    if not items:
        raise InputError("there is nothing to concatenate")
    members = [as_shape(item) for item in items]
    if len({shape.dim for shape in members}) > 1:
        raise InputError("cannot concatenate 2D and 3D shapes")
    frame = members[0].frame if all(shape.frame == members[0].frame for shape in members) else None
    boundaries = [shape.boundary for shape in members if shape.boundary]
    boundary = _joined(boundaries, frame) if len(boundaries) == len(members) else None
    if boundary and all(isinstance(item, Boundary) for item in items):
        return boundary
    if boundary and all(shape.prefers_boundary for shape in members):
        seen = any(shape.viewpoint is not None for shape in members)
        return Shape._standing_for(boundary, partial(_rows_on, boundary, members), seen=seen)
    return Shape(**vars(all_rows(members)), frame=frame, boundary=boundary)


def _rows_on(boundary: Curves | Mesh, shapes: Sequence[Shape]) -> Rows:
    """The shapes' own, unless some of those lie inside the union."""
    return all_rows(shapes) if boundary.solid is boundary else sampled(boundary)


def _joined(boundaries: Sequence[Any], frame: Frame | None) -> Curves | Mesh:
    sizes = np.nan_to_num([one._measure for one in boundaries])

    def mean(shares: list[float]) -> float:
        return float((sizes * shares).sum() / (sizes.sum() or 1))

    vertices, starts = (
        np.vstack([one.vertices for one in boundaries]),
        np.cumsum([0, *(len(one.vertices) for one in boundaries)]),
    )
    details: dict[str, Any] = {
        "support": np.concatenate([one.support for one in boundaries]),
        "uncertainty": np.concatenate([one.uncertainty for one in boundaries]),
        "attributes": stacked([one.attributes for one in boundaries]),
        "invented": mean([one.invented for one in boundaries]),
        "missed": mean([one.missed for one in boundaries]),
        "frame": frame,
    }
    if isinstance(boundaries[0], Mesh):
        faces = np.vstack([one.faces + start for one, start in zip(boundaries, starts, strict=False)])
        # Open pieces may close each other. Closed ones keep their sides, so a body in a body is no cavity.
        return Mesh(vertices, faces, closed=all(one.closed for one in boundaries) or None, **details)
    counts = np.concatenate([np.diff(one.offsets) for one in boundaries])
    is_arc = np.concatenate([np.arange(len(one.offsets) - 1) >= one.n_rings for one in boundaries])
    mixed = Curves(vertices, np.append(0, counts.cumsum()), 0, **details)
    offsets = np.append(0, counts[np.argsort(is_arc, kind="stable")].cumsum())
    return mixed.replace(
        **mixed._rows(np.argsort(is_arc.repeat(counts), kind="stable")),
        offsets=offsets,
        n_rings=(~is_arc).sum(),
    )
