"""A boundary's uncertainty and missed share follow it."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from solids import ball, box, mesh_of

import shapewave as sw
from shapewave import examples
from shapewave.geometry.warp import Warp

EXACT = {2: sw.Curves.from_rings([examples.circle().points]), 3: mesh_of(ball())}
both = pytest.mark.parametrize("dim", [2, 3])


def sloping(boundary):
    return 0.2 + 0.1 * boundary.vertices[:, 0]


def doubted(boundary):
    return boundary.replace(uncertainty=sloping(boundary), missed=0.25)


@both
def test_exact_geometry_has_none(dim):
    assert (EXACT[dim].uncertainty.tolist(), EXACT[dim].missed) == ([0] * len(EXACT[dim].vertices), 0)


@both
def test_it_is_read_only_and_pickles(dim):
    boundary = pickle.loads(pickle.dumps(doubted(EXACT[dim])))
    assert (boundary.uncertainty.tolist(), boundary.missed) == (sloping(boundary).tolist(), 0.25)
    with pytest.raises(ValueError, match="read-only"):
        boundary.uncertainty[0] = 0


@both
def test_bad_values_are_refused(dim):
    ones = np.ones(len(EXACT[dim].vertices))
    for uncertainty in (ones[1:], -ones, np.nan * ones, np.inf * ones, "much"):
        with pytest.raises(sw.InputError, match="uncertainty"):
            EXACT[dim].replace(uncertainty=uncertainty)
    for missed in (-0.1, 1.5, np.nan, [0, 1], None):
        with pytest.raises(sw.InputError, match="missed"):
            EXACT[dim].replace(missed=missed)


def test_it_stays_with_its_vertex_when_others_are_left_out():
    vertices = np.vstack([[9, 9, 9], box().vertices])
    assert sw.Mesh(vertices, box().faces + 1, uncertainty=np.arange(9)).uncertainty.tolist() == [*range(1, 9)]


@both
def test_other_vertices_take_that_of_the_nearest_place(dim):
    boundary = doubted(EXACT[dim])
    for other in (boundary.simplified(n_faces=60), boundary.parts[0]):
        assert_allclose(other.uncertainty, sloping(other), atol=0.01)
        assert other.missed == 0.25


@both
def test_a_transform_scales_it_along_the_normal(dim):
    boundary = doubted(EXACT[dim])
    mirrored = sw.Affine.from_parts(np.diag([-3, 3, 3][:dim]))(boundary)
    assert_allclose(mirrored.uncertainty, 0.6 - 0.1 * mirrored.vertices[:, 0])
    assert mirrored.missed == 0.25
    stretch = sw.Affine.from_parts(np.eye(dim) + 2 * np.eye(dim, k=1))
    bulge = Warp(stretch, np.zeros((1, dim)), [1.0], np.full((1, 1, dim), 0.2))
    for transform in (stretch, bulge):
        moved = transform(boundary)
        shifts = transform(boundary.vertices + 1e-6 * boundary.normals) - moved.vertices
        expected = 1e6 * (shifts * moved.normals).sum(axis=1) * boundary.uncertainty
        assert_allclose(moved.uncertainty, expected, rtol=0.02)


def test_a_slanted_section_is_less_sure():
    mesh = doubted(mesh_of(ball(detail=4)))
    for height, sine in (0, 1), (0.8, 0.6):
        cut = mesh.section([0, 0, height], [0, 0, 1])
        assert_allclose(cut.uncertainty, sloping(cut) / sine, rtol=0.07)
        assert cut.missed == 0.25
    assert mesh.section([0, 0, 5], [0, 0, 1]).uncertainty.shape == (0,)


@both
def test_concatenation_weighs_the_missed_share_by_size(dim):
    small, large = doubted(EXACT[dim]), sw.Affine.from_parts(2 * np.eye(dim), 9)(EXACT[dim])
    joined = sw.concatenate([small, large])
    assert_array_equal(joined.uncertainty, np.append(small.uncertainty, large.uncertainty))
    assert joined.missed == pytest.approx(0.25 / (1 + 2 ** (dim - 1)))


@both
@pytest.mark.parametrize("name", ["a.ply", "a.csv", "a.npz"])
def test_files_get_a_column_unless_it_is_zero(dim, name, tmp_path):
    sw.write(tmp_path / name, EXACT[dim])
    assert sw.read(tmp_path / name).attributes.keys() & {"support", "uncertainty"} == {"support"}
    sw.write(tmp_path / name, doubted(EXACT[dim]))
    shape = sw.read(tmp_path / name)
    assert_allclose((shape.boundary or shape).attributes["uncertainty"], sloping(EXACT[dim]))
