"""`workers` and `quiet` are set once, and reach everything within the call."""

import os
import threading
import time

import joblib
import numpy as np
import pytest

import shapewave as sw
from shapewave import examples
from shapewave.runtime import jobs, threads
from shapewave.runtime.settings import count_workers, current, using

SPHERE, X = examples.sphere(5000), np.random.default_rng(0).normal(size=(5000, 3))
FLEET = [examples.aircraft(kind, seed) for kind in ("delta", "swing") for seed in range(3)]
OBJECTS = {
    "wave": lambda **n: sw.Wave(SPHERE, **n)(X),
    "derived wave": lambda **n: (2 * sw.Wave(SPHERE, **n) - sw.Wave(SPHERE, **n)).log_density(X),
    "fitted wave": lambda **n: sw.reconstruct(sw.fit_wave(SPHERE, **n)),
    "distance": lambda **n: sw.SignedDistance(SPHERE, **n).grid(*X[:20].T),
    "mesh": lambda **n: sw.register(sw.reconstruct(SPHERE, **n).to_trimesh(), SPHERE, **n),
    "pca": lambda **n: sw.ShapePCA(2, **n).fit(FLEET).project(FLEET[0]).phase(X[:, :2]),
    "classifier": lambda **n: sw.ShapeClassifier(**n).fit(FLEET).explain(FLEET[0]).phase(X[:, :2]),
    "index": lambda **n: sw.ShapeIndex(FLEET, **n).add([shape.replace() for shape in FLEET]).neighbours(),
}


@pytest.mark.parametrize("name", OBJECTS)
def test_one_worker_starts_no_thread(name, monkeypatch):
    started, start = [], threading.Thread.start
    monkeypatch.setattr(threads, "SECONDS_WORTH_A_THREAD", 0)
    monkeypatch.setattr("tqdm.tqdm.monitor_interval", 0)
    monkeypatch.setattr(threading.Thread, "start", lambda thread: started.append(thread) or start(thread))
    with using(workers=4):
        OBJECTS[name](workers=1)
        assert not started
        OBJECTS[name](workers=2)
        assert started


def test_minus_one_means_all():
    with using(workers=1), using(workers=-1):
        assert count_workers() == (
            len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        )
    np.testing.assert_array_equal(sw.Wave(SPHERE, workers=-1)(X, workers=-1), sw.Wave(SPHERE)(X))


@pytest.mark.parametrize("workers", [1.5, 0, -2, "2", True])
def test_a_bad_number_is_refused_before_any_work(workers):
    calls = [sw.Wave, sw.reconstruct, sw.SignedDistance, sw.similarity, sw.ShapeIndex, sw.read_many]
    for call in [*calls, lambda shapes, **n: sw.ShapePCA(**n).fit(shapes)]:
        with pytest.raises(sw.InputError, match="workers"):
            call("not even a shape", workers=workers)


def seen(*_):
    time.sleep(0.005)
    return threading.get_ident(), count_workers(), current().quiet


@pytest.mark.parametrize(
    ("run", "share"),
    [
        (lambda: threads.in_chunks(seen, 60, label="", first=1)[1:], 1),
        (lambda: threads.each(seen, [0, 1], ""), 3),
        (lambda: jobs.parallel_map(seen, range(3), ""), 2),
    ],
)
def test_threads_share_the_cores_and_inherit_quiet(run, share):
    with using(workers=6, quiet=True):
        found = run()
    assert len({thread for thread, *_ in found}) > 1
    assert {(cores, quiet) for _, cores, quiet in found} == {(share, True)}


def test_threads_that_leave_the_cores_idle_give_way_to_one_worker(monkeypatch):
    monkeypatch.setattr(jobs, "TRIAL_SECONDS", 0)
    monkeypatch.setattr(jobs, "process_time", lambda: 0.0)
    with using(workers=2):
        here = [thread == threading.get_ident() for thread, *_ in jobs.parallel_map(seen, range(30), "")]
    assert (here[0], here[-1]) == (False, True)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_joblibs_multiprocessing_back_end(tmp_path):
    for shape in FLEET:
        sw.write(tmp_path / f"{shape.name}.csv", shape)
    with joblib.parallel_config("multiprocessing"):
        assert [shape.name for shape in sw.read_many(tmp_path, workers=2)] == [shape.name for shape in FLEET]
