"""Truncated and mutated tables, arrays and tpsDig files are read or refused, quickly and in little memory."""

import io
import random
import time
import tracemalloc
import zipfile
from contextlib import suppress

import numpy as np
import openpyxl
import pytest
from scipy.io import savemat

import shapewave as sw
from shapewave.errors import holding_warnings

TRIALS = 60
POINTS = np.random.default_rng(0).normal(size=(6, 2)).round(3)
LINES = "".join(f"{x} {y}\n" for x, y in POINTS)


def saved(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()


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


def damaged(content, rng):
    if rng.random() < 0.2:
        return content[: rng.randrange(len(content))]
    content = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        content[rng.randrange(len(content))] = rng.choice([rng.randrange(256), *b'\0\1\x7f\xff9e-"\n'])
    return bytes(content)


def damaged_inside(content, rng):
    """A zip's checksums would hide most damage from the parsers."""
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        chosen = rng.choice(
            [name for name in old.namelist() if "theme" not in name and "docProps" not in name]
        )
        for name in old.namelist():
            new.writestr(name, damaged(old.read(name), rng) if name == chosen else old.read(name))
    return file.getvalue()


@pytest.mark.parametrize("name", SAMPLES)
def test_only_input_errors_come_out(tmp_path, name):
    content, path, rng = saved(SAMPLES[name]), tmp_path / name, random.Random(0)
    path.write_bytes(content)
    assert sw.read_many(path)
    tracemalloc.start()
    try:
        for trial in range(TRIALS):
            path.write_bytes(
                (damaged_inside if content[:2] == b"PK" and trial % 2 else damaged)(content, rng)
            )
            start = time.process_time()
            with suppress(sw.InputError), holding_warnings():
                sw.read_many(path)
            assert time.process_time() - start < 5
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()
