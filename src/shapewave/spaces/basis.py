"""What PCA and dictionaries share: an aligned set, a few waves made from it, and a code for each shape."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from shapewave.arrays import Array, Floats, as_floats
from shapewave.errors import InputError
from shapewave.geometry.foreign import Geometry
from shapewave.geometry.shape import Shape
from shapewave.geometry.transform import Affine
from shapewave.runtime.blas import one_blas_thread
from shapewave.runtime.settings import with_workers
from shapewave.spaces.alignment import Alignment, posed
from shapewave.spaces.estimator import Transformer
from shapewave.spaces.point_span import PointSpan
from shapewave.spaces.span import Span, Vectors
from shapewave.spaces.specimens import Shapes, Specimens, as_specimens
from shapewave.wave.wave import Wave


class Basis(Transformer, ABC):
    """A shape is approximated by `origin_ + code @ coefficients_`, a combination of the training waves."""

    width: float | None
    keep: tuple[str, ...]
    mirror: bool

    @abstractmethod
    def _learn(self, vectors: Vectors) -> tuple[Floats, Floats]:
        """The origin (m,) and the basis (k, m), as combinations of the vectors."""

    @abstractmethod
    def _encode(self, products: Floats, gram: Floats) -> Floats:
        """Codes (n, k), from the shapes' products with the basis and its own products (k, k)."""

    def _usual_width(self, aligned: Specimens) -> float:
        return aligned.settings.min_width[aligned.dim - 2]

    def _training_specimens(self, shapes: Shapes) -> Specimens:
        return as_specimens(shapes)

    def _spanned(self, specimens: Specimens) -> tuple[Span | PointSpan, Floats]:
        """The span of the aligned shapes, and their poses."""
        aligned, poses = self._aligned(specimens, self.keep, self.mirror)
        return self._waves(aligned), poses

    def _aligned(self, specimens: Specimens, keep: Iterable[str], mirror: bool) -> tuple[Specimens, Floats]:
        self.alignment_ = Alignment.of(specimens, keep, mirror)
        poses = self.alignment_.poses(specimens)
        return posed(specimens, poses), poses

    def _waves(self, aligned: Specimens) -> Span:
        return Span.of(aligned, float(self.width or self._usual_width(aligned)))

    @with_workers
    @one_blas_thread()
    def fit(self, shapes: Shapes, y: Any = None) -> Self:
        """Align the shapes and learn from them. `y` is ignored."""
        if self.width is not None and not (isinstance(self.width, Real) and 0.05 <= self.width <= 1):
            raise InputError(f"width is a share of the size, from 0.05 to 1, not {self.width!r}")
        specimens = self._training_specimens(shapes)
        self.sizes_, (self.span_, self.matrices_) = specimens.sizes, self._spanned(specimens)
        self.__dict__.pop("outlier_scores_", None)
        lattice: Any = self.span_.lattice()
        vectors = self.span_.vectors(lattice)
        self.origin_, self.coefficients_ = self._learn(vectors)
        self._sampled = lattice, self._combined(vectors)
        self.scores_, self.residuals_ = self._approximate(self.span_, vectors)
        return self

    def fit_transform(self, shapes: Shapes, y: Any = None) -> Floats:
        """Fit, and return the training shapes' scores (m, k)."""
        return self.fit(shapes).scores_.copy()

    def transform(self, shapes: Shapes) -> Floats:
        """A row of real numbers for each shape."""
        return self._read(shapes)[0]

    def residuals(self, shapes: Shapes) -> Floats:
        """How far each shape's wave, of norm 1, is from its approximation."""
        return self._read(shapes)[1]

    def score(self, shapes: Shapes, y: Any = None) -> float:
        """Minus the mean squared residual, so that larger is better."""
        return -float(np.mean(self.residuals(shapes) ** 2))

    @with_workers
    def poses(self, shapes: Shapes) -> list[Affine]:
        """For each shape, the map from its own frame to the aligned one."""
        specimens = self._specimens(shapes)
        matrices = (
            self._placed(specimens)[1]
            if isinstance(self.span_, PointSpan)
            else self.alignment_.poses(specimens)
        )
        return list(map(Affine, matrices))

    def inverse_transform(self, scores: ArrayLike) -> list[Wave]:
        """The wave of each row, in the aligned frame."""
        return [self.span_.combination(row, self.workers) for row in self._mixtures(scores)]

    @with_workers
    @one_blas_thread()
    def project(self, shape: Geometry) -> Wave:
        """The approximation of one shape, in that shape's own frame."""
        span, matrices = self._placed(self._specimens([shape]))
        if isinstance(span, PointSpan):
            scores = span.nearest_boundary(self._sampled[1])
        else:
            scores = self._approximate(span, span.vectors(self._sampled[0]))[0]
        wave = self.span_.combination(self._mixtures(scores)[0], self.workers, Affine(matrices[0]).inverse())
        if isinstance(shape, Shape):  # the wave is still ours alone
            vars(wave)["shape"] = wave.shape.replace(name=shape.name, label=shape.label, frame=shape.frame)
        return wave

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        return np.array([f"{type(self).__name__.lower()}{k}" for k in range(len(self.coefficients_))], object)

    @property
    def width_(self) -> float:
        """The atoms' σ and λ, as a share of the set's size."""
        return self.span_.sigma

    @property
    def poses_(self) -> list[Affine]:
        """`poses` of the training shapes."""
        return list(map(Affine, self.matrices_))

    @property
    def mirrored_(self) -> Array:
        """Which training shapes were mirrored."""
        return np.asarray(np.linalg.det(self.matrices_) < 0)

    @cached_property
    def _sampled(self) -> tuple[Any, Vectors]:
        """The lattice of waves, and the origin and the basis as vectors."""
        lattice: Any = self.span_.lattice()
        return lattice, self._combined(self.span_.vectors(lattice))

    def _mixtures(self, scores: ArrayLike) -> Floats:
        """For each row of scores, the share of each training shape."""
        check_is_fitted(self)
        rows = np.atleast_2d(as_floats(scores, "scores"))
        if rows.shape[1:] != (len(self.coefficients_),) or not np.isfinite(rows).all():
            raise InputError(f"each row needs {len(self.coefficients_)} finite numbers")
        return np.asarray(self.origin_ + rows @ self.coefficients_)

    def _placed(self, specimens: Specimens) -> tuple[Span | PointSpan, Floats]:
        """`_spanned`, for shapes that the model has not seen."""
        poses = self.alignment_.poses(specimens)
        span, corrections = self.span_.like(posed(specimens, poses))
        return span, corrections @ poses

    def _specimens(self, shapes: Shapes) -> Specimens:
        check_is_fitted(self)
        return as_specimens(shapes, self.span_.specimens.settings)

    def _combined(self, vectors: Vectors) -> Vectors:
        rows, centre = np.vstack([self.origin_, self.coefficients_]), vectors.mean(axis=0, dtype=np.float64)
        # About the centre, or small differences between shapes would be lost in single precision.
        combined = rows.astype(np.float32) @ (vectors - centre.astype(np.float32))
        return np.asarray(combined + np.outer(rows.sum(axis=1), centre), np.float32)

    @with_workers
    @one_blas_thread()
    def _read(self, shapes: Shapes) -> tuple[Floats, Floats, Floats]:
        span, matrices = self._placed(self._specimens(shapes))
        return *self._approximate(span, span.vectors(self._sampled[0])), matrices

    def _approximate(self, span: Span | PointSpan, vectors: Vectors) -> tuple[Floats, Floats]:
        origin, basis = self._sampled[1][0], self._sampled[1][1:]
        offsets = vectors - origin
        products, gram = (offsets @ basis.T).astype(np.float64), (basis @ basis.T).astype(np.float64)
        codes = self._encode(products, gram)
        offsets -= codes.astype(np.float32) @ basis
        missed = np.einsum("ij,ij->i", offsets, offsets, dtype=np.float64)
        return codes, span.as_residuals(missed + span.unexplained(vectors))
