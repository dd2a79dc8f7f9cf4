import operator
import pickle

import numpy as np
import pytest
from scipy.stats import special_ortho_group

import shapewave as sw
from shapewave import examples
from shapewave.arrays import in_3d, unit
from shapewave.runtime.blas import one_blas_thread
from shapewave.spaces.chords import count_chords
from shapewave.spaces.settings import DEFAULTS

SHORTEST, LONGEST = DEFAULTS.chord_range


def moved(shape, linear, shift=0.0):
    return shape.replace(
        points=shape.points @ linear.T + shift, normals=unit(shape.normals @ np.linalg.inv(linear))
    )


def posed(shape, seed):
    rng = np.random.default_rng(seed)
    linear = special_ortho_group.rvs(shape.dim, random_state=rng) * 10 ** rng.uniform(-3, 3)
    return moved(shape, linear, rng.normal(0, 100, shape.dim)).select(rng.permutation(len(shape)))


def fleet(count):
    return [posed(examples.aircraft(kind, seed), seed) for kind in examples.AIRCRAFT for seed in range(count)]


def discs(*circles):
    return sw.Shape.from_rings([examples.circle().points * r + [x, y] for x, y, r in circles], n_points=300)


def chords(shape):
    weights = np.full(len(shape), 1 / len(shape))
    return count_chords(
        in_3d(shape.points),
        in_3d(shape.normals),
        weights,
        shape.dim == 2,
        DEFAULTS.chord_range,
        DEFAULTS.chord_bins,
    )


def test_chords_of_a_circle_have_the_known_lengths():
    # On the unit circle a chord is 2 sin(θ/2) long, with θ uniform.
    lengths = 2 * np.sin(np.linspace(0, np.pi, 10_000))
    expected = np.log(np.maximum(lengths, SHORTEST)).mean()
    shares = 2 * chords(examples.circle(400)).sum(axis=(1, 2, 3, 4))
    assert shares.sum() == pytest.approx(1)
    assert shares @ np.log(np.geomspace(SHORTEST, LONGEST, len(shares))) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("dim", [2, 3])
def test_chords_ignore_turns_and_order_and_a_mirror_swaps_their_hands(dim):
    def both_ways(shape):
        return chords(shape) + chords(shape).swapaxes(1, 2)

    rng = np.random.default_rng(dim)
    shape = sw.Shape(rng.normal(size=(30, dim)), unit(rng.normal(size=(30, dim))))
    turn = special_ortho_group.rvs(dim, random_state=rng)
    assert np.allclose(both_ways(moved(shape, turn, 5).select(rng.permutation(30))), both_ways(shape))
    turn[0] *= -1
    assert np.allclose(both_ways(moved(shape, turn)), both_ways(shape)[..., ::-1])
    assert not np.allclose(both_ways(moved(shape, turn)), both_ways(shape))


def test_scores_are_symmetric_and_rank_a_family_first():
    scores = sw.similarity(fleet(4))
    same = np.kron(np.eye(3), np.ones((4, 4))) > 0
    assert (scores == scores.T).all()
    assert (scores.diagonal() == 1).all()
    assert 0 < scores.min() <= scores[~same].max() < scores[same].min() <= scores.max() <= 1


def test_pose_order_and_sampling_do_not_matter():
    fish = examples.fish()
    copies = [posed(fish, 0), posed(fish, 1), posed(examples.fish(n_points=1500), 2), posed(fish, 3).points]
    assert sw.similarity([fish, *copies]).min() > 0.99


@pytest.mark.parametrize("dim", [2, 3])
def test_a_pair_is_scored_on_its_own(dim):
    solids = [
        examples.torus(300),
        posed(examples.knot(900), 0),
        moved(examples.sphere(200), np.diag([1, 2, 3])),
    ]
    shapes = [examples.fish(), *fleet(1), examples.circle(40)] if dim == 2 else solids
    rows = [len(shapes) - 1, 1]
    assert np.allclose(
        sw.similarity([shapes[r] for r in rows]), sw.similarity(shapes)[np.ix_(rows, rows)], atol=1e-5
    )


def test_workers_and_pickled_tasks_change_no_bit(monkeypatch):
    @one_blas_thread()
    def as_on_a_cluster(task, items, label):
        return [operator.call(*pickle.loads(pickle.dumps((task, item)))) for item in items]

    shapes = fleet(24)
    alone = sw.similarity(shapes, mirror=True, workers=1)
    assert (sw.similarity(shapes, mirror=True, workers=3) == alone).all()
    for module in "descriptors", "similarity":
        monkeypatch.setattr(f"shapewave.spaces.{module}.parallel_map", as_on_a_cluster)
    assert (sw.similarity(shapes, mirror=True) == alone).all()


@pytest.mark.parametrize("shape", [examples.fish(), examples.knot(2000)], ids=["fish", "knot"])
def test_mirror_images_are_equal_only_on_request(shape):
    pair = [shape, posed(moved(shape, np.diag([-1.0, 1, 1][: shape.dim])), 0)]
    assert sw.similarity(pair)[0, 1] < 0.97
    assert sw.similarity(pair, mirror=True)[0, 1] > 0.99


@pytest.mark.parametrize("shape", [examples.fish(), examples.torus(400)], ids=["fish", "torus"])
@pytest.mark.parametrize("kept", ["position", "size", "rotation"])
def test_only_what_is_kept_counts(shape, kept):
    shape, eye = moved(shape, np.eye(shape.dim), -shape.points.mean(axis=0)), np.eye(shape.dim)
    turn = eye.copy()
    turn[-2:, -2:] = [[0, -1], [1, 0]]
    changed = {
        "position": moved(shape, eye, 1),
        "size": moved(shape, 2 * eye),
        "rotation": moved(shape, turn),
    }
    for name, score in zip(
        changed, sw.similarity([shape, *changed.values()], keep=[kept])[0, 1:], strict=True
    ):
        assert score < 0.8 if name == kept else score > 0.99
    if kept == "size":
        assert sw.similarity([shape, changed["size"]], keep=kept)[0, 1] == pytest.approx(
            np.exp(-(np.log(2) ** 2))
        )


def test_holes_and_parts_count():
    def kinds(r):
        disc = (0, 0, 1)
        holed = [discs(disc), discs(disc, (0, 0, r)), discs(disc, (0.5, 0, r), (-0.5, 0, r))]
        return [*holed, discs(disc, (2, 0, r)), discs(disc, (2, 0, r), (-2, 0, r))]

    scores = sw.similarity(kinds(0.3) + [posed(shape, 0) for shape in kinds(0.35)])
    assert scores[:5, 5:].argmax(axis=1).tolist() == [0, 1, 2, 3, 4]


def test_noisy_copies_of_solids_find_each_other():
    def solids(n):
        return [examples.torus(n), examples.torus(n, tube=0.25), examples.knot(2 * n), examples.sphere(n)]

    rng = np.random.default_rng(0)
    noisy = [s.replace(points=s.points + rng.normal(0, 0.01, s.points.shape)) for s in solids(900)]
    scores = sw.similarity(solids(600) + [posed(shape, seed) for seed, shape in enumerate(noisy)])
    assert (scores - np.eye(8)).argmax(axis=1).tolist() == [4, 5, 6, 7, 0, 1, 2, 3]


@pytest.mark.parametrize(
    ("shapes", "options", "cause"),
    [
        ([], {}, "no shapes"),
        (examples.circle(), {}, "list of shapes"),
        ([examples.circle(), examples.sphere(200)], {}, "2D and 3D"),
        ([examples.circle()], {"keep": ["colour"]}, "colour"),
        ([examples.circle()], {"keep": ["rotation"], "mirror": True}, "mirror"),
        ([examples.circle()], {"workers": 0}, "workers"),
    ],
)
def test_bad_input_names_its_cause(shapes, options, cause):
    with pytest.raises(sw.InputError, match=cause):
        sw.similarity(shapes, **options)


def test_too_many_shapes_are_refused_before_any_is_looked_at():
    with pytest.raises(sw.InputError, match="30,001 shapes are past the limit"):
        sw.similarity([None] * 30_001)
