"""Procrustes ANOVA (Goodall 1991), with permutations of the reduced model's residuals (Freedman and Lane 1983)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import orth
from sklearn.utils.validation import check_is_fitted

from shapewave.arrays import Array, Floats
from shapewave.errors import InputError
from shapewave.runtime.blas import one_blas_thread
from shapewave.runtime.jobs import blocks
from shapewave.spaces.estimator import as_count
from shapewave.spaces.pca import ShapePCA

NUMBERS_AT_ONCE = 1 << 22
ONE_SIZE = 1e-6  # the deviation of log sizes that were made equal


class Term(NamedTuple):
    df: int
    r_squared: float
    f: float
    z: float
    p: float


@dataclass(frozen=True, eq=False, repr=False)
class ShapeAnova:
    """What `shape_anova` found. Printing it gives the table, and `plot` the map.

    Attributes
    ----------
    terms : dict of str to (df, r_squared, f, z, p)
        For "groups", "size" and each covariate: its degrees of freedom; the share of the shape variance that
        it alone explains; Goodall's F; how many standard deviations log F lies above chance; and the p value.
    points : ndarray (p, d) or None
        The mean's points in the aligned frame, if there are groups and the model has matched points.
    differences : ndarray (p,) or None
        At each of those, the RMS distance of the groups' means from the whole's, as a share of the size.
    point_p : ndarray (p,) or None
        Its p value, corrected for all points by the largest F (Westfall and Young 1993).

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> pca = sw.ShapePCA().fit([examples.aircraft("delta", seed) for seed in range(8)])
    >>> list(sw.shape_anova(pca, groups=[0, 1] * 4).terms)
    ['groups', 'size']
    """

    terms: dict[str, Term]
    points: Floats | None = None
    differences: Floats | None = None
    point_p: Floats | None = None

    def __repr__(self) -> str:
        width = max(map(len, ["term", *self.terms]))
        rows = [
            f"{name:{width}} {x.df:4} {x.r_squared:6.3f} {x.f:9.2f} {x.z:6.2f} {x.p:6.3f}"
            for name, x in self.terms.items()
        ]
        if self.point_p is not None:
            rows.append(
                f"at any one place, the groups differ with p {self.point_p.min():.3f}, corrected for all"
            )
        return "\n".join([f"{'term':{width}} {'df':>4} {'R²':>6} {'F':>9} {'Z':>6} {'p':>6}", *rows])


@one_blas_thread()
def shape_anova(
    pca: ShapePCA,
    groups: ArrayLike | None = None,
    covariates: Mapping[str, ArrayLike] | ArrayLike | None = None,
    *,
    permutations: int = 999,
    seed: int | np.random.Generator = 0,
) -> ShapeAnova:
    """Test whether shape depends on groups, on size and on covariates, each given all the others.

    All of the shapes' variation is used, however few components the model has.

    Parameters
    ----------
    pca : ShapePCA
        Fitted to m shapes. The logarithm of their sizes is a term, unless they have one size or it was kept.
    groups : array_like (m,), optional
        A label for each shape.
    covariates : dict or data frame of columns (m,), or array_like (m,) or (m, c), optional
        Numbers are slopes, and text is a factor. One named "size" takes the place of the model's sizes.
    permutations : int
        The least p value is 1 / (permutations + 1).
    seed : int or Generator
        For the permutations.

    Returns
    -------
    ShapeAnova
        The table, and a map of where the groups differ.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> shapes = [examples.aircraft(kind, seed) for kind in ("delta", "swing") for seed in range(8)]
    >>> result = sw.shape_anova(sw.ShapePCA().fit(shapes), groups=[shape.label for shape in shapes])
    >>> result.terms["groups"].p < 0.01
    True
    """
    if not isinstance(pca, ShapePCA):
        raise InputError(f"shape_anova takes a fitted ShapePCA, not a {type(pca).__name__}")
    check_is_fitted(pca)
    design, vectors = _design(pca, groups, covariates), pca._vectors().astype(np.float64)
    vectors -= vectors.mean(axis=0)
    rows = np.arange(len(vectors))
    shuffles = np.random.default_rng(seed).permuted(
        np.tile(rows, (as_count(permutations, "permutations"), 1)), axis=1
    )
    shuffles = np.vstack([rows, shuffles])
    coordinates, terms = np.linalg.qr(vectors.T, mode="r").T, {}  # as far apart, in fewer dimensions
    for name in design:
        test = _Test(design, name)
        explained, f = (x[:, 0] for x in test.statistics(coordinates[:, None], shuffles))
        logs = np.log(f + 1e-300)
        z = (logs[0] - logs.mean()) / (logs.std() or 1)
        share, p = explained[0] / (np.square(coordinates).sum() or 1), np.mean(f >= f[0] * (1 - 1e-9))
        terms[name] = Term(test.df, float(share), float(f[0]), float(z), float(p))
    if groups is None or pca.basis_ == "wave":
        return ShapeAnova(terms)
    points = pca.span_.specimens.points
    explained, f = _Test(design, "groups").statistics(points - points.mean(axis=0), shuffles)
    point_p = np.mean(f.max(axis=1, keepdims=True) >= f[0] * (1 - 1e-9), axis=0)
    return ShapeAnova(terms, points.mean(axis=0), np.sqrt(explained[0] / len(points)), point_p)


class _Test:
    """Of one term, given the others."""

    def __init__(self, design: Mapping[str, Floats], name: str) -> None:
        own = design[name]
        self.reduced = orth(
            np.column_stack([np.ones(len(own)), *(x for key, x in design.items() if key != name)])
        )
        left, sizes, _ = np.linalg.svd(own - self.reduced @ (self.reduced.T @ own), full_matrices=False)
        self.basis = np.hstack([left[:, sizes > 1e-8], self.reduced])
        self.df, self.spare = self.basis.shape[1] - self.reduced.shape[1], len(own) - self.basis.shape[1]
        if not self.df:
            raise InputError(f"{name} cannot be tested: it is constant, or the other terms determine it")
        if not self.spare:
            raise InputError(f"{len(own)} specimens are too few to test so many terms")

    def statistics(self, values: Floats, shuffles: Array) -> tuple[Floats, Floats]:
        """For vectors (m, p, d) at p places, the term's sum of squares and its F (shuffles, p)."""
        flat = values.reshape(len(values), -1)
        residuals = flat - self.reduced @ (self.reduced.T @ flat)
        total, parts = np.square(residuals).reshape(values.shape).sum(axis=(0, 2)), []
        for some in blocks(len(shuffles), 1 + NUMBERS_AT_ONCE // (self.basis.shape[1] * max(flat.shape))):
            fitted = self.basis[shuffles[some]].mT.reshape(-1, len(flat)) @ residuals
            squares = np.square(fitted).reshape(-1, self.basis.shape[1], *values.shape[1:]).sum(axis=3)
            parts.append([squares[:, : self.df].sum(axis=1), squares.sum(axis=1)])
        explained, modelled = (np.concatenate(x) for x in zip(*parts, strict=True))
        return explained, explained / self.df / (
            np.maximum(total - modelled, 1e-300 + 1e-14 * total) / self.spare
        )


def _design(pca: ShapePCA, groups: ArrayLike | None, covariates: Any) -> dict[str, Floats]:
    count, logs = len(pca.sizes_), np.log(pca.sizes_)
    design = {} if groups is None else {"groups": _columns("groups", groups, count, factor=True)}
    if logs.std() > ONE_SIZE and "size" not in pca.alignment_.keep:
        design["size"] = _columns("size", logs, count)
    if covariates is not None and not hasattr(covariates, "keys"):
        columns = np.atleast_2d(np.transpose(covariates))
        covariates = {f"covariate {number}": column for number, column in enumerate(columns, 1)}
    for name in [] if covariates is None else covariates.keys():
        if name == "groups" and groups is not None:
            raise InputError("a covariate cannot be named groups as well")
        design[str(name)] = _columns(str(name), covariates[name], count)
    if not design:
        raise InputError("there is nothing to test: give groups or covariates")
    return design


def _columns(name: str, given: ArrayLike, count: int, *, factor: bool = False) -> Floats:
    values = np.asarray(given)
    if values.shape != (count,):
        raise InputError(f"{name} needs a value for each of the {count} specimens")
    cells = values.tolist()
    if missing := sum(
        cell is None or cell == "" or cell != cell or cell in (np.inf, -np.inf) for cell in cells
    ):
        raise InputError(f"{name} has no value for {missing} of the specimens")
    if factor or not all(isinstance(cell, int | float) for cell in cells):
        levels, members = np.unique(values.astype(str), return_inverse=True)
        return np.equal.outer(members, np.arange(len(levels))).astype(np.float64)
    numbers = values.astype(np.float64)
    return np.asarray((numbers - numbers.mean())[:, None] / (numbers.std() or 1))
