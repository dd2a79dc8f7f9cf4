"""The log odds that a pose is right, from how the two samples meet.

They are linear in a few measures. `benchmarks/calibration.py` fits the weights, as a conditional logit model in which
a pair's candidates compete with each other, and with the chance that none is right.
"""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Floats
from shapewave.registration.contact import Contact
from shapewave.registration.models import Model, scale_of
from shapewave.registration.sample import Sample

WEIGHTS = {  # in 2D and in 3D
    "constant": (-7.90, -1.49),
    "sides": (1.00, 0.13),
    "area": (1.11, 0.62),
    "share": (-1.79, 0.00),
    "beside": (-0.27, -2.05),
    "seen through": (-2.11, -1.87),
    "rare": (4.68, 6.37),
    "firmness": (2.70, 3.05),
    "shrinkage": (0.00, -1.82),
    "freedom": (-0.71, -2.42),
}
FLOOR = 0.02  # of the overlap: less than this against a pose is as good as none


class Candidate(NamedTuple):
    pose: Floats
    source: Sample  # the sides that it takes to have been seen
    target: Sample
    measures: Floats
    odds: float
    share: float  # of the smaller side, that lies on the other
    hold: float  # the area, in cells, that resists the freest motion
    slides: bool  # whether that motion is mostly a shift


def weighed(source: Sample, target: Sample, model: Model, poses: Floats) -> list[Candidate]:
    dim, inverses = model.dim, np.linalg.inv(poses)
    there, back = Contact.of(source, target, poses), Contact.of(target, source, inverses)
    firm, slides = _firmness(source, model, poses, there)
    firm_back = _firmness(target, Model("affine", dim) if model.shears else model, inverses, back)[0]
    both = Contact._make(a + b for a, b in zip(there, back, strict=True))
    on, share = both.on + 1, np.maximum(there.on / there.whole, back.on / back.whole)
    named: dict[str, Floats | float] = {
        "constant": 1.0,
        "sides": source.prior + target.prior,
        "area": np.log(on),
        "share": np.log(1.1 - share),
        "beside": np.log((both.beside + 1) / on + FLOOR),
        "seen through": np.log((both.seen_through + 1) / on + FLOOR),
        "rare": np.log((both.rare + 0.5) / on),
        "firmness": np.log(np.hstack([firm, firm_back]) / on[:, None] + FLOOR / 10).mean(axis=1),
        "shrinkage": np.abs(np.log(scale_of(poses, dim) * source.cell / target.cell)) * model.scales,
        "freedom": float(model.scales + model.shears),
    }
    measures = np.column_stack([np.broadcast_to(named[name], len(poses)) for name in WEIGHTS])
    odds = measures @ np.array(list(WEIGHTS.values()))[:, dim - 2]
    rows = zip(poses, measures, odds, share, np.maximum(firm[:, 0], firm_back[:, 0]), slides, strict=True)
    return [Candidate(pose, source, target, *rest) for pose, *rest in rows]


def _firmness(source: Sample, model: Model, poses: Floats, contact: Contact) -> tuple[Floats, Floats]:
    """The areas (m, k), ascending, that resist each independent motion; and whether the freest is mostly a shift.

    These are the eigenvalues of the overlap's information, against the mean square distance that a motion moves
    the source.
    """
    arms, linear = np.column_stack([source.points, np.ones(len(source.points))]), poses.copy()
    linear[:, :3, 3] = 0
    moments = linear @ (arms.T @ arms / len(arms)) @ linear.mT
    tangents = model.tangents(poses)
    metric = tangents @ np.einsum("ab,mcd->macbd", np.eye(3), moments).reshape(-1, 12, 12) @ tangents.mT
    sizes = np.diagonal(metric, axis1=1, axis2=2)
    ridge = 1e-9 * np.where(sizes > 0, sizes, 1)[:, None] * np.eye(metric.shape[-1])
    basis = np.linalg.inv(np.linalg.cholesky(metric + ridge)) @ tangents
    areas, ways = np.linalg.eigh(basis @ contact.information @ basis.mT)
    freest = (ways[:, :, :1].mT @ basis).reshape(-1, 3, 4)
    drift = np.square(freest @ moments[:, :, 3:]).sum(axis=(1, 2))  # of the centroid, where all points' is 1
    return areas.clip(0), drift > 0.9
