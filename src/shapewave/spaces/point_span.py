"""Matched points in the place of waves: a `Span` whose combinations move the boundary, and do not blend it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from shapewave.arrays import Floats, dots, unit
from shapewave.errors import InputError, holding_warnings
from shapewave.geometry.shape import Shape
from shapewave.geometry.transform import Affine
from shapewave.reconstruction.fitting import fit_wave
from shapewave.spaces.atlas import Atlas
from shapewave.spaces.span import Vectors
from shapewave.spaces.specimens import Specimens
from shapewave.wave.wave import Wave

SLIDING = 0.2  # how much a distance along the boundary counts, beside one across it


@dataclass(frozen=True, eq=False)
class PointSpan:
    atlas: Atlas
    specimens: Specimens
    gaps: Floats  # (m,) that the matching left

    @classmethod
    def of(cls, atlas: Atlas, aligned: Specimens) -> tuple[Self, Floats]:
        """And the corrections to the poses."""
        matched = atlas.matched(aligned)
        return cls(atlas, matched.specimens, matched.gaps), matched.corrections

    @property
    def sigma(self) -> float:
        """The width of the waves whose distances its residuals stand for."""
        return self.specimens.settings.min_width[self.specimens.dim - 2]

    def like(self, aligned: Specimens) -> tuple[Self, Floats]:
        return self.of(self.atlas, aligned)

    def shape(self, coefficients: Floats) -> Shape:
        points, normals = (
            np.tensordot(coefficients, x, 1) for x in (self.specimens.points, self.specimens.normals)
        )
        return Shape(points, None if self.atlas.landmarks else unit(normals))

    def combination(
        self, coefficients: Floats, workers: int | None = None, pose: Affine | None = None
    ) -> Wave:
        if self.atlas.landmarks:
            raise InputError("landmarks have no boundary, and so no wave; use points_at")
        with holding_warnings():  # of the model's points, not the user's
            return fit_wave(
                pose(self.shape(coefficients)) if pose else self.shape(coefficients), workers=workers
            )

    def lattice(self) -> None:
        return None

    def vectors(self, lattice: object) -> Vectors:
        """A row for each shape. Distances between rows are RMS displacements."""
        weighted = self.specimens.points * np.sqrt(self.atlas.mean.weights)[..., None]
        return weighted.reshape(len(weighted), -1).astype(np.float32)

    def nearest_boundary(self, model: Vectors) -> Floats:
        """The scores of the first shape under a mean and components, when sliding along it hardly counts."""
        normals = self.specimens.normals[0]
        rows = np.vstack([self.vectors(None)[0] - model[0], model[1:]]).reshape(len(model), *normals.shape)
        rows = np.hstack([dots(rows, normals), SLIDING * rows.reshape(len(model), -1)])
        return np.asarray(np.linalg.lstsq(rows[1:].T, rows[0])[0])

    def unexplained(self, vectors: Vectors) -> Floats:
        return self.gaps**2

    def as_residuals(self, squares: Floats) -> Floats:
        return np.asarray(np.sqrt(-np.expm1(-squares / self.sigma**2)))
