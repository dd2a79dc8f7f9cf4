"""The maximum-likelihood wave."""

import subprocess
import sys

import numpy as np
import pytest
from oracles import ball, inverted, joined, random_wave, topology, torus

import shapewave as sw
from shapewave import examples
from shapewave.reconstruction.likelihood import PHASE_WEIGHT, Evidence, Unknowns, loss_and_gradient


def random_problem(dim):
    rng = np.random.default_rng(dim)
    wave = random_wave(rng, 20, dim)
    logs = np.log(wave.amplitudes)
    vectors = wave.normals / wave.lam[:, None]
    parameters = Unknowns(np.log(wave.tau) / 2, logs.real, logs.imag, wave.shape.points, vectors)
    points = rng.uniform(-0.6, 0.6, (50, dim))
    points[0] = 9  # where the plain sum underflows
    return wave, parameters, Evidence(points, rng.dirichlet(np.ones(50)), *rng.random((2, 50)))


@pytest.mark.parametrize("dim", [2, 3])
def test_the_loss_is_the_likelihood_and_the_phase_error(dim):
    wave, parameters, (points, masses, phases, stiffness) = problem = random_problem(dim)
    misfit = stiffness @ (1 - np.cos(wave.phase(points) - phases))
    expected = PHASE_WEIGHT * np.log1p(misfit) - masses @ wave.log_density(points)
    assert loss_and_gradient(parameters, problem[2])[0] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("dim", [2, 3])
def test_the_gradient_matches_finite_differences(dim):
    _, parameters, evidence = random_problem(dim)
    table = np.column_stack(parameters)
    differences = [
        loss_and_gradient(Unknowns.from_table(table + step), evidence)[0]
        - loss_and_gradient(Unknowns.from_table(table - step), evidence)[0]
        for step in 1e-6 * np.eye(table.size).reshape(-1, *table.shape)
    ]
    gradient = np.column_stack(loss_and_gradient(parameters, evidence)[1])
    np.testing.assert_allclose(gradient.ravel(), np.divide(differences, 2e-6), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(("dim", "n_atoms"), [(2, 12), (3, 80)])
def test_the_zero_phase_lies_on_the_data_and_faces_out(dim, n_atoms):
    wave, fresh = sw.fit_wave(ball(1500, dim), n_atoms=n_atoms), ball(500, dim, seed=1)
    assert type(wave) is sw.Wave
    assert len(wave) == n_atoms
    assert (wave.normal(fresh.points) * fresh.normals).sum(axis=1).min() > 0.9
    for boundary in sw.zero_phase(wave), sw.reconstruct(wave):
        assert boundary.closed
        assert np.abs(np.linalg.norm(boundary.vertices, axis=1) - 1).max() < 0.03  # a 12-gon is 0.035 deep


def test_it_is_likelier_than_round_gaussians_spread_along_the_circle():
    wave, fresh = sw.fit_wave(ball(1000, 2), n_atoms=16), ball(2000, 2, seed=1).points
    squares = ((fresh[:, None] - ball(16, 2, radius=0.99).points) ** 2).sum(axis=-1)
    best = max(
        np.log(np.exp(-squares / tau).mean(axis=1) / (np.pi * tau)).mean() for tau in np.geomspace(1e-3, 0.1)
    )
    assert wave.log_density(fresh).mean() > best


def test_holes_and_handles_survive():
    ring = sw.reconstruct(sw.fit_wave(joined(ball(400, 2), inverted(ball(200, 2, 0.5))), n_atoms=30))
    assert len(ring.rings) == 2
    assert ring.area == pytest.approx(0.75 * np.pi, rel=0.01)
    assert topology(sw.reconstruct(sw.fit_wave(torus(3000), n_atoms=80))) == (1, 0, 0)


@pytest.mark.filterwarnings("ignore::shapewave.RepairWarning")
def test_noise_is_averaged_out():
    circle = ball(2000, 2)
    noisy = circle.replace(points=circle.points + np.random.default_rng(0).normal(0, 0.01, (2000, 2)))
    vertices = sw.zero_phase(sw.fit_wave(noisy, n_atoms=32)).vertices
    assert np.abs(np.linalg.norm(vertices, axis=1) - 1).mean() < 0.003


@pytest.mark.parametrize(("dim", "n", "spacing"), [(2, 40, 0.157), (3, 200, 0.25)])
def test_an_atom_for_each_point_neither_collapses_nor_runs_away(dim, n, spacing):
    wave = sw.fit_wave(ball(n, dim), n_atoms=n)
    assert np.sqrt(wave.tau.min()) > 0.9 * spacing
    assert np.abs(np.linalg.norm(wave.shape.points, axis=1) - 1).max() < spacing


@pytest.mark.parametrize(("dim", "n"), [(2, 40), (3, 200)])
def test_sparse_points_give_a_smooth_boundary(dim, n):
    boundary = sw.reconstruct(sw.fit_wave(ball(n, dim), n_atoms=n // 2))
    assert np.abs(np.linalg.norm(boundary.vertices, axis=1) - 1).max() < 0.03


def test_bare_points_get_an_outward_wave():
    wave = sw.fit_wave(ball(300, 2).points, n_atoms=16)
    assert wave.phase([0.9, 0]) < 0 < wave.phase([1.1, 0])


@pytest.mark.parametrize("shape", [examples.fish(), ball(5000, 2)], ids=["fish", "thinned circle"])
def test_units_position_row_order_and_workers_do_not_matter(shape):
    moved = shape.select(np.random.default_rng(0).permutation(len(shape)))
    moved = moved.replace(points=37 * moved.points + [100, -50])
    wave, other = sw.fit_wave(shape, n_atoms=20, workers=1), sw.fit_wave(moved, n_atoms=20, workers=2)
    np.testing.assert_allclose(other(37 * shape.points + [100, -50]), wave(shape.points), atol=1e-6)


def test_one_atom_fits_a_straight_stroke():
    points = np.linspace([0, 0], [1, 0], 50)
    wave = sw.fit_wave(sw.Shape(points, np.tile([0, 1], (50, 1)), name="stroke"), n_atoms=1)
    assert wave.shape.name == "stroke"
    np.testing.assert_allclose([*wave.shape.points, *wave.normals], [[0.5, 0], [0, 1]], atol=0.01)


@pytest.mark.parametrize("n_atoms", [0, -3, 101, 2.5, "8", True, np.nan])
def test_a_bad_number_of_atoms_is_refused(n_atoms):
    with pytest.raises(sw.InputError, match="n_atoms"):
        sw.fit_wave(ball(100, 2), n_atoms=n_atoms)


def test_the_optimiser_loads_only_on_use():
    script = "import sys, shapewave as sw; sw.fit_wave; sys.exit('scipy.optimize' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
