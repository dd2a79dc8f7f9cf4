"""3D points and meshes as a shaded image, in parallel projection and with no display."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import grey_closing, uniform_filter

from shapewave.arrays import Array, Floats, bounds, dots, group_sums, unit
from shapewave.errors import InputError
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.meshes.topology import area_vectors
from shapewave.geometry.shape import Shape
from shapewave.pictures.layers import Layer, arrows, some_rows
from shapewave.pictures.raster import paint_discs, paint_triangles
from shapewave.pictures.style import ACCENT, STONE
from shapewave.spatial.neighbours import typical_spacing
from shapewave.spatial.tree import build_tree

KEY_LIGHT = unit(np.array([-0.45, 0.6, 0.7]))
HALFWAY = unit(KEY_LIGHT + np.array([0, 0, 1]))
BACK = np.array([0.62, 0.55, 0.52])  # tints what faces away: an open mesh's inside, or a wrong normal
CREASE = 0.85  # the cosine past which a mesh's edge is shown sharp
# A point's radius in spacings, and at most as a share of the picture. Dots, with no normal, stick out at the sides.
DOT, DISC = (0.9, 0.013), (1.0, 0.035)
MARGIN = 0.03
MOST_ARROWS = 500


class Canvas:
    """For each pixel [row, column], the height, normal and colour of the nearest thing painted so far."""

    def __init__(self, rotation: Floats, box: Floats, pixels: int) -> None:
        size = np.ptp(box[:, :2], axis=0).max() or 1.0
        self.rotation, self.step, self.pixels = rotation, size / pixels, pixels
        self.origin = box[0] - MARGIN * size
        columns, rows = np.ceil((box[1] + MARGIN * size - self.origin)[:2] / self.step).astype(int)
        self.heights = np.full((rows, columns), -np.inf)
        self.normals, self.colors = np.zeros((2, rows, columns, 3), np.float32)
        self.dot = 1.0  # the largest radius among points that have no normals

    @property
    def extent(self) -> tuple[float, float, float, float]:
        left, bottom = self.origin[:2] - self.step / 2
        return left, left + self.step * self.heights.shape[1], bottom, bottom + self.step * len(self.heights)

    def paint_mesh(self, layer: Layer, mesh: Mesh) -> None:
        places, faces = self._places(mesh.vertices), np.ascontiguousarray(mesh.faces, np.int64)
        owners, weights = np.full(self.heights.shape, -1), np.empty(self.colors.shape)
        paint_triangles(places, faces, self.heights, owners, weights)
        seen = owners >= 0
        across = area_vectors(places[faces])
        at_vertices = group_sums(faces.ravel(), across.repeat(3, axis=0), len(places))
        corners, weights, flat = faces[owners[seen]], weights[seen][:, None], unit(across[owners[seen]])
        smooth = unit(at_vertices)[corners]
        smooth = np.where((dots(smooth, flat[:, None]) > CREASE)[..., None], smooth, flat[:, None])
        self.normals[seen] = unit((weights @ smooth)[:, 0])
        colors = layer.colors(corners, STONE)
        self.colors[seen] = colors if colors.ndim == 1 else (weights @ colors)[:, 0]

    def paint_points(self, layer: Layer, shape: Shape, radius: float | None = None) -> None:
        cover, largest = DOT if shape.normals is None else DISC
        wanted = radius or cover * _spacing(shape.points) / self.step
        radius = float(np.clip(wanted, 0.9, largest * self.pixels))
        given = np.empty((0, 3)) if shape.normals is None else shape.normals
        with np.errstate(invalid="ignore"):
            normals = given @ self.rotation.T
        owners = np.full(self.heights.shape, -1)
        paint_discs(self._places(shape.points), normals, radius, self.heights, owners)
        seen = owners >= 0
        self.colors[seen] = layer.colors(owners[seen], STONE)
        if len(normals):
            self.normals[seen] = unit(np.nan_to_num(normals[owners[seen]], posinf=0, neginf=0))
        elif wanted > 2.2 * radius:  # too far apart to make a relief: the far ones are darker instead
            depths = self.heights[seen].max(initial=0) - self.heights[seen]
            self.colors[seen] *= (1 - 0.55 * depths / max(depths.max(initial=0), self.pixels / 2))[:, None]
            self.normals[seen] = (0, 0, 1)
        else:
            self.normals[seen], self.dot = 0, max(self.dot, radius)

    def paint_normals(self, shape: Shape) -> None:
        """Each as a row of tiny dots, so that the surface hides it as it should."""
        tails, vectors = arrows(shape, MOST_ARROWS, 0.04)
        if len(tails):
            dotted = Shape((tails + np.linspace(0, 1, 60)[:, None, None] * vectors).reshape(-1, 3))
            self.paint_points(Layer(dotted, ACCENT), dotted, max(0.9, self.pixels / 700))

    def shaded(self) -> Array:
        """Bytes [row, column, RGBA], clear where nothing was painted."""
        seen = np.isfinite(self.heights)
        heights, normals, colors = self.heights, self.normals[seen], self.colors[seen]
        if (bare := ~normals.any(axis=1)).any():  # lit by the slope of the picture's own relief
            heights = grey_closing(heights, 2 * round(self.dot) + 1)  # the far side shows between the dots
            relief = _blurred(heights, seen, 1.6 * self.dot + 1)
            rise, run = np.gradient(relief, axis=0), np.gradient(relief, axis=1)
            normals[bare] = unit(np.column_stack([-run[seen], -rise[seen], np.ones(len(normals))])[bare])
        colors[normals[:, 2] < -0.2] *= BACK
        normals[normals[:, 2] < -0.2] *= -1
        light = 0.3 + 0.55 * (normals @ KEY_LIGHT).clip(0) + 0.25 * np.abs(normals[:, 2])
        # What lies below its surroundings gets less light, which sets near parts off from far ones.
        reach = self.pixels / 30
        sunk = (_blurred(heights, seen, reach) - heights)[seen].clip(0)
        light *= 1 - 0.45 * sunk / (sunk + reach)
        gloss = 0.13 * (normals @ HALFWAY).clip(0) ** 40
        image = np.zeros((*seen.shape, 4), np.uint8)
        image[seen, :3] = np.rint(255 * (colors * light[:, None] + gloss[:, None]).clip(0, 1))
        image[seen, 3] = 255
        return image

    def _places(self, points: Floats) -> Floats:
        places = points @ (self.rotation.T / self.step)
        places -= self.origin / self.step
        return places


def render(layers: Sequence[Layer], rotation: Floats, pixels: int, *, normals: bool = False) -> Canvas:
    """The layers, hiding each other, about `pixels` across."""
    box = bounds(np.vstack([bounds((rotation @ layer.points.T).T) for layer in layers]))
    canvas = Canvas(rotation, box, pixels)
    for layer in layers:
        if isinstance(layer.item, Mesh):
            canvas.paint_mesh(layer, layer.item)
        elif isinstance(layer.item, Shape):
            canvas.paint_points(layer, layer.item)
            if normals and layer.item.normals is not None:
                canvas.paint_normals(layer.item)
    return canvas


def _blurred(heights: Floats, seen: Array, width: float) -> Floats:
    """The mean height of the painted pixels nearby."""
    sums = np.array([np.where(seen, heights, 0), seen])
    for _ in range(2):
        sums = uniform_filter(sums, 2 * round(width / 2) + 1, axes=(1, 2))
    return np.asarray(sums[0] / np.maximum(sums[1], 1e-6))


def _spacing(points: Floats) -> float:
    """From a sample, as if the points covered a surface."""
    sample = points[some_rows(len(points), 20_000)]
    try:
        spacing = typical_spacing(build_tree(sample), 3)
    except InputError:  # they are all in one place
        return np.inf
    return float(spacing * np.sqrt(len(sample) / len(points)))
