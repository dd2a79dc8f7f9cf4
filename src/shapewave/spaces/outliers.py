"""How far each shape is from what the others span.

This is the Mahalanobis distance under probabilistic PCA, from the Gram matrix. Strangers would vouch for each other,
so each shape's nearest few are left out with it, and the strangest quarter is left out of every fit.
"""

import numpy as np

from shapewave.arrays import Floats, dots
from shapewave.spaces.span import Vectors
from shapewave.spatial.downsampling import evenly_spaced

TRUSTED, MOST_TRUSTED = 0.75, 400  # of the shapes
RIDGE = 0.2  # the variance in every direction that the trusted shapes do not show, as a share of their total
COMPANY, MOST_COMPANY = 0.12, 12  # of the shapes, that are left out with the one that they are nearest to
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
        weights, gaps = products @ inverse, own[trusted] - 2 * products
        squares = own + free - dots(weights, products)
        # Leaving some out adds back what they explained.
        left = np.argsort(gaps, axis=1, kind="stable")[:, : 1 + min(int(COMPANY * len(own)), MOST_COMPANY)]
        theirs = np.take_along_axis(weights, left, axis=1)
        squares += dots(
            theirs, np.linalg.solve(inverse[left[:, :, None], left[:, None]], theirs[..., None])[..., 0]
        )
    distances = np.sqrt(squares.clip(1e-12))
    return np.asarray(distances / np.median(distances))
