"""Whether a warp means anything. One can bring almost any two shapes together, so what tells is how hard it worked."""

import numpy as np

from shapewave.geometry.transform import Transform
from shapewave.registration.deformable.refinement import MOST_POINTS
from shapewave.registration.deformable.search import Fits, Pair
from shapewave.registration.deformable.space import downsampled
from shapewave.registration.result import RELIABLE
from shapewave.spatial.neighbours import nearest_one, typical_spacing
from shapewave.spatial.tree import build_tree

JUDGED = 1000  # source points
WIDEST_REACH = 0.25  # RMS radii from the target, for a point that lies on it
LEAST_SHARED = 0.25  # of each set
MOST_NOISE = 0.18  # RMS radii
MOST_STRAIN = 0.5  # the standard deviation of the log stretch, over places and directions
LEAST_EVIDENCE, CONCLUSIVE_EVIDENCE = 0.25, 5.0  # logs, for each explained target point


def plausibility(warp: Transform, pair: Pair, fit: Fits) -> float:
    """From the narrowest of its margins, as ratios to their limits. It ranks fits, and is not calibrated."""
    points, tree = downsampled(pair.source, JUDGED), build_tree(downsampled(pair.target, MOST_POINTS))
    gaps = nearest_one(tree, warp.apply(points))[1]
    on = gaps < min(np.hypot(3 * fit.noise[0], 1.5 * typical_spacing(tree, warp.dim)), WIDEST_REACH)
    if not on.any():
        return 0.0
    strain = np.log(np.linalg.svd(warp.jacobian(points[on]), compute_uv=False)).std()
    evidence = fit.evidence[0] / max(fit.explained[0] * min(len(pair.target), MOST_POINTS), 1)
    effort = max(strain / MOST_STRAIN, fit.noise[0] / MOST_NOISE)
    support = max(min(1 / effort, evidence / LEAST_EVIDENCE), evidence / CONCLUSIVE_EVIDENCE, 0)
    odds = RELIABLE / (1 - RELIABLE) * min(support, min(on.mean(), fit.explained[0]) / LEAST_SHARED) ** 4
    return float(odds / (1 + odds))
