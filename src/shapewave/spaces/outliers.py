"""How far each shape is from what the others span.

This is the Mahalanobis distance under probabilistic PCA, from the Gram matrix. Strangers would vouch for each other,
so the strangest quarter is left out of every fit.
"""

import numpy as np

from shapewave.arrays import Floats
from shapewave.spaces.span import Vectors
from shapewave.spatial.downsampling import evenly_spaced

TRUSTED, MOST_TRUSTED = 0.75, 400  # of the shapes
RIDGE = 0.2  # the variance in every direction that the trusted shapes do not show, as a share of their total
ROUNDS = 3


def outlier_scores(vectors: Vectors, unexplained: Floats) -> Floats:
    """Over their median. `unexplained` are squared lengths that the vectors lack."""
    offsets = vectors - np.median(vectors[evenly_spaced(len(vectors), 51)], axis=0)
    own = np.einsum("ij,ij->i", offsets, offsets, dtype=np.float64) + unexplained
    squares = own
    for _ in range(ROUNDS if len(own) > 2 else 0):
        best = np.argsort(squares, kind="stable")[: int(np.ceil(TRUSTED * len(own)))]
        trusted = best[evenly_spaced(len(best), MOST_TRUSTED)]
        # A large constant in the kernel stands for a free mean.
        variance = own[trusted].mean() + 1e-12
        ridge, free = RIDGE * variance * np.sqrt(len(trusted)), 1e3 * variance
        products = (offsets @ offsets[trusted].T).astype(np.float64) + free
        inverse = np.linalg.inv(products[trusted] + np.diag(ridge + unexplained[trusted]))
        squares = own + free - np.einsum("ij,ij->i", products @ inverse, products)
        squares[trusted] = 1 / np.diag(inverse) - ridge  # each without itself
    distances = np.sqrt(squares.clip(1e-12))
    return np.asarray(distances / np.median(distances))
