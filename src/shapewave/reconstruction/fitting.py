"""A wave whose scales follow the data, and whose zero phase passes through it."""

from dataclasses import dataclass, replace
from typing import Any, overload

import numpy as np

from shapewave.arrays import Floats, Ints, frozen
from shapewave.geometry.foreign import Geometry
from shapewave.geometry.shape import Shape
from shapewave.normals.consolidation import OUTLIER
from shapewave.normals.oriented import Oriented
from shapewave.reconstruction.denoising import denoise
from shapewave.reconstruction.repair import repaired
from shapewave.reconstruction.thinning import thinned
from shapewave.runtime.settings import with_workers
from shapewave.spatial.cloud import Cloud
from shapewave.wave.backends import Parameters
from shapewave.wave.calibration import Calibration
from shapewave.wave.wave import LAM_IN_SIGMAS, Wave, per_atom

CLEAN_WIDTH, NOISY_WIDTH = 0.8, 1.1  # σ in spacings, on flat stretches
NOISY = 0.3  # spacings of noise, at which σ has grown to that
NARROWING = 0.25  # of σ for each unit of bend


@dataclass(frozen=True, eq=False, init=False, repr=False)
class FittedWave(Wave):
    """What `fit_wave` returns: a wave with its atoms on the usable points, and a ridge of height about 1.

    A positive multiple has the same boundary, and is a `FittedWave` too. Any other change gives a plain
    `Wave`.

    Attributes
    ----------
    areas : ndarray (n,)
        Each atom's share of the boundary's length or area, in the data's units.
    bends : ndarray (n,)
        The mean of 1 − cos over the angles to its neighbours' normals.
    masses : ndarray (n,)
        How many of the given points each atom stands for: more than one where they are closer than their noise.
    noises, uncertainties : ndarray (n,)
        The standard deviation along the normal of those points, and of the atom itself; 0 for clean points.
    strays : ndarray of int
        The given rows that were left out as outliers.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> wave = sw.fit_wave(examples.circle())
    >>> wave.noise, round(float(wave.areas.sum()))
    (0.0, 6)
    """

    areas: Floats
    bends: Floats
    masses: Floats
    noises: Floats
    uncertainties: Floats
    strays: Ints

    def __init__(
        self,
        shape: Shape,
        *,
        areas: Floats,
        bends: Floats,
        masses: Floats,
        noises: Floats,
        uncertainties: Floats,
        strays: Ints,
        **wave: Any,
    ) -> None:
        super().__init__(shape, **wave)
        columns = {
            "areas": areas,
            "bends": bends,
            "masses": masses,
            "noises": noises,
            "uncertainties": uncertainties,
        }
        vars(self).update({name: per_atom(column, shape, name) for name, column in columns.items()})
        vars(self).update(strays=frozen(strays))

    @property
    def noise(self) -> float:
        """The root mean square of the points' noise, a length; 0 for clean points."""
        return float(np.sqrt(np.average(self.noises**2, weights=self.masses)))

    @property
    def spacings(self) -> Floats:
        """The distance (n,) from each atom to the next, were they evenly spread."""
        return self.areas ** (1 / (self.dim - 1))

    @property
    def ridge(self) -> float:
        """The height of |ψ| on the boundary, which is 1 until the wave is multiplied."""
        return float(np.mean(np.abs(self.amplitudes) / _unit_ridge(self.areas, self.tau, self.dim)))

    def replace(self, **changes: Any) -> Wave:
        """Still a `FittedWave` if the result is a positive multiple of this one, and so has its boundary."""
        wave = super().replace(**changes)
        factor = np.abs(wave.amplitudes).max() / np.abs(self.amplitudes).max()
        same_scales = np.array_equal(wave.tau, self.tau) and np.array_equal(wave.lam, self.lam)
        if not (factor and same_scales and np.allclose(wave.amplitudes, factor * self.amplitudes, 1e-12, 0)):
            return wave
        return self._with(amplitudes=wave.amplitudes, _tree=self.tree)

    def _with(self, **changes: Any) -> FittedWave:
        """A copy that keeps what was fitted, whatever the changes."""
        kept = {name: value for name, value in self.__getstate__().items() if name != "normals"}
        return FittedWave(**kept | changes)


@overload
def fit_wave(shape: Geometry, *, n_atoms: None = None, workers: int | None = None) -> FittedWave: ...
@overload
def fit_wave(shape: Geometry, *, n_atoms: int, workers: int | None = None) -> Wave: ...
@with_workers
def fit_wave(shape: Geometry, *, n_atoms: int | None = None, workers: int | None = None) -> Wave:
    """The wave of clean or noisy points: repaired, denoised, evenly weighted and calibrated.

    Parameters
    ----------
    shape : Shape, array_like (n, d), Curves or Mesh
        With or without normals.
    n_atoms : int, optional
        Use only so many atoms, which maximise the points' likelihood under the density while the zero phase
        is held on them.
    workers : int, optional
        Cores to use; -1 means all, which is the default.

    Returns
    -------
    FittedWave or Wave
        With the usable points in their given order or, given `n_atoms`, a plain `Wave`.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> wave = sw.fit_wave(examples.circle().points, n_atoms=12)
    >>> len(wave), wave.phase([[0.9, 0], [1.1, 0]]) > 0
    (12, array([False,  True]))
    """
    oriented = repaired(shape)
    if n_atoms is None:
        return fitted(oriented, workers=workers)
    from shapewave.reconstruction.few_atoms import fit_few_atoms  # on use, as it loads SciPy

    centres, normals, amplitudes, tau, lam = fit_few_atoms(oriented, n_atoms)
    atoms = oriented.source.replace(points=centres, normals=normals, attributes=None)
    return Wave(atoms, tau=tau, lam=lam, amplitudes=amplitudes, workers=workers)


def fitted(oriented: Oriented, noise: float | None = None, workers: int | None = None) -> FittedWave:
    """With the given noise, or that of each place."""
    noises, uncertainties = np.zeros((2, len(oriented.cloud)))
    if noise != 0 and (denoised := denoise(oriented, noise)):
        rows, masses = thinned(denoised, oriented.masses)
        cloud = Cloud.of(denoised.points[rows, : oriented.cloud.dim])
        oriented = replace(
            oriented,
            cloud=cloud,
            normals=denoised.normals[rows, : cloud.dim],
            masses=masses,
            leaders=oriented.leaders[rows],
        )
        noises, uncertainties = denoised.noise[rows], denoised.uncertainty[rows]
    (shape, order), cloud, local = oriented.in_given_order(), oriented.cloud, oriented.local
    spacings = local.areas ** (1 / (cloud.dim - 1))
    widths = np.interp(noises / spacings, [0, NOISY], [CLEAN_WIDTH, NOISY_WIDTH])
    sigma = spacings * widths / (1 + NARROWING * local.bend)
    sizes = _unit_ridge(local.areas, sigma**2, cloud.dim).astype(complex)
    atoms = Parameters(cloud.points, oriented.normals, sizes, sigma**2, LAM_IN_SIGMAS * sigma)
    return FittedWave(
        shape,
        tau=atoms.tau[order],
        amplitudes=Calibration(rounds=2).amplitudes(atoms, cloud.tree)[order],
        areas=local.areas[order],
        bends=local.bend[order],
        masses=oriented.masses[order],
        noises=noises[order],
        uncertainties=uncertainties[order],
        strays=np.flatnonzero(oriented.groups == OUTLIER),
        workers=workers,
        _tree=cloud.tree.permuted(order),
    )


def _unit_ridge(areas: Floats, tau: Floats, dim: int) -> Floats:
    """The amplitudes that give a flat sheet of atoms a ridge of height 1."""
    return np.asarray(areas / np.sqrt(np.pi * tau) ** (dim - 1))
