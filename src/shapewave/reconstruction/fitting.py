"""A wave whose scales follow the data, and whose zero phase passes through it."""

from typing import overload

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Floats, Ints, frozen
from shapewave.geometry.cloud import Cloud
from shapewave.geometry.shape import Shape
from shapewave.normals.oriented import STRAY, Oriented
from shapewave.reconstruction.denoising import denoise, is_noisy
from shapewave.reconstruction.repair import repair
from shapewave.wave.calibration import calibrate
from shapewave.wave.wave import Wave

CLEAN_WIDTH, NOISY_WIDTH = 0.8, 1.1  # σ in spacings, on flat stretches
NARROWING = 0.25  # of σ for each unit of bend


class FittedWave(Wave):
    """A wave with one atom for each usable point, and a ridge of height about 1."""

    areas: Floats  # (n,) each atom's share of the boundary's length or area
    bends: Floats  # (n,) the mean of 1 − cos over the angles to its neighbours' normals
    noise: float  # the standard deviation that was removed; 0 for clean points
    strays: Ints  # the given rows that were left out as stray


@overload
def fit_wave(shape: Shape | ArrayLike, *, n_atoms: None = None, workers: int | None = None) -> FittedWave: ...
@overload
def fit_wave(shape: Shape | ArrayLike, *, n_atoms: int, workers: int | None = None) -> Wave: ...
def fit_wave(shape: Shape | ArrayLike, *, n_atoms: int | None = None, workers: int | None = None) -> Wave:
    """The wave of clean or noisy points: repaired, denoised, evenly weighted and calibrated.

    With `n_atoms`, a wave of only that many atoms, which maximises the points' likelihood under its density
    while its zero phase is held on them.
    """
    repaired = repair(shape, workers=workers)
    if n_atoms is None:
        return _atom_for_each_point(repaired, workers)
    from shapewave.reconstruction.few_atoms import fit_few_atoms  # on use, as it loads SciPy

    return fit_few_atoms(repaired, n_atoms, workers)


def _atom_for_each_point(repaired: Oriented, workers: int | None) -> FittedWave:
    shape, cloud, normals, survey, rows = repaired
    dim, noise = shape.dim, 0.0
    if is_noisy(survey, dim):
        points, noise = denoise(cloud, normals, survey)
        shape, normals = shape.replace(points=cloud.unsort(points)), cloud.unsort(normals)
        cloud = Cloud.of(shape.points, workers=workers)
        survey = cloud.survey(cloud.sort(normals))
    areas, bends = cloud.unsort(survey.areas), cloud.unsort(survey.bend)
    sigma = areas ** (1 / (dim - 1)) * (NOISY_WIDTH if noise else CLEAN_WIDTH) / (1 + NARROWING * bends)
    sizes = areas / (np.sqrt(np.pi) * sigma) ** (dim - 1)
    wave = FittedWave(shape, tau=sigma**2, amplitudes=sizes)
    wave.tree = cloud.tree
    angles = calibrate(wave.atoms, cloud.points, 1 if noise else 2, workers=workers)
    wave.amplitudes = frozen(sizes * np.exp(1j * cloud.unsort(angles)))
    wave.areas, wave.bends, wave.noise, wave.strays = areas, bends, noise, np.flatnonzero(rows == STRAY)
    return wave
