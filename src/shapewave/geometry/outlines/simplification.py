"""Douglas and Peucker's method, to a tolerance or to a number of segments."""

import numpy as np
import shapely

from shapewave.arrays import Floats

BISECTIONS = 16


def simplified(
    rings: list[Floats], arcs: list[Floats], tolerance: float | None, count: int
) -> tuple[list[Floats], list[Floats]]:
    """Within the tolerance, or the least one that leaves at most `count` segments if that is less."""
    whole = shapely.GeometryCollection([*map(shapely.linearrings, rings), *map(shapely.linestrings, arcs)])
    low, high = 0.0, tolerance or float(np.ptp(np.reshape(whole.bounds, (2, 2)), axis=0).sum())
    finer, coarser = whole, None
    if count:
        for _ in range(BISECTIONS):
            middle = np.sqrt(max(low, 1e-8 * high) * high)
            trial = finer.simplify(middle)  # the method's results nest, so a finer one is as good a start
            if shapely.get_num_coordinates(trial) - len(rings) - len(arcs) > count:
                low, finer = middle, trial
            else:
                high, coarser = middle, trial
    lines = [shapely.get_coordinates(line) for line in shapely.get_parts(coarser or whole.simplify(high))]
    return [line[:-1] for line in lines[: len(rings)]], lines[len(rings) :]
