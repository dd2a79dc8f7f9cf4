"""Rooms, depth images and lidar, against screened Poisson and TSDF fusion."""

import numpy as np
import open3d as o3d
import trimesh
from PIL import Image
from scipy.spatial import KDTree

import shapewave as sw
from benchmarks.common import header, row, run, timed
from benchmarks.meshes import distances, pca_normals, poisson
from shapewave import examples

FRAGMENTS = 10
VOXEL, TRUNCATION, FURTHEST = 0.01, 0.04, 6.0  # metres
HELD_OUT = slice(2, None, 5)


def room_fragments(data, scene):
    """The points and cameras, one for each point, of the fragments that overlap most, at their true poses."""
    with np.load(data / "rooms" / "3DMatch.npz") as pairs:
        columns = [pairs[name][pairs["scene"] == scene] for name in ("overlap", "source", "target", "matrix")]
    links = sorted(zip(*columns, strict=True), key=lambda link: -link[0])
    poses = {np.bincount(np.append(columns[1], columns[2])).argmax(): np.eye(4)}
    while len(poses) < FRAGMENTS:
        _, source, target, matrix = next(link for link in links if (link[1] in poses) != (link[2] in poses))
        if target in poses:
            poses[source] = poses[target] @ matrix
        else:
            poses[target] = poses[source] @ np.linalg.inv(matrix)
    with np.load(data / "rooms" / f"{scene}.npz") as file:
        scans = [trimesh.transform_points(file[str(n)].T / 1000, pose) for n, pose in poses.items()]
    return scans, [
        np.tile(pose[:3, 3], (len(scan), 1)) for scan, pose in zip(scans, poses.values(), strict=True)
    ]


def room(data, scene):
    """The merged fragments with normals that face their cameras, and those cameras."""
    scans, cameras = room_fragments(data, scene)
    normals = [pca_normals(scan, camera - scan, 30) for scan, camera in zip(scans, cameras, strict=True)]
    return sw.Shape(np.vstack(scans), np.vstack(normals)), np.vstack(cameras)


def room_scores(mesh, points, cameras):
    """In per cent: area that faces its nearest point's camera, points within 5 cm, area beyond 10 cm."""
    mesh = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)
    gaps, nearest = KDTree(points).query(mesh.triangles_center)
    facing = ((cameras[nearest] - mesh.triangles_center) * mesh.face_normals).sum(axis=1) > 0
    shares = np.average([facing, gaps > 0.1], axis=1, weights=mesh.area_faces)
    return 100 * shares[0], 100 * (distances(points, mesh) < 0.05).mean(), 100 * shares[1], mesh.euler_number


def trimmed(mesh, points):
    """Poisson's mesh without the faces that are far from the data, as its users cut them off."""
    near = KDTree(points).query(mesh.triangles_center)[0] < 0.1
    return mesh.submesh([np.flatnonzero(near)], append=True)


def rooms(data):
    header("scene", "mesh", "facing, %", "points within 5 cm, %", "area beyond 10 cm, %", "Euler", "seconds")
    sw.reconstruct(examples.torus().points)
    for path in sorted((data / "rooms").glob("*-*.npz")):
        shape, cameras = room(data, path.stem)
        ours, our_time = timed(lambda: sw.reconstruct(shape), 2)
        theirs, their_time = timed(lambda: poisson(shape.points, shape.normals, 9))
        meshes = {"shapewave": ours, "Poisson": theirs, "Poisson, trimmed": trimmed(theirs, shape.points)}
        for name, mesh in meshes.items():
            seconds = our_time if mesh is ours else their_time
            row(path.stem[:20], name, *room_scores(mesh, shape.points, cameras), seconds)


def frames(data):
    """The intrinsics, and each depth image in millimetres with its pose."""
    paths = sorted((data / "depth-frames").glob("*.depth.png"))
    poses = [np.loadtxt(str(path).replace("depth.png", "pose.txt")) for path in paths]
    images = [np.array(Image.open(path), np.uint16) for path in paths]
    return np.loadtxt(data / "depth-frames" / "camera-intrinsics.txt"), list(zip(images, poses, strict=True))


def unprojected(intrinsics, image, pose):
    v, u = np.nonzero((image > 0) & (image < 1000 * FURTHEST))
    rays = np.column_stack([u, v, np.ones(len(u))]) @ np.linalg.inv(intrinsics).T
    points = trimesh.transform_points(rays * image[v, u, None] / 1000, pose)
    return sw.Shape(points, viewpoint=pose[:3, 3])


def fused(intrinsics, views):
    """Every voxel that any frame saw is meshed, which gives TSDF fusion its most complete surface."""
    grid = o3d.t.geometry.VoxelBlockGrid(
        ("tsdf", "weight"), (o3d.core.float32,) * 2, ((1,), (1,)), VOXEL, 8, 100_000
    )
    for image, pose in views:
        frame = o3d.t.geometry.Image(image), o3d.core.Tensor(intrinsics), o3d.core.Tensor(np.linalg.inv(pose))
        settings = 1000.0, FURTHEST, TRUNCATION / VOXEL
        grid.integrate(grid.compute_unique_block_coordinates(*frame, *settings), *frame, *settings)
    mesh = grid.extract_triangle_mesh(weight_threshold=0.5).to_legacy()
    return trimesh.Trimesh(np.asarray(mesh.vertices), np.asarray(mesh.triangles), process=False)


def depth_frames(data):
    """Every fifth frame is held out. More surface is nearer to any point, so the area stands beside the distance."""
    header("mesh", "points", "held-out mean, mm", "median, mm", "area, m²", "Euler", "seconds")
    intrinsics, views = frames(data)
    held = np.vstack([unprojected(intrinsics, *view).points[::10] for view in views[HELD_OUT]])
    del views[HELD_OUT]
    shape = sw.concatenate([unprojected(intrinsics, *view) for view in views])
    sw.reconstruct(examples.torus().points)
    for name, call in (
        ("shapewave", lambda: sw.reconstruct(shape)),
        ("TSDF", lambda: fused(intrinsics, views)),
    ):
        result, seconds = timed(call)
        mesh = trimesh.Trimesh(result.vertices, result.faces, process=False)
        gaps = 1e3 * distances(held, mesh)
        row(name, len(shape), gaps.mean(), np.median(gaps), mesh.area, mesh.euler_number, seconds)


def on_road(points):
    """Within 5 cm of the plane under the car, up to 15 m ahead or behind and 3 m aside."""
    lane = road = (
        (np.abs(points[:, 0]) < 15) & (np.abs(points[:, 1]) < 3) & (np.abs(points[:, 2] + 1.73) < 0.3)
    )
    basis = np.column_stack([points[:, :2], np.ones(len(points))])
    for _ in range(5):
        road = lane & (np.abs(basis @ np.linalg.lstsq(basis[road], points[road, 2])[0] - points[:, 2]) < 0.05)
    return road


def lidar(data):
    """Each cloud is turned at random, and has no viewpoint."""
    turn = trimesh.transformations.random_rotation_matrix(np.random.default_rng(0).random(3))[:3, :3]
    header("sweep", "road's median tilt, °", "pointing down, %", "seconds")
    with np.load(data / "lidar" / "street.npz") as file:
        for name, points in file.items():
            shape, seconds = timed(lambda: sw.estimate_normals(points @ turn.T), 2)
            up = (shape.normals @ turn)[on_road(points), 2]
            row(name, np.median(np.degrees(np.arccos(up.clip(-1, 1)))), 100 * (up < 0).mean(), seconds)
    header("aerial points", "plan area that faces down, %", "invented, %", "missed, %", "seconds")
    with np.load(data / "lidar" / "aerial.npz") as file:
        points = file["centifeet"].T / 100
    mesh, seconds = timed(lambda: sw.reconstruct(points @ turn.T))
    faces = mesh.to_trimesh()
    plan = faces.area_faces * (faces.face_normals @ turn)[:, 2]
    row(
        len(points),
        100 * plan.clip(max=0).sum() / -np.abs(plan).sum(),
        100 * mesh.invented,
        100 * mesh.missed,
        seconds,
    )


if __name__ == "__main__":
    run(rooms, depth_frames, lidar)
