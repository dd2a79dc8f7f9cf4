from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from damage import assert_survives_damage
from outlines import assert_outlines, disc, read_finite
from shapely import Polygon, affinity, box

import shapewave as sw
from shapewave import examples

NAMESPACES = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
SQUARE, HOLED = box(10, 10, 50, 50), box(10, 10, 50, 50) - box(20, 20, 40, 40)
OUTER, INNER, INNER_BACKWARDS = "M10 10h40v40h-40z", "M20 20h20v20h-20z", "M20 20v20h20v-20z"
PATH = f'<path d="{OUTER}"/>'
STROKED = 'fill="none" stroke="red"'
STRAY = '<circle cx="80" cy="80" r="9" {}/>'

# Each drawing, and its region as the page has it, with y down.
DRAWINGS = {
    "rect": ('<rect x="10%" y="10" width="30pt" height="40"/>', SQUARE),
    "rounded": ('<rect x="10" y="10" width="40" height="40" rx="10"/>', box(20, 20, 40, 40).buffer(10)),
    "polygon": ('<polygon points="10,10 60,10 10,30"/>', Polygon([(10, 10), (60, 10), (10, 30)])),
    "filled polyline": ('<polyline points="10,10 50,10 50,50 10,50"/>', SQUARE),
    "arc": ('<path d="M10 40a20 20 0 0140 0z"/>', disc(30, 40, 20) & box(0, 0, 99, 40)),
    "arc of no radius": ('<path d="M10 10A0 0 0 0 0 50 10V50H10z"/>', SQUARE),
    "quadratic": (
        '<path d="M10 50Q30 -30 50 50"/>',
        Polygon([(30 + t, 10 + t * t / 10) for t in np.linspace(-20, 20, 200)]),
    ),
    "sheared ellipse": (
        '<g transform="translate(40 30)"><ellipse rx="20" ry="10" transform="skewX(30) rotate(20)"/></g>',
        affinity.translate(
            affinity.skew(affinity.rotate(affinity.scale(disc(0, 0, 10), 2), 20), 30, origin=(0, 0)), 40, 30
        ),
    ),
    "origin": (f'<g transform="rotate(180)" transform-origin="center">{PATH}</g>', box(50, 50, 90, 90)),
    "even-odd": (f'<path fill-rule="evenodd" d="{OUTER}{INNER}"/>', HOLED),
    "nonzero, same way": (f'<path d="{OUTER}{INNER}"/>', SQUARE),
    "nonzero, other way": (f'<path d="{OUTER}{INNER_BACKWARDS}"/>', HOLED),
    "overlap": (PATH + '<circle cx="50" cy="50" r="15"/>' + f'<path d="{INNER}"/>', SQUARE | disc(50, 50, 15)),
    "white on top": (PATH + f'<path fill="#fff" d="{INNER}"/>', HOLED),
    "white with a stroke": (PATH + f'<path fill="#fff" stroke="#000" d="{INNER}"/>', HOLED),
    "white with a white stroke": (PATH + f'<path fill="#fff" stroke="white" d="{INNER}"/>', HOLED),
    "line art under ink": (f'<path fill="#fff" stroke="#000" d="{OUTER}"/><path d="M10 10h40v30h-40z"/>', SQUARE),
    "line art beside ink": (
        PATH + '<path fill="#fff" stroke="#000" d="M45 20h30v10h-30z"/>', SQUARE | box(45, 20, 75, 30)
    ),
    "empty rule": (f'<g fill-rule="evenodd"><path fill-rule="" d="{OUTER}{INNER}"/></g>', HOLED),
    "white icon": (f'<g fill="white">{PATH}</g>', SQUARE),
    "strokes": (f'<g {STROKED}>{PATH}{PATH}<path d="{INNER}"/></g>', HOLED),
    "line art": (f'<g fill="white" stroke="black">{PATH}<path d="{INNER}"/></g>', HOLED),
    "pieces": (f'<path {STROKED} d="M10 10H50V50M10 50H50.0001M10 10V50M10 10H50"/>', SQUARE),
    "plate": (f'<g {STROKED}><rect width="100" height="100"/>{PATH}</g>', box(0, 0, 100, 100) - SQUARE),
    "background": (f'<rect width="100%" height="100%"/><g fill="white">{PATH}</g>', SQUARE),
    "use": (
        f'<defs><path id="a" d="{INNER}"/></defs><use xlink:href="#a" x="30" transform="scale(1 2)"/>',
        box(50, 40, 70, 80),
    ),
    "symbol": (
        '<symbol id="a" viewBox="0 0 2 2"><rect width="2" height="2"/></symbol>'
        '<use href="#a" x="10" y="10" width="40" height="40"/>',
        SQUARE,
    ),
    "nested": ('<svg x="10" y="10" width="40" height="40"><rect width="100%" height="100%"/></svg>', SQUARE),
    "clipped": (f'<clipPath id="c">{PATH}</clipPath><circle r="40" clip-path="url(#c)"/>', SQUARE & disc(0, 0, 40)),
    "switch": (f'<switch><foreignObject requiredExtensions="x"/>{PATH}{STRAY.format("")}</switch>', SQUARE),
    "titled switch": (f'<switch><title>a</title><desc/><metadata/>{PATH}{STRAY.format("")}</switch>', SQUARE),
    "hidden": (
        PATH
        + "".join(map(STRAY.format, ['display="none"', 'style="opacity:0"', 'fill="none"', 'visibility="hidden"']))
        + "".join(f"<{tag}>{STRAY.format('')}</{tag}>" for tag in ("defs", "marker", "mask", "pattern", "symbol"))
        + STRAY.format('class="a" style="fill:red"')
        + "<style>svg > .a { fill: none !important }</style>",
        SQUARE,
    ),
}  # fmt: skip


@pytest.fixture
def drawing(tmp_path):
    def write(body, page='viewBox="0 0 100 100"', prologue=""):
        (tmp_path / "a.SVG").write_text(f"{prologue}<svg {NAMESPACES} {page}>{body}</svg>")
        return tmp_path / "a.SVG"

    return write


@pytest.mark.parametrize(("body", "region"), DRAWINGS.values(), ids=DRAWINGS)
def test_a_drawing_is_read_upright_as_it_is_shown(drawing, body, region):
    assert_outlines(sw.read(drawing(body)), affinity.scale(region, 1, -1, origin=(0, 50)))


WHITES = [
    *(
        "rgb(255 255 255)",
        "RGB(100% 100% 100% / 1)",
        "rgb(300,300,300)",
        "#ffff",
        "#FFFFFFFF",
        "hsl(0deg 0% 100%)",
    ),
    *("hwb(0 100% 0%)", "lab(100 0 0)", "oklch(100% 0 0)", "color(display-p3 1 1 1)", "url(#lost) white"),
    "#fff icc-color(a, 0, 0)",
]
IGNORED = ["", " ", "null", "undefined", "#12", "rgb(1,2)", "INHERIT", "unset"]


@pytest.mark.parametrize(
    "paint",
    [
        *(f'fill="{value}"' for value in WHITES + IGNORED),
        *(f'stroke="{value}" style="fill:{value}"' for value in IGNORED),
        'color="null" fill="currentColor"',
    ],
)
def test_white_is_a_hole_however_it_is_spelled_or_inherited(drawing, paint):
    outer = "red" if any(white in paint for white in WHITES) else "white"
    body = f'{PATH}<g fill="{outer}" color="white"><path {paint} d="{INNER}"/></g>'
    assert_outlines(sw.read(drawing(body)), affinity.translate(HOLED, 0, 40))


@pytest.mark.parametrize(
    ("paint", "shown"),
    [
        ('fill=""', True),
        ('fill="red" style="fill:none; fill:null"', False),
        ('fill="none" stroke="null"', False),
        ('fill="rgb(0 0 0 / 0%)"', False),
        ('fill="#0000"', False),
        ('fill="url(#lost)"', False),
        ("""fill="url('#g') none" """, True),
        ('fill="var(--ink)"', True),
        ('fill="none" style="fill:initial"', True),
    ],
)
def test_what_leaves_a_trace(drawing, paint, shown):
    shape = sw.read(drawing(f'<linearGradient id="g"/>{PATH}{STRAY.format(paint)}'))
    assert shape.boundary.n_rings == 1 + shown


@pytest.mark.parametrize(
    ("smooth", "spelled_out"),
    [
        ("Q30 10 50 50S70 90 90 50", "Q30 10 50 50C50 50 70 90 90 50"),
        ("q1e1-4e1 20 0t20 0s20 40 40 0", "Q20 10 30 50Q40 90 50 50C50 50 70 90 90 50"),
        ("C20 10 40 10 50 50T90 60", "C20 10 40 10 50 50L90 60"),
        ("C15 10 25 10 30 50S45 10 50 50T90 60", "C15 10 25 10 30 50C35 90 45 10 50 50L90 60"),
    ],
)
def test_only_a_curve_of_the_same_kind_is_reflected(drawing, smooth, spelled_out):
    first, second = (sw.read(drawing(f'<path d="M10 50{data}V95H10z"/>')) for data in (smooth, spelled_out))
    assert sw.compare(first.boundary, second).hausdorff < 1e-6


def test_white_space_in_a_view_box(drawing):
    assert_outlines(sw.read(drawing(PATH, 'viewBox=" 0, 0\n100 100 "')), box(10, 50, 50, 90))


def test_a_drawing_with_no_size_can_have_a_background(drawing):
    shape = sw.read(drawing(DRAWINGS["background"][0], page=""))
    assert np.allclose(np.ptp(shape.points, axis=0), 40)


def test_open_strokes_are_bare_points(drawing):
    shape = sw.read(drawing('<line x1="10" y1="10" x2="90" y2="30" stroke="red"/>'))
    assert shape.normals is None
    assert len(shape) > 100
    assert np.allclose(shape.points[:, 1], 92.5 - shape.points[:, 0] / 4)


@pytest.mark.parametrize(
    "page",
    [
        'width="210mm" height="297mm" viewBox="-5 3 70 60"',
        'width="300" height="100" viewBox="0 0 60 60" preserveAspectRatio="none"',
        'width="100%" viewBox="5,5,60.5,60.5"',
        'width="2in" height="90.5"',
        "",
    ],
)
def test_a_result_lies_over_its_source(drawing, tmp_path, page):
    source = drawing('<polygon points="10,10 50,10 10,30"/>', page)
    shape = sw.read(source)
    sw.write(tmp_path / "a2.svg", shape)
    assert sw.compare(sw.read(tmp_path / "a2.svg").boundary, shape).hausdorff < 1e-6
    sw.write(tmp_path / "b.svg", shape.replace(boundary=None))
    root = ElementTree.parse(tmp_path / "b.svg").getroot()
    assert root.attrib == ElementTree.parse(source).getroot().attrib
    dots = [(float(dot.get("cx")), float(dot.get("cy"))) for dot in root.iterfind(".//{*}circle")]
    assert (
        shapely.distance(shapely.points(dots), Polygon([(10, 10), (50, 10), (10, 30)]).boundary).max() < 1e-6
    )
    width, height = np.ptp(shape.points, axis=0)
    assert width / height == pytest.approx(6 if "none" in page else 2, rel=0.02)


@pytest.mark.parametrize("frame", [None, sw.Frame((20, 10), (0.5, 2.0))])
def test_our_own_drawings_read_back_to_the_data(tmp_path, frame):
    offset = [3, 4] if frame else [5e5, 4.5e6]
    circle = examples.circle(40)
    circle = circle.replace(points=circle.points + offset, frame=frame, name="<a \"b\" 'c'>&")
    sw.write(tmp_path / "a.svg", circle)
    assert ElementTree.parse(tmp_path / "a.svg").findtext("{*}title") == circle.name
    back = sw.read(tmp_path / "a.svg")
    assert np.abs(back.points - circle.points).max() < 1e-8
    assert np.allclose(back.normals, circle.normals)
    assert (back.frame and back.frame.spacing) == (frame and frame.spacing)

    ring = sw.Curves(
        vertices=circle.points, support=np.ones(40), offsets=np.array([0, 40]), n_rings=1, frame=frame
    )
    sw.write(tmp_path / "a.svg", ring)
    assert_outlines(sw.read(tmp_path / "a.svg"), Polygon(circle.points), 1e-8)


def test_a_circle_added_to_our_own_drawing_is_no_point(tmp_path):
    def with_circle(item):
        sw.write(path := tmp_path / "a.svg", item)
        path.write_text(
            path.read_text().replace("</g>", '<circle cx="416" cy="416" r="200" fill="#fff"/></g>')
        )
        return sw.read(path)

    square = box(-2, -2, 2, 2)
    assert_outlines(with_circle(sw.Curves.from_rings([square.exterior.coords])), square - disc(0, 0, 1))
    with pytest.warns(sw.RepairWarning, match="left out 1 shapes"):
        back = with_circle(dots := examples.circle(40))
    assert np.allclose([back.points, back.normals], [dots.points, dots.normals])


def test_other_files_are_not_opened(drawing, tmp_path):
    (tmp_path / "b.svg").write_text(STRAY.format(f'id="a" {NAMESPACES}'))
    (tmp_path / "b.css").write_text("path { display: none }")
    body = f'<style>@import "{tmp_path}/b.css";</style><use href="{tmp_path}/b.svg#a"/>{PATH}'
    with pytest.warns(sw.RepairWarning, match="left out 1 links"):
        assert_outlines(sw.read(drawing(body)), box(10, 50, 50, 90))
    with pytest.raises(sw.InputError, match="undefined entity"):
        sw.read(drawing("&b;", prologue=f'<!DOCTYPE svg [<!ENTITY b SYSTEM "{tmp_path}/b.svg">]>'))


def test_entities_are_expanded_within_bounds(drawing):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    prologue = f'<!DOCTYPE svg [<!ENTITY e0 "{OUTER * 9}">{entities}]>'
    assert_outlines(sw.read(drawing('<path d="&e0;"/>', prologue=prologue)), box(10, 50, 50, 90))
    with pytest.raises(sw.InputError, match="amplification"):
        sw.read(drawing("&e10;", prologue=prologue))


DOUBLING = "".join(f'<g id="a{n + 1}"><use href="#a{n}"/><use href="#a{n}"/></g>' for n in range(40))
SCRIBBLE = " ".join(map(str, np.random.default_rng(0).uniform(0, 100, 6000)))
REFUSED = {
    "limit of 500,000 elements": f'<g id="a0">{PATH}</g>{DOUBLING}',
    "refers to itself": '<g id="a"><use href="#a"/></g>',
    "crosses itself": f'<polygon points="{SCRIBBLE}"/>',
    "convert its text to paths": "<text>leaf</text>",
    "shows no outlines": STRAY.format('fill="none"'),
    "broken near .*NaN": '<path d="M10 10H50V50 NaN 3z"/>',
    "not finite": '<circle r="1e999"/>',
    "masks": STRAY.format('mask="url(#m)"'),
    "not a whole SVG": "<g>",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_its_cause(drawing, cause):
    with pytest.raises(sw.InputError, match=cause):
        sw.read(drawing(REFUSED[cause]))


@pytest.mark.parametrize("name", ["arc", "sheared ellipse", "symbol", "clipped", "pieces", "hidden"])
def test_damage_gives_only_input_errors(drawing, name):
    assert_survives_damage(
        drawing(DRAWINGS[name][0]), alphabets=[b"0123456789 -.e%,zMAcq()#:\xff"], read=read_finite, trials=36
    )
