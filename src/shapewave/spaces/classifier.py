"""Which class a shape belongs to, and the reconstruction that shows why."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.linear_model import RidgeCV
from sklearn.utils.validation import check_is_fitted

from shapewave.arrays import Array, Floats, Ints
from shapewave.errors import InputError
from shapewave.geometry.foreign import Geometry
from shapewave.geometry.shape import Shape
from shapewave.runtime.blas import one_blas_thread
from shapewave.runtime.settings import HasWorkers, with_workers
from shapewave.spaces.chances import left_out, novelty_limits, sharpness
from shapewave.spaces.descriptors import Descriptors
from shapewave.spaces.pca import ShapePCA
from shapewave.spaces.similarity import Dissimilarity
from shapewave.spaces.specimens import Shapes, Specimens, as_specimens
from shapewave.wave.wave import Wave

MOST_ANCHORS = {2: 2000, 3: 48}  # though every class gets at least one
PENALTIES = np.geomspace(0.01, 3, 12)
NO_DIFFERENCE = 1e-4  # a distance that sampling alone causes


@dataclass(eq=False, repr=False)
class ShapeClassifier(HasWorkers, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classifies 2D or 3D shapes, with nothing to tune.

    Parameters
    ----------
    rule : {"ridge", "projection"}
        Kernel ridge regression on `similarity`, with its penalty chosen by leaving one out; or the paper's
        rule, the class whose principal components leave the smallest residual.
    n_components : int
        Of each class, for the projection rule and for `explain`.
    keep, mirror
        As for `ShapePCA`.
    workers : int, optional
        Cores to use; -1 means all, which is the default.

    Attributes
    ----------
    classes_ : ndarray (c,)
        The labels, sorted.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> shapes = [examples.aircraft(kind, seed) for kind in ("delta", "swing") for seed in range(3)]
    >>> sw.ShapeClassifier().fit(shapes).predict([examples.aircraft("swing", 9)]).tolist()
    ['swing']
    """

    _: KW_ONLY
    rule: Literal["ridge", "projection"] = "ridge"
    n_components: int = 24
    keep: tuple[str, ...] = ()
    mirror: bool = False
    workers: int | None = None

    @with_workers
    def fit(self, shapes: Shapes, labels: ArrayLike | None = None, *, y: ArrayLike | None = None) -> Self:
        """Learn from m shapes and their `labels` (m,), or in scikit-learn's spelling `y`; by default their own."""
        if self.rule not in ("ridge", "projection"):
            raise InputError(f"the rule is 'ridge' or 'projection', not {self.rule!r}")
        if labels is not None and y is not None:
            raise InputError("y is another name for labels; give only one of them")
        labels = y if labels is None else labels
        if labels is None and not isinstance(shapes, Specimens | Shape):
            shapes = list(shapes)
            labels = _own_labels(shapes)
        specimens = as_specimens(shapes)
        if np.asarray(labels).shape != (len(specimens),):
            raise InputError(f"{len(specimens)} shapes need as many labels")
        classes, members = np.unique(np.asarray(labels), return_inverse=True)
        if len(classes) < 2:
            raise InputError("a classifier needs shapes of at least two classes")
        self.classes_, self.members_, self.specimens_ = classes, members, specimens
        self.spaces_ = [self._space(k) for k in range(len(classes))] if self.rule == "projection" else []
        self.sharpness_: float | None = None
        self.limits_: Floats | None = None
        self.__dict__.pop("_calibration", None)
        if not self.spaces_:
            self._fit_ridge()
        return self

    def decision_function(self, shapes: Shapes) -> Floats:
        """A score (m, classes), largest for the predicted class. For two classes (m,), the second's lead."""
        scores = self._scores(shapes)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, shapes: Shapes) -> Array:
        """Each shape's class (m,)."""
        best = self._scores(shapes).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_proba(self, shapes: Shapes) -> Floats:
        """The chance (m, classes) of each class, for a shape of one of them. It is calibrated on held-out shapes."""
        return np.asarray(softmax(self._scores(shapes) * self._calibration[0], axis=1))

    @with_workers
    @one_blas_thread()
    def novelty(self, shapes: Shapes) -> Floats:
        """Over 1 for a shape unlike every class: farther from each than its members ever are from their nearest."""
        check_is_fitted(self)
        ridge = self._calibration[1]
        distances = ridge._distances(
            as_specimens(shapes, self.specimens_.settings).matching(self.specimens_.dim)
        )
        return np.asarray((distances / ridge.limits_[self.members_[ridge.anchors_]]).min(axis=1))

    def explain(self, shape: Geometry, *, label: Any = None) -> Wave:
        """The shape as a class's components rebuild it, in its own frame. By default, the predicted class."""
        check_is_fitted(self)
        label = self.predict([shape])[0] if label is None else label
        if label not in (classes := self.classes_.tolist()):
            raise InputError(f"there is no class {label!r}")
        number = classes.index(label)
        return (self.spaces_[number] if self.spaces_ else self._space(number)).project(shape)

    def _space(self, number: int) -> ShapePCA:
        # The same width for every class, or residuals would not compare.
        width = self.specimens_.settings.min_width[self.specimens_.dim - 2]
        space = ShapePCA(
            self.n_components,
            basis="wave",
            width=width,
            keep=self.keep,
            mirror=self.mirror,
            workers=self.workers,
        )
        return space.fit(self.specimens_[self.members_ == number])

    @one_blas_thread()
    def _fit_ridge(self) -> None:
        descriptors, rows = (Descriptors.remembered(self.specimens_), self._anchor_rows())
        self.anchors_, self._anchors = rows, descriptors[rows]
        measure = Dissimilarity.of(self.mirror, self.keep)
        others = np.setdiff1d(np.arange(len(descriptors)), rows)
        distances = np.empty((len(descriptors), len(rows)))
        distances[rows] = measure.within(self._anchors)
        if len(others):
            distances[others] = measure.between(descriptors[others], self._anchors)
        self.width_ = max(float(distances.mean()), NO_DIFFERENCE)
        kernel = np.exp(-distances / self.width_)
        # Similarity is not quite a positive kernel, so Nyström's features leave out its negative part.
        values, axes = np.linalg.eigh(kernel[rows])
        positive = values > 1e-7 * values[-1]
        whitening = axes[:, positive] / np.sqrt(values[positive])
        features, truth = kernel @ whitening, np.eye(len(self.classes_))[self.members_]
        ridge = RidgeCV(PENALTIES).fit(features, truth)
        self.weights_, self.offsets_ = whitening @ ridge.coef_.T, ridge.intercept_
        self.sharpness_ = sharpness(left_out(features, truth, ridge), self.members_)
        self.limits_ = novelty_limits(distances, rows, self.members_, NO_DIFFERENCE)

    def _anchor_rows(self) -> Ints:
        most, count = MOST_ANCHORS[self.specimens_.dim], len(self.classes_)
        groups = [np.flatnonzero(self.members_ == number) for number in range(count)]
        share = max(most // count, 1) if len(self.members_) > most else most
        return np.concatenate([rows[self.specimens_[rows].representatives(share)] for rows in groups])

    @with_workers
    @one_blas_thread()
    def _scores(self, shapes: Shapes) -> Floats:
        check_is_fitted(self)
        specimens = as_specimens(shapes, self.specimens_.settings).matching(self.specimens_.dim)
        if self.spaces_:
            return -np.column_stack([space.residuals(specimens) for space in self.spaces_])
        return np.asarray(np.exp(-self._distances(specimens) / self.width_) @ self.weights_ + self.offsets_)

    def _distances(self, specimens: Specimens) -> Floats:
        return Dissimilarity.of(self.mirror, self.keep).between(
            Descriptors.remembered(specimens), self._anchors
        )

    @cached_property
    def _calibration(self) -> tuple[float, Any]:
        """The factor from scores to log odds, and a classifier by the ridge rule that has its limits."""
        if self.sharpness_ is not None:
            return self.sharpness_, self
        ridge = clone(self).set_params(rule="ridge").fit(self.specimens_, self.members_)
        if not self.spaces_:
            return ridge.sharpness_, ridge
        # Each half of each class is scored by the other. A class of one has no other half.
        ranks, counts = np.argsort(np.argsort(self.members_, kind="stable")), np.bincount(self.members_)
        halves = [(ranks % 2 == k) & (counts[self.members_] > 1) for k in range(2)]
        held = [
            (
                clone(self).fit(self.specimens_[~x], self.members_[~x])._scores(self.specimens_[x]),
                self.members_[x],
            )
            for x in halves
            if x.any()
        ]
        return sharpness(*map(np.concatenate, zip(*held, strict=True))) if held else 1.0, ridge

    @cached_property
    def _anchors(self) -> Descriptors:
        return Descriptors.remembered(self.specimens_[self.anchors_])


def _own_labels(shapes: Sequence[Geometry]) -> Array:
    labels = [getattr(shape, "label", None) for shape in shapes]
    if None in labels:
        raise InputError(
            f"{labels.count(None)} shapes have no label: put each class in a sub-folder, or give labels"
        )
    return np.array(labels)
