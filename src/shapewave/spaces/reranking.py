"""Re-ranking by diffusion on the graph of mutual neighbours: manifold ranking (Zhou et al. 2003)."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from shapewave.arrays import Floats, Ints
from shapewave.spaces.settings import Settings


def neighbour_graph(indices: Ints, distances: Floats, settings: Settings) -> csr_array:
    """The symmetric, normalised links (m, m), from each shape's nearest others (m, k), nearest first."""
    indices, distances = indices[:, : settings.links], distances[:, : settings.links]
    count, links = indices.shape
    usual = distances.sum(axis=1, keepdims=True) / max(links, 1) + 1e-6
    weights = np.exp(-np.arange(links) / settings.rank_scale - settings.link_sharpness * distances / usual)
    graph = csr_array((weights.ravel(), indices.ravel(), links * np.arange(count + 1)), (count, count))
    graph = (graph * graph.T).sqrt() + settings.one_way_weight * (graph + graph.T)
    scale = diags_array((graph.sum(axis=1) + 1e-12) ** -0.5)
    return csr_array(scale @ graph @ scale)


def diffuse(graph: csr_array, sources: Ints, settings: Settings) -> Floats:
    """What reaches each shape from each source (s, m): Σₜ (damping · graph)ᵗ, over what the source holds."""
    own = sources, np.arange(len(sources))
    held = np.zeros((graph.shape[0], len(sources)))
    for _ in range(settings.diffusion_steps):
        held = settings.damping * (graph @ held)
        held[own] += 1
    return np.asarray((held / held[own]).T)
