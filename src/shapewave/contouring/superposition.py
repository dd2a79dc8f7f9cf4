"""Whether the sum of two waves keeps the boundary of each (the paper's section III.C)."""

from dataclasses import dataclass

import numpy as np

from shapewave.arrays import Floats, as_positive, unit
from shapewave.contouring.zero_phase import ridge_sheet
from shapewave.runtime.settings import with_workers
from shapewave.spatial.neighbours import nearest_one
from shapewave.wave.wave import Wave


@dataclass(frozen=True, eq=False)
class Superposition:
    """What the sum of two waves does to their boundaries. It is true if both survive.

    Attributes
    ----------
    lost_from_first, lost_from_second : ndarray (m, d)
        The points of each wave's zero phase that the sum moves or erases.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> wave = sw.Wave(examples.circle())
    >>> sw.superposition(wave, wave).lost_from_first.shape
    (0, 2)
    """

    lost_from_first: Floats
    lost_from_second: Floats

    @property
    def stable(self) -> bool:
        return len(self.lost_from_first) + len(self.lost_from_second) == 0

    def __bool__(self) -> bool:
        return self.stable


@with_workers
def superposition(
    first: Wave, second: Wave, *, tolerance: float | None = None, workers: int | None = None
) -> Superposition:
    """Check that `first + second` still passes through zero phase, outwards, near each wave's boundary.

    Parameters
    ----------
    first, second : Wave
        Of one dimension.
    tolerance : float, optional
        The length that counts as near. By default a quarter of the smaller of the local σ and λ.
    workers : int, optional
        Cores to use; -1 means all, which is the default.

    Returns
    -------
    Superposition
        True if both boundaries survive.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> circle = examples.circle()
    >>> apart = circle.replace(points=circle.points + [3, 0])
    >>> sw.superposition(sw.Wave(circle), sw.Wave(apart)).stable
    True
    """
    both = first + second

    def lost(wave: Wave) -> Floats:
        sheet = ridge_sheet(wave)
        scales = np.minimum(np.sqrt(wave.tau), wave.lam)[nearest_one(wave.tree, sheet.vertices)[0], None]
        steps = unit(sheet.vector_areas) * (
            scales / 4 if tolerance is None else as_positive(tolerance, "tolerance")
        )
        # The crossing is sought in short steps, since the phase wraps over long ones.
        count = 2 + int(np.max(2 * np.abs(steps) / scales, initial=0).clip(0, 64))
        phases = both.phase(sheet.vertices + np.multiply.outer(np.linspace(-1, 1, count), steps))
        kept = (phases[:-1] < 0) & (phases[1:] >= 0) & (np.diff(phases, axis=0) < np.pi)
        return np.asarray(sheet.vertices[~kept.any(axis=0)])

    return Superposition(lost(first), lost(second))
