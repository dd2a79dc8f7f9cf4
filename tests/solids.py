"""Meshes whose measures are known."""

import numpy as np
import trimesh

import shapewave as sw


def box(extents=(1, 1, 1), at=(0, 0, 0)):
    return trimesh.creation.box(extents).apply_translation(at)


def ball(radius=1, at=(0, 0, 0), detail=3):
    return trimesh.creation.icosphere(detail, radius).apply_translation(at)


def inverted(solid):
    return trimesh.Trimesh(solid.vertices, solid.faces[:, ::-1], process=False)


def mesh_of(*solids, **details):
    whole = trimesh.util.concatenate(solids)
    return sw.Mesh(whole.vertices, whole.faces, **details)


def soup_of(*solids):
    """As STL holds them: three 32-bit vertices of its own for each face."""
    corners = np.vstack([solid.triangles for solid in solids]).astype(np.float32).reshape(-1, 3)
    return sw.Mesh(corners, np.arange(len(corners)).reshape(-1, 3))


def watertight(mesh):
    return trimesh.Trimesh(mesh.vertices, mesh.faces, process=False).is_volume


def box_distance(x, half):
    excess = np.abs(x) - half
    return np.linalg.norm(excess.clip(0), axis=-1) + excess.max(axis=-1).clip(max=0)
