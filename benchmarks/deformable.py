"""Deformable registration, beside rustcpd's coherent point drift (CPD).

Errors are mean distances from the moved source points to their true places. TRIALS in the environment sets how many
of Chui and Rangarajan's 20 trials a level are run.
"""

import os

import numpy as np
import rustcpd
import trimesh
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import shapewave as sw
from benchmarks.common import header, row, run, timed
from benchmarks.outlines import even_points, outline_set, smoothed

TRIALS = int(os.environ.get("TRIALS", 5))
LEVELS = {"deformation": 5, "noise": 6, "outlier": 5, "occlusion": 6, "rotation": 6}
OUTLIER_WEIGHTS = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9)


def error(moved, truth):
    return float(np.linalg.norm(moved[: len(truth)] - truth, axis=1).mean())


def ours(source, target):
    return sw.register(source, target, model="deformable")


def cpd(source, target, **options):
    return rustcpd.register_deformable(target, source, normalize=True, **options).points


def cpd_errors(source, target, truth, **options):
    return [error(cpd(source, target, outlier_weight=w, **options), truth) for w in OUTLIER_WEIGHTS]


def normalised(points):
    return (points - points.mean(axis=0)) / np.sqrt(points.var(axis=0).sum())


def plane_turn(angle):
    return Rotation.from_rotvec([0, 0, angle]).as_matrix()[:2, :2]


def random_warp(rng, points):
    """Eight Gaussian bumps of width 0.6 on the shape, which move it by 0.2 of its RMS radius."""
    centres, weights = rng.choice(points, 8), rng.normal(size=(8, points.shape[1]))

    def shifts(x):
        return np.exp(-((x[:, None] - centres) ** 2).sum(axis=2) / (2 * 0.6**2)) @ weights

    gain = 0.2 / np.sqrt((shifts(points) ** 2).sum(axis=1).mean())
    return lambda x: x + gain * shifts(x)


def chui_cases(data, kind, trials):
    """(level, source, shuffled target, where the source's first rows belong)."""
    rng = np.random.default_rng(0)
    with np.load(data / "chui-rangarajan" / "chui-rangarajan.npz") as file:
        for name in ("fish", "chinese"):
            for level in (f"{name}_{kind}_{number + 1}" for number in range(LEVELS[kind])):
                targets = file[f"{level}_target"].astype(float)
                sources = file.get(f"{level}_source", [file[f"{name}_template"]] * len(targets))
                truths = file.get(f"{level}_truth", targets)
                for trial in trials:
                    source = sources[trial].astype(float)
                    yield level, source, rng.permutation(targets[trial]), truths[trial][: len(source)]


def nearly_symmetric(points):
    """Whether a turn of 30° or more lays an outline on itself to a tenth of its radius. Its pose has no one answer."""
    tree = KDTree(points)
    return any(tree.query(points @ plane_turn(np.radians(a)))[0].mean() < 0.1 for a in range(30, 181, 3))


def outline_cases(data, afresh, numbers):
    """(oriented source, cluttered target, the source's true places, a turn) from MPEG-7 outlines."""
    shapes, _ = outline_set(data, "mpeg7")
    for number in numbers:
        rng = np.random.default_rng(number)
        points, normals = even_points([smoothed(shapes[number][0])], 6000)
        points = normalised(points)
        if nearly_symmetric(points[::20]):
            continue
        source, warp = sw.Shape(points[::20], normals[::20]), random_warp(rng, points)
        copy = warp(rng.choice(points, 300) if afresh else source.points) + 0.02 * rng.normal(size=(300, 2))
        clutter = rng.uniform(copy.min(axis=0), copy.max(axis=0), (129, 2))  # 30 % of the target
        turn = plane_turn(rng.uniform(0, 2 * np.pi))
        yield source, rng.permutation(np.vstack([copy, clutter])), warp(source.points), turn


def surface_case(data, name, afresh):
    rng = np.random.default_rng(0)
    mesh = trimesh.load_mesh(data / "meshes" / f"{name}.off", process=False)
    source, others = np.split(normalised(np.array(trimesh.sample.sample_surface(mesh, 20_000, seed=0)[0])), 2)
    warp = random_warp(rng, source)
    target = warp(others if afresh else source) + 0.005 * rng.normal(size=source.shape)
    return source, rng.permutation(target), warp(source), Rotation.random(random_state=0).as_matrix()


def chui(data):
    """CPD gets the best outlier weight for each level, and also, knowing the truth, for each trial."""
    header(
        "damage",
        "trials",
        "error",
        "CPD, by level",
        "ratio",
        "CPD, by trial",
        "ratio",
        "reliable",
        "s",
        "CPD s",
    )
    for kind in LEVELS:
        mine, theirs = [], []
        for _, source, target, truth in chui_cases(data, kind, range(20 - TRIALS, 20)):
            fit, seconds = timed(lambda: ours(source, target))
            errors, peer_seconds = timed(lambda: cpd_errors(source, target, truth))
            mine.append((error(fit.moved.points, truth), fit.reliable, seconds, peer_seconds / len(errors)))
            theirs.append(errors)
        mean, *rest = np.mean(mine, axis=0)
        theirs = np.reshape(theirs, (-1, TRIALS, len(OUTLIER_WEIGHTS)))
        by_level, by_trial = theirs.mean(axis=1).min(axis=1).mean(), theirs.min(axis=2).mean()
        row(kind, len(mine), mean, by_level, mean / by_level, by_trial, mean / by_trial, *rest)


def outlines(data):
    """One outline of every second MPEG-7 class. CPD gets the target unturned, and its best weight for each."""
    header("points", "error", "CPD", "ratio", "median", "CPD median", "ratio", "worst", "reliable", "s")
    for afresh in (False, True):
        results = []
        for source, target, truth, turn in outline_cases(data, afresh, range(27, 1400, 40)):
            fit, seconds = timed(lambda: ours(source, target @ turn))
            theirs = min(cpd_errors(source.points, target, truth, low_rank=60))
            results.append((error(fit.moved.points, truth @ turn), theirs, fit.reliable, seconds))
        (mine, theirs, *rest), medians = np.mean(results, axis=0), np.median(results, axis=0)[:2]
        worst = np.max(results, axis=0)[0]
        row(
            "afresh" if afresh else "copied",
            mine,
            theirs,
            mine / theirs,
            *medians,
            medians[0] / medians[1],
            worst,
            *rest,
        )


def surfaces(data):
    """10,000 points. CPD gets the target unturned, with all pairs and with its sparse expectation step."""
    header("mesh", "points", "error", "s", "CPD", "s", "sparse CPD", "s")
    options = {"low_rank": 100, "low_rank_method": "pivoted_cholesky"}
    for name, afresh in (("bunny00", False), ("armadillo", True)):
        source, target, truth, turn = surface_case(data, name, afresh)
        ours(source[:600], target[:600])  # loads the kernels
        fit, seconds = timed(lambda: ours(source, target @ turn))
        cells = [error(fit.moved.points, truth @ turn), seconds]
        for k in (None, 16):
            moved, seconds = timed(lambda: cpd(source, target, k=k, **options))
            cells += [error(moved, truth), seconds]
        row(name, "afresh" if afresh else "copied", *cells)


if __name__ == "__main__":
    run(chui, outlines, surfaces)
