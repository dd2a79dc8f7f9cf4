"""A wave of a given number of atoms, by maximum likelihood with its phase held to the boundary.

Lengths here are in pitches: the spacing that the atoms would have if they were spread evenly.
"""

from numbers import Integral

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.spatial import KDTree

from shapewave.arrays import Floats, dots
from shapewave.errors import InputError
from shapewave.geometry.rotations import own_axes
from shapewave.kernels.blas import one_blas_thread
from shapewave.normals.oriented import Oriented
from shapewave.reconstruction.clusters import even_sample, k_means
from shapewave.reconstruction.likelihood import Evidence, Parameters, loss_and_gradient
from shapewave.wave.wave import Wave

POINTS_AN_ATOM, LEAST_POINTS = 40, 2000  # what a large cloud is thinned to
TURN = 0.25  # the length that a unit of difference between normals counts as in clustering
START_SIGMA, WIDEST_SIGMA = 0.45, 3.0
LAM = 2.0  # the phase is held to the signed distance over this
PROBES_AN_ATOM, PROBE_SPREAD = 15, 0.3
POINT_TOLERANCE, PROBE_TOLERANCE, RELATIVE_TOLERANCE = 0.03, 0.02, 0.05  # errors in that distance
LOG_SIZE_LIMIT = 8.0  # keeps a wild trial step from overflowing the norm
STEPS = 200


def fit_few_atoms(oriented: Oriented, n_atoms: int, workers: int | None) -> Wave:
    shape, cloud, survey = oriented.shape, oriented.cloud, oriented.survey
    if isinstance(n_atoms, bool) or not isinstance(n_atoms, Integral) or not 1 <= n_atoms <= len(shape):
        raise InputError(
            f"n_atoms must be a whole number from 1 to the {len(shape):,} usable points, not {n_atoms!r}"
        )
    origin, pitch = cloud.points.mean(axis=0), (survey.areas.sum() / n_atoms) ** (1 / (shape.dim - 1))
    axes = own_axes((cloud.points - origin) / pitch)
    points = _rounded((cloud.points - origin) / pitch @ axes)
    rows = even_sample(points, max(LEAST_POINTS, POINTS_AN_ATOM * n_atoms), workers=workers)
    points, normals = points[rows], _rounded(oriented.normals[rows] @ axes)
    spacing, thinning = np.array([np.median(survey.areas), len(shape) / len(rows)]) ** (1 / (shape.dim - 1))
    # σ stays above the sample's spacing and twice the noise, or an atom would shrink onto one point.
    narrowest = float(_rounded(spacing * max(thinning, 2 * survey.roughness(shape.dim)) / pitch))
    evidence = _evidence(points, normals, narrowest, max(len(points), PROBES_AN_ATOM * n_atoms))
    with one_blas_thread():
        best = _optimised(_start(points, normals, int(n_atoms)), evidence, narrowest)
    return Wave(
        shape.replace(
            points=origin + pitch * best.centres @ axes.T, normals=best.normals @ axes.T, attributes=None
        ),
        tau=pitch**2 * best.tau,
        lam=pitch * best.lam,
        amplitudes=best.amplitudes / np.abs(best.amplitudes).mean(),
        workers=workers,
    )


def _rounded(values: Floats) -> Floats:
    """Without the last digits, which depend on units and position, and which the optimiser would amplify."""
    return np.rint(values * 2**16) / 2**16


def _start(points: Floats, normals: Floats, count: int) -> Parameters:
    """An atom for each cluster. Normals count too, so that a thin part's two sides stay apart."""
    features = np.hstack([points, TURN * normals])
    means, owners = k_means(features, count)
    typical = KDTree(features).query(means)[1]  # a mean of normals can vanish
    return Parameters(
        log_sigma=np.full(count, np.log(START_SIGMA)),
        log_size=np.log1p(np.bincount(owners, minlength=count)) / 2,
        angle=np.zeros(count),
        centres=means[:, : points.shape[1]],
        wave_vectors=normals[typical] / LAM,
    )


def _evidence(points: Floats, normals: Floats, spacing: float, n_probes: int) -> Evidence:
    """The points, where the phase should be zero, and probes near them, where it should tell the distance."""
    # Probes along the normals alone would leave the zero phase free to run on past sharp tips.
    probes = np.random.default_rng(0).normal(np.resize(points, (n_probes, points.shape[1])), PROBE_SPREAD)
    gaps, closest = KDTree(points).query(probes)
    # Each point stands for a flat disc, so that sparse points still make a smooth boundary.
    heights = dots(probes - points[closest], normals[closest])
    sideways = np.sqrt(np.maximum(0, gaps**2 - heights**2))
    distances = np.copysign(np.hypot(heights, np.maximum(0, sideways - spacing)), heights)
    at_points = np.full(len(points), 1 / POINT_TOLERANCE**2 / len(points))
    at_probes = 1 / (PROBE_TOLERANCE + RELATIVE_TOLERANCE * gaps) ** 2 / n_probes
    return Evidence(
        points=np.vstack([points, probes]),
        masses=np.repeat([1 / len(points), 0], [len(points), n_probes]),
        phases=np.append(np.zeros(len(points)), distances / LAM),
        stiffness=2 * LAM**2 * np.append(at_points, at_probes),
    )


def _optimised(start: Parameters, evidence: Evidence, narrowest: float) -> Parameters:
    table = np.column_stack(start)
    count, dim = start.centres.shape
    # In these units, the loss curves about as much along each unknown.
    units = np.array([0.5, 1, 0.13 / LAM, *[0.15] * dim, *[0.4 / LAM] * dim])
    low, high = np.full(table.shape, -np.inf), np.full(table.shape, np.inf)
    low[:, 0], high[:, 0] = np.log([narrowest, max(narrowest, WIDEST_SIGMA)])
    low[:, 1], high[:, 1] = -LOG_SIZE_LIMIT, LOG_SIZE_LIMIT

    def parameters(unknowns: Floats) -> Parameters:
        return Parameters.from_table(unknowns.reshape(table.shape) * units)

    def objective(unknowns: Floats) -> tuple[float, Floats]:
        loss, gradient = loss_and_gradient(parameters(unknowns), evidence)
        return count * loss, count * (np.column_stack(gradient) * units).ravel()

    result = minimize(
        objective,
        (table.clip(low, high) / units).ravel(),
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds((low / units).ravel(), (high / units).ravel()),
        options={"maxiter": STEPS, "ftol": 1e-7},
    )
    return parameters(result.x)
