"""A mesh in STL's 32-bit floats, from which a slicer must find its edges again by welding corners."""

import numpy as np
from scipy.spatial import KDTree

from shapewave.arrays import Floats, Ints, lengths, longest_side
from shapewave.errors import InputError, warn
from shapewave.geometry.meshes.topology import on_border
from shapewave.geometry.parts import check_vertices

NOTICEABLE, RUINOUS = 0.005, 0.1  # the step between floats, as a share of the mean edge
WELDING_GAP = 5e-7  # as a share of the mesh's size
MOST_ROUNDS = 50
ADVICE = "use .ply, .obj or .glb, which keep the precision, or move the points near the origin"


def single_precision(vertices: Floats, faces: Ints, parts: Ints) -> Floats:
    """Vertices that 32-bit floats hold exactly, with those that would weld into one moved apart.

    `parts` has each face's part. Bodies that touch at a vertex still do.
    """
    check_vertices(vertices)
    step = float(np.spacing(np.float32(np.abs(vertices).max())))
    edge = lengths(vertices[faces] - vertices[np.roll(faces, 1, axis=1)]).mean()
    loss = f"STL rounds these coordinates to steps of {step:.2g}, and the mesh's edges are {edge:.2g} long"
    if step > RUINOUS * edge:
        raise InputError(f"{loss}; {ADVICE}")
    if step > NOTICEABLE * edge:
        warn(UserWarning(f"{loss}; {ADVICE}"))

    gap = max(step / 2, WELDING_GAP * longest_side(vertices))
    inner = np.flatnonzero(~on_border(faces, len(vertices)))  # a seam's two sides are meant to weld
    rounded, owners = vertices.astype(np.float32), np.zeros(len(vertices), np.int64)
    owners[faces] = parts[:, None]
    random = np.random.default_rng(0)
    for _ in range(MOST_ROUNDS):
        one, other = inner[KDTree(rounded[inner]).query_pairs(gap, output_type="ndarray").T]
        crowded = np.unique(
            other[(owners[one] == owners[other]) | (vertices[one] != vertices[other]).any(axis=1)]
        )
        if not len(crowded):
            return rounded.astype(np.float64)
        rounded[crowded] += random.uniform(-3 * gap, 3 * gap, (len(crowded), 3))
    raise InputError(f"STL cannot keep this mesh's vertices apart; {ADVICE}")
