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
    words = f"UNRELIABLE: {DOUBTS[fit.doubt]}" if fit.doubt else "reliable"
    return f"{words} (confidence {fit.confidence:.0%})"


def facts_of(fit: sw.Registration) -> dict[str, Any]:
    facts = {key: getattr(fit, key) for key in ("overlap", "reliable", "confidence", "doubt")}
    return facts | {"matrix": getattr(fit.transform, "matrix", None)}
