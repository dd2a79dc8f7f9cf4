"""What every picture shares."""

from typing import BinaryIO

from matplotlib.figure import Figure

INK = "#1b2a41"
ACCENT = "#d1495b"


def new_figure(width: float, height: float) -> Figure:
    """A figure of this size in inches."""
    return Figure(figsize=(width, height), dpi=110, layout="constrained")


def save_png(file: BinaryIO, figure: Figure) -> None:
    figure.savefig(file, format="png", bbox_inches="tight", pil_kwargs={"optimize": True})
