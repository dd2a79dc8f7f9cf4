"""The curves and surfaces that the phase groups the atoms into (the paper's section III.C)."""

import numpy as np

from shapewave.arrays import Bools, lengths, unit
from shapewave.contouring.blocks import BlockGrid
from shapewave.contouring.sheet import Sheet
from shapewave.contouring.tracing import trace
from shapewave.errors import InputError
from shapewave.geometry.curves import Curves
from shapewave.geometry.mesh import Mesh
from shapewave.runtime.settings import with_workers
from shapewave.spatial.downsampling import strided
from shapewave.spatial.neighbours import nearest_one
from shapewave.wave.wave import Wave

CELL = {2: 0.2, 3: 0.6}  # of an atom's finest scale
CELLS_ACROSS = {2: 200, 3: 40}  # at least, however wide the atoms
WEAK = 1e-6  # of the ridge's lower stretches: the phase bridges gaps of about 7σ
PROBES = 4096


@with_workers
def zero_phase(wave: Wave, *, workers: int | None = None) -> Curves | Mesh:
    """The sheets of Im ψ = 0, Re ψ > 0 on the ridge of |ψ|, as they are: no nesting, closing or repair.

    Parameters
    ----------
    wave : Wave
        Any wave.
    workers : int, optional
        Cores to use; -1 means all, which is the default.

    Returns
    -------
    Curves or Mesh
        In 2D or in 3D, in the wave's units.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> len(sw.zero_phase(sw.Wave(examples.circle())).rings)
    1
    """
    sheet = ridge_sheet(wave)
    return sheet.to_boundary(closed=not sheet.rim().any(), attributes={}, frame=wave.shape.frame)


def ridge_sheet(wave: Wave) -> Sheet:
    if not isinstance(wave, Wave):
        raise InputError(f"the zero phase is taken of a Wave, not of {type(wave).__name__}")
    points, sigma = wave.shape.points, np.sqrt(wave.tau)
    heights = np.abs(wave(points[wave.tree.order[strided(len(wave), PROBES)]]))
    if not heights.any():
        raise InputError("this wave is zero everywhere, so it has no phase")
    low, ridge = np.quantile(heights[heights > 1e-6 * heights.max()], [0.05, 0.5])
    extent = max(np.ptp(points, axis=0).max(), sigma.min())
    sizes = np.minimum(CELL[wave.dim] * np.minimum(sigma, wave.lam), extent / CELLS_ACROSS[wave.dim])
    sheet = trace(wave.atoms, BlockGrid.over(points, wave.tree, sizes, 4 * sigma.max()), ridge, WEAK * low)
    sheet = sheet.keep(np.bincount(sheet.simplices.ravel(), minlength=len(sheet.vertices)) > 0)
    # Support is judged against the nearest atom too, so that a faint wave added to a strong one keeps its ends.
    atoms = nearest_one(wave.tree, sheet.vertices)[0]
    here = np.abs(wave(sheet.vertices))
    reference = np.minimum(ridge, np.abs(wave.amplitudes[atoms]) * ridge / np.abs(wave.amplitudes).mean())
    sheet = Sheet(sheet.vertices, sheet.simplices, np.sqrt(here / np.maximum(reference, here + 1e-300)))
    sheet = sheet.cut_out(sheet.rim())
    return sheet.keep(_mostly_on_ridge(wave, sheet)[sheet.parts])


def _mostly_on_ridge(wave: Wave, sheet: Sheet) -> Bools:
    """Which parts lie on the ridge. Zero phase also recurs every 2πλ, and in valleys between boundaries."""
    atoms = nearest_one(wave.tree, sheet.vertices)[0]
    steps = unit(sheet.vector_areas) * np.minimum(2.5 * np.sqrt(wave.tau), 2 * np.pi * wave.lam)[atoms, None]
    here, ahead, behind = np.abs(wave(sheet.vertices + np.multiply.outer([0, 1, -1], steps)))
    # Beside another boundary the ridge falls away on one side only, but the atoms are still close.
    close = lengths(sheet.vertices - wave.shape.points[atoms]) < 0.4 * lengths(steps)
    on_ridge = (here > np.maximum(ahead, behind)) | (close & (here > np.minimum(ahead, behind)))
    votes = sheet.areas * np.where(on_ridge, 1, -1)
    return np.bincount(sheet.parts, votes * sheet.support**2) > 0
