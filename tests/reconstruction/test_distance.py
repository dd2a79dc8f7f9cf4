import numpy as np
import pytest
import shapely
import trimesh
from click.testing import CliRunner
from oracles import ball, torus

import shapewave as sw
from shapewave import examples
from shapewave.cli import main


def as_mesh(solid):
    vertices = np.array(solid.vertices)
    return sw.Mesh(
        vertices=vertices, faces=np.array(solid.faces), support=np.ones(len(vertices)), closed=True
    )


@pytest.mark.parametrize("reach", [1.5, 1000])
def test_distance_to_a_torus_at_any_range(reach):
    x = np.random.default_rng(0).uniform(-reach, reach, (20000, 3))
    field = sw.SignedDistance(torus(20000))
    distance, gradient, closest = field.measure(x)
    np.testing.assert_allclose(distance, np.hypot(np.hypot(*x.T[:2]) - 1, x[:, 2]) - 0.35, atol=4e-3)
    np.testing.assert_allclose(closest + distance[:, None] * gradient, x, atol=1e-9)
    np.testing.assert_allclose(field(closest), 0, atol=1e-12)
    np.testing.assert_allclose(np.linalg.norm(field.gradient(closest), axis=1), 1)
    np.testing.assert_allclose((field(x + 1e-6 * gradient) - distance)[distance > 0.01] / 1e-6, 1, atol=0.05)


def test_curves_agree_with_shapely():
    field = sw.SignedDistance(examples.fish())
    polygon, x = shapely.geometry.shape(field.boundary), np.random.default_rng(0).uniform(-2, 2, (2000, 2))
    inside = shapely.contains_xy(polygon, *x.T)
    expected = shapely.distance(polygon.boundary, shapely.points(x)) * np.where(inside, -1, 1)
    np.testing.assert_allclose(field(x), expected, atol=1e-12)
    np.testing.assert_array_equal(field.contains(x), inside)


def test_queries_on_a_box_and_lined_up_with_its_edges():
    axis = np.arange(-2, 2.1, 0.25)
    excess = np.abs(np.stack(np.meshgrid(axis, axis, axis, indexing="ij"), axis=-1)) - 1
    expected = np.linalg.norm(np.maximum(excess, 0), axis=-1) + np.minimum(excess.max(axis=-1), 0)
    box = trimesh.creation.box([2, 2, 2])
    exact = sw.SignedDistance(as_mesh(box)).grid(axis, axis, axis)
    np.testing.assert_allclose(exact, expected, atol=1e-14)
    assert not exact[expected == 0].any()
    sampled = sw.SignedDistance(sw.Shape.from_mesh(box.vertices, box.faces, n_points=20000)).grid(
        axis, axis, axis
    )
    np.testing.assert_allclose(sampled, expected, atol=0.04)


@pytest.mark.parametrize("seed", range(5))
def test_signs_are_right_around_spikes_and_saddles(seed):
    rng = np.random.default_rng(seed)
    solid = trimesh.creation.icosphere(1)
    solid.vertices *= rng.uniform(0.1, 3, (len(solid.vertices), 1))
    x = (solid.vertices + 0.1 * rng.normal(size=(50, len(solid.vertices), 3))).reshape(-1, 3)
    weights = np.einsum(
        "fij,qj->qfi", np.linalg.inv(solid.triangles.mT), x
    )  # the solid is a fan of tetrahedra
    inside = ((weights >= 0).all(axis=2) & (weights.sum(axis=2) <= 1)).any(axis=1)
    distance = sw.signed_distance(as_mesh(solid), x)
    np.testing.assert_array_equal(distance < 0, inside)
    np.testing.assert_allclose(
        np.abs(distance), trimesh.proximity.closest_point_naive(solid, x)[1], atol=1e-9
    )


def test_an_open_shape_says_how_much_was_invented():
    half = ball(400, 2).select(np.arange(200))
    with pytest.warns(sw.RepairWarning, match="invented"):
        assert sw.signed_distance(half, [0, 0.7]) == pytest.approx(-0.3, abs=1e-3)
    assert sw.SignedDistance(sw.reconstruct(half)).invented == pytest.approx(2 / (2 + np.pi), abs=0.02)


def test_the_command_measures_points_and_grids(tmp_path):
    source, probes = tmp_path / "ball.csv", tmp_path / "probes.csv"
    sw.write(source, ball(300, 2))
    probes.write_text("x,y\n0,0.5\n,\n3,nan\n-3,0\n")

    def run(*arguments):
        return CliRunner().invoke(main, ["distance", str(source), *map(str, arguments)]).exit_code

    assert run("--at", probes, "-o", tmp_path / "out.csv") == 0
    table = np.genfromtxt(tmp_path / "out.csv", delimiter=",", names=True)
    np.testing.assert_allclose(table["distance"], [-0.5, np.nan, 2], atol=1e-3)
    np.testing.assert_allclose(table["closest_x"], [0, np.nan, -1], atol=1e-2)
    assert run("--cells", 30, "-o", tmp_path / "out.npz") == 0
    with np.load(tmp_path / "out.npz") as grid:
        np.testing.assert_allclose(grid["values"], np.hypot(grid["x"][:, None], grid["y"]) - 1, atol=1e-3)
    assert run("--cells", 30, "-o", tmp_path / "out.png") == 0
    assert run("--at", probes, "-o", probes) == 1
