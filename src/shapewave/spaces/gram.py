"""The inner products (eq. 7) of all pairs of waves."""

from collections.abc import Iterable
from functools import partial

import numpy as np
from scipy.linalg.blas import zherk

from shapewave.arrays import Complexes, bounds
from shapewave.errors import InputError
from shapewave.kernels.atoms import Atoms
from shapewave.kernels.jobs import blocks, spread
from shapewave.kernels.threads import in_chunks
from shapewave.wave.lattice import Lattice, bandwidth, lattice_step, reach
from shapewave.wave.wave import Wave

DEPTH = 19.5  # errors are under exp(−DEPTH), and most are far smaller
SIDE = {2: 12, 3: 8}
MOST_WAVES = 30_000
SAMPLES_AT_ONCE = 1 << 24
# Nanoseconds, roughly: to start on a pair of waves, for a pair of atoms, a wave's node, and a pair's node.
PAIR_COST, TERM_COST, NODE_COST, PRODUCT_COST = 1e5, 4.0, 20.0, 0.2


def gram(waves: Iterable[Wave], *, workers: int | None = None) -> Complexes:
    """The Hermitian matrix of `waves[i].inner(waves[j])`, to 1e-8 of the product of their norms."""
    waves = list(waves)
    if not waves or not all(isinstance(wave, Wave) for wave in waves):
        raise InputError("a Gram matrix needs one or more Waves; `similarity` compares Shapes")
    if len({wave.dim for wave in waves}) > 1:
        raise InputError("2D and 3D waves have no inner product")
    if len(waves) > MOST_WAVES:
        raise InputError(f"{len(waves):,} waves are past the limit of {MOST_WAVES:,}")
    if lattice := _cheaper_lattice(waves):
        upper = _on_lattice([wave.atoms for wave in waves], lattice, workers)
    else:
        upper = np.array(spread(partial(_row, waves), range(len(waves)), workers, "integrating"))
    above = np.triu(upper, 1)
    return np.asarray(above + above.conj().T + np.diag(upper.diagonal().real))


def _cheaper_lattice(waves: list[Wave]) -> Lattice | None:
    """None where the closed form costs less: for few waves, narrow atoms, or very different scales."""
    atoms, dim, count = [wave.atoms for wave in waves], waves[0].dim, len(waves)
    step, widest = lattice_step(2 * bandwidth(atoms), DEPTH), max(reach(each, DEPTH) for each in atoms)
    points = np.vstack([wave.shape.points for wave in waves])
    total, extent = len(points), np.ptp(bounds(points), axis=0).max() + widest
    by_pairs = (PAIR_COST * count**2 + TERM_COST * total**2 * min(1, 3 * widest / extent) ** (dim - 1)) / 2
    sampling = total * (2 * widest / step) ** dim
    if sampling > by_pairs:
        return None
    lattice = Lattice.around(points, widest, SIDE[dim], step, DEPTH)
    return (
        lattice if sampling + lattice.size * count * (NODE_COST + PRODUCT_COST * count) < by_pairs else None
    )


def _on_lattice(waves: list[Atoms], lattice: Lattice, workers: int | None) -> Complexes:
    upper = np.zeros((len(waves), len(waves)), np.complex128, order="F")
    tiles_at_once = 1 + SAMPLES_AT_ONCE // (len(waves) * lattice.part(slice(1)).size)
    for tiles in blocks(len(lattice.tiles), tiles_at_once):
        samples = _sampled(lattice.part(tiles), waves, workers)
        upper = zherk(lattice.cell, samples.T, 1.0, upper, trans=2, overwrite_c=True)
    return upper


def _sampled(lattice: Lattice, waves: list[Atoms], workers: int | None) -> Complexes:
    samples = np.empty((len(waves), lattice.size), np.complex128)

    def fill(start: int, stop: int) -> None:
        for row in range(start, stop):
            samples[row] = lattice.sample(waves[row])

    in_chunks(fill, len(waves), workers=workers, label="integrating", first=2)
    return samples


def _row(waves: list[Wave], row: int) -> list[complex]:
    return [0j] * row + [waves[row].inner(other, workers=1) for other in waves[row:]]
