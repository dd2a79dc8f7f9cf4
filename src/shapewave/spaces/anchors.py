"""A kernel between shapes, as their likeness to a fixed set of anchors. Each pair is turned on its own."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from shapewave.arrays import Floats
from shapewave.errors import InputError
from shapewave.kernels.jobs import blocks, spread
from shapewave.spaces.span import Span
from shapewave.spaces.specimens import Specimens
from shapewave.spaces.turning import SIGMA, best_turns, polar_spectra, turns_from_spectra

BLOCK = {2: 32, 3: 1}
ATOMS = 256
NO_DIFFERENCE = 1e-4  # a mean squared difference that only sampling causes


@dataclass(frozen=True, eq=False)
class Anchors:
    """The kernel is exp(−Σ difference/usual), over the difference in shape and in what is kept."""

    specimens: Specimens
    keep: tuple[str, ...]
    mirror: bool
    usual: Floats

    @classmethod
    def of(
        cls, specimens: Specimens, anchors: Specimens, keep: frozenset[str], mirror: bool, workers: int | None
    ) -> tuple[Anchors, Floats]:
        """With scales to suit a training set, and that set's kernel."""
        unscaled = cls(anchors.thinned(ATOMS), tuple(sorted(keep)), bool(mirror), np.ones(1))
        differences = unscaled._differences(specimens, workers)
        usual = np.maximum(differences.mean(axis=(1, 2)), NO_DIFFERENCE)
        return cls(unscaled.specimens, unscaled.keep, unscaled.mirror, usual), _kernel(differences, usual)

    def kernel(self, specimens: Specimens, workers: int | None) -> Floats:
        """(shapes, anchors)."""
        return _kernel(self._differences(specimens, workers), self.usual)

    def _differences(self, specimens: Specimens, workers: int | None) -> Floats:
        own, specimens = self.specimens, specimens.thinned(ATOMS)
        if specimens.dim != own.dim:
            raise InputError(f"the model was fitted to {own.dim}D shapes, and these are {specimens.dim}D")
        terms = [1 - self._overlaps(specimens.standardised(), workers)]
        if "size" in self.keep:
            terms.append(np.log(specimens.sizes[:, None] / own.sizes) ** 2)
        if "position" in self.keep:
            offsets = (specimens.centres[:, None] - own.centres) / own.sizes.mean()
            terms.append(np.square(offsets).sum(axis=2))
        return np.array(terms)

    def _overlaps(self, shapes: Specimens, workers: int | None) -> Floats:
        own = self.specimens.standardised()
        if "rotation" in self.keep:
            spans = Span.of(shapes, SIGMA, workers), Span.of(own, SIGMA, workers)
            first, second = (span.vectors(spans[1].lattice(), workers) for span in spans)
            return np.asarray(first @ second.T, np.float64)
        parts = [shapes[block] for block in blocks(len(shapes), BLOCK[own.dim])]
        task = partial(_turned_overlaps, polar_spectra(own) if own.dim == 2 else own, self.mirror)
        return np.vstack(spread(task, parts, workers, "comparing"))


def _turned_overlaps(anchors: Specimens | np.ndarray, mirror: bool, shapes: Specimens) -> Floats:
    if isinstance(anchors, Specimens):
        return best_turns(shapes, anchors, mirror)[1]
    return turns_from_spectra(polar_spectra(shapes), anchors, mirror)[1]


def _kernel(differences: Floats, usual: Floats) -> Floats:
    return np.asarray(np.exp(-np.tensordot(1 / usual, differences, 1)))
