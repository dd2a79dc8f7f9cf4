"""Outward normals from bare points, against Open3D and PyMeshLab."""

import numpy as np
import open3d as o3d
import pymeshlab
import shapely
import trimesh

import shapewave as sw
from benchmarks.common import geometric_mean, header, row, run, timed
from benchmarks.meshes import compare, distances, point_cloud, poisson, sample, watertight_meshes
from benchmarks.outlines import even_points, iou, outline_set, region, smoothed
from shapewave import examples

NEIGHBOURS = 15
CASES = [(5000, 0.0), (50_000, 0.0), (50_000, 0.0025)]


def open3d_normals(points):
    cloud = point_cloud(points)
    cloud.estimate_normals(o3d.geometry.KDTreeSearchParamKNN(NEIGHBOURS))
    cloud.orient_normals_consistent_tangent_plane(NEIGHBOURS)
    return np.asarray(cloud.normals)


def meshlab_normals(points):
    meshes = pymeshlab.MeshSet()
    meshes.add_mesh(pymeshlab.Mesh(points))
    meshes.compute_normal_for_point_clouds(k=NEIGHBOURS)
    return meshes.current_mesh().vertex_normal_matrix()


def wrong_signs(normals, truth, parts=None):
    """In per cent. With `parts`, each part gets its better sign."""
    wrong = (normals * truth).sum(axis=1) <= 0
    if parts is None:
        return 100 * wrong.mean()
    counts = np.bincount(parts, wrong)
    return 100 * np.minimum(counts, np.bincount(parts) - counts).sum() / len(wrong)


def true_parts(mesh, n):
    faces = trimesh.sample.sample_surface(mesh, n, seed=0)[1]
    return trimesh.graph.connected_component_labels(mesh.face_adjacency, len(mesh.faces))[faces]


def meshes(data):
    """Signs, and then the whole way from bare points to a mesh."""
    signs, speeds = (
        ["wrong signs, %", "Open3D", "PyMeshLab"],
        ["ours, s", "speed-up", "mesh error ratio", "mesh speed-up"],
    )
    header("points", "noise", "mesh", *signs, *speeds, "watertight")
    sw.reconstruct(examples.torus().points)
    table = []
    for n, noise in CASES:
        for name, mesh in watertight_meshes(data):
            (points, truth), parts = sample(mesh, n, noise), true_parts(mesh, n)
            ours, our_time = timed(lambda: sw.estimate_normals(points).normals, 2)
            theirs, their_time = timed(lambda: open3d_normals(points))
            peers = [wrong_signs(normals, truth, parts) for normals in (theirs, meshlab_normals(points))]
            our_mesh, our_total = timed(lambda: sw.reconstruct(points))
            their_mesh, poisson_time = timed(lambda: poisson(points, theirs))
            a, b = compare(our_mesh, mesh), compare(their_mesh, mesh)
            ratios = their_time / our_time, a[0] / b[0], (their_time + poisson_time) / our_total
            row(n, noise, name, wrong_signs(ours, truth), *peers, our_time, *ratios, a[2])
            table.append([wrong_signs(ours, truth), min(peers), name in ("turbine", "cheese"), *ratios])
    ours, best, thin, *ratios = np.array(table).T
    header("share of the better peer's", "without turbine and cheese", "worst excess, points")
    row(ours.sum() / best.sum(), ours[thin == 0].sum() / best[thin == 0].sum(), (ours - best).max())
    header("points", "noise", "speed-up", "mesh error ratio", "mesh speed-up")
    for case, columns in zip(CASES, np.split(np.array(ratios), len(CASES), axis=1), strict=True):
        row(*case, *map(geometric_mean, columns))


def growth(data):
    header("points", "seconds")
    mesh = next(watertight_meshes(data))[1]
    for n in (10**5, 10**6):
        points = sample(mesh, n)[0]
        row(n, timed(lambda: sw.estimate_normals(points), 2)[1])


def outlines(data):
    header("MPEG-7 shapes", "mean IoU", "median", "concave hull, best ratio for each shape")
    rng, table = np.random.default_rng(0), []
    for rings in outline_set(data, "mpeg7")[0]:
        rings = [smoothed(ring) for ring in rings]
        points, truth = rng.permutation(even_points(rings, 600)[0]), region(rings)
        try:
            ours = iou(region(sw.reconstruct(points).rings), truth)
        except sw.InputError:
            ours = 0.0
        hulls = (
            shapely.concave_hull(shapely.MultiPoint(points), ratio, True) for ratio in (0.02, 0.05, 0.1, 0.2)
        )
        table.append([ours, max(iou(shapely.make_valid(hull), truth) for hull in hulls)])
    ours, hull = np.array(table).T
    row(len(table), ours.mean(), np.median(ours), hull.mean())


def dragon_scans(data):
    """Each scan's points, and its pose."""
    with np.load(data / "dragon-scans" / "dragon-scans.npz") as file:
        return np.split(file["points"].astype(float), file["scan_offsets"][1:-1]), file["poses"]


def dragon(data):
    header("merged dragon scans", "held-out mean, mm", "median, mm", "seconds", "watertight", "parts")
    points = np.vstack(
        [trimesh.transform_points(scan, pose) for scan, pose in zip(*dragon_scans(data), strict=True)]
    )
    held = np.random.default_rng(0).random(len(points)) < 0.1
    rest = points[~held]
    for name, call in (
        ("shapewave", lambda: sw.reconstruct(rest, closed=True)),
        ("Open3D", lambda: poisson(rest, open3d_normals(rest))),
    ):
        result, seconds = timed(call)
        mesh, gaps = (
            trimesh.Trimesh(result.vertices, result.faces, process=False),
            1e3 * distances(points[held], result),
        )
        row(name, gaps.mean(), np.median(gaps), seconds, mesh.is_watertight, mesh.body_count)


if __name__ == "__main__":
    run(meshes, growth, outlines, dragon)
