import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from test_similarity import fleet, posed

import shapewave as sw
from shapewave import examples
from shapewave.spaces.reranking import diffuse, neighbour_graph
from shapewave.spaces.settings import DEFAULTS

SHAPES = fleet(5)
PROBE = posed(examples.aircraft("swing", 99), 99)


@pytest.fixture(scope="module")
def index():
    return sw.ShapeIndex(SHAPES)


def test_queries_and_neighbours_follow_similarity(index):
    scores = sw.similarity([*SHAPES, PROBE])
    indices, found = index.query(PROBE, 4)
    assert indices.tolist() == np.argsort(-scores[-1, :-1])[:4].tolist()
    assert np.allclose(found, scores[-1, indices], atol=1e-5)
    assert np.allclose(index.transform([PROBE]), scores[-1:, :-1], atol=1e-5)
    indices, found = index.neighbours(3)
    others = scores[:-1, :-1] - np.eye(len(SHAPES))
    assert np.allclose(found, -np.sort(-others)[:, :3], atol=1e-5)
    assert np.allclose(found, np.take_along_axis(others, indices, axis=1), atol=1e-5)


def test_adding_equals_fitting_at_once(index):
    grown = sw.ShapeIndex()
    assert len(grown) == 0
    grown.add(iter(SHAPES[:1])).add(SHAPES[1:])
    assert (len(grown), grown.names_[5], grown.labels_[5]) == (15, "swing-0", "swing")
    assert (grown.transform([PROBE]) == index.transform([PROBE])).all()
    assert grown.add([examples.circle(50).points]).names_[-1] == ""
    assert len(grown.fit(SHAPES[:2])) == 2


def test_a_refused_addition_changes_nothing():
    index = sw.ShapeIndex(SHAPES[:2])
    with pytest.raises(sw.InputError, match="2D and 3D"):
        index.add([examples.sphere(200)])
    assert len(index) == len(index.query(PROBE)[0]) == 2


def test_scikit_learn_conventions(index, tmp_path):
    assert set(index.get_params()) == {"shapes", "mirror", "keep", "workers"}
    sw.save(tmp_path / "index.npz", index)
    for copy in clone(index), pickle.loads(pickle.dumps(index)), sw.load(tmp_path / "index.npz"):
        assert copy.names_ == index.names_
        assert (copy.transform([PROBE]) == index.transform([PROBE])).all()
    pipeline = make_pipeline(sw.ShapeIndex(), KNeighborsClassifier(1))
    search = GridSearchCV(pipeline, {"shapeindex__mirror": [False, True]}, cv=2).fit(SHAPES, index.labels_)
    assert search.best_score_ == 1
    assert search.predict([PROBE]).tolist() == ["swing"]


@pytest.mark.parametrize("rerank", [False, True])
@pytest.mark.parametrize("count", [1, 2, 5])
def test_few_members_and_exact_copies(count, rerank):
    index = sw.ShapeIndex([PROBE] * count)
    assert sorted(index.query(PROBE, rerank=rerank)[0]) == list(range(count))
    indices, scores = index.neighbours(rerank=rerank)
    assert [sorted(row) for row in indices] == [[j for j in range(count) if j != i] for i in range(count)]
    assert np.isfinite(scores).all()


def test_diffusion_sums_the_powers_of_a_normalised_graph():
    points = np.random.default_rng(0).normal(size=(60, 2))
    table = np.linalg.norm(points[:, None] - points, axis=2)
    graph = neighbour_graph(np.argsort(table)[:, 1:], np.sort(table)[:, 1:], DEFAULTS)
    assert np.allclose(graph.toarray(), graph.toarray().T)
    values, vectors = np.linalg.eigh(DEFAULTS.damping * graph.toarray())
    assert values[-1] == pytest.approx(DEFAULTS.damping)
    series = vectors * ((1 - values**DEFAULTS.diffusion_steps) / (1 - values)) @ vectors.T
    assert np.allclose(diffuse(graph, np.arange(60), DEFAULTS), series / series.diagonal()[:, None])


def test_reranking_follows_a_chain_of_shapes():
    delta = examples.aircraft("delta")
    chain = [sw.Shape.from_rings([delta.points * [width, 1]]) for width in np.geomspace(1, 1 / 8, 12)]
    index = sw.ShapeIndex(chain + [examples.aircraft("swing", seed) for seed in range(12)])
    assert index.query(delta, 12)[0].max() >= 12
    assert index.query(delta, 12, rerank=True)[0].max() < 12
    indices, scores = index.neighbours(11, rerank=True)
    assert (indices // 12 == np.arange(24)[:, None] // 12).all()
    assert (np.diff(scores) <= 0).all()


def test_a_large_solid_collection_is_shortlisted(monkeypatch):
    monkeypatch.setattr("shapewave.spaces.specimens.DEFAULTS", replace(DEFAULTS, shortlist=2))
    index = sw.ShapeIndex([examples.sphere(300), *(examples.torus(400, tube=r) for r in (0.6, 0.45, 0.3))])
    probe = posed(examples.torus(500, tube=0.44), 0)
    indices, scores = index.query(probe, 1)
    assert indices.tolist() == [2]
    assert scores[0] == pytest.approx(index.transform([probe]).max(), abs=1e-5)


def test_bad_queries_name_their_cause(index):
    with pytest.raises(sw.InputError, match="k must"):
        index.query(PROBE, 0)
    with pytest.raises(sw.InputError, match="fitted to 2D"):
        index.query(examples.sphere(200))
    with pytest.raises(NotFittedError):
        sw.ShapeIndex().query(PROBE)
    with pytest.raises(NotFittedError):
        sw.ShapeIndex().neighbours()
