"""A few learned waves, of which each shape uses only some."""

import warnings
from dataclasses import KW_ONLY, dataclass

import numpy as np
from sklearn.linear_model import orthogonal_mp_gram

from shapewave.arrays import Floats, Ints
from shapewave.spaces.basis import Basis
from shapewave.spaces.estimator import as_count
from shapewave.spaces.span import Vectors
from shapewave.wave.wave import Wave

ROUNDS = 20
EXPLAINED = 1e-5  # a squared residual, or a product with one, that is only rounding


@dataclass(eq=False, repr=False)
class ShapeDictionary(Basis):
    """A few waves, learned so that each shape is close to a sparse combination of them.

    `transform` gives the codes (m, k), and `inverse_transform` their waves. Alignment, and the attributes for
    the training shapes, are those of `ShapePCA`.

    Parameters
    ----------
    n_waves : int
        At most. There are fewer if fewer explain every shape.
    sparsity : int
        The most waves that one shape uses.
    width : float, optional
        The atoms' σ as a share of the size. By default 0.1, or 0.15 in 3D.
    keep, mirror
        As for `ShapePCA`.
    workers : int, optional
        Cores to use; -1 means all, which is the default.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> shapes = [examples.aircraft(kind, seed) for kind in ("delta", "swing") for seed in range(3)]
    >>> (sw.ShapeDictionary(2, sparsity=1).fit_transform(shapes) != 0).sum(axis=1)
    array([1, 1, 1, 1, 1, 1])
    """

    n_waves: int = 16
    _: KW_ONLY
    sparsity: int = 4
    width: float | None = None
    keep: tuple[str, ...] = ()
    mirror: bool = False
    workers: int | None = None

    @property
    def waves_(self) -> list[Wave]:
        """The dictionary, in the aligned frame. Each wave has norm 1."""
        return [self.span_.combination(row, self.workers) for row in self.coefficients_]

    def _learn(self, vectors: Vectors) -> tuple[Floats, Floats]:
        """The method of optimal directions (Engan et al. 1999): codes and waves alternately, each by least squares."""
        seeds = _most_different(vectors, as_count(self.n_waves, "n_waves"))
        coefficients = np.equal.outer(seeds, np.arange(len(vectors))).astype(np.float64)
        waves = vectors[seeds]
        for step in range(ROUNDS):
            # One wave a shape at first, so that the waves settle on typical shapes and not on the odd seeds.
            sparsity = 1 if step < ROUNDS // 2 else as_count(self.sparsity, "sparsity")
            codes = _pursuit((vectors @ waves.T).astype(float), (waves @ waves.T).astype(float), sparsity)
            used = codes.any(axis=0)
            coefficients[used] = np.linalg.pinv(codes[:, used], rtol=1e-6)
            waves = coefficients.astype(np.float32) @ vectors
            norms = np.linalg.norm(waves, axis=1, keepdims=True)
            coefficients, waves = coefficients / norms, waves / norms
        return np.zeros(len(vectors)), coefficients

    def _encode(self, products: Floats, gram: Floats) -> Floats:
        return _pursuit(products, gram, self.sparsity)


def _most_different(vectors: Vectors, count: int) -> Ints:
    """The most typical row, and then each time the one least like those taken."""
    taken = [int((vectors @ vectors.mean(axis=0)).argmax())]
    likeness = vectors @ vectors[taken[0]]
    while len(taken) < count and likeness.min() < 1 - EXPLAINED:
        taken.append(int(likeness.argmin()))
        likeness = np.maximum(likeness, vectors @ vectors[taken[-1]])
    return np.array(taken)


def _pursuit(products: Floats, gram: Floats, sparsity: int) -> Floats:
    """Orthogonal matching pursuit (Pati et al. 1993)."""
    with warnings.catch_warnings():
        # Fewer waves sufficed.
        warnings.filterwarnings("ignore", "Orthogonal matching pursuit ended prematurely")
        codes = orthogonal_mp_gram(gram, products.T, n_nonzero_coefs=min(sparsity, len(gram)))
    return np.reshape(codes.T, products.shape)
