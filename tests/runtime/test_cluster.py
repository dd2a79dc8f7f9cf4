"""Collections on a Dask cluster of worker processes, and on joblib's own processes."""

import json
import os
import pickle
import socket
from functools import partial
from pathlib import Path
from unittest.mock import patch

import joblib
import numpy as np
import pytest
from click.testing import CliRunner
from distributed import Client, LocalCluster, get_task_stream
from families import leaf, posed

import shapewave as sw
from shapewave import examples
from shapewave.cli import main, verb
from shapewave.runtime import jobs
from shapewave.runtime.settings import using

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0, "threads_per_worker": 1}
LOOPBACK |= {"scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}  # its status pages are always served
FLEET = posed([examples.aircraft(("delta", "swing")[seed % 2], seed, n_points=60) for seed in range(130)])


@pytest.fixture(scope="module")
def client():
    # Dask sets its workers' thread counts in our own environment.
    with patch.dict(os.environ), LocalCluster(n_workers=2, **LOOPBACK) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(autouse=True)
def _inputs(tmp_path, monkeypatch):
    """Under a working folder that is not the workers'. One file needs a repair, and one cannot be read."""
    monkeypatch.chdir(tmp_path)
    for kind in ("delta", "swing"):
        Path("in", kind).mkdir(parents=True)
        for seed in range(3):
            sw.write(f"in/{kind}/{seed}.csv", examples.aircraft(kind, seed))
    with Path("in/delta/1.csv").open("a") as file:
        file.write("nan,nan,0,1\n")
    Path("in/swing/bad.csv").write_text("no numbers\n")


def ran_remotely(client, call):
    with get_task_stream(client) as stream:
        result = call()
    assert stream.data
    return result


def fleet(count=66):
    """More than a block of them, and new, as prepared shapes are remembered."""
    return [shape.replace() for shape in FLEET[:count]]


def read_folder():
    errors = []
    shapes = sw.read_many("in", on_error=errors.append)
    assert "bad.csv" in str(errors[0])
    return np.vstack([shape.points for shape in shapes])


def merged():
    whole = leaf()
    turn = sw.Affine.from_parts(np.array([[0.6, -0.8], [0.8, 0.6]]))
    scans = [turn(whole), *(whole.select(side * whole.points[:, 0] < 0.7) for side in (1, -1))]
    return np.array([fit.transform.matrix for fit in sw.register_all(scans)])


CALLS = {
    "pca": lambda: sw.ShapePCA(4).fit_transform(fleet(130)),
    "classifier": lambda: sw.ShapeClassifier().fit(fleet()).decision_function(FLEET[:3]),
    "similarity": lambda: sw.similarity(fleet(), mirror=True),
    "index": lambda: np.array(sw.ShapeIndex(fleet()).neighbours(3, rerank=True)),
    "gram": lambda: sw.gram(map(sw.Wave, FLEET[:3])),
    "read_many": read_folder,
    "register_all": merged,
}


@pytest.mark.parametrize("name", CALLS)
def test_the_cluster_changes_no_bit(client, name):
    with joblib.parallel_config("dask"):
        found = ran_remotely(client, CALLS[name])
    np.testing.assert_array_equal(found, CALLS[name]())


def test_warnings_and_errors_come_back(client):
    gappy = np.vstack([leaf().points, [np.nan, 0]])
    with joblib.parallel_config("dask"):
        with pytest.warns(sw.RepairWarning, match="shape 1"):
            ran_remotely(client, lambda: sw.similarity([leaf(), gappy]))
        with pytest.raises(sw.InputError, match="shape 1"):
            sw.similarity([leaf(), np.zeros((1, 2))])


def outcome(command):
    """All that a verb says, with paths made relative, and all that it writes."""
    Path("out").mkdir()
    result = CliRunner().invoke(main, f"{command} --json", catch_exceptions=False)
    out = Path("out").rename(f"out-{len(list(Path().iterdir()))}")
    written = {path.relative_to(out): path.read_bytes() for path in out.rglob("*.*")}
    return result.exit_code, json.loads(result.stdout.replace(f"{Path.cwd()}/", "")), written


@pytest.mark.parametrize(
    "command",
    [
        "reconstruct in -o out",
        "normals in -o out",
        "distance in --at in/delta/0.csv -o out",
        "search in in/delta/0.csv -o out/matches.csv",
    ],
)
def test_a_verb_says_and_writes_the_same(client, command):
    found = ran_remotely(client, lambda: outcome(f"{command} --scheduler {client.scheduler.address}"))
    status, said, written = found
    assert (status, bool(written)) == (1, True)
    assert "1.csv" in said["warnings"][0]
    assert "bad.csv" in said["errors"][0]
    assert found == outcome(command)


class Counted:
    """Large, and counts the times that this process sends it."""

    sent = 0

    def __reduce__(self):
        Counted.sent += 1
        return bytes, (bytes(2 * jobs.BYTES_WORTH_SHARING),)


def test_what_tasks_share_is_not_sent_with_each(client):
    with joblib.parallel_config("dask"):
        counts = jobs.parallel_map(partial(bytes.count, Counted()), range(40), "counting")
    assert counts == [2 * jobs.BYTES_WORTH_SHARING] + [0] * 39
    assert Counted.sent <= 3  # measured, and then sent


def test_a_files_job_does_not_grow_with_the_batch(monkeypatch):
    sizes = []
    monkeypatch.setattr(jobs, "stream", lambda _, items, *__: sizes.append(len(pickle.dumps(items[0]))) or [])
    for count in (0, 100):
        for number in range(count):
            Path(f"in/swing/more-{number}.csv").write_text("0,0")
        CliRunner().invoke(main, "reconstruct in -o out", catch_exceptions=False)
    assert sizes[0] == sizes[1]


def refusal(address):
    result = CliRunner().invoke(main, ["info", "in", "--scheduler", address], catch_exceptions=False)
    assert result.exit_code == 1
    return result.stderr


def test_a_scheduler_that_does_not_answer_or_has_no_workers(monkeypatch):
    with LocalCluster(n_workers=0, **LOOPBACK) as empty:
        assert "has no workers" in refusal(empty.scheduler_address)
    monkeypatch.setattr(verb, "CONNECTING_SECONDS", 0.2)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{held.getsockname()[1]}"
        assert f"no Dask scheduler answers at {address}" in refusal(address)
        assert "no Dask scheduler answers" in refusal(f"nonsense://{address}")


def process_of(item):
    return item, os.getpid()


def elsewhere():
    """Which of 200 items ran in another process."""
    with using(workers=2):
        items, processes = np.transpose(jobs.parallel_map(process_of, range(200), "placing"))
    assert items.tolist() == list(range(200))
    return processes != os.getpid()


def test_only_a_long_job_of_the_command_moves_to_processes(monkeypatch):
    with using(processes=True):
        assert not elsewhere().any()
    for name, value in {"TRIAL_SECONDS": 0, "SECONDS_WORTH_PROCESSES": 0, "BUSY": 10}.items():
        monkeypatch.setattr(jobs, name, value)
    monkeypatch.setattr(jobs, "_idle_cores", float)
    assert not elsewhere().any()
    with using(processes=True):
        assert elsewhere()[[0, -1]].tolist() == [False, True]
        with joblib.parallel_config("threading"):
            assert not elsewhere().any()
        with patch.object(jobs, "_idle_cores", return_value=0.1):  # other programs have the cores
            assert not elsewhere().any()
    monkeypatch.setattr(jobs, "ITEMS_WORTH_A_PROCESS", 1)
    assert outcome("reconstruct in -o out --workers 2") == outcome("reconstruct in -o out --workers 1")
