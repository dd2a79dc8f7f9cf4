"""The readers of mesh formats."""

from shapewave.io.gltf import read_gltf
from shapewave.io.obj import read_obj
from shapewave.io.off import read_off
from shapewave.io.stl import read_stl

__all__ = ["read_glb", "read_gltf", "read_obj", "read_off", "read_stl"]

read_glb = read_gltf
