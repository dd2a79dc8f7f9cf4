"""What every picture shares: colours, text and axes."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.typing import ColorType

from shapewave.errors import InputError

INK = "#1b2a41"
ACCENT = "#d1495b"
BLUE = "#2e86ab"
STONE = "#a9c3dc"  # a surface, before it is shaded
PALETTE = (
    BLUE, ACCENT, "#edae49", "#55a868", "#8d6cab", "#e07b39", "#4cc3c7", "#d98cb8", "#8c6d4f", "#7f8c99",
)  # fmt: skip
MOST_IN_LEGEND = 12


def new_figure(width: float, height: float) -> Figure:
    """A figure of this size in inches."""
    return Figure(figsize=(width, height), dpi=110, layout="constrained")


def palette(count: int) -> list[ColorType]:
    if count <= len(PALETTE):
        return list(PALETTE[:count])
    return [colormaps["turbo"](0.05 + 0.9 * k / (count - 1)) for k in range(count)]


def colors_by_label(labels: Iterable[object], count: int) -> tuple[list[ColorType], dict[str, ColorType]]:
    """A colour for each of `count` shapes, and the legend."""
    names = [str(label) for label in labels]
    if len(names) != count:
        raise InputError(f"there are {len(names)} labels for {count} shapes")
    legend = dict(zip(dict.fromkeys(names), palette(len(set(names))), strict=True))
    return [legend[name] for name in names], legend


def printable(name: object) -> str:
    """A file's name can hold undecoded bytes and control characters, which no font or SVG file takes."""
    return "".join(c if c.isprintable() or c == "\n" else "\ufffd" for c in str(name))


def add_legend(ax: Axes, colors: Mapping[str, ColorType]) -> None:
    if not 1 < len(colors) <= MOST_IN_LEGEND:
        return
    marks = [Line2D([], [], color=color, marker="o", linestyle="") for color in colors.values()]
    # The names go in afterwards, or matplotlib would drop those that start with an underscore.
    legend = ax.legend(
        marks, ["name"] * len(marks), loc="upper left", bbox_to_anchor=(1, 1), frameon=False, handletextpad=0
    )
    for text, name in zip(legend.get_texts(), colors, strict=True):
        text.set(text=printable(name), parse_math=False, fontsize="small")


def to_scale(ax: Axes) -> None:
    """Equal units on both axes, with map coordinates written out in full."""
    ax.set_aspect("equal")
    ax.locator_params(nbins=4)
    with suppress(AttributeError):  # the caller has chosen another formatter
        ax.ticklabel_format(useOffset=False, scilimits=(-5, 9))


def need_flat(ax: Axes, what: str) -> None:
    if ax.name == "3d":
        raise InputError(f"{what} is drawn on an ordinary axis, not on a 3D one")
