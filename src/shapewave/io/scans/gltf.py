"""glTF 2 scenes. trimesh would ignore skins, sparse arrays, fans and instancing, and drop a cloud's normals."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from shapewave.arrays import Floats, Ints, unit
from shapewave.errors import InputError
from shapewave.geometry.colors import as_color
from shapewave.geometry.parts import MAX_POINTS, NO_FACES, Part, joined
from shapewave.geometry.shape import Shape
from shapewave.io.damage import refusing
from shapewave.io.options import ReadOptions
from shapewave.io.scans.gltf_data import Document
from shapewave.io.scans.polygons import check_corners, shape_from_part, strip_triangles

POINTS, LINES, TRIANGLES, STRIP, FAN = 0, 1, 4, 5, 6
MAX_INSTANCES = 100_000
INSTANCING = "EXT_mesh_gpu_instancing"
# The required extensions that we apply, or that leave the geometry alone.
HARMLESS = (INSTANCING, "KHR_mesh_quantization", "KHR_materials", "KHR_texture", "EXT_texture", "KHR_lights")

Node = dict[str, Any]


def read_gltf(path: Path, options: ReadOptions) -> Shape:
    """The default scene, in world coordinates. The file may be JSON or GLB."""
    content = path.read_bytes()
    with refusing("not a valid glTF file"), np.errstate(all="ignore"):
        parts = _parts(Document(content, path.parent))
    options.notes["parts"] = f"{len(parts):,}"
    return shape_from_part(joined(parts), options)


def _parts(document: Document) -> list[Part]:
    tree = document.tree
    if not tree["asset"]["version"].startswith("2."):
        raise InputError("only version 2 of glTF can be read")
    for name in tree.get("extensionsRequired", []):
        if not name.startswith(HARMLESS):
            raise InputError(f"it needs the extension {name}; export it without compression")

    # All is counted before anything is copied, as a small file can repeat a mesh many times.
    placed, world = [], _world_matrices(tree)
    for node, matrix in _instances(document, world):
        mesh = tree["meshes"][node["mesh"]]
        placed += [
            (p, {"weights": mesh.get("weights", [])} | node, matrix)
            for p in mesh["primitives"]
            if "POSITION" in p["attributes"]
        ]
        _check_size(len(placed), MAX_INSTANCES, "parts")
    counts = [abs(accessor["count"]) for accessor in tree.get("accessors", [])]
    _check_size(sum(counts[p["attributes"]["POSITION"]] for p, _, _ in placed), MAX_POINTS, "vertices")
    _check_size(sum(counts[p["indices"]] // 3 for p, _, _ in placed if "indices" in p), MAX_POINTS, "faces")
    return [_primitive(document, primitive, node, world).placed(matrix) for primitive, node, matrix in placed]


def _check_size(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"the scene is past the limit of {limit:,} {what}")


def _world_matrices(tree: Node) -> dict[int, Floats]:
    """For each node of the default scene."""
    scenes, world = tree.get("scenes") or [{}], {}
    pending = [(index, np.eye(4)) for index in scenes[tree.get("scene", 0)].get("nodes", [])]
    for index, parent in pending:
        if index in world:
            raise InputError(f"node {index} is in the scene twice, or inside itself")
        world[index] = parent @ _matrix(tree["nodes"][index])
        pending += [(child, world[index]) for child in tree["nodes"][index].get("children", [])]
    return world


def _instances(document: Document, world: dict[int, Floats]) -> Iterator[tuple[Node, Floats]]:
    """Each node that shows a mesh, once for each place where it does."""
    tree = document.tree
    if not tree.get("scenes"):  # a library of meshes
        yield from (({"mesh": index}, np.eye(4)) for index in range(len(tree.get("meshes", []))))
    for index, matrix in world.items():
        if "mesh" not in (node := tree["nodes"][index]):
            continue
        if copies := node.get("extensions", {}).get(INSTANCING):
            columns = {
                key.lower(): document.array(accessor) for key, accessor in copies["attributes"].items()
            }
            for row in zip(*columns.values(), strict=True):
                yield node, matrix @ _matrix(dict(zip(columns, row, strict=True)))
        else:
            yield node, np.eye(4) if "skin" in node else matrix  # a skinned mesh ignores its node's transform


def _matrix(node: Node) -> Floats:
    if "matrix" in node:
        return np.array(node["matrix"], dtype=np.float64).reshape(4, 4).T
    matrix = np.eye(4)
    rotation = Rotation.from_quat(np.array(node.get("rotation", (0, 0, 0, 1)), dtype=np.float64))
    matrix[:3, :3] = rotation.as_matrix() * node.get("scale", 1)
    matrix[:3, 3] = node.get("translation", 0)
    return matrix


def _primitive(document: Document, primitive: Node, node: Node, world: dict[int, Floats]) -> Part:
    named = primitive["attributes"]
    points = document.array(named["POSITION"]).astype(np.float64)
    for weight, target in zip(node["weights"], primitive.get("targets", []), strict=False):
        if weight and "POSITION" in target:
            points += weight * document.array(target["POSITION"])
    normals = document.array(named["NORMAL"]) if "NORMAL" in named else None
    attributes = {"color": as_color(document.array(named["COLOR_0"])[:, :3])} if "COLOR_0" in named else {}
    if "skin" in node and "JOINTS_0" in named:
        skin = _skinning(document, named, document.tree["skins"][node["skin"]], world)
        points = np.matvec(skin[..., :3], points) + skin[..., 3]
        normals = None if normals is None else unit(np.vecmat(normals, np.linalg.pinv(skin[..., :3])))
    cloud = Shape(points, normals, attributes=attributes)

    rows = document.array(primitive["indices"]).ravel() if "indices" in primitive else np.arange(len(cloud))
    corners = check_corners(rows, len(cloud))
    faces = _triangles(corners, primitive.get("mode", TRIANGLES))
    return Part(cloud, faces) if len(faces) else Part(cloud.select(np.unique(corners)))


def _skinning(document: Document, named: Node, skin: Node, world: dict[int, Floats]) -> Floats:
    """Each vertex's blend (n, 3, 4) of its joints' matrices."""
    joints = np.array([world[joint] for joint in skin["joints"]])
    if "inverseBindMatrices" in skin:
        joints = joints @ document.array(skin["inverseBindMatrices"])[: len(joints)].reshape(-1, 4, 4).mT
    sets = [name for name in named if name.startswith("JOINTS_")]
    rows = np.hstack([document.array(named[name]) for name in sets])
    weights = np.hstack([document.array(named[name.replace("JOINTS", "WEIGHTS")]) for name in sets])
    weights = weights / weights.sum(axis=1, keepdims=True, dtype=float)
    return np.asarray(sum(w[:, None, None] * joints[r, :3] for r, w in zip(rows.T, weights.T, strict=True)))


def _triangles(corners: Ints, mode: int) -> Ints:
    if mode == TRIANGLES:
        return corners.reshape(-1, 3)
    if mode == STRIP:
        return strip_triangles(corners)
    i = np.arange(len(corners) - 2)
    return corners[np.column_stack([i + 1, i + 2, 0 * i])] if mode == FAN else NO_FACES
