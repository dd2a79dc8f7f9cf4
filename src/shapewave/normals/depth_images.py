"""Depth images of surfels, and the cues that they give about where a sensor stood."""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Arrays, Floats
from shapewave.normals.surfels import Surfels
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.vectors import Point, along, dot, minus, normalised, tangents, vector

PIXEL = 1.15  # in typical angles between surfels
SIDE = 128  # pixels, a power of two; what falls outside wraps around
WHOLE = 1.5 * 2.0**52  # added to a whole number, leaves it in the float's low bits
GRAZING = 0.3  # cosine under which a sensor starts to lose returns
EDGE_ON = 0.05  # cosine that the normals' errors alone give
SCATTER = 0.1  # of the log2 of an area, by chance
JUMP = 2.0  # spacings from a rim to the plane that it meets in the image; at a crease there are fewer
SHADOW = 2.5  # worth of a rim that is explained, in hidden points


class Cues(NamedTuple):
    """For each position, a share of the surfels unless it says otherwise."""

    hidden: Floats  # behind another sheet
    buried: Floats  # clutter behind a sheet
    shadows: Floats  # rims that meet another sheet in the image, as a shadow hides behind what casts it
    grazing: Floats
    layered: Floats  # of the area: hidden, or hiding
    evenness: Floats  # of the variation in density: what even sampling in solid angle explains

    @classmethod
    def of(cls, surfels: Surfels, positions: Floats) -> Cues:
        """As seen from each of `positions` (k, 3)."""
        out = np.empty((len(positions), 6))
        arrays = surfels.points, surfels.normals, surfels.spacings, surfels.areas, surfels.rims
        _render(arrays, surfels.dim, positions, out)
        out[:, 5] = np.maximum(0, 1 - (out[:, 5] + SCATTER) / (surfels.area_deviation + SCATTER))
        return cls(*out.T)

    @property
    def visibility(self) -> Floats:
        return SHADOW * self.shadows - self.hidden - self.buried

    @property
    def score(self) -> Floats:
        return self.visibility + self.evenness - self.grazing

    @property
    def unseen(self) -> Floats:
        """About 0 for a scan from its sensor, and over a half for a solid from anywhere outside."""
        return self.layered + self.buried + self.grazing


@inline
def _column(array: Floats, i: int) -> Point:
    return array[0, i], array[1, i], array[2, i]


@inline
def _log2(x: float) -> float:
    """Within 0.05, from the float's bits, so that it vectorises."""
    return float(np.float32(x).view(np.int32) * 2.0**-23 - 126.957)


@inline
def _height(points: Floats, normals: Floats, i: int, j: int) -> float:
    """The distance of surfel i from the plane of surfel j."""
    return abs(dot(minus(_column(points, i), _column(points, j)), _column(normals, j)))


@inline
def _off_plane(points: Floats, normals: Floats, spacings: Floats, i: int, j: int) -> bool:
    return bool(_height(points, normals, i, j) > min(spacings[i], spacings[j]))


@kernel
def _render(surfels: Arrays, dim: int, positions: Floats, out: Floats) -> None:
    """Write the `Cues` of each position, but for the last the mean deviation of log2 solid angles."""
    points, normals, spacings, areas, rims = surfels
    m, n, total = len(areas), len(spacings), points.shape[1]
    ranges, pixels, logs = np.empty(total), np.empty(total, np.uint16), np.empty(m)
    image, layered = np.full(SIDE * SIDE, -1, np.int16), np.empty(m, np.bool_)
    for view in range(len(positions)):
        eye, axis = vector(positions, view), (0.0, 0.0, 0.0)
        for i in range(total):
            ray = minus(_column(points, i), eye)
            ranges[i] = np.sqrt(dot(ray, ray)) + 1e-100
        grazing = typical = mean = deviation = 0.0
        for i in range(m):
            ray, inverse = minus(_column(points, i), eye), 1 / ranges[i]
            cosine, angle = abs(dot(ray, _column(normals, i))) * inverse, _log2(spacings[i] * inverse)
            logs[i], layered[i] = (dim - 1) * angle + _log2(max(cosine, EDGE_ON)), False
            grazing += max(0.0, 1 - cosine / GRAZING)
            axis, typical, mean = along(axis, inverse, ray), typical + angle, mean + logs[i]
        for i in range(m):
            deviation += abs(logs[i] - mean / m)

        axis, scale = normalised(along(axis, 1e-6, (1.0, 0.0, 0.0))), 2 ** (-typical / m) / PIXEL
        u, v = tangents(axis)
        for i in range(total):  # Lambert's equal-area projection about the mean ray
            ray = minus(_column(points, i), eye)
            stretch = scale / np.sqrt(0.5 * ranges[i] * (1.000001 * ranges[i] + dot(ray, axis)))
            x, y = np.rint(dot(ray, u) * stretch), np.rint(dot(ray, v) * stretch)
            pixels[i] = np.float64(x + SIDE * y + WHOLE).view(np.int64) & (SIDE * SIDE - 1)
        for i in range(m):
            front = image[pixels[i]]
            image[pixels[i]] = i if (front < 0) | (ranges[i] < ranges[max(front, 0)]) else front

        hidden = buried = shadows = area = 0.0
        for i in range(n):
            front = image[pixels[i]]
            if front >= 0 and _off_plane(points, normals, spacings, i, front):
                if i >= m:
                    buried += ranges[front] < ranges[i]
                elif _off_plane(points, normals, spacings, front, i):
                    hidden, layered[i], layered[front] = hidden + 1, True, True
        for k in range(total - n):
            rim, front = rims[k], image[pixels[n + k]]
            if front >= 0 and not layered[rim] and _off_plane(points, normals, spacings, front, rim):
                shadows += _height(points, normals, rim, front) > JUMP * max(spacings[front], spacings[rim])
        for i in range(m):
            image[pixels[i]] = -1
            area += areas[i] * layered[i]
        for column, cue in enumerate((hidden / m, buried / n, shadows / m, grazing / m, area, deviation / m)):
            out[view, column] = cue
