"""A wave of a given number of atoms, by maximum likelihood with its phase held to the boundary.

Lengths here are in pitches: the spacing that the atoms would have if they were spread evenly.
"""

from contextlib import suppress
from numbers import Integral

import numpy as np
from scipy.cluster.vq import ClusterError, kmeans2
from scipy.optimize import Bounds, minimize
from scipy.spatial import KDTree

from shapewave.arrays import Floats, Ints, dots, group_means, lengths, unit
from shapewave.errors import InputError
from shapewave.normals.oriented import Oriented
from shapewave.reconstruction.likelihood import Evidence, Unknowns, loss_and_gradient
from shapewave.runtime.blas import one_blas_thread
from shapewave.runtime.jobs import blocks
from shapewave.runtime.settings import using
from shapewave.spatial.axes import PrincipalAxes
from shapewave.spatial.downsampling import evenly_spaced
from shapewave.spatial.farthest_points import farthest_point_groups
from shapewave.spatial.neighbours import nearest_one
from shapewave.spatial.tree import build_tree
from shapewave.wave.backends import Parameters

POINTS_AN_ATOM, LEAST_POINTS = 40, 2000  # what a large cloud is downsampled to
NORMAL_WEIGHT = 0.25  # the length that a unit of difference between normals counts as in clustering
START_SIGMA, WIDEST_SIGMA = 0.45, 3.0
LAM = 2.0  # the phase is held to the signed distance over this
PROBES_AN_ATOM, PROBE_SPREAD = 15, 0.3
POINT_TOLERANCE, PROBE_TOLERANCE, RELATIVE_TOLERANCE = 0.03, 0.02, 0.05  # errors in that distance
LOG_SIZE_LIMIT = 8.0  # keeps a wild trial step from overflowing the norm
STEPS = 200
CLUSTERS_AT_ONCE = 128  # as SciPy's k-means holds the distance from every point to every mean


def fit_few_atoms(oriented: Oriented, n_atoms: int) -> Parameters:
    cloud, local, dim = oriented.cloud, oriented.local, oriented.cloud.dim
    if isinstance(n_atoms, bool) or not isinstance(n_atoms, Integral) or not 1 <= n_atoms <= len(cloud):
        raise InputError(
            f"n_atoms must be a whole number from 1 to the {len(cloud):,} usable points, not {n_atoms!r}"
        )
    origin, pitch = cloud.points.mean(axis=0), (local.areas.sum() / n_atoms) ** (1 / (dim - 1))
    with one_blas_thread(), using(workers=1):  # one step is too short to gain from threads
        axes = PrincipalAxes.of((cloud.points - origin) / pitch).canonical()
        points = _rounded((cloud.points - origin) / pitch @ axes)
        order = _spatial_order(points)
        order = order.repeat(oriented.masses[order].astype(int))  # a merged point counts for each of its own
        rows = order[evenly_spaced(len(order), max(LEAST_POINTS, POINTS_AN_ATOM * n_atoms))]
        points, normals = points[rows], _rounded(oriented.normals[rows] @ axes)
        spacing, sparser = np.array([np.median(local.areas), max(1, len(cloud) / len(rows))]) ** (
            1 / (dim - 1)
        )
        # σ stays above the sample's spacing and twice the noise, or an atom would shrink onto one point.
        narrowest = float(_rounded(spacing * max(sparser, 2 * local.roughness(dim)) / pitch))
        evidence = _evidence(points, normals, narrowest, max(len(points), PROBES_AN_ATOM * n_atoms))
        best = _optimised(_start(points, normals, int(n_atoms)), evidence, narrowest)
    centres, kappa, amplitudes, tau, _ = best.atoms()
    centres, amplitudes = origin + pitch * centres @ axes.T, amplitudes / np.abs(amplitudes).mean()
    return Parameters(centres, unit(kappa) @ axes.T, amplitudes, pitch**2 * tau, pitch / lengths(kappa))


def _spatial_order(points: Floats) -> Ints:
    """A k-d tree's order, which ignores the one that the points came in."""
    dim = points.shape[1]
    # An arbitrary shear breaks the ties that lattices and symmetric shapes have.
    sheared = points @ (np.eye(dim) + np.sin(np.arange(1, 1 + dim**2)).reshape(dim, dim) / 7)
    order = np.argsort(sheared[:, 0])
    return order[build_tree(sheared[order]).order]


def _rounded(values: Floats) -> Floats:
    """Without the last digits, which depend on units and position, and which the optimiser would amplify."""
    return np.rint(values * 2**16) / 2**16


def _start(points: Floats, normals: Floats, count: int) -> Unknowns:
    """An atom for each cluster of k-means. Normals count too, so that a thin part's two sides stay apart."""
    features, dim = np.hstack([points, NORMAL_WEIGHT * normals]), points.shape[1]
    means = features[evenly_spaced(len(points), count)]
    for some in blocks(count, CLUSTERS_AT_ONCE):  # the rows are in a spatial order, so a run is a region
        members = features[some.start * len(points) // count : some.stop * len(points) // count]
        with suppress(ClusterError):  # a cluster came out empty, so the seeds stay
            seeds = farthest_point_groups(members[:, :dim], members[:, dim:], len(means[some]))
            means[some] = kmeans2(members, group_means(seeds, members), minit="matrix", missing="raise")[0]
    owners = KDTree(means).query(features)[1]
    typical = KDTree(features).query(means)[1]  # a mean of normals can vanish
    return Unknowns(
        log_sigma=np.full(count, np.log(START_SIGMA)),
        log_size=np.log1p(np.bincount(owners, minlength=count)) / 2,
        angle=np.zeros(count),
        centres=means[:, :dim],
        wave_vectors=normals[typical] / LAM,
    )


def _evidence(points: Floats, normals: Floats, spacing: float, n_probes: int) -> Evidence:
    """The points, where the phase should be zero, and probes near them, where it should tell the distance."""
    # Probes along the normals alone would leave the zero phase free to run on past sharp tips.
    probes = np.random.default_rng(0).normal(np.resize(points, (n_probes, points.shape[1])), PROBE_SPREAD)
    closest, gaps = nearest_one(build_tree(points), probes)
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


def _optimised(start: Unknowns, evidence: Evidence, narrowest: float) -> Unknowns:
    table = np.column_stack(start)
    count, dim = start.centres.shape
    # In these units, the loss curves about as much along each unknown.
    units = np.array([0.5, 1, 0.13 / LAM, *[0.15] * dim, *[0.4 / LAM] * dim])
    low, high = np.full(table.shape, -np.inf), np.full(table.shape, np.inf)
    low[:, 0], high[:, 0] = np.log([narrowest, max(narrowest, WIDEST_SIGMA)])
    low[:, 1], high[:, 1] = -LOG_SIZE_LIMIT, LOG_SIZE_LIMIT

    def unpacked(unknowns: Floats) -> Unknowns:
        return Unknowns.from_table(unknowns.reshape(table.shape) * units)

    def objective(unknowns: Floats) -> tuple[float, Floats]:
        loss, gradient = loss_and_gradient(unpacked(unknowns), evidence)
        return count * loss, count * (np.column_stack(gradient) * units).ravel()

    result = minimize(
        objective,
        (table.clip(low, high) / units).ravel(),
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds((low / units).ravel(), (high / units).ravel()),
        options={"maxiter": STEPS, "ftol": 1e-7},
    )
    return unpacked(result.x)
