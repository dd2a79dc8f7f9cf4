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
CONVERGED = {"tolerance": 1e-6, "max_iterations": 200}  # CPD's own tolerance stops it early
COLUMNS = ("cases", "error", "CPD", "ratio", "CPD, converged", "ratio", "reliable", "s")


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
    """(source, shuffled target, where the source's first rows belong)."""
    rng = np.random.default_rng(0)
    with np.load(data / "chui-rangarajan" / "chui-rangarajan.npz") as file:
        for name in ("fish", "chinese"):
            for level in (f"{name}_{kind}_{number + 1}" for number in range(LEVELS[kind])):
                targets = file[f"{level}_target"].astype(float)
                sources = file.get(f"{level}_source", [file[f"{name}_template"]] * len(targets))
                truths = file.get(f"{level}_truth", targets)
                for trial in trials:
                    source = sources[trial].astype(float)
                    yield source, rng.permutation(targets[trial]), truths[trial][: len(source)]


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


def compare(name, cases):
    """A row for cases (source, target, truth, turn). CPD gets each unturned, with its best outlier weight."""
    results = []
    for source, target, truth, turn in cases:
        fit, seconds = timed(lambda: ours(source, target @ turn))
        peer = [
            min(cpd_errors(fit.source.points, target, truth, low_rank=60, **stop)) for stop in ({}, CONVERGED)
        ]
        results.append((error(fit.moved.points, truth @ turn), *peer, fit.reliable, seconds))
    mine, plain, converged, *rest = np.mean(results, axis=0)
    row(name, len(results), mine, plain, mine / plain, converged, mine / converged, *rest)


def chui(data):
    header("damage", *COLUMNS)
    for kind in LEVELS:
        compare(kind, ((*case, np.eye(2)) for case in chui_cases(data, kind, range(20 - TRIALS, 20))))


def outlines(data):
    """One outline of every second MPEG-7 class, unless it is nearly symmetric."""
    header("points", *COLUMNS)
    for afresh in (False, True):
        compare("afresh" if afresh else "copied", outline_cases(data, afresh, range(27, 1400, 40)))


def surfaces(data):
    """10,000 points. CPD gets the target unturned, and weighs all pairs or each point's k nearest."""
    header("mesh", "points", "method", "error", "s")
    rank = {"low_rank": 100, "low_rank_method": "pivoted_cholesky"}
    peers = {"CPD": {}, "CPD, k = 16": {"k": 16} | CONVERGED, "CPD, k = 64": {"k": 64} | CONVERGED}
    for name, afresh in (("bunny00", False), ("armadillo", True)):
        source, target, truth, turn = surface_case(data, name, afresh)
        case = name, "afresh" if afresh else "copied"
        ours(source[:50], target[:50])  # loads the kernels
        fit, seconds = timed(lambda: ours(source, target @ turn))
        row(*case, "shapewave", error(fit.moved.points, truth @ turn), seconds)
        for peer, options in peers.items():
            moved, seconds = timed(lambda: cpd(source, target, **rank, **options))
            row(*case, peer, error(moved, truth), seconds)


def skulls(data):
    """The first three are templates for the rest. Each target gets a random pose."""
    rng, shapes, marks = np.random.default_rng(0), [], []
    for path in sorted((data / "mouse-skulls").glob("*.npz")):
        with np.load(path) as file:
            pose = sw.Affine.from_parts(Rotation.random(rng=rng).as_matrix())
            shapes.append(pose(sw.Shape.from_mesh(file["vertices"], file["faces"], n_points=20_000)))
            marks.append(pose(file["landmarks"]))
    header("templates", "RMS error, mm", "first five targets", "the others", "s")
    for count in (1, 3):
        found, seconds = timed(
            lambda: [sw.transfer_landmarks(shapes[:count], marks[:count], x) for x in shapes[3:]]
        )
        errors = np.sqrt(np.square(np.subtract(found, marks[3:])).sum(axis=2).mean(axis=1))
        row(count, errors.mean(), errors[:5].mean(), errors[5:].mean(), seconds / len(found))


def real_pairs(data):
    """Two outlines of each of 35 classes, the second turned. The planes' true turn is known to a few degrees."""
    header("set", "pairs", "fold anywhere", "reliable", "turned wrongly", "and reliable")
    for name, step in ("mpeg7", 40), ("thakoor-planes", 5):
        outlines, counts, rng = outline_set(data, name)[0], [], np.random.default_rng(0)
        for k in range(0, len(outlines), step):
            turn = plane_turn(rng.uniform(0, 2 * np.pi))
            source, target = (sw.Shape(*even_points([smoothed(outlines[k + j][0])], 300)) for j in (0, 1))
            fit = ours(source, sw.Affine.from_parts(turn)(target))
            box = rng.uniform(source.points.min(axis=0), source.points.max(axis=0), (5000, 2))
            folds = (np.linalg.det(fit.transform.jacobian(box)) <= 0).any() or fit.folds.any()
            wrong = (
                name != "mpeg7"
                and error(normalised(fit.moved.points), normalised(source.points) @ turn.T) > 0.8
            )
            counts.append([folds, fit.reliable, wrong, wrong and fit.reliable])
        row(name, len(counts), *np.sum(counts, axis=0))


if __name__ == "__main__":
    run(chui, outlines, surfaces, skulls, real_pairs)
