"""Points and meshes as Open3D objects. The library is imported when it is asked for."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np

from shapewave.arrays import Array, Floats, Ints, in_3d
from shapewave.geometry.colors import rgb_of


def open3d_cloud(points: Floats, normals: Floats | None, attributes: Mapping[str, Array]) -> Any:
    open3d = import_module("open3d")  # by name, as it is no dependency of ours
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(in_3d(points)))
    if normals is not None:
        cloud.normals = open3d.utility.Vector3dVector(in_3d(normals))
    if (rgb := rgb_of(attributes)) is not None:
        cloud.colors = open3d.utility.Vector3dVector(rgb / 255)
    return cloud


def open3d_mesh(vertices: Floats, faces: Ints, attributes: Mapping[str, Array]) -> Any:
    open3d = import_module("open3d")
    cloud = open3d_cloud(vertices, None, attributes)
    mesh = open3d.geometry.TriangleMesh(cloud.points, open3d.utility.Vector3iVector(faces.astype(np.int32)))
    mesh.vertex_colors = cloud.colors
    return mesh
