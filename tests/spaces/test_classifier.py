import pickle

import numpy as np
import pytest
import shapely
from families import leaf, lump, mirrored, outline, posed
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

import shapewave as sw
from shapewave.spaces import classifier, descriptors

RULES = ["ridge", "projection"]


def flowers(count, seed, petals=(4, 5, 7)):
    rng = np.random.default_rng(seed)
    rings = [
        (k, outline((k, rng.uniform(0.15, 0.25), 0), (2, 0.04, rng.uniform(0, 7))))
        for k in petals
        for _ in range(count)
    ]
    return posed(
        [sw.Shape.from_rings([r], n_points=120).replace(label=f"{k} petals") for k, r in rings], seed
    )


TRAIN, TEST = flowers(6, 0), flowers(3, 1)
ANSWERS = [shape.label for shape in TEST]


def area_missed(wave, shape):
    rebuilt, true = shapely.geometry.shape(sw.reconstruct(wave)), shapely.Polygon(shape.points)
    return rebuilt.symmetric_difference(true).area / true.area


@pytest.mark.parametrize("rule", RULES)
def test_classes_are_told_apart_and_explained(rule):
    model = pickle.loads(pickle.dumps(sw.ShapeClassifier(rule=rule).fit(TRAIN)))
    assert model.predict(TEST).tolist() == ANSWERS
    assert model.decision_function(TEST).shape == (9, 3)
    assert area_missed(model.explain(TEST[0]), TEST[0]) < 0.05
    assert area_missed(model.explain(TEST[0], label="7 petals"), TEST[0]) > 0.1


@pytest.mark.parametrize("rule", RULES)
def test_scores_ignore_the_order(rule):
    scores = [sw.ShapeClassifier(rule=rule).fit(s).decision_function(TEST) for s in (TRAIN, TRAIN[::-1])]
    np.testing.assert_allclose(*scores, atol=1e-4)


@pytest.mark.parametrize("rule", RULES)
def test_solids(rule):
    shapes = posed([lump(1 + i / 50, bump, seed=i) for i in range(3) for bump in (0.1, 0.6)])
    model = sw.ShapeClassifier(rule=rule).fit(shapes[:4], [0, 1, 0, 1])
    assert (model.decision_function(shapes[4:]) > 0).tolist() == [False, True]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(
    ("kept", "move"),
    [
        ("size", sw.Affine.from_parts(1.5 * np.eye(2))),
        ("position", sw.Affine.from_parts(np.eye(2), [2, 0])),
        ("rotation", sw.Affine.from_parts([[0, -1], [1, 0]])),
    ],
)
def test_what_is_kept_tells_classes_apart(rule, kept, move):
    shapes = [s for stretch in (1.2, 1.3, 1.4, 1.25) for s in (leaf(0.1, stretch), move(leaf(0.1, stretch)))]
    labels = ["given", "moved"] * 4
    assert (
        sw.ShapeClassifier(rule=rule, keep=(kept,)).fit(shapes[:6], labels[:6]).score(shapes[6:], labels[6:])
        == 1
    )
    blind = sw.ShapeClassifier(rule=rule).fit(shapes[:6], labels[:6]).decision_function(shapes[6:])
    assert blind[0] == pytest.approx(blind[1], abs=0.05)


def test_hands_are_told_apart_unless_mirrors_are_allowed():
    right = [leaf(0.1, stretch) for stretch in (1.2, 1.3, 1.4)]
    shapes, labels = posed(right + list(map(mirrored, right))), [0, 0, 0, 1, 1, 1]
    assert sw.ShapeClassifier().fit(shapes, labels).score(shapes, labels) == 1
    blind = sw.ShapeClassifier(mirror=True).fit(shapes, labels).decision_function(shapes)
    assert np.abs(blind).max() < 0.1  # a sure decision is about 1


def test_a_large_set_is_compared_with_a_few_of_each_class(monkeypatch):
    monkeypatch.setitem(classifier.MOST_ANCHORS, 2, 6)
    model = sw.ShapeClassifier().fit(TRAIN)
    assert len(model.anchors_) == 6
    assert model.predict(TEST).tolist() == ANSWERS


def test_grid_search_in_a_pipeline():
    search = GridSearchCV(make_pipeline(sw.ShapeClassifier()), {"shapeclassifier__rule": RULES}, cv=2)
    assert search.fit(TRAIN, [shape.label for shape in TRAIN]).score(TEST, ANSWERS) == 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: sw.ShapeClassifier().fit([leaf(), leaf()]), "2 shapes have no label"),
        (lambda: sw.ShapeClassifier().fit(TRAIN, [1, 2]), "as many labels"),
        (lambda: sw.ShapeClassifier().fit(TRAIN[:3]), "two classes"),
        (lambda: sw.ShapeClassifier(rule="vote").fit(TRAIN), "vote"),
        (lambda: sw.ShapeClassifier().fit(TRAIN).explain(TEST[0], label="rose"), "rose"),
        (lambda: sw.ShapeClassifier().fit(TRAIN).predict([lump()]), "fitted to 2D"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(sw.InputError, match=cause):
        call()


def test_a_dictionary_has_sparse_codes_that_give_the_boundary_back():
    model = sw.ShapeDictionary(9, sparsity=3).fit(TRAIN)
    codes = model.transform(TEST)
    assert codes.shape == (9, 9)
    assert (np.count_nonzero(codes, axis=1) <= 3).all()
    np.testing.assert_allclose([wave.norm() for wave in model.waves_], 1, atol=1e-3)
    for shape, pose, wave in zip(TEST, model.poses(TEST), model.inverse_transform(codes), strict=True):
        assert area_missed(wave, pose(shape)) < 0.06
    assert model.score(TRAIN) > sw.ShapeDictionary(9, sparsity=1).fit(TRAIN).score(TRAIN)
    np.testing.assert_allclose(
        sw.ShapeDictionary(9, sparsity=3).fit(TRAIN[::-1]).transform(TEST), codes, atol=1e-3
    )


def test_a_dictionary_of_copies_has_one_wave():
    assert sw.ShapeDictionary().fit_transform(posed([leaf()] * 3)) == pytest.approx(np.ones((3, 1)), abs=1e-3)


def test_cross_validation_describes_each_shape_once(monkeypatch):
    shapes, counts, describe = flowers(4, 0), [], descriptors._describe
    monkeypatch.setattr(descriptors, "_describe", lambda some: counts.append(len(some)) or describe(some))
    assert cross_val_score(sw.ShapeClassifier(), shapes, [shape.label for shape in shapes], cv=4).mean() == 1
    assert sum(counts) == len(shapes)
