"""The front door of registration."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Ints, as_floats
from shapewave.errors import InputError
from shapewave.geometry.foreign import as_shape
from shapewave.geometry.parts import MAX_COORDINATE
from shapewave.geometry.shape import Shape
from shapewave.geometry.transform import Affine, Transform
from shapewave.registration.linear import register_linear
from shapewave.registration.models import LINEAR_MODELS
from shapewave.registration.result import Registration
from shapewave.runtime.settings import with_workers


@with_workers
def register(
    source: Shape | ArrayLike,
    target: Shape | ArrayLike,
    *,
    model: str = "rigid",
    init: Transform | ArrayLike | None = None,
    mirror: bool = False,
    matches: ArrayLike | None = None,
    workers: int | None = None,
) -> Registration:
    """Find the map that takes a source onto a target, from any pose.

    Parameters
    ----------
    source, target : Shape or array_like (n, d)
        Bare or oriented, whole or partial.
    model : {"rigid", "similarity", "anisotropic", "affine", "deformable"}
        "anisotropic" is a rotation, then a scale along each of the target's axes.
    init : Transform or array_like (d + 1, d + 1), optional
        A start, in place of the global search.
    mirror : bool
        Allow reflections.
    matches : array_like of int (k, 2), optional
        For the deformable model, known pairs of a source row and a target row.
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
    source, target = checked([source, target])
    if init is not None and not isinstance(init, Transform):
        init = Affine(as_floats(init, "init"))
    if init is not None and init.dim != source.dim:
        raise InputError(f"the shapes are {source.dim}D, but init is {init.dim}D")
    if model == "deformable":
        from shapewave.registration.deformable.fitting import register_deformable

        pairs = None if matches is None else _checked_matches(matches, source, target)
        return register_deformable(source, target, init=init, mirror=mirror, matches=pairs)
    if matches is not None or not isinstance(init, Affine | None):
        raise InputError("only the deformable model takes matches, or a warp as init")
    return register_linear(source, target, model=model, init=init, mirror=mirror)


def checked(items: Iterable[Shape | ArrayLike]) -> list[Shape]:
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


def _checked_matches(matches: ArrayLike, source: Shape, target: Shape) -> Ints:
    pairs = np.asarray(matches)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu":
        raise InputError("matches must be pairs of whole numbers: (source row, target row)")
    if (pairs < 0).any() or (pairs >= [len(source), len(target)]).any():
        raise InputError("a match names a row that its shape does not have")
    return pairs.astype(np.int64)
