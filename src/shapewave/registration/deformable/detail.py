"""The last steps of a deformable fit: on ever finer lattices, while what is left between the shapes is not noise."""

from collections.abc import Sequence

import numpy as np

from shapewave.arrays import Floats, dots, lengths
from shapewave.geometry.flow import Flow
from shapewave.registration.deformable.flowing import spacings
from shapewave.registration.deformable.overlap_flow import Flowing, Surfels
from shapewave.registration.deformable.pairing import most_overlapping

COARSEST = 0.8  # RMS radii
FINEST = 2.0  # point spacings
REACH = 0.1  # lattice spacings
COHERENT = 0.08  # the correlation of neighbours' misfits, from which they are shape
CHANCE = 4.0  # standard errors of that correlation
NEGLIGIBLE = 0.02  # point spacings of misfit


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
