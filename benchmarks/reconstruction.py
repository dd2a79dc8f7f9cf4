"""Reconstruction and signed distance against Open3D's screened Poisson."""

import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import igl
import numpy as np

import shapewave as sw
from benchmarks.common import geometric_mean, header, row, run, timed
from benchmarks.meshes import (
    compare,
    distances,
    pca_normals,
    poisson,
    sample,
    slender_bone,
    watertight_meshes,
)
from benchmarks.outlines import even_points, iou, outline_set, region, smoothed
from shapewave import examples

CASES = [("clean", 10_000), ("clean", 100_000), ("noisy", 100_000), ("noisy, PCA normals", 100_000)]


def against_poisson(data, cases=CASES, depth=8):
    header("points", "mesh", "error ratio", "worst ratio", "ours, s", "speed-up", "watertight", "Euler right")
    for kind, n in cases:
        table = []
        for name, mesh in watertight_meshes(data):
            points, normals = sample(mesh, n, 0.0025 * kind.startswith("noisy"))
            normals = pca_normals(points, normals) if "PCA" in kind else normals
            ours, our_time = timed(lambda: sw.reconstruct(sw.Shape(points, normals)), 2)
            theirs, their_time = timed(lambda: poisson(points, normals, depth))
            a, b = compare(ours, mesh), compare(theirs, mesh)
            table.append([a[0] / b[0], a[1] / b[1], our_time, their_time / our_time, a[2], b[2], a[3], b[3]])
            row(f"{n:,} {kind}", name, *table[-1][:4], f"{a[2]}, {b[2]}", f"{a[3]}, {b[3]}")
        columns = np.array(table).T
        counts = [f"{ours.sum():.0f}, {theirs.sum():.0f}" for ours, theirs in (columns[4:6], columns[6:])]
        row(f"{n:,} {kind}", f"**all, depth {depth}**", *map(geometric_mean, columns[:4]), *counts)


def deeper(data):
    for depth in (9, 10):
        against_poisson(data, CASES[1:2], depth)


def signed_distances(data):
    """Half the queries fill the box and half lie within about 1 % of the surface."""
    header(
        "mesh",
        "ours, s",
        "speed-up",
        "error ratio",
        "our signs right, %",
        "theirs",
        "ours, box only",
        "theirs",
    )
    rng, table = np.random.default_rng(0), []

    def peer(points, normals, x):
        mesh = poisson(points, normals)
        return igl.signed_distance(x, np.array(mesh.vertices), np.array(mesh.faces))[0]

    sw.signed_distance(examples.sphere(), [0, 0, 0])
    for name, mesh in [*watertight_meshes(data), ("slender bone", slender_bone())]:
        points, normals = sample(mesh, 100_000)
        x = np.vstack([rng.uniform(*1.2 * mesh.bounds, (150_000, 3)), sample(mesh, 150_000, 0.01, seed=3)[0]])
        truth = igl.signed_distance(x, np.array(mesh.vertices), np.array(mesh.faces))[0]
        ours, our_time = timed(lambda: sw.signed_distance(sw.Shape(points, normals), x))
        theirs, their_time = timed(lambda: peer(points, normals, x))
        signs = [100 * np.mean((result < 0) == (truth < 0)) for result in (ours, theirs)]
        table.append(
            [
                our_time,
                their_time / our_time,
                np.abs(ours - truth).mean() / np.abs(theirs - truth).mean(),
                *signs,
            ]
        )
        in_box = [100 * np.mean(((result < 0) == (truth < 0))[:150_000]) for result in (ours, theirs)]
        table[-1] += in_box
        row(name, *table[-1])
    row("**the eight**", *map(geometric_mean, np.array(table[:-1]).T))


def outlines(data):
    header("MPEG-7 outer outlines", "IoU with the outline", "IoU with its pixels", "ms each")
    table = []
    for rings in outline_set(data, "mpeg7")[0]:
        outline = smoothed(rings[0])
        curves, seconds = timed(lambda: sw.reconstruct(sw.Shape(*even_points([outline], 400))))
        found = region(curves.rings)
        table.append([iou(found, region([outline])), iou(found, region(rings[:1])), 1e3 * seconds])
    row(len(table), *np.mean(table, axis=0))


def real_clouds(data):
    header("cloud", "points", "held-out distance, % of size", "Poisson's", "ratio", "ours closed")
    for path in sorted((data / "pointclouds").iterdir()):
        shape = sw.read(path)
        held = np.random.default_rng(0).random(len(shape)) < 0.1
        rest, size = shape.select(~held), np.ptp(shape.points, axis=0).max()
        meshes = sw.reconstruct(rest), poisson(rest.points, rest.normals)
        ours, theirs = (100 * distances(shape.points[held], mesh).mean() / size for mesh in meshes)
        row(path.name, len(shape), ours, theirs, ours / theirs, meshes[0].closed)


def _time_and_memory(data, n):
    shape = sw.Shape(*sample(next(watertight_meshes(data))[1], n))
    sw.reconstruct(examples.sphere())
    mesh, seconds = timed(lambda: sw.reconstruct(shape))
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6, len(mesh.faces), mesh.closed


def growth(data):
    header("points", "seconds", "peak GB", "faces", "closed")
    for n in (10**6, 10**7):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            row(n, *pool.submit(_time_and_memory, data, n).result())


if __name__ == "__main__":
    run(against_poisson, signed_distances, outlines, real_clouds, growth, deeper)
