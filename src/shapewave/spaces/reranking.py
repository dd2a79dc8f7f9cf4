"""Re-ranking: let a shape's score spread along the links between shapes that are each other's neighbours."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from shapewave.arrays import Floats, Ints

LINKS = 40  # neighbours of a shape that may be linked to it
RANK_SCALE, SHARPNESS = 6.0, 2.0  # how a link weakens with its rank, and with its length over the mean
ONE_WAY = 1e-3  # the weight of a link that is not returned
CARRIED, STEPS = 0.9, 24


def neighbour_graph(indices: Ints, distances: Floats) -> csr_array:
    """The symmetric, normalised links (m, m), from each shape's nearest others (m, k), nearest first."""
    indices, distances = indices[:, :LINKS], distances[:, :LINKS]
    count, links = indices.shape
    usual = distances.sum(axis=1, keepdims=True) / max(links, 1) + 1e-6
    weights = np.exp(-np.arange(links) / RANK_SCALE - SHARPNESS * distances / usual)
    graph = csr_array((weights.ravel(), indices.ravel(), links * np.arange(count + 1)), (count, count))
    graph = (graph * graph.T).sqrt() + ONE_WAY * (graph + graph.T)
    scale = diags_array((graph.sum(axis=1) + 1e-12) ** -0.5)
    return csr_array(scale @ graph @ scale)


def diffuse(graph: csr_array, sources: Ints) -> Floats:
    """What reaches each shape from each source (s, m): Σₜ (CARRIED · graph)ᵗ, over what the source holds."""
    own = sources, np.arange(len(sources))
    held = np.zeros((graph.shape[0], len(sources)))
    for _ in range(STEPS):
        held = CARRIED * (graph @ held)
        held[own] += 1
    return np.asarray((held / held[own]).T)
