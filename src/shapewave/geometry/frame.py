"""Where a shape came from, so that a result can be put back over its source."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from shapewave.arrays import Floats, lengths
from shapewave.errors import InputError


@dataclass(frozen=True)
class Frame:
    """The image or volume that a shape was traced in, or the map that it lies on.

    An image covers the box from the origin to size × spacing, with its first row at the top, unless `affine`
    places it. A map has no size, only a `crs`.

    Parameters
    ----------
    size : tuple of int (d,)
        The number of cells along x, y (and z).
    spacing : tuple of float (d,)
        A cell's extent along each, in `unit`.
    affine : tuple (4, 4), optional
        The matrix from a cell's indices to its centre.
    unit : str, optional
        Such as "mm".
    space : int
        NIfTI's code for where `affine` leads.
    crs : str, optional
        The coordinate reference system, as a name such as "EPSG:25832" or as WKT. Nothing is ever projected.
    header : tuple of (str, value)
        Fields of the source's header that are written back as they were, such as NIfTI's second affine.

    Examples
    --------
    >>> import numpy as np
    >>> import shapewave as sw
    >>> sw.Frame((4, 3), (0.5, 2.0)).centres(np.array([[0, 0]]))
    array([[0.25, 1.  ]])
    """

    size: tuple[int, ...] = ()
    spacing: tuple[float, ...] = ()
    affine: tuple[tuple[float, ...], ...] | None = None
    unit: str | None = None
    space: int = 1
    crs: str | None = None
    header: tuple[tuple[str, Any], ...] = field(default=(), compare=False, repr=False)

    @classmethod
    def from_affine(
        cls, size: tuple[int, ...], affine: Floats, unit: str | None = None, space: int = 1
    ) -> Self:
        """The frame of `size` cells that a 4 × 4 matrix places."""
        dim = len(size)
        if not np.isfinite(affine).all() or np.linalg.matrix_rank(affine[:dim, :dim]) < dim:
            raise InputError("the affine that places the grid is singular or not finite")
        spacing = lengths(affine[:dim, :dim].T)
        return cls(size, tuple(spacing.tolist()), tuple(map(tuple, affine.tolist())), unit, space)

    @property
    def matrix(self) -> Floats:
        """`affine`, or what stands for it. A 2D frame is the plane of third index 0."""
        if self.affine:
            return np.array(self.affine)
        dim, matrix = len(self.size), np.eye(4)
        matrix[:dim, :dim], matrix[:dim, 3] = np.diag(self.spacing), np.divide(self.spacing, 2)
        return matrix

    def centres(self, indices: Floats) -> Floats:
        """Where the cells [ix, iy(, iz)] are, for indices (..., d)."""
        dim, matrix = len(self.size), self.matrix
        return indices @ matrix[:dim, :dim].T + matrix[:dim, 3]

    def indices(self, points: Floats) -> Floats:
        """The inverse of `centres`, with fractions."""
        dim, matrix = len(self.size), self.matrix
        return (points - matrix[:dim, 3]) @ np.linalg.inv(matrix[:dim, :dim]).T


@dataclass(frozen=True, kw_only=True)
class Page(Frame):
    """A frame that also knows the drawing's own coordinates (u, v), in which v runs down.

    `corner` is the point (x, y) at u = v = 0, and `scale` is how far u and v go for a unit of x and y.
    `attributes` are the names and values that size the page in SVG.
    """

    corner: tuple[float, ...]
    scale: tuple[float, ...]
    attributes: tuple[tuple[str, str], ...]
