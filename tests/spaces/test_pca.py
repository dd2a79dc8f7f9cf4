import pickle
from dataclasses import replace

import numpy as np
import pytest
import shapely
from families import leaf, lump, mirrored, outline, posed
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import shapewave as sw
from shapewave.spaces import pca as pca_module
from shapewave.spaces.settings import DEFAULTS

RNG = np.random.default_rng(0)
STRETCHES, LOBES = RNG.uniform(1.15, 1.45, 20), RNG.uniform(0.07, 0.11, 20)
LEAVES = list(map(leaf, LOBES, STRETCHES, strict=True))


@pytest.fixture(scope="module")
def pca():
    return sw.ShapePCA(6, basis="wave").fit(posed(LEAVES))


@pytest.fixture(scope="module", params=["wave", "warp"])
def either(request):
    return sw.ShapePCA(6, basis=request.param).fit(posed(LEAVES))


def correlation(a, b):
    return abs(np.corrcoef(a, b)[0, 1])


def iou(first, second):
    return first.intersection(second).area / first.union(second).area


def test_it_is_eq_12_on_the_exact_gram_matrix(pca):
    waves = [pca.span_[row].combination(np.ones(1)) for row in range(20)]
    centring = np.eye(20) - 1 / 20
    values, axes = np.linalg.eigh(centring @ sw.gram(waves).real @ centring)
    np.testing.assert_allclose(pca.explained_variance_[:3], values[:-4:-1] / 19, rtol=0.01)
    np.testing.assert_allclose(pca.explained_variance_ratio_[:3], values[:-4:-1] / values.sum(), rtol=0.01)
    np.testing.assert_allclose(abs(pca.scores_[:, 0]), abs(axes[:, -1]) * values[-1] ** 0.5, atol=1e-3)
    misses = [(a - b).norm() for a, b in zip(waves, pca.inverse_transform(pca.scores_), strict=True)]
    np.testing.assert_allclose(pca.residuals_, misses, atol=2e-3)


def test_the_modes_are_what_was_varied(pca):
    assert correlation(pca.scores_[:, 0], STRETCHES) > 0.98
    assert LinearRegression().fit(pca.scores_[:, :3], LOBES).score(pca.scores_[:, :3], LOBES) > 0.98
    widths = [np.ptp(sw.reconstruct(pca.mode(0, k)).rings[0][:, 0]) for k in (-2, 0, 2)]
    assert np.all(np.diff(widths) > 0.04) or np.all(np.diff(widths) < -0.04)
    assert sw.reconstruct(pca.mean_).closed


def test_an_unseen_shape_comes_back_in_its_own_frame_as_a_curve_and_a_density(pca):
    (shape,) = posed([leaf(0.085, 1.33, name="new")], seed=5)
    wave = pca.project(shape)
    curves = sw.reconstruct(wave)
    assert len(curves.rings) == 1
    assert iou(shapely.Polygon(curves.rings[0]), shapely.Polygon(shape.points)) > 0.99
    assert (
        np.linalg.norm(wave.moments()[0] - shape.points.mean(axis=0)) < 0.05 * shape.points.std(axis=0).max()
    )


@settings(max_examples=4, derandomize=True, deadline=None)
@given(st.integers(1, 1000))
def test_scores_ignore_the_order_and_the_poses(either, seed):
    order = np.random.default_rng(seed).permutation(20)
    again = sw.ShapePCA(6, basis=either.basis).fit_transform(posed([LEAVES[i] for i in order], seed))
    np.testing.assert_allclose(again, either.scores_[order], atol=1e-4)


def test_transform_agrees_with_fit_whatever_the_workers(either):
    np.testing.assert_allclose(either.transform(posed(LEAVES, 3)), either.scores_, atol=1e-5)
    assert np.array_equal(
        sw.ShapePCA(6, basis=either.basis, workers=1).fit_transform(posed(LEAVES)), either.scores_
    )


def test_start_vertex_direction_and_missing_normals_do_not_matter(pca):
    ring = outline((3, 0.15, 0), (4, 0.08, 1), (5, 0.1, 2.5), stretch=1.2)
    shapes = [sw.Shape.from_rings([r]) for r in (ring, np.roll(ring, 50, axis=0), ring[::-1])]
    scores = pca.transform([*shapes, ring])
    np.testing.assert_allclose(scores[:3], scores[[0, 0, 0]], atol=1e-4)
    np.testing.assert_allclose(scores[3], scores[0], atol=0.01)


def test_iterating_gives_the_dense_result(either, monkeypatch):
    monkeypatch.setattr(pca_module, "DENSE_UP_TO", 0)
    np.testing.assert_allclose(
        sw.ShapePCA(3, basis=either.basis).fit_transform(posed(LEAVES)), either.scores_[:, :3], atol=1e-4
    )


@pytest.mark.parametrize("kept", ["position", "size", "rotation"])
def test_each_part_of_the_pose_is_removed_unless_it_is_kept(kept):
    amounts = np.linspace(-0.06, 0.06, 7)
    moves = {
        "position": lambda a: sw.Affine.from_parts(np.eye(2), [a, 0]),
        "size": lambda a: sw.Affine.from_parts(np.eye(2) * (1 + a)),
        "rotation": lambda a: sw.Affine.from_parts([[np.cos(a), -np.sin(a)], [np.sin(a), np.cos(a)]]),
    }
    shapes = [moves[kept](a)(leaf()) for a in amounts]
    assert correlation(sw.ShapePCA(keep=(kept,)).fit_transform(shapes)[:, 0], amounts) > 0.99
    removed = sw.ShapePCA().fit(shapes)
    assert removed.explained_variance_.sum() < 1e-9
    np.testing.assert_allclose(removed.sizes_ / removed.sizes_[3], 1 + amounts * (kept == "size"))


def test_the_size_is_the_root_mean_square_radius():
    circles = [sw.Shape.from_rings([radius * outline((0, 0, 0))]) for radius in (2, 5)]
    np.testing.assert_allclose(sw.ShapePCA().fit(circles).sizes_, [2, 5], rtol=1e-3)


def test_mirror_images_are_mirrored_on_request_and_reported(either):
    left = np.arange(20) % 3 == 0
    shapes = posed([mirrored(s) if flip else s for s, flip in zip(LEAVES, left, strict=True)])
    mixed = sw.ShapePCA(6, basis=either.basis, mirror=True).fit(shapes)
    assert np.array_equal(mixed.mirrored_, left)
    np.testing.assert_allclose(mixed.scores_[:, :2], either.scores_[:, :2], atol=2e-3)
    assert not sw.ShapePCA().fit(shapes).mirrored_.any()


def test_nearly_symmetric_groups_are_not_split_by_half_turns():
    rng = np.random.default_rng(1)
    rings = [
        outline((k, 0.02, phase), *((j, 0.003, rng.uniform(0, 7)) for j in range(2, 8)), stretch=1.4)
        for k, phase in [(3, 0)] * 15 + [(5, np.pi / 2)] * 15
    ]
    given_shapes = [sw.Shape.from_rings([ring], n_points=150) for ring in rings]
    scores = sw.ShapePCA(4).fit_transform(posed(given_shapes))
    for group in (scores[:15], scores[15:]):
        assert group.std(axis=0).max() < 0.2 * np.linalg.norm(scores[:15].mean(0) - scores[15:].mean(0))


def test_holes_and_parts_are_kept():
    def plate(size):
        hole, island = size * outline((0, 0, 0)) + [0.2, 0], 0.3 * outline((0, 0, 0)) + [2.2, 0.3]
        return sw.Shape.from_rings([outline((3, 0.1, 0), stretch=1.2), hole, island], n_points=250)

    sizes = np.linspace(0.3, 0.45, 8)
    model = sw.ShapePCA().fit(posed(map(plate, sizes)))
    assert correlation(model.scores_[:, 0], sizes) > 0.99
    assert len(sw.reconstruct(model.project(plate(0.36))).rings) == 3


def test_unlike_shapes_get_wider_atoms_so_that_their_modes_stay_whole():
    shapes = [leaf(0.05, stretch) for stretch in np.geomspace(1, 4, 12)]
    model = sw.ShapePCA(basis="wave").fit(shapes)
    assert model.width_ > 0.2
    assert [len(sw.reconstruct(model.mode(0, k)).rings) for k in (-1, 0, 1)] == [1, 1, 1]
    assert sw.ShapePCA(width=0.07).fit(shapes).width_ == 0.07


def test_a_condensed_combination_is_nearly_the_same_wave(pca, monkeypatch):
    whole = pca.mode(0, 1)
    monkeypatch.setitem(vars(pca.span_.specimens), "settings", replace(DEFAULTS, condense_above=0))
    assert len(pca.mode(0, 1)) < len(whole) / 2
    assert (pca.mode(0, 1) - whole).norm() < 0.04 * whole.norm()


def test_a_stretch_is_the_first_mode_in_3d():
    stretches = np.linspace(1, 1.3, 6)
    model = sw.ShapePCA().fit(posed([lump(s, seed=i) for i, s in enumerate(stretches)]))
    assert correlation(model.scores_[:, 0], stretches) > 0.99
    shape = lump(1.13, seed=9)
    mesh = sw.reconstruct(model.project(shape))
    assert mesh.volume == pytest.approx(sw.reconstruct(shape).volume, rel=0.02)


def test_scikit_learn_conventions(pca):
    assert clone(pca).get_params() == pca.get_params()
    assert np.array_equal(pickle.loads(pickle.dumps(pca)).transform(LEAVES[:2]), pca.transform(LEAVES[:2]))
    pipeline = make_pipeline(sw.ShapePCA(), LinearRegression())
    search = GridSearchCV(pipeline, {"shapepca__n_components": [1, 4]}, cv=2).fit(LEAVES, LOBES)
    assert search.best_params_ == {"shapepca__n_components": 4}
    with pytest.raises(NotFittedError):
        sw.ShapePCA().transform(LEAVES)


def test_a_repair_names_its_specimen():
    broken = leaf(name="torn").select(np.r_[0, :150])
    with pytest.warns(sw.RepairWarning, match="torn: merged 1 repeated"):
        sw.ShapePCA().fit([*LEAVES[:3], broken])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda pca: sw.ShapePCA().fit([]), "no shapes"),
        (lambda pca: sw.ShapePCA().fit(leaf()), "list of shapes"),
        (lambda pca: sw.ShapePCA().fit([leaf(), lump()]), "2D and 3D"),
        (lambda pca: sw.ShapePCA().fit([leaf(), [[0, 0]]]), "shape 1: one point"),
        (lambda pca: sw.ShapePCA(width=0).fit(LEAVES[:2]), "width"),
        (lambda pca: sw.ShapePCA(0).fit(LEAVES[:2]), "n_components"),
        (lambda pca: sw.ShapePCA(keep=("colour",)).fit(LEAVES[:2]), "colour"),
        (lambda pca: sw.ShapePCA(keep=("rotation",), mirror=True).fit(LEAVES[:2]), "not both"),
        (lambda pca: pca.transform([lump()]), "fitted to 2D"),
        (lambda pca: pca.inverse_transform([1, 2]), "6 finite"),
        (lambda pca: pca.mode(6, 1), "6 components"),
    ],
)
def test_refusals(pca, call, cause):
    with pytest.raises(sw.InputError, match=cause):
        call(pca)
