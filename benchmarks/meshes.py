"""Samples of true meshes, distances to them, and the peer's reconstruction."""

import numpy as np
import open3d as o3d
import trimesh


def watertight_meshes(data):
    """(name, mesh) with the longest side scaled to 1."""
    for path in sorted((data / "meshes").iterdir()):
        mesh = trimesh.load_mesh(path, process=False)
        if mesh.is_watertight:
            mesh.apply_translation(-mesh.bounds.mean(axis=0))
            mesh.apply_scale(1 / mesh.extents.max())
            if mesh.volume < 0:
                mesh.invert()
            yield path.stem, mesh


def sample(mesh, n, noise=0.0, seed=0):
    """Random points with their true normals."""
    points, faces = trimesh.sample.sample_surface(mesh, n, seed=seed)
    return points + noise * np.random.default_rng(seed).normal(size=(n, 3)), np.array(
        mesh.face_normals[faces]
    )


def point_cloud(points, normals=None):
    cloud = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(np.array(points)))
    if normals is not None:
        cloud.normals = o3d.utility.Vector3dVector(np.array(normals))
    return cloud


def pca_normals(points, true_normals, k=40):
    """Open3D's normals, each turned to the true side."""
    cloud = point_cloud(points)
    cloud.estimate_normals(o3d.geometry.KDTreeSearchParamKNN(k))
    normals = np.asarray(cloud.normals)
    return normals * np.where((normals * true_normals).sum(axis=1) < 0, -1, 1)[:, None]


def poisson(points, normals, depth=8):
    mesh, _ = o3d.geometry.TriangleMesh.create_from_point_cloud_poisson(
        point_cloud(points, normals), depth=depth
    )
    return trimesh.Trimesh(np.asarray(mesh.vertices), np.asarray(mesh.triangles), process=False)


def distances(points, mesh):
    scene = o3d.t.geometry.RaycastingScene()
    scene.add_triangles(np.array(mesh.vertices, np.float32), np.array(mesh.faces, np.uint32))
    return scene.compute_distance(np.array(points, np.float32)).numpy().astype(float)


def compare(result, truth, n=100_000):
    """(mean distance both ways, worst distance, watertight, Euler number right)."""
    result = trimesh.Trimesh(result.vertices, result.faces, process=False)
    both = np.append(
        distances(sample(result, n, seed=1)[0], truth), distances(sample(truth, n, seed=2)[0], result)
    )
    return both.mean(), both.max(), bool(result.is_watertight), result.euler_number == truth.euler_number


def slender_bone():
    """Made up, and ten times as long as it is thick."""
    along = np.linspace(-0.5, 0.5, 200)
    radii = (0.04 + 0.5 * along**4) * np.sqrt(1 - (2 * along) ** 20)
    return trimesh.creation.revolve(np.column_stack([radii, along]), sections=128)
