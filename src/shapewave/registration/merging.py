"""Registered scans as one shape, with normals that agree."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from shapewave.arrays import Floats, Ints, dots, in_3d
from shapewave.errors import InputError, RepairWarning, holding_warnings, warn, warn_of_repair
from shapewave.geometry.colors import rgb_of
from shapewave.geometry.concatenation import concatenate
from shapewave.geometry.foreign import as_shape
from shapewave.geometry.shape import Shape
from shapewave.normals.oriented import with_normals
from shapewave.registration.contact import Contact
from shapewave.registration.result import Registration
from shapewave.registration.sample import Sample
from shapewave.registration.scans import Scan
from shapewave.registration.survey import Ends, Survey, relative
from shapewave.runtime.blas import one_blas_thread
from shapewave.runtime.settings import with_workers
from shapewave.runtime.threads import each
from shapewave.spatial.neighbours import nearest_one

NEIGHBOURS, LEAST_SHARE = 6, 0.05
CELLS_IN_A_NAT = 20.0  # of overlap, that weigh as much as a unit of a side's log chance
GREY = 128  # for the scans that have no colours


@with_workers
def merge(fits: Iterable[Registration], *, workers: int | None = None) -> Shape:
    """The moved sources of some fits as one shape, ready for `reconstruct`.

    Overlapping scans get normals that face the same side. Each point keeps its scan's viewpoint, as given or
    as estimated; that of a closed shape is NaN. Unreliable fits are left out, with a warning.

    Parameters
    ----------
    fits : iterable of Registration
        Into one frame, as `register_all` gives them.
    workers : int, optional
        Cores to use; -1 means all, which is the default.

    Returns
    -------
    Shape
        With the attributes that all scans have, and `scan`: each point's fit, counted from 1. If only some have
        colours, the others are grey. Any other attribute that some lack is left out, with a warning.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> points = examples.fish().points
    >>> merged = sw.merge(sw.register_all([points, points[points[:, 0] < 0.4] + [3, 1]]))
    >>> set(merged.attributes["scan"].tolist())
    {1, 2}
    """
    given = list(fits)
    if not all(isinstance(fit, Registration) for fit in given):
        raise InputError("merge takes the fits that register_all gives; to join shapes, use concatenate")
    if not any(fit.reliable for fit in given):
        raise InputError("there is no reliable fit to merge")
    warn_of_repair(sum(not fit.reliable for fit in given), "left out {} scans whose fits are unreliable")
    return merge_reliable(given)


@one_blas_thread()
def merge_reliable(fits: Iterable[Registration]) -> Shape:
    """`merge`, for a caller that itself reports the unreliable fits."""
    shapes = {number: as_shape(fit.moved) for number, fit in enumerate(fits, 1) if fit.reliable}
    survey = Survey(each(Scan, list(shapes.values()), "sorting"))
    chosen = _agreed(survey)
    oriented = each(
        lambda k: _oriented(survey.scans[k], survey.sides[k][chosen[k]]), range(len(survey)), "orienting"
    )
    colors = [shape.attributes.get("color") for shape in oriented]
    kinds = {None if color is None else (color.dtype, color.shape[1:]) for color in colors}
    recolor = len(kinds) > 1 and any(rgb_of(shape.attributes) is not None for shape in oriented)
    merged = concatenate([_marked(*both, recolor) for both in zip(oriented, shapes, strict=True)])
    if lost := {key for shape in oriented for key in shape.attributes} - {*merged.attributes}:
        warn(RepairWarning(f"left out attributes that not all the scans share: {', '.join(sorted(lost))}"))
    return merged


def _agreed(survey: Survey) -> Ints:
    """The side of each scan, for the most overlap that faces alike and the least that a sensor saw through."""
    poses = survey.in_place
    pairs = survey.neighbours(poses, range(len(survey)), NEIGHBOURS, LEAST_SHARE)

    def table(ends: Ends) -> Floats:
        pose, scores = relative(poses, *ends)[None], np.zeros((2, 2))
        for a, b in np.ndindex(2, 2):
            source, target = (survey.sides[k][-side] for k, side in zip(ends, (a, b), strict=True))
            contacts = Contact.of(source, target, pose), Contact.of(target, source, np.linalg.inv(pose))
            scores[a, b] = sum(contact.on[0] - contact.seen_through[0] for contact in contacts)
        return scores

    # With sides as signs s, the score is s·fields + s·couplings·s/2: an Ising model.
    signs, couplings = np.array([1, -1]), np.zeros((len(survey), len(survey)))
    fields = np.array([CELLS_IN_A_NAT * (x[0].prior - x[-1].prior) / 2 for x in survey.sides])
    for (i, j), scores in zip(pairs, each(table, pairs, "comparing sides"), strict=True):
        couplings[i, j] = couplings[j, i] = signs @ scores @ signs / 4
        fields[[i, j]] += signs @ scores.sum(axis=1) / 4, signs @ scores.sum(axis=0) / 4
    choices = [_decimated(fields, couplings, first) for first in signs]
    return -(max(choices, key=lambda s: s @ fields + s @ couplings @ s / 2) < 0).astype(np.int64)


def _decimated(fields: Floats, couplings: Floats, first: int) -> Floats:
    """Signs fixed one at a time, the most strongly pulled first. The first of all is flipped if `first` is −1."""
    signs = np.zeros(len(fields))
    for step in range(len(fields)):
        pulls = fields + couplings @ signs
        row = np.where(signs == 0, np.abs(pulls), -1).argmax()
        signs[row] = np.copysign(1, pulls[row]) * (1 if step else first)
    return signs


def _oriented(scan: Scan, side: Sample) -> Shape:
    """Each scan is one clean sheet. Once merged, their slightly offset layers would mislead an estimate."""
    shape, sensor = scan.shape, side.sensors[0, : scan.dim] + scan.centre
    if shape.boundary:
        return shape
    if estimated := shape.viewpoint is None:
        shape = shape.replace(viewpoint=sensor if np.isfinite(sensor).all() else None)
    if (normals := shape.normals) is None:
        try:
            with holding_warnings():  # no point is dropped here
                normals = with_normals(shape).normals
        except InputError:  # registration takes points that are no surface
            return shape
    assert normals is not None
    rows = np.flatnonzero(np.isfinite(dots(shape.points, normals)))[:: 1 + len(shape) // 2000]
    facing = side.normals[nearest_one(side.tree, in_3d(shape.points[rows] - scan.centre))[0], : scan.dim]
    return shape.replace(normals=-normals if estimated and dots(normals[rows], facing).sum() < 0 else normals)


def _marked(shape: Shape, number: int, recolor: bool) -> Shape:
    """With its scan's number and, where the scans' colours differ in kind, with bytes for those."""

    def marked(item: Any, count: int) -> Any:
        attributes = {**item.attributes, "scan": np.full(count, number)}
        if recolor:
            own = rgb_of(attributes)
            attributes["color"] = np.full((count, 3), GREY, np.uint8) if own is None else own
        return item.replace(attributes=attributes)

    boundary = shape.boundary and marked(shape.boundary, len(shape.boundary.vertices))
    return marked(shape, len(shape)).replace(boundary=boundary, prefers_boundary=shape.prefers_boundary)  # type: ignore[no-any-return]
