"""The public functions that also take a file, and stream it if it is large. Each loads only what it runs."""

from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from shapewave.geometry.curves import Curves
from shapewave.geometry.foreign import Geometry, as_shape
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.shape import Shape
from shapewave.inspection import Comparison, compared, measurable
from shapewave.io.formats import read
from shapewave.runtime.settings import with_workers
from shapewave.streaming.large_cloud import LargeCloud
from shapewave.wave.wave import Wave

type File = str | PathLike[str] | LargeCloud


@with_workers
def reconstruct(
    source: Geometry | Wave | File,
    *,
    closed: bool | None = None,
    resolution: float | None = None,
    noise: float | None = None,
    max_gap: float | None = None,
    repair: bool = True,
    workers: int | None = None,
) -> Curves | Mesh:
    """The boundary that points lie on, or that a wave holds.

    Parameters
    ----------
    source : Shape, array_like (n, d), Wave, Curves, Mesh or path
        Points need no normals. An exact boundary is kept as it is, with its holes patched.
        A large PLY, LAS, LAZ or E57 file is streamed, and the result's arrays are kept on disk.
    closed : bool, optional
        Close every gap, or none. By default a part is closed if less than a quarter of it would be invented.
    resolution : float, optional
        The cell size, in the data's units. By default a fraction of the local point spacing. It remeshes an
        exact boundary.
    noise : float, optional
        The points' standard deviation, in the data's units, in place of the estimate. It may be 0. An exact
        boundary is then rebuilt from its samples, as it is with `max_gap` if it has holes.
    max_gap : float, optional
        The widest gap that is bridged, in the data's units. Wider ones stay open.
    repair : bool
        If False, the points and normals are taken as they are: no outliers are left out, no normals are
        turned, and nothing is smoothed unless `noise` is given.
    workers : int, optional
        Cores to use; -1 means all, which is the default.

    Returns
    -------
    Curves or Mesh
        In 2D or in 3D, in the data's units. `uncertainty`, `invented` and `missed` say how far to trust it, and
        a warning says if the points do not determine it.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> len(sw.reconstruct(examples.fish().points).rings)
    3
    """
    from shapewave.reconstruction.options import Options
    from shapewave.reconstruction.reconstruct import reconstruct as in_memory

    options = Options(closed=closed, resolution=resolution, noise=noise, max_gap=max_gap, repair=repair)
    if not isinstance(opened := _opened(source), LargeCloud):
        return in_memory(opened, **vars(options))
    from shapewave.streaming.assembly import streamed_mesh

    return streamed_mesh(opened, options)


@with_workers
def estimate_normals(
    points: Geometry | File, *, viewpoint: ArrayLike | None = None, workers: int | None = None
) -> Shape:
    """Outward unit normals for bare points. Given normals are kept, and flipped where they point inward.

    Parameters
    ----------
    points : Shape, array_like (n, d), Curves, Mesh or path
        In any order. A large file is streamed, as by `reconstruct`.
    viewpoint : array_like (d,), optional
        For a single scan, the scanner's position, which every normal then faces. By default the shape's own.
    workers : int, optional
        Cores to use; -1 means all, which is the default.

    Returns
    -------
    Shape
        The same rows, with the attributes `confidence` (0 to 1) and `stray`, which marks the outliers.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> sw.estimate_normals(examples.circle().points).normals[25].round(2)
    array([0.71, 0.71])
    """
    from shapewave.normals.oriented import with_normals

    if not isinstance(opened := _opened(points, viewpoint), LargeCloud):
        shape = as_shape(opened)
        return with_normals(shape if viewpoint is None else shape.replace(viewpoint=viewpoint))
    from shapewave.streaming.normals import streamed_normals

    return streamed_normals(opened)


@with_workers
def compare(scan: Geometry | File, reference: Geometry | File, *, workers: int | None = None) -> Comparison:
    """Measure each point of a scan against a reference, where they lie. To align them, `register` first.

    Parameters
    ----------
    scan : Shape, array_like (n, d), Curves, Mesh or path
        Its points, or the vertices of Curves or a Mesh. A large file is streamed, as by `reconstruct`.
    reference : Shape, array_like (m, d), Curves, Mesh or path
        Its exact boundary, or else its nearest point. A mesh, closed curves and points with normals have sides.
    workers : int, optional
        Cores to use; -1 means all, which is the default.

    Returns
    -------
    Comparison
        The signed deviations, and their summaries.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> sw.compare(1.1 * examples.circle().points, sw.reconstruct(examples.circle())).distances[:2].round(2)
    array([0.1, 0.1])
    """
    first, second = (
        one if isinstance(one, LargeCloud) else measurable(one) for one in map(_opened, (scan, reference))
    )
    if not (isinstance(first, LargeCloud) or isinstance(second, LargeCloud)):
        return compared(first, second)
    from shapewave.streaming.comparing import streamed_comparison

    return streamed_comparison(first, second)


def _opened(source: Any, viewpoint: Any = None) -> Any:
    """A file as a `LargeCloud` or a Shape, and anything else as it is."""
    if not isinstance(source, str | PathLike):
        return source
    return LargeCloud.at(Path(source), Path(source), viewpoint) or read(source)
