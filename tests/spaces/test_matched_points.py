"""Shape models on matched points, and the statistics on them."""

import csv
import json

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure
from oracles import ball, rotation
from scipy.spatial import KDTree
from scipy.stats import f_oneway
from sklearn.base import clone

import shapewave as sw
from shapewave import examples
from shapewave.cli import main
from shapewave.spaces.measures import measures

CIRCLE = ball(200, 2).points


def egg(length, bump=0.0):
    x, y = CIRCLE.T
    swelling = 1 + bump * np.exp(-((x / 0.3) ** 2)) * (y > 0)
    return sw.Shape.from_rings([np.column_stack([length * x, y * (1 + 0.3 * x) * swelling])])


def posed(shapes, seed=0):
    rng, dim = np.random.default_rng(seed), shapes[0].dim
    return [
        sw.Affine.from_parts(rng.uniform(1, 3) * rotation(rng, dim), rng.normal(0, 9, dim))(x) for x in shapes
    ]


@pytest.fixture(scope="module")
def eggs():
    shapes = posed([egg(length) for length in np.linspace(2, 3, 15)])
    return shapes, sw.ShapePCA(4).fit(shapes)


@pytest.mark.parametrize("dim", [2, 3])
def test_one_true_mode_is_one_component_of_the_true_size(dim):
    logs, unit = np.linspace(-0.25, 0.25, 8), ball(300 * 8 ** (dim - 2), dim)
    pca = sw.ShapePCA().fit(
        posed([sw.Affine.from_parts(np.diag([2.5 * np.exp(t), 1, 0.7][:dim]))(unit) for t in logs])
    )
    assert (pca.basis_, pca.explained_variance_ratio_[0] > 0.98) == ("warp", True)
    sides = [np.ptp(sw.reconstruct(pca.mode(0, t)).vertices, axis=0) for t in (-2, 2)]
    assert abs(np.log(sides[1][0] / sides[1][1] * sides[0][1] / sides[0][0])) == pytest.approx(
        4 * logs.std(ddof=1), rel=0.1
    )


def test_matched_points_lie_on_their_shapes_and_give_the_scores(eggs):
    shapes, pca = eggs
    aligned = np.array([pose(points) for pose, points in zip(pca.poses_, pca.correspondences_, strict=True)])
    for shape, points, size in zip(shapes, pca.correspondences_, pca.sizes_, strict=True):
        assert np.abs(sw.signed_distance(shape, points)).max() < 0.005 * size
    np.testing.assert_allclose([pca.points_at(row) for row in pca.scores_], aligned, atol=0.01)
    np.testing.assert_allclose(pca.transform(shapes), pca.scores_, atol=1e-5)
    assert isinstance(pca.mean_, sw.Wave)
    assert pca.residuals([egg(2.4)])[0] < 0.1 < 0.6 < pca.residuals([examples.aircraft("delta")])[0]


def test_projection_interpolation_and_saving(eggs, tmp_path):
    pca, (unseen,) = eggs[1], posed([egg(2.37)], 1)
    sw.save(tmp_path / "pca.npz", pca)
    again = sw.load(tmp_path / "pca.npz")
    assert sw.compare(unseen, sw.reconstruct(again.project(unseen))).rms < 0.01
    np.testing.assert_array_equal(again.outlier_scores_, pca.outlier_scores_)
    between = sw.reconstruct(pca.interpolate(*posed([egg(2), egg(3)]), 0.5))
    assert np.divide(*np.ptp(between.vertices, axis=0)) == pytest.approx(
        np.divide(*np.ptp(egg(2.46).points, axis=0)), rel=0.02
    )


@pytest.mark.parametrize("keep", ["size", "position", "rotation"])
def test_what_is_kept_is_the_first_component(keep):
    amounts = np.linspace(0, 0.4, 6)
    moves = {
        "size": lambda t: sw.Affine.from_parts(np.eye(2) * (1 + t)),
        "position": lambda t: sw.Affine.from_parts(np.eye(2), [5 * t, 0]),
        "rotation": lambda t: sw.Affine.from_parts([[np.cos(t), -np.sin(t)], [np.sin(t), np.cos(t)]]),
    }
    shapes = [moves[keep](t)(egg(2)) for t in amounts]
    kept, removed = (sw.ShapePCA(keep=x).fit(shapes) for x in ((keep,), ()))
    assert abs(np.corrcoef(kept.scores_[:, 0], amounts)[0, 1]) > 0.99
    assert removed.explained_variance_.sum() < 1e-3 * kept.explained_variance_[0]


def test_mixed_topology_falls_to_waves_unless_warping_is_asked_for():
    shapes = [sw.Shape.from_rings([CIRCLE * [1 + k / 50, 1], *[0.4 * CIRCLE] * (k % 2)]) for k in range(8)]
    pca = sw.ShapePCA().fit(shapes)
    assert (pca.basis_, hasattr(pca, "correspondences_")) == ("wave", False)
    with pytest.raises(sw.InputError, match="basis='warp'"):
        pca.complete(shapes[0])
    solids = [examples.torus(1500), examples.sphere(1500)] * 2
    assert sw.ShapePCA().fit(solids).basis_ == "wave"
    assert clone(pca).set_params(basis="warp").fit(shapes).basis_ == "warp"


@pytest.mark.parametrize("basis", ["warp", "wave"])
def test_strangers_that_resemble_each_other_still_rank_worst(basis):
    shapes = [examples.aircraft("swing" if seed > 2 else "delta", seed) for seed in range(27)]
    scores = sw.ShapePCA(basis=basis).fit(shapes).outlier_scores_
    assert scores[:3].min() > 1.5 * scores[3:].max()


@pytest.mark.parametrize("start", [0, 60, 130])
def test_a_broken_outline_is_completed_in_its_own_frame(eggs, start):
    (whole,) = posed([egg(2.6)], start)
    rows = np.roll(np.arange(len(whole)), -start * len(whole) // 200)
    found = eggs[1].complete(whole.select(rows[len(rows) // 4 :]))
    assert found.n_rings == 1
    assert sw.compare(whole, found).hausdorff < 0.05 * whole.points.std()


def test_pinholes_and_the_side_of_an_open_surface_are_not_shape():
    rng = np.random.default_rng(0)
    holes = [0.01 * CIRCLE[::20] + place for place in np.mgrid[-1:1:8j, -0.3:0.3:4j].reshape(2, -1).T]
    pca = sw.ShapePCA().fit([egg(2), egg(2.1), sw.Shape.from_rings([*egg(2).boundary.rings, *holes])])
    assert np.linalg.norm(pca.scores_[0] - pca.scores_[2]) < 0.1 * np.linalg.norm(
        pca.scores_[0] - pca.scores_[1]
    )
    dome = sw.Affine.from_parts(np.diag([1.3, 1, 0.8]))(ball(2000, 3)).select(np.arange(1000))
    domes = [
        sw.Affine.from_parts(rotation(rng, 3))(dome.replace(normals=side * dome.normals))
        for side in (1, -1, 1)
    ]
    assert sw.ShapePCA().fit(domes).explained_variance_.sum() < 1e-4


@pytest.mark.parametrize("dim", [2, 3])
def test_landmarks_get_procrustes_analysis(dim):
    rng = np.random.default_rng(dim)
    base, mode, amounts = *rng.normal(size=(2, 12, dim)), np.linspace(-0.1, 0.1, 9)
    shapes = posed(
        [
            sw.Shape((base + t * mode) * np.where(k == 4, np.eye(dim)[0] * -2 + 1, 1))
            for k, t in enumerate(amounts)
        ]
    )
    pca = sw.ShapePCA(basis="landmarks", mirror=True).fit(shapes)
    assert pca.explained_variance_ratio_[0] > 0.99
    assert np.flatnonzero(pca.mirrored_).tolist() == [4]
    np.testing.assert_allclose(pca.correspondences_, [shape.points for shape in shapes], atol=1e-9)
    np.testing.assert_allclose(pca.transform(shapes), pca.scores_, atol=1e-5)
    with pytest.raises(sw.InputError, match="11 landmarks"):
        pca.transform([base[1:]])


def test_the_anova_of_one_direction_is_the_classical_one():
    rng = np.random.default_rng(0)
    groups = np.arange(30) % 3
    amounts = rng.normal(0.6 * (groups == 0), 1)
    moved = [sw.Shape(CIRCLE[::40] + np.array([t, 0])) for t in amounts]
    pca = sw.ShapePCA(basis="landmarks", keep=("position",)).fit(moved)
    term, plain = (
        sw.shape_anova(pca, groups, permutations=4999).terms["groups"],
        f_oneway(*amounts.reshape(10, 3).T),
    )
    assert (term.df, term.f) == (2, pytest.approx(plain.statistic, rel=1e-4))
    assert term.p == pytest.approx(plain.pvalue, abs=0.02)
    null = [
        sw.shape_anova(pca, rng.permutation(groups), permutations=99, seed=k).terms["groups"].p
        for k in range(300)
    ]
    assert 0.02 < np.mean(np.array(null) <= 0.05) < 0.09


def test_the_anova_finds_each_effect_and_its_place():
    rng = np.random.default_rng(1)
    groups, sizes, bumps = np.arange(24) % 2, rng.uniform(1, 2, 24), rng.normal(0, 0.02, 24)
    shapes = [
        sw.Affine.from_parts(size * np.eye(2))(egg(2 + 0.2 * size + rng.normal(0, 0.03), 0.2 * group + bump))
        for group, size, bump in zip(groups, sizes, bumps, strict=True)
    ]
    pca = sw.ShapePCA(1).fit(shapes)
    result = sw.shape_anova(pca, groups, {"noise": rng.normal(size=24), "site": list("abc") * 8})
    assert [term.p < 0.01 for term in result.terms.values()] == [True, True, False, False]
    assert result.terms["site"].df == 2
    peak = pca.correspondences_[1, result.differences.argmax()] / sizes[1]
    assert abs(peak[0]) < 0.4 < 1 < peak[1]
    assert result.point_p[result.differences.argmax()] < 0.01
    assert "least p 0.00" in sw.plot(result, Figure().add_subplot()).get_title()
    for bad, cause in (
        ({"same": groups}, "cannot be tested"),
        ({"age": [np.nan] * 24}, "no value"),
        ([1], "each of the 24"),
    ):
        with pytest.raises(sw.InputError, match=cause):
            sw.shape_anova(pca, groups, bad)


@pytest.mark.parametrize("rule", ["ridge", "projection"])
def test_chances_and_novelty(rule):
    known, unseen = (
        [examples.aircraft(k, s) for k in ("delta", "swing") for s in x] for x in (range(8), range(8, 12))
    )
    model = sw.ShapeClassifier(rule=rule).fit(known)
    chances = model.predict_proba(unseen)
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert chances[np.arange(8), np.arange(8) // 4].min() > 0.7
    assert model.novelty(unseen).max() < 1 < model.novelty([examples.circle(), examples.fish()]).min()


@pytest.mark.parametrize("dim", [2, 3])
def test_measures_of_masks_and_of_points(dim, tmp_path):
    for name, margins in ("inside", 2), ("cut", [(2, 2)] * (dim - 1) + [(0, 4)]):
        mask = np.pad(np.ones([30, 20, 10][:dim], np.uint8), margins)
        shape = sw.Shape.from_mask(mask)
        sw.write(tmp_path / "a.nii", shape.boundary)
        found = measures(sw.read(tmp_path / "a.nii"))
        assert found.enclosed == pytest.approx(mask.sum(), rel=0.05)
        assert found.touches_edge == (name == "cut")
    found = measures(ball(3000, dim, 2, 5))
    assert found.enclosed == pytest.approx([4 * np.pi, 32 * np.pi / 3][dim - 2], rel=0.05)
    np.testing.assert_allclose(found.centroid, 5, atol=0.01)


def test_the_command_tests_the_users_table_and_exports_the_points(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lengths = np.random.default_rng(0).uniform(2, 3, 12)
    for k, shape in enumerate(posed([egg(length, 0.3 * (k % 2)) for k, length in enumerate(lengths)])):
        (tmp_path / "in" / "ab"[k % 2]).mkdir(parents=True, exist_ok=True)
        sw.write(f"in/{'ab'[k % 2]}/e{k}.svg", shape)
    rows = [f"e{k}.svg;{str(length).replace('.', ',')};{'AB'[k % 2]}\r\n" for k, length in enumerate(lengths)]
    (tmp_path / "table.csv").write_text("\ufefffile;age;kind\r\n" + "".join(rows[::-1]), encoding="utf-8")
    line = "pca in -o out.html --table table.csv --points p.tps --points p.csv --json"
    results = json.loads(CliRunner().invoke(main, line.split(), catch_exceptions=False).stdout)["results"]
    assert {name: term["p"] < 0.02 for name, term in results[-1]["tests"].items()} == {
        "groups": True,
        "size": False,
        "age": True,
    }
    with (tmp_path / "out.scores.csv").open() as file:
        first = next(csv.DictReader(file))
    shape, (points, *_) = sw.read(f"in/a/{first['name']}.svg"), sw.read_landmarks("p.tps")
    assert float(first["area"]) == pytest.approx(shape.boundary.area)
    assert KDTree(shape.points).query(points.points)[0].max() < 0.1
    again = json.loads(
        CliRunner().invoke(main, ["pca", "p.csv", "-o", "again", "--json"], catch_exceptions=False).stdout
    )
    assert again["results"][-1]["basis"] == "landmarks"
    (tmp_path / "table.csv").write_text("file,age\ne0,1\n")
    assert "no row for 11 specimens" in CliRunner().invoke(main, line.split()).output
