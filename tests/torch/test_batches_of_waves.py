import subprocess
import sys

import numpy as np
import pytest
import torch
from oracles import ball, random_wave
from test_gradients import FIELDS, leaves, made
from torch.testing import assert_close

import shapewave as sw
import shapewave.torch as swt


def batch_of(sizes, device, dim=3, seed=0):
    """The batch, its waves alone, and their leaves."""
    rng = np.random.default_rng(seed)
    atoms = [leaves(random_wave(rng, n, dim), device) for n in sizes]
    join = torch.stack if len(set(sizes)) == 1 else list
    return (
        made(*map(join, zip(*atoms, strict=True))),
        [made(*x) for x in atoms],
        [x for xs in atoms for x in xs],
    )


def assert_alike(together, apart, inputs):
    assert_close(list(together), apart, rtol=1e-9, atol=1e-9)
    totals = (sum(x.abs().sum() for x in results) for results in (together, apart))
    slopes = [
        torch.autograd.grad(total, inputs, retain_graph=True, materialize_grads=True) for total in totals
    ]
    assert_close(*slopes, rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize("sizes", [(5, 5, 5), (1, 70, 33)])
@pytest.mark.parametrize("field", FIELDS)
def test_a_batch_gives_the_fields_of_its_shapes(device, sizes, field):
    batch, waves, inputs = batch_of(sizes, device)
    x = torch.rand(3, 4, 2, 3, dtype=torch.float64, generator=torch.manual_seed(0)).to(device)
    listed = [x[0, 0], x[1, :0, 0], x[2, :, 0]]
    for queries, each in [(x, x), (x[0, :3, 0], [x[0, :3, 0]] * 3), (listed, listed)]:
        apart = [getattr(wave, field)(points) for wave, points in zip(waves, each, strict=True)]
        assert_alike(getattr(batch, field)(queries), apart, inputs)


@pytest.mark.parametrize("sizes", [(5, 5, 5), (1, 70, 33)])
@pytest.mark.parametrize(
    "measure",
    [swt.distance, swt.Wave.inner, lambda a, b: (a - 2j * b).norm(), swt.WaveLoss(reduction="none")],
)
def test_a_batch_gives_the_integrals_of_its_shapes(device, sizes, measure):
    (a, firsts, inputs), (b, seconds, _) = batch_of(sizes, device), batch_of(sizes[::-1], device, seed=1)
    assert_alike(measure(a, b), list(map(measure, firsts, seconds, strict=True)), inputs)
    assert_alike(measure(firsts[1], b), [measure(firsts[1], second) for second in seconds], inputs)


@pytest.mark.parametrize("sizes", [(40, 40), (30, 90)])
def test_each_shape_has_its_own_scale(device, sizes):
    shapes = [ball(n, 2, radius) for n, radius in zip(sizes, (1, 5), strict=True)]
    join = np.stack if sizes[0] == sizes[1] else list
    batch = swt.Wave(join([s.points for s in shapes]), join([s.normals for s in shapes])).to(device)
    np.testing.assert_allclose(batch.norm().cpu(), [sw.Wave(shape).norm() for shape in shapes], rtol=1e-9)
    assert [wave.tau[-1] for wave in batch.replace(tau=[1, 2]).numpy()] == [1, 2]
    assert_close((batch * [2, 3]).norm() / batch.norm(), batch.norm().new_tensor([2, 3]))
    assert [len(x) for x in batch.centres] == list(sizes)
    assert batch.sample(7, seed=0).shape == (2, 7, 2)
    assert batch.grid([0, 1, 2], [0]).shape == (2, 3, 1)
    assert batch.moments()[1].shape == (2, 2, 2)


@pytest.mark.parametrize("sizes", [(5, 5), (3, 8)])
def test_a_wave_follows_the_steps_of_an_optimiser(device, sizes):
    rng = np.random.default_rng(0)
    columns = zip(*(leaves(random_wave(rng, n, 2), device) for n in sizes), strict=True)
    atoms = [list(column) for column in columns]
    wave, optimiser = made(*atoms), torch.optim.SGD([x for column in atoms for x in column], lr=1e-4)
    before = wave.norm()
    for _ in range(2):
        wave.norm().sum().backward()
        optimiser.step()
    assert (wave.norm() < before).all()
    assert_close(wave.norm(), made(*atoms).norm())


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (torch.float16, torch.float32),
        (torch.bfloat16, torch.float32),
        (torch.float32,) * 2,
        (torch.float64,) * 2,
    ],
)
def test_results_keep_the_precision_and_the_device(device, given, expected):
    shape = ball(50, 3)
    centres = torch.tensor(shape.points, dtype=given, device=device, requires_grad=True)
    wave = swt.Wave(centres, shape.normals, tau=0.1)
    with torch.autocast(device.type):
        results = [getattr(wave, field)(shape.points) for field in FIELDS] + [swt.WaveLoss()(wave, wave)]
    assert {(x.dtype.to_real(), x.device) for x in results} == {(expected, centres.device)}
    assert torch.autograd.grad(wave.norm(), centres)[0].dtype == given


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_single_precision_serves_any_units(device, unit):
    def results(unit):
        a, b = (
            swt.Wave(unit * ball(300, 3, r).points, ball(300, 3).normals).to(device, torch.float32)
            for r in (1, 1.1)
        )
        x = unit * ball(9, 3, 1.05).points
        return swt.distance(a, b) / a.norm(), a.modular_distance(x) / unit, swt.WaveLoss()(a, b)

    assert_close(results(unit), results(1), rtol=1e-3, atol=0)


@pytest.mark.parametrize(
    ("index", "value", "cause"), [(0, np.nan, "centres"), (1, np.inf, "normals"), (3, -1, "tau")]
)
def test_an_optimiser_that_diverges_gets_an_error(index, value, cause):
    _, (wave,), inputs = batch_of([5], "cpu")
    inputs[index].detach()[0] = value
    with pytest.raises(sw.InputError, match=cause):
        wave.norm()


def test_a_silent_wave_is_zero_everywhere(device):
    _, (wave,), _ = batch_of([1100], device)
    for result in (
        (0 * wave)(wave.centres),
        (0 * wave).phase(wave.centres),
        (0 * wave).norm(),
        wave.inner(0 * wave),
    ):
        assert not result.any()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda x: swt.Wave(x[0, 0], x[0, 0]), r"shape \(n, d\)"),
        (lambda x: swt.Wave(x.mT, x.mT), "d is 2 or 3"),
        (lambda x: swt.Wave([x[0], x[1, :0]], [x[0], x[1, :0]]), "n is not 0"),
        (lambda x: swt.Wave([x[0], x[1, :2]], [x[0, :2], x[1]]), "same shape"),
        (lambda x: swt.Wave(x / 0, x), "centres must be finite"),
        (lambda x: swt.Wave(x, x, tau=torch.ones(5)), "each of the 2 shapes"),
        (lambda x: swt.Wave(x, x, tau=1j), "real"),
        (lambda x: swt.Wave(x, x, lam=torch.nan), "lam must be positive"),
        (lambda x: swt.Wave(x, x.to("meta")), "different devices"),
        (lambda x: swt.Wave(x, x)(x.to("meta")), "different devices"),
        (lambda x: swt.Wave(x, x)(x.repeat(2, 1, 1)), "2 waves, and query points for 4"),
        (lambda x: swt.Wave(x, x).inner(swt.Wave(*[x.repeat(2, 1, 1)] * 2)), "cannot be paired"),
        (lambda x: swt.distance(swt.Wave(x, x), x), "two `shapewave.torch.Wave`s"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(sw.InputError, match=cause):
        call(torch.rand(2, 5, 3, generator=torch.manual_seed(0)))


def test_the_library_does_not_import_torch():
    script = "import sys, shapewave as sw; [getattr(sw, name) for name in dir(sw)]; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_missing_torch_names_the_extra():
    script = "import sys; sys.modules['torch'] = None; import shapewave.torch"
    assert (
        "shapewave[torch]"
        in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    )
