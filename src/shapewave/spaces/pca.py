"""Kernel PCA of waves: the paper's eq. 12, on the centred real part of the Gram matrix."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.linalg import aslinearoperator, eigsh
from sklearn.utils.validation import check_is_fitted

from shapewave.arrays import Floats
from shapewave.errors import InputError
from shapewave.spaces.basis import Basis
from shapewave.spaces.estimator import as_count
from shapewave.spaces.rotation_search import maximise_overlap
from shapewave.spaces.span import Vectors
from shapewave.spaces.specimens import Specimens
from shapewave.wave.wave import Wave

PROBES, WIDENING, WIDEST = 32, 0.45, 0.4
DENSE_UP_TO = 2000  # shapes; past that, iterating costs less than the whole Gram matrix
NEGLIGIBLE = 1e-6  # of the first variance, and squared, of a wave's norm


@dataclass(eq=False, repr=False)
class ShapePCA(Basis):
    """The main ways in which a set of 2D or 3D shapes varies: kernel PCA of their waves (eq. 12).

    Parameters
    ----------
    n_components : int
        At most. There are fewer if the shapes vary in fewer ways.
    width : float, optional
        The atoms' σ as a share of the size, from 0.05 to 1. By default it grows with how much the shapes
        differ.
    keep : tuple of {"position", "size", "rotation"}
        What is not removed by alignment.
    mirror : bool
        Reflect the shapes of the rarer chirality.
    workers : int, optional
        Cores to use; -1 means all, which is the default.

    Attributes
    ----------
    explained_variance_, explained_variance_ratio_ : ndarray (k,)
        Of each component, for waves of norm 1.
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
    width: float | None = None
    keep: tuple[str, ...] = ()
    mirror: bool = False
    workers: int | None = None

    @property
    def n_components_(self) -> int:
        return len(self.coefficients_)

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

    def _usual_width(self, aligned: Specimens) -> float:
        """Wide enough that the boundaries blend into one, and do not fade into each other."""
        few = aligned[aligned.representatives(PROBES)].downsampled(256)
        pairs = np.column_stack(np.triu_indices(len(few)))
        overlap = maximise_overlap(
            few, few, pairs, np.tile(np.eye(few.dim), (len(pairs), 1, 1)), few.settings.sigma, 0
        )[1].mean()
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
