"""Shape models on matched points: true modes, held-out error, strangers, completion, speed and permutation tests."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import shapely
from scipy.spatial import KDTree
from scipy.stats import norm
from sklearn.decomposition import PCA

import shapewave as sw
from benchmarks.common import header, row, run, timed
from benchmarks.fourier import aligned_descriptors, outline_of
from benchmarks.outlines import outline_set
from benchmarks.spaces import random_pose
from shapewave import examples


def ellipsoid(t, dim):
    ball = examples.circle(300) if dim == 2 else examples.sphere(3000)
    return sw.Affine.from_parts(np.diag([2.5 * np.exp(0.15 * t), 1, 0.7][:dim]))(ball)


def rod(t, dim):
    """Bent along an arc, by 0.6 radians from its middle to its end, and 0.15 more for each deviation."""
    ball = examples.circle(400) if dim == 2 else examples.sphere(5000)
    x, y, *z = ball.points.T
    along, across = 3 * np.sin(np.pi / 2 * x), 0.45 * y * (1 + 0.25 * x)
    curvature = (0.6 + 0.15 * t) / 3
    bent = (
        (1 / curvature - across) * np.sin(curvature * along),
        1 / curvature - (1 / curvature - across) * np.cos(curvature * along),
    )
    return sw.estimate_normals(np.column_stack([*bent, *(0.35 * x for x in z)]))


def iou(first, second):
    """Of two closed boundaries, at random places."""
    corners = np.vstack([first.vertices, second.vertices])
    places = np.random.default_rng(0).uniform(corners.min(axis=0), corners.max(axis=0), (100_000, first.dim))
    a, b = (sw.signed_distance(x, places) < 0 for x in (first, second))
    return (a & b).sum() / (a | b).sum()


def true_modes(_):
    header("family", "dimension", "basis", "first component", "IoU at −2 and +2 deviations", "seconds")
    deviations = norm.ppf((np.arange(30) + 0.5) / 30)
    for family in ellipsoid, rod:
        for dim in 2, 3:
            rng = np.random.default_rng(0)
            shapes = [random_pose(rng, dim)(family(t, dim)) for t in deviations]
            pca, seconds = timed(lambda: sw.ShapePCA().fit(shapes))
            sign, overlaps = np.sign(np.corrcoef(pca.scores_[:, 0], deviations)[0, 1]), []
            for t in -2, 2:
                truth, mode = family(t * deviations.std(ddof=1), dim), sw.reconstruct(pca.mode(0, sign * t))
                overlaps.append(iou(mode, sw.reconstruct(sw.register(truth, mode, model="similarity").moved)))
            row(
                family.__name__,
                dim,
                pca.basis_,
                pca.explained_variance_ratio_[0],
                np.round(overlaps, 3),
                seconds,
            )


def classes(data):
    """(set, the rings of up to 60 of one class)."""
    with np.load(data / "momocs-hearts" / "hearts.npz") as file:
        sets = {"hearts": (np.split(file["points"].astype(float), file["offsets"][1:-1]), file["fac_aut"])}
    for name in "cells", "momocs-molars", "thakoor-planes":
        outlines, labels = outline_set(data, name)
        sets[name] = [rings[0] for rings in outlines], labels
    for name, (rings, labels) in sets.items():
        yield name, [[rings[k] for k in np.flatnonzero(labels == label)[:60]] for label in np.unique(labels)]


def gap(found, truth):
    """The mean distance both ways between some rings and a true one, over its RMS radius."""
    lines = shapely.MultiLineString([np.vstack([x, x[:1]]) for x in found]), shapely.LinearRing(truth)
    drawn = [shapely.line_interpolate_point(x, np.arange(400) / 400, normalized=True) for x in lines]
    distances = [shapely.distance(points, line) for points, line in zip(drawn, lines[::-1], strict=True)]
    return np.mean(distances) / np.sqrt(shapely.get_coordinates(drawn[1]).var(axis=0).sum())


def held_out(data):
    header("set", "bases", "error × 100 at 5 components", "Fourier", "at 10", "Fourier")
    for name, groups in classes(data):
        errors, bases = [], []
        for rings in groups:
            shapes, test = [sw.Shape.from_rings([ring]) for ring in rings], np.arange(len(rings)) % 5 == 0
            descriptors, poses = aligned_descriptors(rings, 20)
            for count in 5, 10:
                ours = sw.ShapePCA(count).fit(
                    [x for x, unseen in zip(shapes, test, strict=True) if not unseen]
                )
                theirs = PCA(count).fit(descriptors[~test])
                rebuilt = theirs.inverse_transform(theirs.transform(descriptors))
                for k in np.flatnonzero(test):
                    curves = sw.reconstruct(ours.project(shapes[k]))
                    found = curves.rings + curves.arcs, [outline_of(rebuilt[k], poses[k])]
                    errors.append([count, *(100 * gap(x, rings[k]) for x in found)])
            bases.append(ours.basis_)
        errors = np.array(errors)
        means = [x for count in (5, 10) for x in errors[errors[:, 0] == count, 1:].mean(axis=0)]
        row(name, f"{bases.count('warp')} of {len(bases)} warp", *means)


def strangers(data):
    """The last five come from another class: for planes and molars a like one, and else from MPEG-7."""
    sets, others = dict(classes(data)), [rings[0] for rings in outline_set(data, "mpeg7")[0][::290]]
    header("40 of", "strangers", "basis", "their ranks")
    planes, hearts = sets["thakoor-planes"], sets["hearts"]
    for name, usual, kind, odd in [
        ("molars", sets["momocs-molars"][0][:40], "MPEG-7", others),
        ("hearts", (hearts[0] + hearts[1])[:40], "MPEG-7", others),
        ("hearts", (hearts[2] + hearts[3])[:40], "molars", sets["momocs-molars"][1][:5]),
        ("two kinds of plane", planes[0][:20] + planes[1][:20], "a third", planes[2][:5]),
        (
            "two kinds of plane",
            planes[3][:20] + planes[4][:20],
            "one of each other",
            [planes[k][0] for k in (0, 1, 2, 5, 6)],
        ),
    ]:
        pca = sw.ShapePCA().fit([sw.Shape.from_rings([ring]) for ring in usual + odd])
        row(name, kind, pca.basis_, np.sort(np.argsort(np.argsort(-pca.outlier_scores_))[-5:] + 1))


def completion(data):
    header("set", "cases", "error × 100", "closing the gap", "ratio", "seconds each")
    for name, groups in classes(data):
        rng, table = np.random.default_rng(0), []
        for rings in groups[:4]:
            shapes = [sw.Shape.from_rings([ring], n_points=400) for ring in rings]
            pca = sw.ShapePCA(basis="warp").fit(shapes[5:])
            for shape in shapes[:5]:
                turn = sw.Affine.from_parts(np.linalg.qr(rng.normal(size=(2, 2)))[0])
                whole = (turn if np.linalg.det(turn.linear) > 0 else turn @ turn)(shape)
                rows = np.roll(np.arange(len(whole)), rng.integers(len(whole)))
                lost, part = whole.points[rows[: len(rows) // 4]], whole.select(rows[len(rows) // 4 :])
                found, seconds = timed(lambda: pca.complete(part))
                size = np.sqrt(whole.points.var(axis=0).sum())
                both = found, sw.reconstruct(part, closed=True)
                table.append(
                    [*(100 * KDTree(x.vertices).query(lost)[0].mean() / size for x in both), seconds]
                )
        ours, plain, seconds = np.mean(table, axis=0)
        row(name, len(table), ours, plain, ours / plain, seconds)


def hippocampi(data):
    header("60 hippocampi to a report, s", "the command's words")
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(data / "hippocampi", Path(folder, "in"))
        command = [sys.executable, "-m", "shapewave", "pca", "in", "-o", "out"]
        result, seconds = timed(
            lambda: subprocess.run(command, cwd=folder, capture_output=True, text=True), 2
        )
        row(seconds, result.stdout.splitlines()[0])


def no_effect(data):
    header("set", "trials", "groups significant at 0.05", "a covariate", "anywhere on the map")
    for name, groups in classes(data):
        rng, rings = np.random.default_rng(0), groups[0]
        pca, found = sw.ShapePCA(basis="warp").fit([sw.Shape.from_rings([ring]) for ring in rings]), []
        for trial in range(500):
            labels, noise = rng.permutation(len(rings)) % 3, rng.normal(size=len(rings))
            test = sw.shape_anova(pca, labels, {"noise": noise}, permutations=199, seed=trial)
            found.append([test.terms["groups"].p, test.terms["noise"].p, test.point_p.min()])
        row(name, len(found), *np.mean(np.array(found) <= 0.05, axis=0))


if __name__ == "__main__":
    run(true_modes, held_out, strangers, completion, hippocampi, no_effect)
