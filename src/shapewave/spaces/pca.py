"""PCA of matched points, or of waves: the paper's eq. 12, on the centred real part of the Gram matrix."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh
from scipy.sparse.linalg import aslinearoperator, eigsh
from sklearn.utils.validation import check_is_fitted

from shapewave.arrays import Floats
from shapewave.errors import InputError
from shapewave.geometry.curves import Curves
from shapewave.geometry.foreign import Geometry
from shapewave.geometry.mesh import Mesh
from shapewave.runtime.blas import one_blas_thread
from shapewave.runtime.settings import with_workers
from shapewave.spaces.atlas import Atlas
from shapewave.spaces.basis import Basis
from shapewave.spaces.completion import completed
from shapewave.spaces.configurations import Configurations, are_landmarks, as_configurations
from shapewave.spaces.estimator import as_count
from shapewave.spaces.outliers import outlier_scores
from shapewave.spaces.point_span import PointSpan
from shapewave.spaces.rotation_search import overlaps_of
from shapewave.spaces.span import Span, Vectors
from shapewave.spaces.specimens import Shapes, Specimens, as_keep, as_specimens
from shapewave.wave.wave import Wave

PROBES, WIDENING, WIDEST = 32, 0.45, 0.4
DENSE_UP_TO = 2000  # shapes; past that, iterating costs less than the whole Gram matrix
NEGLIGIBLE = 1e-6  # of the first variance, and squared, of a wave's norm


class MissingError(InputError, AttributeError):
    """So that `hasattr` tells whether a model has matched points."""


@dataclass(eq=False, repr=False)
class ShapePCA(Basis):
    """The main ways in which a set of 2D or 3D shapes varies.

    Parameters
    ----------
    n_components : int
        At most. There are fewer if the shapes vary in fewer ways.
    basis : {"auto", "warp", "wave", "landmarks"}
        "warp" matches a mean shape to each specimen, and analyses the matched points. "wave" is the paper's
        kernel PCA (eq. 12), which serves mixed topology. "landmarks" takes the rows as corresponding.
        "auto" warps wherever the set can be matched, and takes files of landmarks as such.
    width : float, optional
        For the wave basis, which it implies: the atoms' σ as a share of the size, from 0.05 to 1. By default
        it grows with how much the shapes differ.
    keep : tuple of {"position", "size", "rotation"}
        What is not removed by alignment.
    mirror : bool
        Reflect the shapes of the rarer chirality.
    workers : int, optional
        Cores to use; -1 means all, which is the default.

    Attributes
    ----------
    explained_variance_, explained_variance_ratio_ : ndarray (k,)
        Of each component: for displacements as a share of the size, or for waves of norm 1.
    scores_ : ndarray (m, k)
        Of the m training shapes.
    residuals_ : ndarray (m,)
        Near 0 for a good fit, and about 1 for a shape unlike any other.
    sizes_ : ndarray (m,)
        Each boundary's RMS radius, in the data's units.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> pca = sw.ShapePCA(2).fit([examples.aircraft("delta", seed) for seed in range(6)])
    >>> pca.scores_.shape, sw.reconstruct(pca.mode(0, 2)).closed
    ((6, 2), True)
    """

    n_components: int = 24
    _: KW_ONLY
    basis: Literal["auto", "warp", "wave", "landmarks"] = "auto"
    width: float | None = None
    keep: tuple[str, ...] = ()
    mirror: bool = False
    workers: int | None = None

    @property
    def n_components_(self) -> int:
        return len(self.coefficients_)

    @property
    def basis_(self) -> str:
        """The basis that was used."""
        if isinstance(self.span_, PointSpan):
            return "landmarks" if self.span_.atlas.landmarks else "warp"
        return "wave"

    @property
    def correspondences_(self) -> Floats:
        """The matched points (m, p, d) of the training shapes, each in its own frame. `poses_` align them."""
        points, back = self._matched("correspondences_").specimens.points, np.linalg.inv(self.matrices_)
        return np.asarray(points @ back[:, :-1, :-1].mT + back[:, None, :-1, -1])

    @cached_property
    @with_workers
    @one_blas_thread()
    def outlier_scores_(self) -> Floats:
        """How strange each training shape is to a fit that leaves it out: 1 is typical, and larger is stranger."""
        vectors = self._vectors()
        return outlier_scores(vectors, self.span_.unexplained(vectors))

    @property
    def mean_(self) -> Wave:
        """The mean wave, in the aligned frame."""
        return self.span_.combination(self.origin_, self.workers)

    def mode(self, component: int, deviations: float) -> Wave:
        """The mean, moved along a component (from 0) by some standard deviations."""
        check_is_fitted(self)
        if component not in range(self.n_components_):
            raise InputError(f"there are {self.n_components_} components, counted from 0")
        scores = np.zeros(self.n_components_)
        scores[component] = deviations * np.sqrt(self.explained_variance_[component])
        return self.inverse_transform(scores)[0]

    def points_at(self, scores: ArrayLike) -> Floats:
        """The matched points (p, d) of the shape with some scores (k,), in the aligned frame."""
        return self._matched("points_at").shape(self._mixtures(scores)[0]).points

    @with_workers
    @one_blas_thread()
    def interpolate(self, first: Geometry, second: Geometry, share: float = 0.5) -> Wave:
        """The shape that lies a share of the way from one shape to another, in the aligned frame."""
        span = self._placed(self._specimens([first, second]))[0]
        return span.combination(np.array([1 - share, share]), self.workers)

    @with_workers
    @one_blas_thread()
    def complete(self, part: Geometry) -> Curves | Mesh:
        """The whole boundary of a broken specimen, in its own frame: its own points, and the likeliest rest."""
        span = self._matched("complete")
        if span.atlas.landmarks:
            raise InputError("landmarks have no boundary to complete")
        modes = np.sqrt(self.explained_variance_)[:, None] * self.coefficients_
        return completed(part, span, self.origin_, modes, self.sizes_, mirror=self.mirror)

    def _matched(self, wanted: str) -> PointSpan:
        check_is_fitted(self)
        if not isinstance(self.span_, PointSpan):
            raise MissingError(
                f"{wanted} needs matched points, and this model is of waves: fit it with basis='warp'"
            )
        return self.span_

    def _vectors(self) -> Vectors:
        return self.span_.vectors(self._sampled[0])

    def _training_specimens(self, shapes: Shapes) -> Specimens:
        if self.basis not in ("auto", "warp", "wave", "landmarks"):
            raise InputError(f"the basis is 'auto', 'warp', 'wave' or 'landmarks', not {self.basis!r}")
        if self.width is not None and self.basis not in ("auto", "wave"):
            raise InputError("only the wave basis has a width")
        shapes = list(shapes) if isinstance(shapes, Iterator) else shapes
        if self.basis == "landmarks" or (
            self.basis == "auto" and self.width is None and are_landmarks(shapes)
        ):
            return as_configurations(shapes)
        return as_specimens(shapes)

    def _specimens(self, shapes: Shapes) -> Specimens:
        check_is_fitted(self)
        if self.basis_ == "landmarks":
            return as_configurations(shapes, self.span_.specimens.points.shape[1])
        return super()._specimens(shapes)

    def _spanned(self, specimens: Specimens) -> tuple[Span | PointSpan, Floats]:
        keep, landmarks = (
            tuple(sorted(as_keep(self.keep, self.mirror))),
            isinstance(specimens, Configurations),
        )
        # Procrustes alignment alone turns landmarks.
        aligned, poses = self._aligned(
            specimens, (*keep, *["rotation"] * landmarks), self.mirror and not landmarks
        )
        if self.basis != "wave" and self.width is None:
            atlas, matches = Atlas.of(aligned, keep, bool(self.mirror), landmarks)
            if matches or self.basis == "warp":
                span, corrections = PointSpan.of(atlas, aligned)
                return span, corrections @ poses
        return self._waves(aligned), poses

    def _usual_width(self, aligned: Specimens) -> float:
        """Wide enough that the boundaries blend into one, and do not fade into each other."""
        few = aligned[aligned.representatives(PROBES)].downsampled(256)
        overlap = overlaps_of(few, np.column_stack(np.triu_indices(len(few)))).mean()
        return float(
            np.clip(WIDENING * np.sqrt(-np.log(overlap.clip(0.01, 1))), super()._usual_width(few), WIDEST)
        )

    def _learn(self, vectors: Vectors) -> tuple[Floats, Floats]:
        count = len(vectors)
        wanted = min(as_count(self.n_components, "n_components"), count)
        centred = vectors - vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
        values, axes = _top_eigenpairs(centred, wanted)
        real = (values > NEGLIGIBLE * values[0]) & (values > count * NEGLIGIBLE**2)
        values, axes = values[real], axes[:, real]
        axes = axes - axes.mean(axis=0)
        axes *= np.where(np.sum(axes**3, axis=0) < 0, -1, 1)  # a sign that does not depend on the order
        self.explained_variance_ = values / max(count - 1, 1)
        self.explained_variance_ratio_ = values / np.einsum("ij,ij->", centred, centred, dtype=np.float64)
        return np.full(count, 1 / count), (axes / np.sqrt(values)).T

    def _encode(self, products: Floats, gram: Floats) -> Floats:
        return products


def _top_eigenpairs(centred: Vectors, wanted: int) -> tuple[Floats, Floats]:
    """Of the Gram matrix, largest first."""
    count = len(centred)
    if count <= max(DENSE_UP_TO, 4 * wanted):
        values, axes = eigh(
            (centred @ centred.T).astype(np.float64), subset_by_index=(count - wanted, count - 1)
        )
    else:
        operator = aslinearoperator(centred)
        values, axes = eigsh(operator @ operator.T, wanted, v0=np.linalg.norm(centred, axis=1))
    return values[::-1].astype(np.float64), axes[:, ::-1].astype(np.float64)
