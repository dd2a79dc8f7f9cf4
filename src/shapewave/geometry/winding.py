"""Inside and outside of oriented points, at any distance from them."""

from functools import partial

import numpy as np

from shapewave.arrays import Floats, in_3d, unit
from shapewave.kernels.threads import in_chunks
from shapewave.kernels.tree import Tree
from shapewave.kernels.winding import sum_windings, summarise


class WindingNumber:
    """About 1 inside and 0 outside. `normals` and `areas` follow the tree's sorted rows; `blur` is in spacings."""

    def __init__(
        self, tree: Tree, normals: Floats, areas: Floats, *, workers: int | None, blur: float = 0.5
    ) -> None:
        dim = normals.shape[1]
        dipoles, clusters = in_3d(normals * areas[:, None]), np.zeros((len(tree.boxes), 16))
        task = partial(summarise, tree.points, dipoles, tree.boxes, clusters)
        in_chunks(task, len(clusters), workers=workers, label="clustering", first=2)
        blurs = blur**2 * areas ** (2 / (dim - 1))
        self._sum = partial(sum_windings, tree.points, dipoles, blurs, clusters, dim)
        self._workers = workers

    def __call__(self, points: Floats) -> Floats:
        return self._columns(points, 1)[:, 0]

    def outward(self, points: Floats) -> Floats:
        """The direction (m, 3) in which the winding number falls fastest."""
        return unit(self._columns(points, 4)[:, 1:])

    def _columns(self, points: Floats, count: int) -> Floats:
        out = np.empty((len(points), count))
        in_chunks(partial(self._sum, in_3d(points), out), len(out), workers=self._workers, label="winding")
        return out
