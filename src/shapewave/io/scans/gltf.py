"""glTF 2 scenes. trimesh would ignore sparse arrays, fans and instancing, and drop a cloud's normals."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from shapewave.arrays import Floats, Ints
from shapewave.errors import InputError
from shapewave.geometry.colors import as_color
from shapewave.geometry.parts import MAX_POINTS, NO_FACES, Part, joined
from shapewave.geometry.shape import Shape
from shapewave.io.damage import refusing
from shapewave.io.options import ReadOptions
from shapewave.io.scans.gltf_data import Document
from shapewave.io.scans.polygons import check_corners, shape_from_part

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
    placed = []
    for node, matrix in _instances(document):
        mesh = tree["meshes"][node["mesh"]]
        weights = node.get("weights", mesh.get("weights", []))
        placed += [(p, weights, matrix) for p in mesh["primitives"] if "POSITION" in p["attributes"]]
        _check_size(len(placed), MAX_INSTANCES, "parts")
    counts = [abs(accessor["count"]) for accessor in tree.get("accessors", [])]
    _check_size(sum(counts[p["attributes"]["POSITION"]] for p, _, _ in placed), MAX_POINTS, "vertices")
    _check_size(sum(counts[p["indices"]] // 3 for p, _, _ in placed if "indices" in p), MAX_POINTS, "faces")
    return [_primitive(document, primitive, weights).placed(matrix) for primitive, weights, matrix in placed]


def _check_size(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"the scene is past the limit of {limit:,} {what}")


def _instances(document: Document) -> Iterator[tuple[Node, Floats]]:
    """Each node that shows a mesh, once for each place where it does."""
    tree = document.tree
    if not tree.get("scenes"):  # a library of meshes
        yield from (({"mesh": index}, np.eye(4)) for index in range(len(tree.get("meshes", []))))
        return
    pending = [(index, np.eye(4)) for index in tree["scenes"][tree.get("scene", 0)].get("nodes", [])]
    seen = set()
    while pending:
        index, parent = pending.pop(0)
        if index in seen:
            raise InputError(f"node {index} is in the scene twice, or inside itself")
        seen.add(index)
        node = tree["nodes"][index]
        matrix = parent @ _matrix(node)
        pending += [(child, matrix) for child in node.get("children", [])]
        if "mesh" not in node:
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


def _primitive(document: Document, primitive: Node, weights: list[float]) -> Part:
    named = primitive["attributes"]
    points = document.array(named["POSITION"]).astype(np.float64)
    for weight, target in zip(weights, primitive.get("targets", []), strict=False):
        if weight and "POSITION" in target:
            points += weight * document.array(target["POSITION"])
    normals = document.array(named["NORMAL"]) if "NORMAL" in named else None
    attributes = {"color": as_color(document.array(named["COLOR_0"])[:, :3])} if "COLOR_0" in named else {}
    cloud = Shape(points, normals, attributes=attributes)

    rows = document.array(primitive["indices"]).ravel() if "indices" in primitive else np.arange(len(cloud))
    corners = check_corners(rows, len(cloud))
    faces = _triangles(corners, primitive.get("mode", TRIANGLES))
    return Part(cloud, faces) if len(faces) else Part(cloud.select(np.unique(corners)))


def _triangles(corners: Ints, mode: int) -> Ints:
    if mode == TRIANGLES:
        return corners.reshape(-1, 3)
    i = np.arange(len(corners) - 2)
    if mode == STRIP:
        return corners.take(np.column_stack([i, i + 1 + i % 2, i + 2 - i % 2]))
    return corners[np.column_stack([i + 1, i + 2, 0 * i])] if mode == FAN else NO_FACES
