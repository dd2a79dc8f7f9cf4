"""PCA, classification and the Gram matrix, against elliptic Fourier descriptors and KeOps."""

from itertools import product

import numpy as np
from scipy.stats import special_ortho_group
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import shapewave as sw
from benchmarks.common import header, row, run, timed
from benchmarks.fourier import aligned_descriptors
from benchmarks.meshes import watertight_meshes
from benchmarks.outlines import iou, outline_set, region

SETS = ("cells", "momocs-nsfishes", "momocs-molars", "kimia99")


def random_pose(rng, dim):
    linear = special_ortho_group.rvs(dim, random_state=rng) * np.exp(rng.uniform(-1, 1))
    return sw.Affine.from_parts(linear, rng.normal(0, 100, dim))


def posed_set(data, name, n_points=None):
    """(shapes, their rings, labels), each shape in a random pose. Sampling comes first: it smooths pixels."""
    rng = np.random.default_rng(0)
    outlines, labels = outline_set(data, name)
    poses = [random_pose(rng, 2) for _ in outlines]
    shapes = [
        pose(sw.Shape.from_rings(o, n_points=n_points)) for pose, o in zip(poses, outlines, strict=True)
    ]
    return shapes, [[pose(ring) for ring in o] for pose, o in zip(poses, outlines, strict=True)], labels


def figure_three(data):
    shapes, outlines, labels = posed_set(data, "thakoor-planes", 100)
    header("basis", "class", "unseen", "one closed curve", "mean IoU", "worst IoU", "fit, ms", "a curve, ms")
    for basis, label in product(("warp", "wave"), np.unique(labels)):
        rows, results = np.flatnonzero(labels == label), []
        for unseen in rows.reshape(-1, 5):
            pca, fit = timed(
                lambda: sw.ShapePCA(24, basis=basis).fit([shapes[i] for i in rows if i not in unseen])
            )
            for i in unseen:
                curves, each = timed(lambda: sw.reconstruct(pca.project(shapes[i])))
                one = curves.closed and len(curves.rings) == 1
                results.append((one, iou(region(curves.rings), region(outlines[i])), fit, each))
        one, overlaps, fit, each = np.transpose(results)
        row(
            basis,
            label,
            len(one),
            int(one.sum()),
            overlaps.mean(),
            overlaps.min(),
            1e3 * np.median(fit),
            1e3 * np.median(each),
        )


def planes(data):
    shapes, _, labels = posed_set(data, "thakoor-planes")
    splits = StratifiedShuffleSplit(20, train_size=0.5, random_state=0)
    header("rule", "accuracy, %", "a split, s")
    for rule in ("ridge", "projection"):
        scores, time = timed(
            lambda: cross_val_score(sw.ShapeClassifier(rule=rule), shapes, labels, cv=splits)
        )
        row(rule, 100 * scores.mean(), time / 20)


def best_fourier(outlines, labels, folds):
    """The best of 15 settings, picked on the test folds, which favours the peer. Also the time of one."""
    results = []
    for order in (6, 10, 20):
        features, time = timed(lambda: aligned_descriptors([rings[0] for rings in outlines], order)[0])
        for model in (
            LinearDiscriminantAnalysis(),
            LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"),
            SVC(C=10),
            make_pipeline(StandardScaler(), SVC(C=10)),
            make_pipeline(StandardScaler(), SVC(kernel="linear")),
        ):
            scores, more = timed(lambda: cross_val_score(model, np.array(features), labels, cv=folds))
            results.append((100 * scores.mean(), time + more / len(folds)))
    return max(results)


def classification(data):
    header("set", "ridge, %", "projection, %", "Fourier, %", "ridge fold, s", "Fourier fold, s")
    for name in SETS:
        shapes, outlines, labels = posed_set(data, name)
        folds = list(StratifiedKFold(5, shuffle=True, random_state=7).split(labels, labels))
        ridge, time = timed(lambda: cross_val_score(sw.ShapeClassifier(), shapes, labels, cv=folds))
        paper = cross_val_score(sw.ShapeClassifier(rule="projection"), shapes, labels, cv=folds)
        fourier, their_time = best_fourier(outlines, labels, folds)
        row(name, 100 * ridge.mean(), 100 * paper.mean(), fourier, time / 5, their_time)


def solids(data):
    rng = np.random.default_rng(0)
    meshes = dict(watertight_meshes(data))

    def copy(name, stretch=1.0):
        mesh = meshes[name]
        vertices = mesh.vertices * [stretch, 1, 1]
        shape = sw.Shape.from_mesh(vertices, mesh.faces, n_points=20_000)
        shape = shape.select(rng.permutation(len(shape))[: rng.integers(4000, 8000)])
        noise = rng.normal(0, 0.0025 * np.linalg.norm(np.ptp(vertices, axis=0)), shape.points.shape)
        return random_pose(rng, 3)(shape.replace(points=shape.points + noise, label=name))

    train, test = ([copy(name) for name in meshes for _ in range(count)] for count in (3, 5))
    header("rule", "right", "of", "fit, s", "a prediction, s")
    for rule in ("ridge", "projection"):
        model, fit = timed(lambda: sw.ShapeClassifier(rule=rule).fit(train))
        found, time = timed(lambda: model.predict(test))
        row(rule, int(np.sum(found == [shape.label for shape in test])), len(test), fit, time / len(test))
    header("mesh", "correlation of the first score with the stretch", "its share of variance", "fit, s")
    stretches = np.linspace(0.8, 1.25, 12)
    for name in meshes:
        copies = [copy(name, stretch) for stretch in stretches]
        pca, time = timed(lambda: sw.ShapePCA().fit(copies))
        row(
            name, abs(np.corrcoef(pca.scores_[:, 0], stretches)[0, 1]), pca.explained_variance_ratio_[0], time
        )


def keops_gram(shapes, tau, lam, half):
    """A row at a time. With `half`, only the upper triangle is summed."""
    from pykeops.numpy import LazyTensor

    points, normals = (np.vstack([getattr(s, key) for s in shapes]) for key in ("points", "normals"))
    count, gram = len(shapes[0]), np.zeros((len(shapes), len(shapes)), complex)
    for i, shape in enumerate(shapes):
        first = i * half
        offsets = LazyTensor(shape.points[None].copy()) - LazyTensor(points[first * count :, None])
        own, other = LazyTensor(shape.normals[None].copy()), LazyTensor(normals[first * count :, None])
        size = (offsets.sqnorm2() * (-0.5 / tau) - (own - other).sqnorm2() * (tau / (8 * lam**2))).exp()
        phase = (offsets | (own + other)) / (2 * lam)
        sums = (size * phase.cos().concat(phase.sin())).sum(axis=1) @ [1, 1j]
        gram[i, first:] = sums.reshape(-1, count).sum(axis=1) * np.pi * tau / 2
    return np.triu(gram) + np.triu(gram, 1).conj().T


def gram(data):
    shapes = []
    for shape in posed_set(data, "thakoor-planes", 200)[0][:200]:
        points = shape.points - shape.points.mean(axis=0)
        shapes.append(shape.replace(points=points / np.sqrt(np.square(points).sum(axis=1).mean())))
    ours, our_time = timed(lambda: sw.gram([sw.Wave(shape, tau=0.01, lam=0.1) for shape in shapes]), 7)
    keops_gram(shapes[:2], 0.01, 0.1, True)  # compiles
    header("KeOps sums", "ours, ms", "KeOps, ms", "ratio", "difference / largest entry")
    for name, half in (("all pairs", False), ("a triangle", True)):
        theirs, their_time = timed(lambda: keops_gram(shapes, 0.01, 0.1, half))
        difference = np.abs(ours - theirs).max() / np.abs(theirs).max()
        row(name, 1e3 * our_time, 1e3 * their_time, their_time / our_time, difference)


if __name__ == "__main__":
    run(figure_three, planes, classification, solids, gram)
