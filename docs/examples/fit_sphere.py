"""Deform a sphere's mesh onto a scan: `python fit_sphere.py [scan.ply]` writes fitted.ply."""

import sys

import numpy as np
import torch

import shapewave as sw
import shapewave.torch as swt
from shapewave import examples


def fit(scan: sw.Shape, steps: int = 100) -> sw.Mesh:
    sphere = sw.reconstruct(examples.sphere(800)).simplified(n_faces=1500)
    centre, size = scan.points.mean(axis=0), scan.points.std(axis=0).max()
    target = swt.Wave((scan.points - centre) / size, scan.normals).to(dtype=torch.float32)

    # The optimiser moves (I + 10·L)·vertices, where L is the mesh's Laplacian, so its steps are smooth.
    faces, links = torch.tensor(sphere.faces), torch.zeros(len(sphere.vertices), len(sphere.vertices))
    links[faces, faces.roll(1, dims=1)] = 10
    stiffness = (1 + links.sum(dim=1)).diag() - links
    smoothing, state = (
        stiffness.inverse(),
        (stiffness @ torch.tensor(sphere.vertices).float()).requires_grad_(),
    )

    loss, optimiser = swt.WaveLoss(), torch.optim.Adam([state], lr=0.1)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        optimiser.zero_grad()
        loss(swt.Wave.from_mesh(smoothing @ state, faces), target).backward()
        optimiser.step()
        schedule.step()
    return sw.Mesh(centre + size * (smoothing @ state).numpy(force=True), sphere.faces)


def bent_peanut() -> sw.Shape:
    x, y, z = examples.sphere(2000).points.T
    girth = 0.35 + 0.5 * x**2
    return sw.Shape(np.column_stack([1.5 * x, girth * y + 0.6 * x**2, girth * z]))


if __name__ == "__main__":
    scan = sw.estimate_normals(sw.read(sys.argv[1]) if sys.argv[1:] else bent_peanut())
    mesh = fit(scan)
    print(f"The scan lies {sw.compare(scan, mesh).rms:.3g} from the mesh, RMS.")
    sw.write("fitted.ply", mesh)
