"""How `register` and `compare --align` report a fit."""

from typing import Any

import shapewave as sw

UNRELIABLE = 3  # exit status
DOUBTS = {
    "slide": "it can slide",
    "spin": "it can spin",
    "rival": "another pose fits as well",
    "weak": "too little fits",
}


def verdict(fit: sw.Registration) -> str:
    """With the scale, if one was fitted, since that can hide a part's wrong size."""
    words = f"UNRELIABLE: {DOUBTS[fit.doubt]}" if fit.doubt else "reliable"
    words += f" (confidence {fit.confidence:.0%})"
    scales = dict.fromkeys(f"{scale:.6g}" for scale in _scales(fit) or [1])
    return words if list(scales) == ["1"] else f"{words}, scale {' by '.join(scales)}"


def facts_of(fit: sw.Registration) -> dict[str, Any]:
    facts = {key: getattr(fit, key) for key in ("overlap", "reliable", "confidence", "doubt")}
    return facts | {"matrix": getattr(fit.transform, "matrix", None), "scales": _scales(fit)}


def _scales(fit: sw.Registration) -> list[float] | None:
    """The principal stretches, largest first. A warp has none."""
    import numpy as np

    if not isinstance(fit.transform, sw.Affine):
        return None
    return [float(scale) for scale in np.linalg.svdvals(fit.transform.linear)]
