"""What a deformable fit needs of one shape, which is the same whatever it is paired with."""

from functools import cached_property

import numpy as np

from shapewave.errors import holding_warnings
from shapewave.geometry.shape import Shape
from shapewave.normals.oriented import orient
from shapewave.registration.deformable.normalisation import Normalised
from shapewave.registration.deformable.overlap_flow import Surfels
from shapewave.registration.deformable.search import CONVERGENCE_POINTS
from shapewave.registration.deformable.space import downsampled
from shapewave.registration.scans import Scan
from shapewave.registration.surfaces import Surface
from shapewave.spatial.downsampling import at_random
from shapewave.spatial.neighbours import nearest
from shapewave.spatial.tree import build_tree

FEWEST, MOST = 50, 20_000  # points that make a surface, and that are used
PADDING = 0.3  # RMS radii around the clutter's box, which a flat target would leave with no volume
BLUR = 20  # neighbours
UNIT_BALL = {2: np.pi, 3: 4 * np.pi / 3}


class Side:
    def __init__(self, shape: Shape) -> None:
        self.shape, self.frame = shape, Normalised.of(shape.points)

    @classmethod
    def shared(cls, shape: Shape) -> Side:
        """With its costly parts made now, or fits on other threads would each make their own."""
        side = cls(shape)
        _ = side.surfels, side.surface
        return side

    @cached_property
    def surfels(self) -> Surfels | None:
        """In the frame, with estimated normals if it has none, and without clutter. A handful of points has none."""
        shape, frame = self.shape, self.frame
        if len(frame.points) < FEWEST:
            return None
        if len(shape) > MOST:
            shape = shape.select(np.sort(at_random(len(shape), MOST)))
        with holding_warnings():  # no point is dropped from the result
            found = orient(shape, repair=shape.normals is None)
        areas = found.local.areas / frame.radius ** (shape.dim - 1)
        return Surfels.sorted(frame.inward(found.cloud.points), found.normals, areas)[0]

    @cached_property
    def surface(self) -> Surface:
        """What a fit onto it is measured against, as a linear one is."""
        scan = Scan(self.shape)
        return Surface.of(scan, scan.either_side(scan.cell))

    def clutter_volume(self) -> float:
        """The room that it takes up in its frame, seen blurred.

        Against its whole box, a part that the source lacks would be so unlikely that the source stretched to cover it.
        """
        points, dim = downsampled(self.frame.points, CONVERGENCE_POINTS), self.shape.dim
        box = float((self.frame.extents + PADDING).prod())
        if len(points) < 10 * BLUR:  # too few to tell
            return box
        radii = nearest(build_tree(points), points, BLUR + 1)[1][:, -1]
        return min(box, float(UNIT_BALL[dim] * np.exp(dim * np.log(radii).mean()) * len(points) / BLUR))
