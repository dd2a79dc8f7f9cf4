"""Noisy samples of known solids: false handles, machined parts, and whether the uncertainty is honest."""

import numpy as np
import trimesh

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
from shapewave import examples

# Of WNNC at the better of two presets and then PoissonRecon at depth 8, in the order of the files.
PEER_ERRORS = [0.0111, 0.0176, 0.0149, 0.0146, 0.0112]
NOISES = [0, 0.0001, 0.0003, 0.001, 0.0025]


def false_handles(result, truth):
    return max(0, result.genus - (2 * truth.body_count - truth.euler_number) // 2)


def covered(result, truth):
    """Per cent of the vertices that lie within two uncertainties of the truth."""
    return 100 * np.mean(distances(result.vertices, truth) < 2 * result.uncertainty)


def scanned_parts(data):
    """(name, points, mesh) with the mesh's longest side scaled to 1."""
    for path in sorted((data / "noisy-parts").iterdir()):
        with np.load(path) as file:
            size = np.ptp(file["vertices"], axis=0).max()
            yield path.stem, file["points"] / size, trimesh.Trimesh(file["vertices"] / size, file["faces"])


def parts(data):
    """The peer's figures are for seed 0. Other seeds show how much the draw of 10,000 points matters."""
    header("seed", "part", "error", "ratio", "false handles", "covered, %")
    for seed in (0, 4, 5):
        ratios = []
        for (name, points, truth), peer in zip(scanned_parts(data), PEER_ERRORS, strict=True):
            mesh = sw.reconstruct(np.random.default_rng(seed).permutation(points)[:10_000], closed=True)
            ratios.append((error := compare(mesh, truth)[0]) / peer)
            row(seed, name, error, ratios[-1], false_handles(mesh, truth), covered(mesh, truth))
        row(seed, "**all**", "", geometric_mean(ratios), "", "")


def handles(data):
    header("points", "mesh", "error ratio", "false handles", "covered, %", "ours, s", "speed-up")
    sw.reconstruct(examples.torus().points)
    for n, noise, bare in ((20_000, 0.005, True), (100_000, 0.0025, False)):
        for name, truth in watertight_meshes(data):
            points, normals = sample(truth, n, noise, seed=7)
            normals = pca_normals(points, normals)
            ours, our_time = timed(lambda: sw.reconstruct(sw.Shape(points, None if bare else normals)), 2)
            theirs, their_time = timed(lambda: poisson(points, normals))
            ratio = compare(ours, truth)[0] / compare(theirs, truth)[0]
            row(
                n,
                name,
                ratio,
                false_handles(ours, truth),
                covered(ours, truth),
                our_time,
                their_time / our_time,
            )


def machined_parts(data):
    """The defaults were chosen on the fandisk and three of the scanned parts, and not on these."""
    box, cylinder = trimesh.creation.box, trimesh.creation.cylinder
    bores = [
        cylinder(0.05, 1, 64).apply_translation([0.36 * np.cos(a), 0.36 * np.sin(a), 0])
        for a in np.arange(6) * np.pi / 3
    ]
    flange = trimesh.boolean.union(
        [cylinder(0.5, 0.1, 256), cylinder(0.22, 0.4, 256).apply_translation([0, 0, 0.16])]
    )
    yield "flange", trimesh.boolean.difference([flange, cylinder(0.13, 2, 256), *bores])
    bracket = box([1, 0.6, 0.6]).difference(box([1, 1, 0.6]).apply_translation([0.12, 0, 0.1]))
    yield "bracket", bracket.difference(cylinder(0.12, 2, 256).apply_translation([0.2, 0, 0]))
    yield from ((name, mesh) for name, _, mesh in scanned_parts(data) if name == "00010089")


def machined(data):
    """Ours from bare points, and Poisson with the true normals."""
    header("part", "noise", "error", "ratio", "false handles", "ours, s", "speed-up")
    turn = trimesh.transformations.random_rotation_matrix(np.random.default_rng(0).random(3))
    sw.reconstruct(examples.torus().points)
    for name, truth in machined_parts(data):
        truth.apply_transform(turn)
        for noise in NOISES:
            points, normals = sample(truth, 100_000, noise)
            (ours, our_time), (theirs, their_time) = (
                timed(lambda: sw.reconstruct(points), 2),
                timed(lambda: poisson(points, normals)),
            )
            error = compare(ours, truth)[0]
            row(
                name,
                noise,
                error,
                error / compare(theirs, truth)[0],
                false_handles(ours, truth),
                our_time,
                their_time / our_time,
            )


def slender(data):
    header("noise", "error ratio", "ours, s", "speed-up")
    truth = slender_bone()
    for noise in (0, 0.0025):
        points, normals = sample(truth, 100_000, noise)
        normals = pca_normals(points, normals) if noise else normals
        ours, our_time = timed(lambda: sw.reconstruct(sw.Shape(points, normals)), 2)
        theirs, their_time = timed(lambda: poisson(points, normals))
        row(noise, compare(ours, truth)[0] / compare(theirs, truth)[0], our_time, their_time / our_time)


if __name__ == "__main__":
    run(parts, handles, machined, slender)
