"""The inner products (eq. 7) of all pairs of waves."""

from collections.abc import Iterable
from functools import partial

import numpy as np
from scipy.linalg.blas import zherk

from shapewave.arrays import Complexes, longest_side
from shapewave.errors import InputError
from shapewave.runtime.jobs import blocks, parallel_map
from shapewave.runtime.settings import with_workers
from shapewave.runtime.threads import in_chunks
from shapewave.wave.backends import Atoms
from shapewave.wave.integrals import integrate
from shapewave.wave.lattice import Lattice
from shapewave.wave.wave import Wave

DEPTH = 19.5  # errors are under exp(−DEPTH), and most are far smaller
MOST_WAVES = 30_000
SAMPLES_AT_ONCE = 1 << 24
# In terms of a sum over atoms: the cost of starting on a pair of waves, of a wave's node, and of a pair's node.
PAIR_COST, NODE_COST, PRODUCT_COST = 25_000, 5.0, 0.05


@with_workers
def gram(waves: Iterable[Wave], *, workers: int | None = None) -> Complexes:
    """The inner products of all pairs of waves (eq. 7).

    Parameters
    ----------
    waves : iterable of Wave
        m waves of one dimension.
    workers : int, optional
        Cores to use; -1 means all, which is the default.

    Returns
    -------
    ndarray of complex (m, m)
        The Hermitian matrix of `waves[i].inner(waves[j])`, to 1e-8 of the product of their norms.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> wave = sw.Wave(examples.circle())
    >>> (sw.gram([wave, 2 * wave]).real / wave.norm() ** 2).round(6)
    array([[1., 2.],
           [2., 4.]])
    """
    waves = list(waves)
    if not waves or not all(isinstance(wave, Wave) for wave in waves):
        raise InputError("a Gram matrix needs one or more Waves; `similarity` compares Shapes")
    if len({wave.dim for wave in waves}) > 1:
        raise InputError("2D and 3D waves have no inner product")
    if len(waves) > MOST_WAVES:
        raise InputError(f"{len(waves):,} waves are past the limit of {MOST_WAVES:,}")
    if lattice := _cheaper_lattice(waves):
        upper = _on_lattice([wave.atoms for wave in waves], lattice)
    else:
        upper = np.array(parallel_map(partial(_row, waves), range(len(waves)), "integrating"))
    above = np.triu(upper, 1)
    return np.asarray(above + above.conj().T + np.diag(upper.diagonal().real))


def _cheaper_lattice(waves: list[Wave]) -> Lattice | None:
    """None where the closed form costs less: for few waves, narrow atoms, or very different scales."""
    atoms = [wave.parameters for wave in waves]
    points = np.vstack([wave.shape.points for wave in waves])
    count = len(waves)
    reach = max(wave.reach(DEPTH) for wave in atoms)
    near = min(1, 3 * reach / (longest_side(points) + reach)) ** (waves[0].dim - 1)
    by_pairs = (PAIR_COST * count**2 + near * len(points) ** 2) / 2
    lattice = Lattice.for_products(atoms, atoms, DEPTH, by_pairs)
    return (
        lattice if lattice and lattice.size * count * (NODE_COST + PRODUCT_COST * count) < by_pairs else None
    )


def _on_lattice(waves: list[Atoms], lattice: Lattice) -> Complexes:
    upper = np.zeros((len(waves), len(waves)), np.complex128, order="F")
    tiles_at_once = 1 + SAMPLES_AT_ONCE // (len(waves) * lattice.part(slice(1)).size)
    for tiles in blocks(len(lattice.tiles), tiles_at_once):
        samples = _sampled(lattice.part(tiles), waves)
        upper = zherk(lattice.cell, samples.T, 1.0, upper, trans=2, overwrite_c=True)
    return upper


def _sampled(lattice: Lattice, waves: list[Atoms]) -> Complexes:
    samples = np.empty((len(waves), lattice.size), np.complex128)

    def fill(start: int, stop: int) -> None:
        for row in range(start, stop):
            samples[row] = lattice.sample(waves[row])

    in_chunks(fill, len(waves), label="integrating", first=2)
    return samples


def _row(waves: list[Wave], row: int) -> list[complex]:
    return [0j] * row + [integrate(waves[row].atoms, other.atoms)[0, 0] for other in waves[row:]]
