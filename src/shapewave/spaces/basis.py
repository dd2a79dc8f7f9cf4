"""What PCA and dictionaries share: an aligned set, a few waves made from it, and a code for each shape."""

from abc import ABC, abstractmethod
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
from shapewave.spaces.span import Span, Vectors
from shapewave.spaces.specimens import Shapes, Specimens, as_specimens
from shapewave.wave.lattice import Lattice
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

    @with_workers
    @one_blas_thread()
    def fit(self, shapes: Shapes, y: Any = None) -> Self:
        """Align the shapes and learn from them. `y` is ignored."""
        if self.width is not None and not (isinstance(self.width, Real) and 0.05 <= self.width <= 1):
            raise InputError(f"width is a share of the size, from 0.05 to 1, not {self.width!r}")
        specimens = as_specimens(shapes)
        self.alignment_ = Alignment.of(specimens, self.keep, self.mirror)
        self.matrices_ = self.alignment_.poses(specimens)
        self.sizes_ = specimens.sizes
        aligned = posed(specimens, self.matrices_)
        self.span_ = Span.of(aligned, float(self.width or self._usual_width(aligned)))
        lattice = self.span_.lattice()
        vectors = self.span_.vectors(lattice)
        self.origin_, self.coefficients_ = self._learn(vectors)
        self._sampled = lattice, self._combined(vectors)
        self.scores_, self.residuals_ = self._approximate(vectors)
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
        return list(map(Affine, self.alignment_.poses(specimens)))

    def inverse_transform(self, scores: ArrayLike) -> list[Wave]:
        """The wave of each row, in the aligned frame."""
        check_is_fitted(self)
        rows = np.atleast_2d(as_floats(scores, "scores"))
        if rows.shape[1:] != (len(self.coefficients_),) or not np.isfinite(rows).all():
            raise InputError(f"each row needs {len(self.coefficients_)} finite numbers")
        return [self.span_.combination(self.origin_ + row @ self.coefficients_, self.workers) for row in rows]

    def project(self, shape: Geometry) -> Wave:
        """The approximation of one shape, in that shape's own frame."""
        scores, _, matrices = self._read([shape])
        (wave,), back = self.inverse_transform(scores), Affine(matrices[0]).inverse()
        scale = np.linalg.norm(back.linear[0])
        atoms = back(wave.shape)
        if isinstance(shape, Shape):
            atoms = atoms.replace(name=shape.name, label=shape.label, frame=shape.frame)
        tau, lam = wave.tau * scale**2, wave.lam * scale
        return Wave(atoms, tau=tau, lam=lam, amplitudes=wave.amplitudes, workers=self.workers)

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
    def _sampled(self) -> tuple[Lattice, Vectors]:
        """The origin and the basis as vectors."""
        lattice = self.span_.lattice()
        return lattice, self._combined(self.span_.vectors(lattice))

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
        specimens = self._specimens(shapes)
        matrices = self.alignment_.poses(specimens)
        span = Span.of(posed(specimens, matrices), self.span_.sigma)
        return *self._approximate(span.vectors(self._sampled[0])), matrices

    def _approximate(self, vectors: Vectors) -> tuple[Floats, Floats]:
        origin, basis = self._sampled[1][0], self._sampled[1][1:]
        offsets = vectors - origin
        products, gram = (offsets @ basis.T).astype(np.float64), (basis @ basis.T).astype(np.float64)
        codes = self._encode(products, gram)
        offsets -= codes.astype(np.float32) @ basis
        inside, missed = (np.einsum("ij,ij->i", v, v, dtype=np.float64) for v in (vectors, offsets))
        return codes, np.sqrt(missed + np.maximum(1 - inside, 0))
