"""The properties that an SVG element has from its attributes, the style sheets and its own style."""

import re
from contextlib import suppress
from functools import lru_cache
from operator import itemgetter
from xml.etree.ElementTree import Element

import cssselect2
import tinycss2
from tinycss2.color4 import parse_color

Style = dict[str, str]
Colour = tuple[float, ...] | str  # red, green and blue, or what names a gradient, a pattern or a variable

WHITE = (1.0, 1.0, 1.0)
PAINTS = {"fill", "stroke", "color"}
KEYWORDS = {"none", "currentcolor", "context-fill", "context-stroke", "canvastext", "windowtext"}
INHERITED = {
    "fill": "black",
    "fill-opacity": "1",
    "fill-rule": "nonzero",
    "clip-rule": "nonzero",
    "stroke": "none",
    "stroke-opacity": "1",
    "stroke-width": "1",
    "color": "black",
    "visibility": "visible",
}


def own_styles(root: Element) -> dict[Element, Style]:
    """Each element's attributes, overridden by CSS in the order of its cascade. Imports are not followed."""
    matcher = cssselect2.Matcher()
    for sheet in root.iterfind(".//{*}style"):
        for rule in tinycss2.parse_stylesheet(sheet.text or ""):
            if rule.type == "qualified-rule":
                with suppress(cssselect2.SelectorError):  # CSS skips a rule that it cannot understand
                    for selector in cssselect2.compile_selector_list(rule.prelude):
                        if selector.pseudo_element is None:
                            matcher.add_selector(selector, tinycss2.serialize(rule.content))
    styles, ids = {}, {"#" + element.attrib["id"] for element in root.iterfind(".//*[@id]")}
    for wrapper in cssselect2.ElementWrapper.from_xml_root(root).iter_subtree():
        element = wrapper.etree_element
        blocks = [*(match[-1] for match in matcher.match(wrapper)), element.get("style", "")]
        declared = sorted((item for block in blocks for item in _declarations(block)), key=itemgetter(0))
        style = {
            name: value
            for name, text in [*element.items(), *(item[1:] for item in declared)]
            if (value := _understood(name, text.strip(), ids))
        }
        styles[element] = {name: value for name, value in style.items() if value != "inherit"}
    return styles


def paint(style: Style, part: str) -> Colour | None:
    """The colour of the "fill" or the "stroke", or None if that leaves no trace."""
    value = style["color"] if style[part] == "currentcolor" else style[part]
    if (
        value == "none"
        or number(style[f"{part}-opacity"]) <= 0
        or number(style.get(f"{part}-width", "")) == 0
    ):
        return None
    colour = _colour(value) or value
    return None if colour == "transparent" else colour


def _understood(name: str, value: str, ids: set[str]) -> str:
    """The value, or "" for one that CSS ignores, so that an earlier or an inherited one holds."""
    word = value.lower()
    if word in ("inherit", "unset") or (name, word) == ("color", "currentcolor"):
        return "inherit"
    if word == "initial":
        return INHERITED.get(name, "inherit")
    if name.endswith("-rule"):
        return word if word in ("evenodd", "nonzero") else ""
    if name not in PAINTS or word.startswith("var("):
        return value
    if link := re.fullmatch(r"""url\([\s'"]*(.*?)[\s'"]*\)\s*(.*)""", value, re.I | re.S):
        is_missing = link[1].startswith("#") and link[1] not in ids
        return _understood(name, link[2] or "none", ids) if is_missing else value
    word = word.partition(" icc-color(")[0]
    return word if word in KEYWORDS or _colour(word) else ""


@lru_cache(maxsize=256)
def number(value: str) -> float:
    """Without its unit, or NaN."""
    token = tinycss2.parse_one_component_value(value)
    return float(token.value if token.type in ("number", "percentage", "dimension") else "nan")


@lru_cache(maxsize=256)
def _colour(value: str) -> Colour | None:
    if isinstance(colour := parse_color(value), str | None):
        return None
    if not colour.alpha:
        return "transparent"
    if colour.space in ("lab", "lch", "oklab", "oklch"):  # tinycss2 does not take these to RGB
        lightness, a, b = (round(part) for part in colour.to("lab").coordinates)
        return WHITE if lightness >= 100 and a == b == 0 else value
    rgb = colour.to("srgb" if colour.space in ("hsl", "hwb") else colour.space).coordinates
    return tuple(round(255 * min(1, max(0, part))) / 255 for part in rgb)


@lru_cache(maxsize=256)
def _declarations(block: str) -> list[tuple[bool, str, str]]:
    return [
        (item.important, item.lower_name, tinycss2.serialize(item.value).strip())
        for item in tinycss2.parse_blocks_contents(block, skip_comments=True)
        if item.type == "declaration"
    ]
