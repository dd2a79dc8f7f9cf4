"""Which of some column names stand for coordinates, normals and colours."""

import re
from collections import defaultdict
from collections.abc import Iterable

from shapewave.errors import InputError

AXES = ("x", "y", "z")
NORMALS = ("nx", "ny", "nz")
COLORS = ("red", "green", "blue")

_UNIT = r"(px|pixels?|[nuµμmck]?m|ft|deg|degrees)"
_PLACE = rf"(pos|position|coord(inate)?s?|points?|vertex|axis|location|cent(er|re|roid)|c|utm|gps|{_UNIT})*"
_NO_PLACE = r"^[dnv]$|^norm|normal|err|sigma|sd|std|vel|grad|force|size|scale"
# The words for x, y and z, and the best rank that they can have.
_SYSTEMS = {
    "axes": (("x", "y", "z"), 0),
    "map": (("easting|east|rechtswert", "northing|north|hochwert"), 1),
    "globe": (("longitude|long|lon|lng", "latitude|lat"), 1),
    "survey": (("(^|(?<=utm))e$", "(^|(?<=utm))n$"), 2),
    "image": (("column|col", "row", "plane"), 3),
}
_HEIGHTS = ("z", "elevation|elev|ele|altitude|alt")
# Beside plain x and y, a height is as likely an object's size.
_MAP_HEIGHTS = (
    "(ortho.*|ellip.*)?(heights?|hgt|ht|h)|höhe|level|rl|up|u",
    "(?!.*(err|sd|std|rms|sigma|acc))(ground)?(height|elev|altitude|level|zvalue).*",
)
_SPELLINGS = {
    **{f"n{axis}": rf"n(?:orm|ormals?)?{axis}|{axis}normal|normals{i}" for i, axis in enumerate(AXES)},
    **{color: rf"(?:diffuse|colou?r)?(?:{color}|{color[0]})" for color in COLORS},
}


def find_roles(names: Iterable[str]) -> dict[str, str]:
    """The names that stand for x and y, and for z, a whole normal and a whole colour. Without x and y, none."""
    words = [(name, re.sub(rf"[\W_]{_UNIT}[\W_]*$|[\W_]", "", _unbracketed(name))) for name in names]
    system, found = _coordinates(words)
    if not found:
        return {}

    def spelled(pattern: str) -> list[str]:
        return [name for name, word in words if re.fullmatch(pattern, word)]

    for height in _HEIGHTS + (() if system in ("axes", "image") else _MAP_HEIGHTS):
        found["z"] = found.get("z") or spelled(rf"{_PLACE}({height}){_PLACE}")
    for group in (NORMALS[: 3 if found["z"] else 2], COLORS):
        members = {role: spelled(_SPELLINGS[role]) for role in group}
        if all(members.values()):
            found |= {role: [role] if role in names else names for role, names in members.items()}
    return {role: _only(role, found[role]) for role in AXES + NORMALS + COLORS if found.get(role)}


def _coordinates(words: list[tuple[str, str]]) -> tuple[str, dict[str, list[str]]]:
    """The plainest set of names that differ only in their axis, as `centroid_x` and `centroid_y` do."""
    sets = defaultdict[tuple[str, str], dict[str, list[str]]](dict)
    for name, word in words:
        if numbered := re.fullmatch(r"(points|axis|\D*centroid\D*)(\d)", word):
            stem, number = numbered[1], int(numbered[2])
            numbers = [n for n in range(10) if any(other == f"{stem}{n}" for _, other in words)]
            # napari and scikit-image count an array's axes from 0, so x is last. ParaView and MATLAB have it first.
            place = numbers[:: -1 if stem != "points" and 0 in numbers else 1].index(number)
            word = stem + "xyz?"[min(place, 3)]
        for system, (spellings, _) in _SYSTEMS.items():
            for axis, spelling in zip(AXES, spellings, strict=False):
                for match in re.finditer(spelling, word):
                    rest = word[: match.start()] + word[match.end() :]
                    sets[system, rest].setdefault(axis, []).append(name)
    ranked = sorted(
        (max(_rank(rest), _SYSTEMS[system][1]), axes["x"], system, rest)
        for (system, rest), axes in sets.items()
        if "x" in axes and "y" in axes and not re.search(_NO_PLACE, rest)
    )
    if len(ranked) > 1 and ranked[0][0] == ranked[1][0]:
        raise InputError(
            f"there are several x and y columns, such as {ranked[0][1][0]!r} and {ranked[1][1][0]!r}; "
            "name the coordinates x and y, with a point a row and a 'specimen' column for several shapes"
        )
    return (ranked[0][2], sets[ranked[0][2:]]) if ranked else ("", {})


def _rank(rest: str) -> int:
    """By what a name says besides its axis: nothing, only that it is a position, that and more, or something else."""
    patterns = ("$", rf"{_PLACE}$", ".*(cent(er|re|roid)|position|location|coord)", "")
    return next(rank for rank, pattern in enumerate(patterns) if re.match(pattern, rest))


def _unbracketed(name: str) -> str:
    """Surveyors' x is often north, and `X (North)` says so."""
    return re.sub(r"^[xy][\W_]+(?=north|east)|\(.*?\)|\[.*?\]", "", name[:100].lower()).strip()


def _only(role: str, names: list[str]) -> str:
    first, *others = [name for name in names if _unbracketed(name) == role] or names
    if others:
        raise InputError(f"two columns, {first!r} and {others[0]!r}, could both be {role}; rename one")
    return first
