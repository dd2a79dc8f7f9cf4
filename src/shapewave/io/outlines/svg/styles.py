"""The properties that an SVG element has from its attributes, the style sheets and its own style."""

from contextlib import suppress
from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import Element

import cssselect2
import tinycss2
from tinycss2.color3 import parse_color

Style = dict[str, str]
Colour = tuple[float, ...] | str  # red, green and blue, or the name of a gradient or a pattern

WHITE = (1.0, 1.0, 1.0)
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
    styles = {}
    for wrapper in cssselect2.ElementWrapper.from_xml_root(root).iter_subtree():
        element = wrapper.etree_element
        blocks = [*(match[-1] for match in matcher.match(wrapper)), element.get("style", "")]
        declared = sorted(
            (item for block in blocks for item in _declarations(block)), key=lambda item: item[0]
        )
        style = element.attrib | {name: value for _, name, value in declared}
        styles[element] = {name: value.strip() for name, value in style.items() if value != "inherit"}
    return styles


def inheriting(parent: Style, own: Style) -> Style:
    return {name: parent[name] for name in INHERITED} | own


def paint(style: Style, part: str) -> Colour | None:
    """The colour of the "fill" or the "stroke", or None if that leaves no trace."""
    value = style["color"] if style[part].lower() == "currentcolor" else style[part]
    if value.lower() == "none" or is_zero(style[f"{part}-opacity"]):
        return None
    return None if part == "stroke" and is_zero(style["stroke-width"]) else _colour(value)


@lru_cache(maxsize=256)
def is_zero(value: str) -> bool:
    return getattr(tinycss2.parse_one_component_value(value), "value", None) == 0


@lru_cache(maxsize=256)
def _colour(value: str) -> Colour | None:
    rgba: Any = parse_color(value)
    if not isinstance(rgba, tuple):
        return value
    return tuple(rgba[:3]) if rgba[3] else None


@lru_cache(maxsize=256)
def _declarations(block: str) -> list[tuple[bool, str, str]]:
    return [
        (item.important, item.lower_name, tinycss2.serialize(item.value).strip())
        for item in tinycss2.parse_blocks_contents(block, skip_comments=True)
        if item.type == "declaration"
    ]
