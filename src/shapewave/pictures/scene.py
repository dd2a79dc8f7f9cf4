"""Layers on an axis, in 2D or 3D."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from shapewave.arrays import Floats
from shapewave.errors import InputError
from shapewave.geometry.mesh import Mesh
from shapewave.pictures.camera import Direction, camera
from shapewave.pictures.flat import draw_flat
from shapewave.pictures.layers import Layer, some_rows
from shapewave.pictures.render import render
from shapewave.pictures.style import BLUE, STONE

OVERSAMPLING = 1.7  # smooths the edges
MOST_ON_3D_AXES = 20_000  # points or faces, past which matplotlib is too slow to rotate


def draw_scene(
    ax: Axes,
    layers: Sequence[Layer],
    *,
    normals: bool = False,
    view: Direction | None = None,
    up: Direction | None = None,
) -> None:
    if len({layer.dim for layer in layers}) > 1:
        raise InputError("2D and 3D shapes cannot be drawn together")
    if layers[0].dim == 2:
        draw_flat(ax, layers, normals=normals)
    elif ax.name == "3d":
        _draw_on_3d_axes(ax, layers, None if view is None else camera(layers, view)[2])
    else:
        pixels = int(np.clip(OVERSAMPLING * max(ax.bbox.size), 160, 1600))
        canvas = render(layers, camera(layers, view, up), pixels, normals=normals)
        ax.imshow(canvas.shaded(), origin="lower", extent=canvas.extent, aspect="equal")
        ax.set_axis_off()


def _draw_on_3d_axes(ax: Any, layers: Sequence[Layer], eye: Floats | None) -> None:
    for layer in layers:
        if isinstance(layer.item, Mesh) and len(layer.item.faces) <= MOST_ON_3D_AXES:
            color = STONE if layer.color is None else layer.color
            ax.plot_trisurf(*layer.points.T, triangles=layer.item.faces, color=color, linewidth=0)
        else:
            rows = some_rows(len(layer.points), MOST_ON_3D_AXES)
            ax.scatter(*layer.points[rows].T, s=3, c=np.atleast_2d(layer.colors(rows, BLUE)), linewidths=0)
    ax.set_aspect("equal")
    if eye is not None:
        ax.view_init(np.degrees(np.arcsin(eye[2])), np.degrees(np.arctan2(eye[1], eye[0])))
