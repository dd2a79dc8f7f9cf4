"""The last steps of a deformable fit: on ever finer lattices, while what is left between the shapes is not noise."""

from collections.abc import Sequence

import numpy as np

from shapewave.arrays import Floats, dots, lengths
from shapewave.errors import holding_warnings
from shapewave.geometry.flow import Flow
from shapewave.geometry.shape import Shape
from shapewave.normals.oriented import orient
from shapewave.registration.deformable.flowing import spacings
from shapewave.registration.deformable.overlap_flow import Flowing, Surfels
from shapewave.registration.deformable.pairing import most_overlapping
from shapewave.registration.deformable.starts import Normalised
from shapewave.spatial.downsampling import at_random

FEWEST, MOST = 50, 20_000  # points that make a surface, and that are used
COARSEST = 0.8  # RMS radii
FINEST = 2.0  # point spacings
REACH = 0.1  # lattice spacings
COHERENT, CHANCE = (
    0.08,
    4.0,
)  # the correlation of neighbours' misfits, from which they are shape; and standard errors
NEGLIGIBLE = 0.02  # point spacings of misfit


def surfels_of(shape: Shape, frame: Normalised) -> Surfels | None:
    """With estimated normals if it has none, and without clutter. A handful of points has none."""
    if len(frame.points) < FEWEST:
        return None
    if len(shape) > MOST:
        shape = shape.select(np.sort(at_random(len(shape), MOST)))
    with holding_warnings():  # no point is dropped from the result
        found = orient(shape, repair=shape.normals is None)
    areas = found.local.areas / frame.radius ** (shape.dim - 1)
    return Surfels.sorted(frame.inward(found.cloud.points), found.normals, areas)[0]


def detailed(
    flow: Flow, source: Surfels | None, target: Surfels | None, pins: Sequence[Floats], stiffness: float
) -> Flow:
    if source is None or target is None:
        return flow
    dim = flow.dim
    points = source.points[:, :dim]
    source = Surfels.sorted(
        flow.apply(points), flow._moved_normals(points, source.normals[:, :dim]), source.weights
    )[0]
    # Open surfaces may have been given opposite sides.
    partners = most_overlapping(source.features(0), target.features(0))[0]
    if dots(source.normals, target.normals[partners]).sum() < 0:
        source = source._replace(normals=-source.normals)
    flowing = Flowing(source, target, dim, (flow.apply(pins[0]), pins[1]))
    apart = max(float(np.median(side.weights)) for side in (source, target)) ** (1 / (dim - 1))
    for spacing in spacings(COARSEST, stiffness * FINEST * apart):
        if not all(_is_shape(misfit, apart) for misfit in flowing.misfit(apart)):
            break
        flowing.refine(spacing, reach=REACH, stiffness=stiffness)
    return Flow(flow.affine, [*flow.steps, *flowing.steps])


def _is_shape(misfits: Floats, apart: float) -> bool:
    """Consecutive atoms are neighbours. Clipping keeps a missing part from counting for much."""
    typical = np.quantile(sizes := lengths(misfits), 0.75)
    misfits = misfits * (typical / np.maximum(sizes, typical + 1e-300))[:, None]
    coherence = np.vdot(misfits[1:], misfits[:-1]) / (np.vdot(misfits, misfits) + 1e-300)
    return bool(typical > NEGLIGIBLE * apart and coherence > max(COHERENT, CHANCE / np.sqrt(len(misfits))))
