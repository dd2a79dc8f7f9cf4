"""Clouds larger than memory, through the command: time, peak memory, and a Dask cluster. Files go in TMPDIR."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import trimesh

import shapewave as sw
from benchmarks.cluster import local_cluster
from benchmarks.common import header, row, run
from shapewave.spools import spooled

MILLIONS = [int(count) for count in os.environ.get("MILLIONS", "1 30 100").split()]
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def armadillo(data, millions):
    """Bare random points on a closed scan."""
    mesh = trimesh.load(next((data / "meshes").glob("armadillo.*")))
    for seed in range(millions):
        yield trimesh.sample.sample_surface(mesh, 1_000_000, seed=seed)[0]


def survey(data, millions):
    """The aerial tile of half a million points, mirrored over and over."""
    points = np.load(data / "lidar" / "aerial.npz")["centifeet"].T / 100
    points -= points.min(axis=0)
    size, across = points.max(axis=0)[:2], int(np.ceil(np.sqrt(2 * millions)))
    for number in range(2 * millions):
        place = np.array(divmod(number, across))
        level = np.where(place % 2, size - points[:, :2], points[:, :2]) + place * (size + 0.5)
        yield np.column_stack([level + 500_000, points[:, 2]]).round(2)


def written(path, chunks):
    sw.write(path, sw.Shape(spooled(({"points": chunk} for chunk in chunks), path.parent)["points"]))
    return path


def command(*words):
    """Its facts, seconds, and peak resident memory in GB."""
    began = perf_counter()
    # A child's peak starts from its parent's, so a small process stands between.
    line = [sys.executable, "-c", PEAK, sys.executable, "-m", "shapewave", *map(str, words), "--json", "-q"]
    *printed, kilobytes = subprocess.run(
        line, stdout=subprocess.PIPE, check=True, text=True
    ).stdout.splitlines()
    return json.loads("".join(printed))["results"][0], perf_counter() - began, int(kilobytes) * 1024 / 1e9


def measured(data, points, suffix, verbs):
    header(points.__name__, "million points", "seconds for each", "GB", "result")
    for millions in MILLIONS:
        with TemporaryDirectory() as folder:
            path, output = (
                written(Path(folder, "in" + suffix), points(data, millions)),
                Path(folder, "out.ply"),
            )
            for verb, *more in verbs:
                facts, seconds, peak = command(verb, path, *more, "-o", output)
                shown = {
                    key: facts[key]
                    for key in ("closed", "parts", "handles", "faces", "strays", "rms")
                    if key in facts
                }
                row(verb, millions, seconds / millions, peak, shown)
                output.unlink()


def solid(data):
    measured(data, armadillo, ".ply", [["reconstruct"]])


def terrain(data):
    measured(data, survey, ".laz", [["reconstruct"]])


def other_verbs(data):
    measured(data, armadillo, ".ply", [["normals"], ["compare", next((data / "meshes").glob("armadillo.*"))]])


def against_memory(data):
    """The distance from each vertex of the streamed mesh to the one made at once, in spacings."""
    header("points", "mean", "99.9 %", "largest", "handles", "in memory")
    with TemporaryDirectory() as folder:
        path = written(Path(folder, "in.ply"), armadillo(data, 4))
        streamed, whole = sw.reconstruct(path), sw.reconstruct(sw.read(path))
    gaps = np.abs(sw.compare(streamed, whole).distances) / np.sqrt(whole.area / 4e6)
    row("4 million", gaps.mean(), np.quantile(gaps, 0.999), gaps.max(), streamed.genus, whole.genus)


def cluster(data):
    """Workers of one thread each. joblib leaves a cluster of one unused, so that is the command on one core."""
    header("workers", "seconds")
    with TemporaryDirectory() as folder:
        words = (
            "reconstruct",
            written(Path(folder, "in.ply"), armadillo(data, 8)),
            "-o",
            Path(folder, "out.ply"),
        )
        row(1, command(*words, "--workers", 1)[1])
        with local_cluster(2) as client:
            row(2, command(*words, "--scheduler", client.scheduler.address)[1])


if __name__ == "__main__":
    run(solid, terrain, other_verbs, against_memory, cluster)
