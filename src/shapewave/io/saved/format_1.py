"""Files of format 1, as records of format 2.

An array, number or string was kept under its own dotted name. Anything else had NAME.kind, and its parts as
NAME.PART.
"""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from shapewave.arrays import Array

# What release 0.1.0 fitted every model with. These never change.
SETTINGS = {
    "kind": "Settings",
    "max_atoms": (256, 2048), "normal_weight": 0.06, "sigma": 0.3, "lam": 0.15, "rings": 20,
    "ring_step": 0.18, "angles": 64, "spectrum_depth": 15.0, "start_reach": 2,
    "stages": ((48, 0.5, 0, 12), (96, 0.4, 4, 2), (256, 0.3, 6, 1)), "max_step": 0.4,
    "alignment_atoms": (128, 256), "alignment_steps": 6, "min_width": (0.1, 0.15),
    "calibration": (4, 1.3, 1.0, 6.0), "lattice_depth": 8.0, "condense_above": 20000, "condense_cell": 0.4,
    "min_variance": 0.01, "hull_atoms": 768, "hull_depth": 0.15, "inner_weight": 0.02,
    "invariant_weight": 0.5, "chord_atoms": (128, 768), "chord_range": (0.08, 2.5), "chord_bins": (8, 5, 3),
    "mismatch_floor": 0.002, "shortlist": 64, "rerank_pool": (320, 32), "links": 40, "rank_scale": 6.0,
    "link_sharpness": 2.0, "one_way_weight": 0.001, "damping": 0.9, "diffusion_steps": 24,
    "least_samples": (0, 0), "speck": 0.0, "convex_out": False,
    "match_finest": (0.1, 0.2), "match_steps": 3, "match_stiffness": 3.0, "match_reach": 0.5,
    "match_tolerance": (0.07, 0.15),  # unused
}  # fmt: skip
DENOISED = 0.25  # about the share of the noise that its smoothing left
RIDGE_FIELDS = ("anchors", "width", "weights", "offsets")


def migrated(arrays: Mapping[str, Array]) -> tuple[Any, Mapping[str, Array]]:
    """The record of the file's object, and the arrays that it names."""
    root: dict[str, Any] = {}
    arrays = {**arrays, **_per_atom_noise(arrays)}
    for name, array in arrays.items():
        *path, last = name.split(".")
        node = root
        for part in path:
            node = node.setdefault(part, {})
        node[last] = name if array.ndim else array.item()
    return _value(root), arrays


def _per_atom_noise(arrays: Mapping[str, Array]) -> dict[str, Array]:
    """A fitted wave had an atom for each point, and one noise."""
    added: dict[str, Array] = {}
    for prefix in (name.removesuffix("bends") for name in arrays if name.split(".")[-1] == "bends"):
        if arrays.get(prefix + "kind") == "FittedWave":
            ones, noise = np.ones(arrays[prefix + "bends"].shape), arrays[prefix + "noise"]
            added |= {
                prefix + "masses": ones,
                prefix + "noises": noise * ones,
                prefix + "uncertainties": DENOISED * noise * ones,
            }
    return added


def _value(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    parts = {name: _value(part) for name, part in node.items()}
    match parts["kind"]:
        case "None":
            return None
        case "plain":
            return json.loads(parts["json"])
        case "list":
            return [parts[str(number)] for number in range(parts["length"])]
        case "tuple":
            return parts["items"]
        case "dict":
            return [[name, parts[str(number)]] for number, name in enumerate(parts["names"])]
        case "Frame" | "Page":  # the first files had only a size and a spacing
            return {"affine": None, "unit": None, "space": 1, "crs": None, "header": []} | parts
        case "Shape":
            return parts | {"viewpoint": None, "boundary": None, "prefers_boundary": False}
        case "Specimens":
            return parts | {"settings": SETTINGS}
        case "ShapePCA" | "ShapeDictionary" | "ShapeClassifier" | "ShapeIndex" as kind:
            learned = {name.removesuffix("_"): value for name, value in parts["learned"]}
            if learned.get("spaces"):  # the projection rule
                learned = dict.fromkeys(RIDGE_FIELDS) | learned
            if learned and kind == "ShapeClassifier":  # these are then found when first needed
                learned |= {"sharpness": None, "limits": None}
            return {"kind": kind, "basis": "wave", **dict(parts["parameters"]), "learned": learned or None}
    return parts
