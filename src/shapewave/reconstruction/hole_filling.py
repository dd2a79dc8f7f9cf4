"""An exact boundary with its holes closed, and nothing else changed."""

import numpy as np

from shapewave.arrays import lengths
from shapewave.geometry.curves import Curves
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.meshes.topology import area_vectors, cone_volumes
from shapewave.geometry.outlines.polylines import perimeter, signed_area
from shapewave.geometry.outlines.rings import closed_up, directed
from shapewave.reconstruction.trimming import MOST_INVENTED

SMALL = 0.02  # of the largest part
LEAST_VOLUME = 0.5  # of what the open faces span: with less, the patches lie back on the faces


def patched(boundary: Curves | Mesh, closed: bool | None) -> Curves | Mesh | None:
    """As `reconstruct` closes it, or None if patches between its own vertices do not make a solid of it."""
    if boundary.closed or closed is False:
        return boundary.solid
    return _patched_mesh(boundary, closed) if isinstance(boundary, Mesh) else _joined_curves(boundary, closed)


def _patched_mesh(mesh: Mesh, closed: bool | None) -> Mesh | None:
    from shapewave.geometry.meshes.holes import across_cracks, patches

    own = across_cracks(mesh.vertices, mesh._welded)
    faces = np.vstack([own, patches(mesh.vertices, own)])
    triangles, new = mesh.vertices[faces], np.arange(len(faces)) >= len(own)
    areas, volumes = lengths(area_vectors(triangles)), cone_volumes(triangles)
    parts = mesh.replace(faces=faces, attributes=None)._labels
    spans = np.bincount(parts, areas)
    wide_open = (np.bincount(parts, areas * new) > MOST_INVENTED * spans) & (spans > SMALL * spans.max())
    if wide_open.sum() > 1 and abs(volumes.sum()) < LEAST_VOLUME * abs(volumes[~new].sum()):
        return None  # loose panels of one surface
    if closed and wide_open.any() and volumes.sum() < 1e-3 * areas.sum() ** 1.5:
        return None  # a sheet, which has no inside of its own
    kept = ~new | bool(closed) | ~wide_open[parts]
    if kept.sum() == len(own) and wide_open.any():
        return mesh
    if np.array_equal(own, mesh._welded):  # with the seams that part its attributes
        faces[~new] = mesh.faces
    invented = (mesh.invented * areas[~new].sum() + areas[new & kept].sum()) / areas[kept].sum()
    return mesh._with_faces(faces[kept], closed=kept.all(), invented=float(invented)).solid


def _joined_curves(curves: Curves, closed: bool | None) -> Curves | None:
    rings, joins = closed_up(curves.arcs)
    invented = (curves.invented * curves.length + joins) / (curves.length + joins or 1.0)
    if not closed and invented > MOST_INVENTED:
        return curves
    if not all(abs(signed_area(ring)) > 1e-9 * perimeter(ring) ** 2 for ring in rings):
        return None
    return curves._redrawn(directed([*curves.rings, *rings])[0]).replace(invented=invented).solid
