"""What a registration returns."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from shapewave.arrays import Bools, Floats, unit
from shapewave.errors import InputError, RepairWarning, warn
from shapewave.geometry.curves import Curves
from shapewave.geometry.displayed import Displayed
from shapewave.geometry.foreign import as_shape, rows_of
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.shape import Shape
from shapewave.geometry.transform import Transform
from shapewave.normals.oriented import orient
from shapewave.runtime.settings import with_workers
from shapewave.wave.wave import Wave

RELIABLE = 0.8  # the least confidence
type Doubt = Literal["slide", "spin", "rival", "weak"]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Registration(Displayed):
    """A fit of a source onto a target.

    Attributes
    ----------
    transform : Transform
        From the source's frame to the target's.
    overlap : float
        The share of the source that then lies on the target.
    rmse : float
        The RMS distance of that share from the target, in the target's units.
    confidence : float
        The chance that the pose is right, and the only right one.
    doubt : {"slide", "spin", "rival", "weak"} or None
        Why it is not reliable: the overlap lets it slide or spin, another pose fits as well, or too little fits.
    alternatives : list of Transform
        Other poses that fit about as well, the best first.

    Examples
    --------
    >>> import numpy as np
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> fish = examples.fish()
    >>> fit = sw.register(fish.points + 1, fish)
    >>> fit.overlap, np.allclose(fit.moved.points, fish.points)
    (1.0, True)
    """

    source: Shape | Curves | Mesh
    target: Shape
    transform: Transform
    overlap: float
    rmse: float
    confidence: float
    doubt: Doubt | None = None
    alternatives: list[Transform] = field(default_factory=list)

    @property
    def reliable(self) -> bool:
        """Whether the confidence is at least 0.8."""
        return self.confidence >= RELIABLE

    @property
    def moved(self) -> Any:
        """The source in the target's frame: a Shape, Curves or a Mesh, as it was given."""
        source: Any = self.source
        return self.transform(source).replace(frame=self.target.frame)

    @property
    def mirrored(self) -> bool:
        """Whether the transform is a reflection."""
        return bool(np.median(self._determinants()[self._finite()]) < 0)

    @property
    def folds(self) -> Bools:
        """For each source point, whether the transform folds over there."""
        return np.asarray(self._determinants() * (-1 if self.mirrored else 1) <= 0) & self._finite()

    @with_workers
    def carry_normals(self, *, workers: int | None = None) -> Shape:
        """The source, in its own frame, with the normals that the target's wave has where its points land."""
        if not self.overlap:
            raise InputError(
                "the fit failed: none of the source lies on the target, so it has no normals to take"
            )
        if self.doubt == "weak":
            message = "the fit failed: too little of the source fits, so its normals are probably wrong"
            warn(RepairWarning(message))
        wave, finite = Wave(orient(self.target).in_given_order()[0]), self._finite()
        wave = wave.replace(tau=np.maximum(wave.tau, self.rmse**2), lam=100 * np.maximum(wave.lam, self.rmse))
        points, normals = self._points[finite], np.full(self._points.shape, np.nan)
        there = wave.normal(self.transform.apply(points))
        normals[finite] = unit(np.einsum("nij,ni->nj", self.transform.jacobian(points), there))
        if isinstance(self.source, Shape):
            return self.source.replace(normals=normals)
        return Shape(self._points, normals, attributes=self.source.attributes)

    @with_workers
    def wave_overlap(self, *, workers: int | None = None) -> float:
        """Re⟨a, b⟩/(‖a‖‖b‖) for the waves of the moved source and the target (eq. 7): 1 when they are one shape."""
        shapes = [orient(as_shape(shape)).in_given_order()[0] for shape in (self.moved, self.target)]
        tau = max(4 * float(Wave(shape).tau[0]) for shape in shapes)
        a, b = (Wave(shape, tau=tau, lam=tau**0.5) for shape in shapes)
        return a.inner(b).real / (a.norm() * b.norm())

    def __repr__(self) -> str:
        measures = f"overlap={self.overlap:.2f}, rmse={self.rmse:.3g}, confidence={self.confidence:.2f}"
        return f"Registration({measures}, reliable={self.reliable})"

    @property
    def _points(self) -> Floats:
        return rows_of(self.source)

    def _finite(self) -> Bools:
        return np.asarray(np.isfinite(self._points).all(axis=1))

    def _determinants(self) -> Floats:
        return np.asarray(
            np.linalg.det(self.transform.jacobian(np.nan_to_num(self._points, posinf=0, neginf=0)))
        )
