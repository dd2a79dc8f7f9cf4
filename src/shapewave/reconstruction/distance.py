"""Euclidean signed distance from a point set."""

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Bools, Floats, as_axes, as_queries, unit
from shapewave.errors import warn_of_repair
from shapewave.geometry.curves import Curves
from shapewave.geometry.displayed import Displayed
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.shape import Shape
from shapewave.reconstruction.reconstruct import reconstruct
from shapewave.reconstruction.trimming import MOST_INVENTED
from shapewave.runtime.settings import HasWorkers, using, with_workers
from shapewave.runtime.threads import in_chunks
from shapewave.wave.wave import Wave

Source = Shape | Wave | Curves | Mesh | ArrayLike


class SignedDistance(Displayed, HasWorkers):
    """The distance to a shape's closed boundary, negative inside, in the data's units.

    Queries `x` have shape (..., d).

    Parameters
    ----------
    source : Shape, array_like (n, d), Wave, Curves or Mesh
        An exact boundary is measured as it is. Points and waves are reconstructed, and every gap is closed.
    resolution : float, optional
        As for `reconstruct`.
    workers : int, optional
        Cores for every call on this object that names none; -1 means all, which is the default.

    Attributes
    ----------
    boundary : Curves or Mesh
        What distances are measured to.
    invented : float
        The share of it that closes gaps in the data.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> sw.SignedDistance(examples.circle())([[0.5, 0], [3, 0]]).round(2)
    array([-0.5,  2. ])
    """

    def __init__(
        self, source: Source, *, resolution: float | None = None, workers: int | None = None
    ) -> None:
        self.workers = source.workers if workers is None and isinstance(source, Wave) else workers
        with using(workers=self.workers):
            self.boundary = reconstruct(source, closed=True, resolution=resolution)
            self._proximity = self.boundary._proximity
        self.invented, self.dim = self.boundary.invented, self.boundary.dim

    @with_workers
    def __call__(self, x: ArrayLike, *, workers: int | None = None) -> Floats:
        """The signed distance (...)."""
        x = as_queries(x, self.dim)
        return self._proximity.distances(x.reshape(-1, self.dim)).reshape(x.shape[:-1])

    @with_workers
    def grid(self, *axes: ArrayLike, workers: int | None = None) -> Floats:
        """The distance on the grid of coordinates xs, ys(, zs), indexed [ix, iy(, iz)]."""
        ticks = as_axes(axes, self.dim)
        out = np.empty([len(axis) for axis in ticks])

        def fill(start: int, stop: int) -> None:
            places = np.unravel_index(np.arange(start, stop), out.shape)
            points = np.column_stack([axis[place] for axis, place in zip(ticks, places, strict=True)])
            out.reshape(-1)[start:stop] = self._proximity.distances(points)

        in_chunks(fill, out.size, label="measuring")
        return out

    @with_workers
    def measure(self, x: ArrayLike, *, workers: int | None = None) -> tuple[Floats, Floats, Floats]:
        """The distance, its gradient and the closest point, from one search."""
        x = as_queries(x, self.dim)
        closest = self._proximity(x.reshape(-1, self.dim))
        away = (x.reshape(-1, self.dim) - closest.points) * np.sign(closest.distances)[:, None]
        clear = np.abs(closest.distances) > 1e4 * np.spacing(np.abs(closest.points).max(initial=0))
        gradient = unit(away)
        if not clear.all():
            gradient[~clear] = unit(self.boundary._area_vectors[closest.simplices[~clear]])
        distances = closest.distances.reshape(x.shape[:-1])
        return distances, gradient.reshape(x.shape), closest.points.reshape(x.shape)

    @with_workers
    def gradient(self, x: ArrayLike, *, workers: int | None = None) -> Floats:
        """The unit direction (..., d) in which the distance grows; on the boundary, its outward normal."""
        return self.measure(x)[1]

    @with_workers
    def closest_point(self, x: ArrayLike, *, workers: int | None = None) -> Floats:
        """The nearest place (..., d) on the boundary."""
        return self.measure(x)[2]

    @with_workers
    def contains(self, x: ArrayLike, *, workers: int | None = None) -> Bools:
        """Whether each point is inside or on the boundary."""
        return self(x) <= 0

    def __repr__(self) -> str:
        return f"SignedDistance({self.boundary!r})"


@with_workers
def signed_distance(source: Source, x: ArrayLike, *, workers: int | None = None) -> Floats:
    """The distance to a shape's closed boundary, negative inside. Reuse a `SignedDistance` for more calls.

    Parameters
    ----------
    source : Shape, array_like (n, d), Wave, Curves or Mesh
        A warning says if over a quarter of its boundary is invented.
    x : array_like (..., d)
        Queries.
    workers : int, optional
        Cores to use; -1 means all, which is the default.

    Returns
    -------
    ndarray (...)
        In the data's units.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> sw.signed_distance(examples.sphere(), [[0, 0, 3]]).round(2)
    array([2.])
    """
    distance = SignedDistance(source, workers=workers)
    if distance.invented > MOST_INVENTED:
        warn_of_repair(round(100 * distance.invented), "the shape is open: {}% of its boundary was invented")
    return distance(x)
