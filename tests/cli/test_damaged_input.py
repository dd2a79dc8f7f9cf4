"""Saved models, zips and the command's options: whatever the damage, only `InputError` comes out."""

import random
import shutil
import zipfile
from pathlib import Path

import pytest
from click.testing import CliRunner
from damage import assert_survives_damage
from saved.make import HERE

import shapewave as sw
from shapewave import examples
from shapewave.cli import main


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "name", [f"{kind}-1.npz" for kind in ("fitted-wave", "transform", "pca", "classifier", "index")]
)
def test_saved_files(name):
    assert_survives_damage(Path(shutil.copy(HERE / name, name)), trials=20, read=sw.load)


@pytest.mark.parametrize(
    "method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]
)
def test_zips(method):
    with zipfile.ZipFile("set.zip", "w", method) as archive:
        for name in ("oak/a.csv", "érable/b.csv"):
            archive.writestr(name, "0,0\n1,0\n0,1\n")
    assert_survives_damage(Path("set.zip"), trials=50, read=lambda path: sw.read_many(path, workers=1))


NUMBERS = ["", "0", "-1", "nan", "inf", "-inf", "1e-320", "1e-160", "1e160", "1e308", "9" * 400, "1,5", "é"]
PLANES = [*(f"z={number}" for number in NUMBERS), "", "=", "w", "xy", "z==1", "Z = 0"]
PIECES = ["{name}", "{", "}", "{0}", ".", "/", "a", "é", " ", ".csv", ".nii.gz", "n" * 300]
OPTIONS = {
    "field ball.npz -o out.npz --cells 4 --slice": PLANES,
    "distance ball.npz -o out.npz --cells 4 --slice": PLANES,
    "field ring.npz -o out.npz --cells 4 --tau": NUMBERS,
    "field ring.npz -o out.npz --cells 4 --lam": NUMBERS,
    "field ring.npz -o out.npz --cells": NUMBERS,
    "reconstruct ring.npz -o out.svg --resolution": NUMBERS,
    "pca rings -o out --components": NUMBERS,
    "classify rings --folds": NUMBERS,
    "search rings ring.npz -k": NUMBERS,
    "normals ring.npz -o": ["x" + "".join(random.Random(seed).choices(PIECES, k=3)) for seed in range(30)],
}


@pytest.mark.parametrize("command", OPTIONS)
def test_options(command):
    sw.write("ball.npz", examples.sphere(100))
    sw.write("ring.npz", examples.circle(40))
    for kind in ("delta", "swing"):
        Path("rings", kind).mkdir(parents=True)
        for seed in range(2):
            sw.write(f"rings/{kind}/{seed}.npz", examples.aircraft(kind, seed, n_points=60))
    faults = {}
    for value in OPTIONS[command]:
        result = CliRunner().invoke(main, [*command.split(), value])
        assert "No such option" not in result.stderr
        if not isinstance(result.exception, SystemExit | None) or "unexpected" in result.stderr:
            faults[value[:20]] = result.exception, result.stderr
    assert not faults
