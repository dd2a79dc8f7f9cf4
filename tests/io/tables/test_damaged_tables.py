"""Truncated and mutated tables, arrays and tpsDig files are read or refused, quickly and in little memory."""

import tracemalloc

import numpy as np
import openpyxl
import pytest
from damage import assert_survives_damage
from scipy.io import savemat

import shapewave as sw

TRIALS = 60
POINTS = np.random.default_rng(0).normal(size=(6, 2)).round(3)
LINES = "".join(f"{x} {y}\n" for x, y in POINTS)


def workbook(file):
    book = openpyxl.Workbook()
    for row in [["x", "y"], *POINTS.tolist()]:
        book.active.append(row)
    book.save(file)


VARIABLES = {"a": POINTS, "s": {"name": "oak", "edge": POINTS}, "c": np.array([POINTS, "text"], object)}
SAMPLES = {
    "long.csv": lambda f: f.write(b"Leaves\nid;class;x;y\n" + b'a;"p";1,5;2\n' * 4 + b"b;q;3;4,25\n" * 4),
    "plain.xyz": lambda f: np.savetxt(f, np.hstack([POINTS] * 3), "%g"),
    "a.tps": lambda f: f.write(f"LM=6\n{LINES}CURVES=1\nPOINTS=6\n{LINES}ID=a\nSCALE=0.5\n".encode() * 2),
    "a.npy": lambda f: np.save(f, POINTS),
    "a.npz": lambda f: np.savez_compressed(f, points=POINTS, normals=POINTS, name="oak"),
    "a.xlsx": workbook,
    "v4.mat": lambda f: savemat(f, {"a": POINTS, "b": "text"}, format="4"),
    "v6.mat": lambda f: savemat(f, VARIABLES),
    "v7.mat": lambda f: savemat(f, VARIABLES, do_compression=True),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_only_input_errors_come_out(tmp_path, name):
    with (path := tmp_path / name).open("wb") as file:
        SAMPLES[name](file)
    assert sw.read_many(path)
    tracemalloc.start()
    try:
        assert_survives_damage(path, read=sw.read_many, trials=TRIALS)
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()
