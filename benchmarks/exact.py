"""Distance to meshes and their simplification, against Open3D, pysdf, libigl and MeshLab."""

from functools import cache

import igl
import numpy as np
import open3d as o3d
import pymeshlab
import pysdf
import trimesh

import shapewave as sw
from benchmarks.common import geometric_mean, header, row, run, timed
from benchmarks.meshes import compare, sample, watertight_meshes

NAMES = ("bunny00", "elephant", "fandisk", "rocker-arm")
QUERIES, CHECKED = 1_000_000, 50_000


def meshlab(mesh, n_faces, **options):
    # MeshLab keeps the last call's options, so each is given every time.
    options = dict.fromkeys(["preservetopology", "preservenormal", "planarquadric"], False) | options
    meshes = pymeshlab.MeshSet()
    meshes.add_mesh(pymeshlab.Mesh(np.array(mesh.vertices), np.array(mesh.faces)))
    meshes.meshing_decimation_quadric_edge_collapse(targetfacenum=n_faces, **options)
    result = meshes.current_mesh()
    return trimesh.Trimesh(result.vertex_matrix(), result.face_matrix(), process=False)


@cache
def with_faces(mesh, count):
    """Loop subdivision, so that no two faces are coplanar by construction, and then the peer's decimation."""
    while len(mesh.faces) < count:
        mesh = mesh.subdivide_loop(1)
    return meshlab(mesh, count, preservetopology=True, preservenormal=True)


def open3d_distance(vertices, faces, x):
    scene = o3d.t.geometry.RaycastingScene()
    scene.add_triangles(vertices.astype(np.float32), faces.astype(np.uint32))
    return scene.compute_signed_distance(x.astype(np.float32)).numpy()


def chosen(data):
    return [(name, mesh) for name, mesh in watertight_meshes(data) if name in NAMES]


def distance(data):
    """Seconds from arrays to a million signed distances, half of them within about 0.5 % of the surface."""
    header(
        "mesh",
        "faces",
        "ours",
        "Open3D",
        "pysdf",
        "libigl",
        "ratio",
        "off libigl",
        "wrong signs",
        "pysdf off",
    )
    rng = np.random.default_rng(0)
    for name, source in chosen(data):
        for count in 10_000, 500_000:
            mesh = with_faces(source, count)
            v, f = np.array(mesh.vertices), np.array(mesh.faces)
            around = rng.uniform(mesh.bounds[0] - 0.1, mesh.bounds[1] + 0.1, (QUERIES // 2, 3))
            x = rng.permutation(np.vstack([sample(mesh, QUERIES // 2, 0.005)[0], around]))
            ours, seconds = timed(lambda: sw.signed_distance(sw.Mesh(v, f), x), 2)
            open3d = timed(lambda: open3d_distance(v, f, x), 2)[1]
            rough, sdf = timed(lambda: -pysdf.SDF(v, f)(x))
            exact, libigl = timed(
                lambda: igl.signed_distance(x, v, f, igl.SIGNED_DISTANCE_TYPE_PSEUDONORMAL)[0]
            )
            wrong = int(((igl.fast_winding_number(v, f, x[:CHECKED]) > 0.5) != (ours[:CHECKED] < 0)).sum())
            off, rough_off = (np.abs(np.abs(one) - np.abs(exact)).max() for one in (ours, rough))
            row(
                name,
                len(f),
                seconds,
                open3d,
                sdf,
                libigl,
                min(open3d, sdf, libigl) / seconds,
                off,
                wrong,
                rough_off,
            )


def simplification(data):
    """From 500,000 faces to 5,000. MeshLab's error is its best, and its time its least, over two settings."""
    header("mesh", "ours, s", "MeshLab, s", "speed-up", "mean error ratio", "worst error ratio", "watertight")
    ratios = []
    for name, source in chosen(data):
        mesh = with_faces(source, 500_000)
        ours, seconds = timed(lambda: sw.Mesh(mesh.vertices, mesh.faces).simplified(n_faces=5000), 2)
        careful = {"preservetopology": True, "preservenormal": True}
        peers = [timed(lambda: meshlab(mesh, 5000, **options)) for options in ({}, careful)]
        errors, theirs = compare(ours, mesh), np.min([compare(peer, mesh)[:2] for peer, _ in peers], axis=0)
        least = min(time for _, time in peers)
        ratios.append([least / seconds, *(errors[:2] / theirs)])
        row(name, seconds, least, *ratios[-1], errors[2] and errors[3])
    row("**all**", "", "", *map(geometric_mean, np.transpose(ratios)), "")


if __name__ == "__main__":
    run(distance, simplification)
