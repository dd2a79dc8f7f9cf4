"""Curves in each format, and files that are written whole or not at all."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest

import shapewave as sw
from shapewave import examples
from shapewave.io.atomic import replacing
from shapewave.io.scans.ply_elements import read_elements

VERTICES = np.array([[0.0, 0], [4, 0], [4, 2], [5, 1], [6, 4]])


def ring_and_arc(**changes):
    fields = {"vertices": VERTICES, "support": np.ones(5), "offsets": np.array([0, 3, 5]), "n_rings": 1}
    return sw.Curves(**fields | changes)


def drawn(path):
    root = ElementTree.parse(path).getroot()
    paths = root.findall(".//{*}path")
    pairs = re.findall(r"(\S+),(\S+)", " ".join(element.get("d") for element in paths))
    return root, paths, np.array(pairs, dtype=float)


def test_svg_is_in_the_pixels_of_its_frame(tmp_path):
    sw.write(tmp_path / "a.svg", ring_and_arc(frame=sw.Frame((20, 10), (0.5, 2.0))))
    root, (ring, arc), places = drawn(tmp_path / "a.svg")
    assert (root.get("width"), root.get("height"), root.get("viewBox")) == ("20", "10", "0 0 20 10")
    assert places.tolist() == [[0, 10], [8, 10], [8, 9], [10, 9.5], [12, 8]]
    assert (ring.get("fill-rule"), ring.get("d")[-1], arc.get("fill")) == ("evenodd", "Z", "none")


def test_svg_of_map_coordinates_is_upright_and_can_be_put_back(tmp_path):
    vertices = VERTICES / 7 + [5e5, 4.5e6]
    sw.write(tmp_path / "a.svg", ring_and_arc(vertices=vertices))
    root, _, places = drawn(tmp_path / "a.svg")
    left, across, top, down = map(float, re.findall(r"\d[\d.]+", root.find("{*}desc").text))
    assert np.abs([left, top] + places / [across, -down] - vertices).max() < 1e-8


def test_a_name_stays_text_in_svg(tmp_path):
    sw.write(tmp_path / "a.svg", examples.circle(9).replace(name='<b a="1">&'))
    root, _, _ = drawn(tmp_path / "a.svg")
    assert (root.find("{*}title").text, len(root.findall(".//{*}circle"))) == ('<b a="1">&', 9)


def test_curves_keep_their_connections_in_csv_and_ply(tmp_path):
    sw.write(tmp_path / "a.csv", ring_and_arc())
    columns = sw.read(tmp_path / "a.csv").attributes
    assert (columns["curve"].tolist(), columns["closed"].tolist()) == ([0, 0, 0, 1, 1], [1, 1, 1, 0, 0])
    sw.write(tmp_path / "a.ply", ring_and_arc())
    edges = read_elements((tmp_path / "a.ply").read_bytes())["edge"]
    assert (edges["vertex1"].tolist(), edges["vertex2"].tolist()) == ([0, 1, 2, 3], [1, 2, 0, 4])


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_an_interrupted_write_keeps_the_earlier_file(tmp_path, failure):
    path = tmp_path / "a.csv"
    path.write_text("earlier")

    def write_half():
        with replacing(path) as file:
            file.write(b"half")
            raise failure

    with pytest.raises(type(failure)):
        write_half()
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "earlier")


@pytest.mark.parametrize("name", ["a.ply", "a.npz"])
def test_a_copy_of_a_reconstruction_keeps_its_support(tmp_path, name):
    faces, support = [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]], [0, 0.25, 0.5, 1]
    sw.write(tmp_path / name, sw.Mesh(np.eye(4, 3, -1), faces, support=support, uncertainty=[0.5] * 4))
    sw.write(tmp_path / name, sw.read(tmp_path / name).boundary)
    attributes = sw.read(tmp_path / name).boundary.attributes
    assert (list(attributes), sorted(attributes["support"])) == (["support", "uncertainty"], support)


def test_an_attribute_named_like_normals_is_kept(tmp_path):
    sw.write(tmp_path / "a.npz", sw.Shape(VERTICES, attributes={"n": range(5)}))
    assert sw.read(tmp_path / "a.npz").attributes["n"].tolist() == list(range(5))
