"""Statistics over the few hundred points around each point, at the cost of one pass over the cloud."""

import numpy as np

from shapewave.arrays import Array, Floats
from shapewave.spatial.neighbours import nearest
from shapewave.spatial.tree import LEAF, Tree, build_tree

ADJACENT = {2: 5, 3: 8}  # leaves, with the leaf itself


class Regions:
    """Values are pooled in each leaf of a tree, and then diffused over adjacent leaves."""

    def __init__(self, tree: Tree, dim: int) -> None:
        self.rows = np.pad(tree.order, (0, -len(tree.order) % LEAF), "symmetric").reshape(-1, LEAF)
        self.leaves = np.empty_like(tree.order)  # of each point
        self.leaves[tree.order] = np.arange(len(tree.order)) // LEAF
        boxes = tree.boxes[len(tree.boxes) // 2 :][: len(self.rows)]
        centres = (boxes[:, :3] + boxes[:, 3:]) / 2
        self._adjacent = nearest(build_tree(centres), centres, ADJACENT[dim])[0].T

    def by_leaf(self, values: Array) -> Array:
        """The values (n,) as a row for each leaf."""
        return values.take(self.rows)

    def diffused(self, of_leaves: Array, rounds: int = 2) -> Floats:
        """For each leaf, the mean of values (..., leaves) of those around it."""
        for _ in range(rounds):
            of_leaves = of_leaves.take(self._adjacent, axis=-1).mean(axis=-2)
        return of_leaves

    def spread(self, of_leaves: Array, rounds: int = 2) -> Floats:
        """The same for each point."""
        return self.diffused(of_leaves, rounds).take(self.leaves)

    def mean(self, values: Array, rounds: int = 2) -> Floats:
        return self.spread(self.by_leaf(values).mean(axis=1), rounds)
