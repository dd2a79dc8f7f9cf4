"""The manual: its examples run, its commands parse, its links lead somewhere, and its reference is current."""

import doctest
import inspect
import re
import runpy
import shlex
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

import shapewave as sw
from shapewave import examples
from shapewave.cli import main
from shapewave.io.formats import READERS, WRITERS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
API = runpy.run_path(str(ROOT / "docs/make_api.py"))
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    return [code for kind, code in FENCED.findall(text_of(page)) if kind == language]


def commands(page):
    lines = [line for code in blocks(page, "sh") for line in code.replace("\\\n", " ").splitlines()]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("shapewave ")]


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each relative link's file and anchor."""
    prose = re.sub(r"`[^`]*`", "", FENCED.sub("", text_of(page)))
    targets = [link.partition("#") for link in re.findall(r"\]\(([^)\s]+)\)", prose) if "://" not in link]
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in targets]


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.relative_to(ROOT).as_posix())


@pytest.fixture(scope="module")
def readers_files(tmp_path_factory):
    """The files that the examples take a reader to have."""
    folder = tmp_path_factory.mktemp("files")
    sw.write(folder / "scan.ply", sw.Shape(examples.torus(1500).points))
    sw.write(folder / "part.stl", sw.reconstruct(examples.torus(1500)))
    knot = sw.Affine.from_parts([[1, 0.3, 0.2], [0, 1.4, 0.3], [0, 0, 1]])(
        examples.knot(4000)
    )  # with no symmetry
    sw.write(folder / "left.ply", knot.select(knot.points[:, 0] < 0.5))
    sw.write(folder / "right.ply", knot)
    sw.write(folder / "liver.nii.gz", sw.Shape.from_mask(examples.gear_mask(size=40)))
    plt.imsave(folder / "leaf.jpg", np.pad(examples.gear_mask(size=80), 10))
    for kind in ("delta", "swing"):
        for seed in range(4):
            place = folder / "leaves" / kind if seed else folder / "new"
            place.mkdir(parents=True, exist_ok=True)
            sw.write(place / f"{kind}{seed}.csv", examples.aircraft(kind, seed, n_points=100))
    shutil.make_archive(folder / "leaves", "zip", folder / "leaves")
    return folder


@each([page for page in PAGES if blocks(page, "python")])
def test_examples_run(page, readers_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(readers_files, tmp_path / "files"))
    plt.switch_backend("agg")
    for number, code in enumerate(blocks(page, "python"), 1):
        exec(compile(code, f"{page.name}, example {number}", "exec"), {"__name__": "__main__"})
    plt.close("all")


@each([page for page in PAGES if commands(page)])
def test_commands_parse(page):
    for verb, *arguments in commands(page):
        if {verb, *arguments}.isdisjoint({"--help", "--version"}):
            main.commands[verb].make_context(verb, arguments)


@each([page for page in PAGES if links(page)])
def test_links_resolve(page):
    for path, anchor in links(page):
        assert path.exists()
        assert not anchor or anchor in anchors(path)


def test_every_page_and_picture_is_linked():
    linked = {path for page in PAGES for path, _ in links(page) if path != page}
    assert {*PAGES[1:], *(ROOT / "docs/images").glob("*.png")} <= linked


def test_every_option_and_format_is_documented():
    words = set(re.findall(r"[-\w]+", text_of(ROOT / "docs/command.md")))
    options = [option for verb in main.commands.values() for option in verb.params]
    assert [o.opts for o in options if o.opts[0].startswith("-") and words.isdisjoint(o.opts)] == []
    assert {*READERS, *WRITERS} <= set(text_of(ROOT / "docs/formats.md").split())


def test_the_api_reference_is_current():
    assert text_of(ROOT / "docs/api.md") == API["page"](), "run python docs/make_api.py"


@pytest.mark.parametrize("name", API["public_names"]())
def test_a_docstring_describes_each_argument_and_its_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    item, runner = API["public_names"]()[name], doctest.DocTestRunner()
    assert "\nExamples\n" in inspect.getdoc(item)
    if inspect.isfunction(item) or "\nParameters\n" in inspect.getdoc(item):
        described = re.findall(
            r"\w+", " ".join(re.findall(r"^(\w[\w, ]*)(?: :|$)", inspect.getdoc(item), re.M))
        )
        assert {key for key in inspect.signature(item).parameters if key[0] != "_"} <= set(described)
    for test in doctest.DocTestFinder().find(item, name, globs={}):
        assert runner.run(test).failed == 0
