"""`register`, and the checks of its input."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import MAX_COORDINATE, Ints, as_floats, as_non_negative
from shapewave.errors import InputError
from shapewave.geometry.concatenation import concatenate
from shapewave.geometry.curves import Curves
from shapewave.geometry.foreign import Geometry, as_shape
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.shape import Shape
from shapewave.geometry.transform import Affine, Transform
from shapewave.registration.linear import register_linear
from shapewave.registration.models import LINEAR_MODELS
from shapewave.registration.result import Registration
from shapewave.runtime.settings import with_workers


@with_workers
def register(
    source: Geometry,
    target: Geometry,
    *,
    model: str = "rigid",
    init: Transform | ArrayLike | None = None,
    mirror: bool = False,
    matches: ArrayLike | None = None,
    stiffness: float | None = None,
    workers: int | None = None,
) -> Registration:
    """Find the map that takes a source onto a target, from any pose.

    Parameters
    ----------
    source, target : Shape, array_like (n, d), Curves or Mesh
        Bare or oriented, whole or partial. A target's exact boundary is what the fit ends on.
    model : {"rigid", "similarity", "anisotropic", "affine", "deformable"}
        "anisotropic" is a rotation, then a scale along each of the target's axes.
    init : Transform or array_like (d + 1, d + 1), optional
        A start, in place of the global search.
    mirror : bool
        Allow reflections.
    matches : array_like of int (k, 2), optional
        For the deformable model, known pairs of a source row and a target row, or of vertices.
    stiffness : float, optional
        For the deformable model. At 2 it follows detail only half as fine as at 1, the default.
    workers : int, optional
        Cores to use; -1 means all, which is the default.

    Returns
    -------
    Registration
        The transform, and how well it fits.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> fish = examples.fish()
    >>> fit = sw.register(fish.points + [3, 1], fish)
    >>> fit.reliable, fit.transform.shift.round(2)
    (True, array([-3., -1.]))
    """
    if model not in (*LINEAR_MODELS, "deformable"):
        raise InputError(f"the model must be one of {', '.join(LINEAR_MODELS)} and deformable, not {model!r}")
    given = [source, target]
    source, target = checked(given if matches is None else map(_vertices_first, given))
    init = None if init is None else checked_init(init, source.dim)
    if model == "deformable":
        from shapewave.registration.deformable.fitting import register_deformable

        pairs = None if matches is None else _checked_matches(matches, given, [source, target])
        stiffness = 1.0 if stiffness is None else as_non_negative(stiffness, "stiffness")
        if not stiffness:
            raise InputError("stiffness must be positive")
        fit = register_deformable(
            source, target, init=init, mirror=mirror, matches=pairs, stiffness=stiffness
        )
    elif matches is not None or stiffness is not None or not isinstance(init, Affine | None):
        raise InputError("only the deformable model takes matches, stiffness, or a warp as init")
    else:
        fit = register_linear(source, target, model=model, init=init, mirror=mirror)
    return as_given(fit, given[0])


def as_given(fit: Registration, source: Geometry) -> Registration:
    """So that curves or a mesh come back moved as such."""
    return replace(fit, source=source) if isinstance(source, Curves | Mesh) else fit


def _vertices_first(item: Geometry) -> Geometry:
    """So that a match's row is a vertex of curves or a mesh."""
    if not isinstance(item, Curves | Mesh):
        return item
    return concatenate([Shape(item.vertices, item.normals), as_shape(item)]).replace(
        boundary=item, frame=item.frame
    )


def checked(items: Iterable[Geometry]) -> list[Shape]:
    shapes = [as_shape(item) for item in items]
    if len({shape.dim for shape in shapes}) > 1:
        raise InputError("cannot register 2D and 3D shapes with each other")
    for shape in shapes:
        points = shape.points[np.isfinite(shape.points).all(axis=1)]
        if all(len(np.unique(rows, axis=0)) <= shape.dim for rows in (points[:100], points)):
            raise InputError(
                f"{shape.name or 'a shape'} has too few distinct points to register in {shape.dim}D"
            )
        if np.abs(points).max() > MAX_COORDINATE:
            raise InputError(f"coordinates must be under {MAX_COORDINATE:g}")
    return shapes


def checked_init(init: Transform | ArrayLike, dim: int) -> Transform:
    transform = init if isinstance(init, Transform) else Affine(as_floats(init, "init"))
    if transform.dim != dim:
        raise InputError(f"the shapes are {dim}D, but init is {transform.dim}D")
    return transform


def _checked_matches(matches: ArrayLike, given: list[Geometry], shapes: list[Shape]) -> Ints:
    counts = [
        len(item.vertices if isinstance(item, Curves | Mesh) else shape)
        for item, shape in zip(given, shapes, strict=True)
    ]
    pairs = np.asarray(matches)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu":
        raise InputError("matches must be pairs of whole numbers: (source row, target row)")
    if (pairs < 0).any() or (pairs >= counts).any():
        raise InputError("a match names a row that its shape does not have")
    return pairs.astype(np.int64)
