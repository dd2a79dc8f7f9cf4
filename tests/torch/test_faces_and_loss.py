import numpy as np
import pytest
import torch
from oracles import ball, rotation
from scipy.spatial import ConvexHull
from torch.autograd import gradcheck
from torch.testing import assert_close

import shapewave as sw
import shapewave.torch as swt
from shapewave import examples
from shapewave.torch.patches import Patches


def sphere(n, device, dim=3):
    points = ball(n, dim).points
    faces = ConvexHull(points).simplices
    inward = np.linalg.det(points[faces]) < 0
    faces[inward] = faces[inward, ::-1]
    return torch.tensor(points, device=device), faces


@pytest.mark.parametrize(("dim", "area"), [(2, 2 * np.pi), (3, 4 * np.pi)])
def test_a_mesh_is_weighted_by_area_whatever_its_faces(device, dim, area):
    coarse, fine = (swt.Wave.from_mesh(*sphere(n, device, dim), tau=0.09) for n in (500, 1500))
    assert fine.amplitudes.sum().item() == pytest.approx(area, rel=0.01)
    assert ((fine.normals * fine.centres).sum(dim=1) > 0.99).all()
    assert swt.distance(coarse, fine) < 0.02 * fine.norm()
    x = ball(20, dim, 1.05).points
    assert (swt.Wave.from_mesh(*sphere(10**dim, device, dim)).modular_distance(x) - 0.05).abs().max() < 0.01


@pytest.mark.parametrize("dim", [2, 3])
def test_gradients_reach_the_vertices(device, dim):
    vertices, faces = sphere(6, device, dim)
    target, loss = swt.Wave.from_mesh(1.3 * vertices + 0.1, faces, tau=0.3), swt.WaveLoss([0.4, 1.0])

    def measures(vertices):
        wave = swt.Wave.from_mesh(vertices, faces, tau=0.2)
        return swt.distance(wave, target), loss(wave, target)

    assert gradcheck(measures, [vertices.requires_grad_()], nondet_tol=1e-10)


def test_faces_of_no_area_are_silent(device):
    vertices, faces = sphere(30, device)
    waves = [
        swt.Wave.from_mesh(vertices.requires_grad_(), x)
        for x in (faces, np.vstack([faces, [0, 0, 1], [2, 2, 2]]))
    ]
    assert_close(*(torch.autograd.grad(wave.norm(), vertices) for wave in waves))


def test_batches_of_meshes_share_faces_or_have_their_own(device):
    (a, first), (b, second) = sphere(20, device), sphere(50, device)
    alone = torch.stack(
        [swt.Wave.from_mesh(*mesh).norm() for mesh in [(a, first), (2 * a, first), (b, second)]]
    )
    assert_close(swt.Wave.from_mesh(torch.stack([a, 2 * a]), first).norm(), alone[:2])
    assert_close(swt.Wave.from_mesh(torch.stack([a, 2 * a]), np.stack([first, first])).norm(), alone[:2])
    assert_close(swt.Wave.from_mesh([a, b], [first, second]).norm(), alone[::2])


def test_a_polygon_faces_out_whichever_way_it_runs(device):
    ring, segments = sphere(40, device, 2)
    rings = swt.Wave.from_polygon([ring, ring.flip(0), torch.cat([ring, ring[:1]])])
    assert (swt.distance(rings, swt.Wave.from_mesh(ring, segments)) < 1e-6).all()


@pytest.mark.parametrize("dim", [2, 3])
def test_the_loss_is_least_at_the_target_and_leads_there_from_afar(device, dim):
    vertices, faces = sphere(100, device, dim)
    target, loss = swt.Wave.from_mesh(vertices, faces), swt.WaveLoss()
    assert loss(target, target.replace(lam=1)).abs() < 1e-6
    values = []
    for gap in (0.02, 0.3, 3, 30):
        shift = vertices.new_full([dim], gap, requires_grad=True)
        values.append(loss(swt.Wave.from_mesh(vertices + shift, faces), target))
        assert torch.cosine_similarity(torch.autograd.grad(values[-1], shift)[0], shift, dim=0) > 0.95
    assert values == sorted(values)
    assert loss(swt.Wave.from_mesh(vertices, faces[:, ::-1]), target) > 10 * values[0]


@pytest.mark.parametrize("dim", [2, 3])
def test_the_loss_weighs_uneven_points_by_the_area_they_cover(device, dim):
    (vertices, faces), loss = sphere(300, device, dim), swt.WaveLoss()
    points = np.vstack([ball(700, dim).points, (crowd := ball(2000, dim).points)[crowd[:, 0] > 0.5]])
    scan = swt.Wave(points, points, amplitudes=1e3).to(device)
    losses = [loss(swt.Wave.from_mesh(size * vertices, faces), scan) for size in (0.97, 1, 1.03)]
    assert losses[1] < 0.5 * min(losses[0], losses[2])


def test_gradients_of_the_loss_reach_points_and_normals(device):
    loss, (vertices, faces) = swt.WaveLoss([0.5, 1.0]), sphere(8, device)
    target, inputs = swt.Wave.from_mesh(vertices, faces, tau=0.2), [vertices[:3] + 0.1, vertices[:3] - 0.2]
    assert gradcheck(
        lambda *x: loss(swt.Wave(*x, tau=0.2), target), [x.requires_grad_() for x in inputs], nondet_tol=1e-10
    )


@pytest.mark.parametrize("dim", [2, 3])
def test_cut_faces_keep_their_area_and_centroid_and_fill_them_evenly(device, dim):
    corners = torch.rand(5, 1, dim, dim, dtype=torch.float64, generator=torch.manual_seed(0)).to(device)
    atoms = swt.Wave.from_mesh(corners[:, 0], [range(dim)]).atoms
    patches = Patches.of_faces(atoms, corners, corners.new_full([5], 0.02))
    centre, radius = patches.spread()
    assert_close(patches.areas.sum(dim=1), atoms.amplitudes.real[:, 0])
    assert_close(centre, atoms.centres[:, 0])
    moment = (corners[:, 0] - centre[:, None]).square().sum(dim=(1, 2)) / (dim * (dim + 1))  # of a simplex
    assert_close(radius**2, moment, rtol=0, atol=1e-4)


@pytest.mark.parametrize("oriented", [False, True])
def test_free_points_end_on_the_target(oriented):
    fish = examples.fish(n_points=96)
    start = 0.1 * torch.randn(96, 4, generator=torch.manual_seed(0))
    optimiser, target = torch.optim.Adam([start.requires_grad_()], 0.03), swt.Wave(fish.points, fish.normals)
    for _ in range(150):
        optimiser.zero_grad()
        swt.WaveLoss()(swt.Wave(*start.split(2, dim=1)) if oriented else start[:, :2], target).backward()
        optimiser.step()
    gaps = torch.cdist(start[:, :2].double(), target.centres)
    assert gaps.amin(dim=1).max() < 0.15
    assert oriented or gaps.amin(dim=0).max() < 0.15


def test_bare_points_may_be_uneven_collapsed_ragged_or_in_any_units(device):
    points, loss = torch.rand(2, 60, 3, generator=torch.manual_seed(0)).to(device) ** 3, swt.WaveLoss()
    assert loss(points, points).abs() < 1e-4
    assert_close(loss(1e3 * points[0], 1e3 * points[1]), loss(*points), rtol=1e-3, atol=0)
    assert loss(0 * points[0], points[1]) > loss(*points)
    each = torch.stack([loss(points[0, :40], points[1]), loss(points[1], points[0, :50])])
    assert_close(
        loss([points[0, :40], points[1]], [points[1], points[0, :50]]), each.mean(), rtol=1e-3, atol=0
    )


def test_a_mask_hides_padding_of_zeros(device):
    vertices, faces = sphere(50, device)
    padded, target = torch.cat([vertices, 0 * vertices]), swt.Wave.from_mesh(1.2 * vertices, faces)
    masked = swt.Wave(padded, padded, tau=0.2, amplitudes=padded.norm(dim=1).round()).to(torch.float64)
    assert_close(
        swt.WaveLoss()(masked, target), swt.WaveLoss()(swt.Wave(vertices, vertices, tau=0.2), target)
    )


def test_a_few_huge_faces_give_the_loss_of_many_small_ones(device):
    square = torch.tensor([[0.0, 0], [1, 0], [1, 1], [0, 1]], device=device)
    steps = torch.linspace(0, 1, 30, device=device)[:-1, None]
    fine = torch.lerp(square[:, None], square.roll(-1, 0)[:, None], steps).flatten(0, 1)
    losses = [
        swt.WaveLoss()(swt.Wave.from_polygon(fine + gap), swt.Wave.from_polygon(square)) for gap in (0, 0.01)
    ]
    assert losses[0] < 0.2 * losses[1]


def test_the_loss_hardly_depends_on_pose_or_sampling(device):
    def measure(n, turn):
        vertices, faces = sphere(n, device)
        pair = (vertices * vertices.new_tensor([1.5, 1, 0.7]), vertices)
        return swt.WaveLoss()(
            *(swt.Wave.from_mesh(x @ x.new_tensor(turn) + 9, faces, tau=0.04) for x in pair)
        ).item()

    assert measure(900, rotation(np.random.default_rng(0), 3)) == pytest.approx(
        measure(400, np.eye(3)), rel=0.05
    )


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda v, f: swt.Wave.from_mesh(v, f + 1), "not there"),
        (lambda v, f: swt.Wave.from_mesh(v, f - 1), "not there"),
        (lambda v, f: swt.Wave.from_mesh([v, v[:-1]], f), "not there"),
        (lambda v, f: swt.Wave.from_mesh([v, v], [f]), "faces for 1"),
        (lambda v, f: swt.Wave.from_mesh(v, f[:, :2]), r"\(f, 3\)"),
        (lambda v, f: swt.Wave.from_mesh(v, 1.0 * f), "whole numbers"),
        (lambda v, f: swt.Wave.from_mesh(0 * v, f), "no area"),
        (lambda v, f: swt.Wave.from_mesh(v / 0, f), "finite"),
        (lambda v, f: swt.Wave.from_polygon(v), "2D"),
        (lambda v, f: swt.WaveLoss()(v, swt.Wave(*[ball(50, 3).points] * 2, tau=1e-6)), "data's units"),
        (lambda v, f: swt.WaveLoss([0]), "scales"),
        (lambda v, f: swt.WaveLoss([]), "scales"),
        (lambda v, f: swt.WaveLoss(reduction="max"), "reduction"),
        (lambda v, f: swt.WaveLoss()(swt.Wave(v, v), 0 * swt.Wave(v, v)), "all 0"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(sw.InputError, match=cause):
        call(*sphere(10, "cpu"))
