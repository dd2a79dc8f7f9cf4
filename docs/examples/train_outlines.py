"""Train a small network to draw an aircraft's outline from a coarse picture of it: `python train_outlines.py`."""

import numpy as np
import torch
from torch import Tensor, nn

import shapewave as sw
import shapewave.torch as swt
from shapewave import examples

PIXELS, VERTICES, HARMONICS = 16, 100, 24


class Outliner(nn.Module):
    """It starts from a circle, and adds the harmonics that it reads from the picture."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(PIXELS**2, 64), nn.Tanh(), nn.Linear(64, 4 * HARMONICS))
        nn.init.zeros_(self.layers[-1].weight)
        nn.init.zeros_(self.layers[-1].bias)
        orders, turns = torch.arange(HARMONICS), torch.arange(VERTICES)[:, None] / VERTICES
        waves = torch.view_as_real(torch.exp(2j * torch.pi * turns * orders) / (1 + orders))
        self.register_buffer("circle", waves[:, 1])
        self.register_buffer("basis", waves.flatten(1))

    def forward(self, pictures: Tensor) -> Tensor:
        return self.circle + self.basis @ self.layers(pictures).unflatten(1, (-1, 2))


def fleet(seeds: range) -> tuple[Tensor, list[sw.Shape]]:
    shapes = [examples.aircraft(kind, seed, n_points=150) for kind in ("delta", "swing") for seed in seeds]
    centres = np.mgrid[-1 : 1 : PIXELS * 1j, -1 : 1 : PIXELS * 1j].reshape(2, -1).T
    greys = [np.clip(0.5 - sw.SignedDistance(shape)(centres) * PIXELS / 2, 0, 1) for shape in shapes]
    return torch.tensor(np.stack(greys)).float(), shapes


def train(steps: int = 300) -> Outliner:
    torch.manual_seed(0)
    (pictures, shapes), network, loss = fleet(range(12)), Outliner(), swt.WaveLoss()
    points = torch.tensor(np.stack([shape.points for shape in shapes])).float()
    normals = torch.tensor(np.stack([shape.normals for shape in shapes])).float()
    optimiser = torch.optim.Adam(network.parameters(), lr=0.003)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        batch = torch.randperm(len(shapes))[:4]
        outlines = swt.Wave.from_polygon(network(pictures[batch]))
        optimiser.zero_grad()
        loss(outlines, swt.Wave(points[batch], normals[batch], tau=0.04**2)).backward()
        optimiser.step()
        schedule.step()
    return network


if __name__ == "__main__":
    pictures, unseen = fleet(range(100, 105))
    rings = train()(pictures).numpy(force=True)
    errors = [
        sw.compare(shape, sw.Shape.from_rings([ring])).rms for shape, ring in zip(unseen, rings, strict=True)
    ]
    print(f"Unseen aircraft, 2 long, lie {np.mean(errors):.3f} from their outlines, RMS.")
