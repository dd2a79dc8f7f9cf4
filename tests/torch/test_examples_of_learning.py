import runpy
from pathlib import Path

import pytest

import shapewave as sw


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", [""])
    return lambda name: runpy.run_path(
        str(Path(__file__).parents[2] / "docs/examples" / name), run_name="__main__"
    )


def test_a_sphere_is_deformed_onto_a_scan(run):
    names = run("fit_sphere.py")
    assert sw.compare(names["scan"], sw.read("fitted.ply")).rms < 0.01
    assert names["mesh"].volume == pytest.approx(sw.reconstruct(names["scan"]).volume, rel=0.03)


def test_a_network_learns_to_draw_outlines(run):
    assert max(run("train_outlines.py")["errors"]) < 0.04
