import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import ball, random_wave
from torch.autograd import gradcheck

import shapewave.torch as swt
from shapewave.wave.backends.device import blocks

both = pytest.mark.parametrize("dim", [2, 3])
FIELDS = [
    "__call__", "gradient", "phase", "modular_distance", "unsigned_distance", "normal", "density", "log_density"
]  # fmt: skip


def leaves(wave, device, dtype=torch.float64):
    """Centres, normals, amplitudes, τ and λ."""
    kinds = (dtype.to_complex() if array.dtype.kind == "c" else dtype for array in wave.parameters)
    return [
        torch.tensor(x, dtype=kind, device=device, requires_grad=True)
        for x, kind in zip(wave.parameters, kinds, strict=True)
    ]


def made(centres, normals, amplitudes, tau, lam):
    return swt.Wave(centres, normals, amplitudes=amplitudes, tau=tau, lam=lam)


def passes(function, inputs):
    return gradcheck(function, inputs, atol=1e-6, rtol=1e-5, nondet_tol=1e-10)


def plain_exponents(parameters, x):
    centres, normals, amplitudes, tau, lam = parameters
    offsets, normals = x[:, None] - centres, normals / normals.norm(dim=1, keepdim=True)
    return (
        torch.complex(-offsets.square().sum(dim=2) / tau, (offsets * normals).sum(dim=2) / lam)
        + amplitudes.log()
    )


def plain_inner(first, second):
    """The Gaussian integral ∫ exp(−a|x|² + b·x + c), written without the library's formula."""

    def coefficients(centres, normals, amplitudes, tau, lam):
        kappa = normals / (normals.norm(dim=1) * lam)[:, None]
        constant = amplitudes.log() - centres.square().sum(dim=1) / tau - 1j * (kappa * centres).sum(dim=1)
        return 1 / tau, 2 * centres / tau[:, None] + 1j * kappa, constant

    a, b, c = (
        x.conj()[:, None] + y for x, y in zip(coefficients(*first), coefficients(*second), strict=True)
    )
    return ((torch.pi / a) ** (b.shape[2] / 2) * ((b * b).sum(dim=2) / (4 * a) + c).exp()).sum()


def assert_same_gradients(ours, our_inputs, theirs, their_inputs, tolerance):
    assert (ours - theirs).abs().max() <= tolerance * theirs.abs().max()
    weights = torch.randn(theirs.shape, dtype=theirs.dtype, generator=torch.manual_seed(0)).to(theirs.device)
    found = torch.autograd.grad(ours, our_inputs, weights.to(ours.dtype))
    for gradient, expected in zip(found, torch.autograd.grad(theirs, their_inputs, weights), strict=True):
        assert (gradient - expected).abs().max() <= 10 * tolerance * expected.abs().max()


@both
@pytest.mark.parametrize("field", FIELDS)
def test_fields_pass_gradcheck(device, dim, field):
    rng = np.random.default_rng(dim)
    x = torch.tensor(rng.uniform(-0.7, 0.7, (2, dim)), device=device, requires_grad=True)
    assert passes(
        lambda x, *atoms: getattr(made(*atoms), field)(x), [x, *leaves(random_wave(rng, 3, dim), device)]
    )


@both
@pytest.mark.parametrize("measure", [swt.distance, swt.Wave.inner, lambda a, b: a.norm() * b.inner(b)])
def test_integrals_pass_gradcheck(device, dim, measure):
    rng = np.random.default_rng(dim)
    inputs = [*leaves(random_wave(rng, 3, dim), device), *leaves(random_wave(rng, 2, dim, 0.3), device)]
    assert passes(lambda *atoms: measure(made(*atoms[:5]), made(*atoms[5:])), inputs)


def test_silent_atoms_and_shared_scales_pass_gradcheck(device):
    centres, normals, amplitudes, tau, lam = leaves(random_wave(np.random.default_rng(0), 4, 2), device)
    real = (amplitudes.real * torch.tensor([1, 0, 1, 1], device=device)).detach().requires_grad_()

    def results(amplitudes, tau, lam):
        wave, x = made(centres, normals, amplitudes, tau, lam), centres.detach() + 0.1
        return wave(x), wave.log_density(x), wave.modular_distance(x), wave.norm()

    assert passes(results, [real, tau[0].detach().requires_grad_(), lam[0].detach().requires_grad_()])


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-9), (torch.float32, 1e-4)])
@settings(derandomize=True, deadline=None, max_examples=8, database=None)
@given(seed=st.integers(0, 2**32 - 1), dim=st.sampled_from([2, 3]), log_sigma=st.floats(-1.5, 0.3))
def test_gradients_match_those_of_plain_sums(device, dtype, tolerance, seed, dim, log_sigma):
    rng = np.random.default_rng(seed)
    waves = [random_wave(rng, rng.integers(300, 700), dim, 10**log_sigma) for _ in range(2)]
    (a, b), (c, d) = ([leaves(wave, device, kind) for wave in waves] for kind in (dtype, torch.float64))
    assert_same_gradients(made(*a).inner(made(*b)), a + b, plain_inner(c, d), c + d, tolerance)
    assert_same_gradients(made(*a).norm(), a, plain_inner(c, c).real.sqrt(), c, tolerance)
    assert_same_gradients(
        made(*a)(b[0]), [*a, b[0]], plain_exponents(c, d[0]).exp().sum(dim=1), [*c, d[0]], tolerance
    )


@both
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-9), (torch.float32, 2e-3)])
def test_gradients_stay_right_where_the_wave_underflows(device, dim, dtype, tolerance):
    wave = random_wave(np.random.default_rng(1), 1500, dim, 0.05)
    ours, theirs = (
        [
            *leaves(wave, device, kind),
            torch.tensor(ball(40, dim, 3).points, dtype=kind, device=device, requires_grad=True),
        ]
        for kind in (dtype, torch.float64)
    )
    logs = plain_exponents(theirs[:5], theirs[5])
    phase = (logs - logs.real.amax(dim=1, keepdim=True).detach()).exp().sum(dim=1).angle()
    assert not made(*ours[:5])(ours[5]).any()
    assert_same_gradients(made(*ours[:5]).phase(ours[5]), ours, phase, theirs, tolerance)


def test_a_deep_tree_in_many_runs_finds_the_same_pairs(device, monkeypatch):
    rng = np.random.default_rng(2)
    a, b = (leaves(random_wave(rng, n, 3, 0.03), device) for n in (2500, 700))
    expected = made(*a).inner(made(*b))
    monkeypatch.setattr(blocks, "DENSE_PAIRS", 1)
    monkeypatch.setattr(blocks, "PAIRS_AT_ONCE", 4 * blocks.FAN_OUT**2)
    assert_same_gradients(made(*a).inner(made(*b)), a + b, expected, a + b, 1e-12)


def test_narrow_atoms_meet_a_number_of_blocks_that_grows_with_the_points():
    from shapewave.wave.backends.device.atoms import DeviceBatch

    counts = []
    for n in (10_000, 80_000):
        shape = ball(n, 3)
        table = DeviceBatch(swt.Wave(shape.points, shape.normals).atoms, 25.0)._table.fields
        counts.append(sum(len(i) for i, _ in blocks.near_pairs(table, table, 25.0)))
    assert counts[1] < 10 * counts[0]


def test_the_distance_of_a_wave_from_itself_has_a_finite_gradient(device):
    atoms = leaves(random_wave(np.random.default_rng(3), 30, 3), device)
    gap = swt.distance(made(*atoms), made(*atoms))
    assert gap < 1e-7
    assert all(gradient.abs().max() < 1e-4 for gradient in torch.autograd.grad(gap, atoms))


def test_a_second_derivative_is_refused(device):
    atoms = leaves(random_wave(np.random.default_rng(3), 5, 2), device)
    (slope,) = torch.autograd.grad(made(*atoms).norm(), atoms[0], create_graph=True)
    with pytest.raises(RuntimeError, match="twice"):
        slope.sum().backward()
