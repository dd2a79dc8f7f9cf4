"""Fitting a sphere or a circle to unlike targets, with each loss under one optimiser and one search of settings."""

from itertools import product

import nibabel
import numpy as np
import shapely
import torch
import trimesh
from geomloss import SamplesLoss
from scipy.spatial import KDTree
from skimage.measure import marching_cubes

import shapewave.torch as swt

from .common import geometric_mean, header, row, run, timed
from .meshes import compare, distances, sample
from .outlines import even_points, outline_set, smoothed

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
STEPS = 150
RATES, STIFFNESSES = [0.03, 0.1, 0.3], {2: [3, 10, 30], 3: [0.3, 1, 3]}
POINTS = {2: 600, 3: 3000}


def wave_loss(faces, points, normals):
    target, loss = swt.Wave(points, normals), swt.WaveLoss(reduction="sum")
    return lambda vertices: loss(swt.Wave.from_mesh(vertices, faces), target)


def chamfer(power):
    def prepare(faces, points, _):
        def loss(vertices):
            drawn = draw(vertices, faces, points.shape[1])
            pairs = ((drawn, points), (points, drawn))
            return sum(((a - nearest(a, b)).norm(dim=2) ** power).mean(dim=1).sum() for a, b in pairs)

        return loss

    return prepare


def sinkhorn(faces, points, _):
    loss = SamplesLoss("sinkhorn", blur=0.005, backend="tensorized")
    even = torch.full_like(points[..., 0], 1 / points.shape[1])

    def measure(vertices):
        mesh = swt.Wave.from_mesh(vertices, faces)
        areas = mesh.amplitudes.real
        return loss(areas / areas.sum(dim=1, keepdim=True), mesh.centres.contiguous(), even, points).sum()

    return measure


LOSSES = {"wave": wave_loss, "Chamfer": chamfer(1), "squared Chamfer": chamfer(2), "Sinkhorn": sinkhorn}


def draw(vertices, faces, count):
    """Fresh points, even by area, as PyTorch3D fits with."""
    corners = vertices[:, faces]
    sides = (corners[:, :, 1:] - corners[:, :, :1]).detach()
    areas = (sides[:, :, 0] if faces.shape[1] == 2 else torch.linalg.cross(*sides.unbind(2))).norm(dim=2)
    corners = corners.take_along_dim(areas.multinomial(count, replacement=True)[..., None, None], dim=1)
    shares = torch.empty_like(corners[..., :1]).exponential_()
    return (corners * shares).sum(dim=2) / shares.sum(dim=2)


def nearest(queries, points):
    with torch.no_grad():
        if points.is_cuda:
            rows = torch.cdist(queries, points).argmin(dim=2)
        else:
            found = [KDTree(p).query(q, workers=-1)[1] for p, q in zip(points, queries, strict=True)]
            rows = torch.from_numpy(np.stack(found))
    return points.take_along_dim(rows[..., None], dim=1)


def template(dim):
    if dim == 3:
        sphere = trimesh.creation.icosphere(3, radius=0.3)
        return np.array(sphere.vertices), np.array(sphere.faces)
    steps = np.arange(400)
    angles = 2 * np.pi * steps / len(steps)
    return 0.3 * np.column_stack([np.cos(angles), np.sin(angles)]), np.column_stack(
        [steps, np.roll(steps, -1)]
    )


def fit(loss, scans, rate, stiffness):
    """A template for each scan, by Adam on (I + stiffness·L)·vertices: Nicolet et al.'s "large steps"."""
    torch.manual_seed(0)
    points, normals = (torch.tensor(np.stack(x), device=DEVICE).float() for x in zip(*scans, strict=True))
    start, faces = (torch.tensor(x, device=DEVICE) for x in template(points.shape[2]))
    links = torch.zeros(len(start), len(start), device=DEVICE)
    links[faces, faces.roll(1, dims=1)] = links[faces.roll(1, dims=1), faces] = stiffness
    smoothing = ((1 + links.sum(dim=1)).diag() - links).inverse()
    vertices, measure = start.float().repeat(len(scans), 1, 1), loss(faces, points, normals)
    mean = square = 0
    for step in range(1, STEPS + 1):
        slope = smoothing @ torch.autograd.grad(measure(vertices.requires_grad_()), vertices)[0]
        mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope.square()
        size = (square.amax(dim=(1, 2), keepdim=True) / (1 - 0.99**step)).sqrt() * (1 - 0.9**step)
        vertices = vertices.detach() - rate * np.cos(np.pi / 2 * step / STEPS) ** 2 * smoothing @ (
            mean / size
        )
    return [(x, faces.numpy(force=True)) for x in vertices.double().numpy(force=True)]


def report(names, scans, truths, error):
    """Settings are chosen on every other target."""
    columns, settings = {}, list(product(RATES, STIFFNESSES[scans[0][0].shape[1]]))
    header("loss", "step", "stiffness", "error × 1000, tuned on", "the others", "all", "seconds")
    for name, loss in LOSSES.items():

        def errors(setting, part):
            fits, seconds = timed(lambda: fit(loss, scans[part], *setting))
            return [1e3 * error(*x, truth) for x, truth in zip(fits, truths[part], strict=True)], seconds

        best = min(settings, key=lambda setting: geometric_mean(errors(setting, slice(0, None, 2))[0]))
        columns[name], seconds = errors(best, slice(None))
        row(
            name,
            *best,
            *(geometric_mean(columns[name][k::step]) for k, step in [(0, 2), (1, 2), (0, 1)]),
            seconds,
        )
    header("target", *columns)
    for cells in zip(names, *columns.values(), strict=True):
        row(*cells)


def solids(data):
    paths = [path for path in sorted((data / "meshes").iterdir()) if path.stem != "cheese"]  # of 133 handles
    meshes = {path.stem: trimesh.load_mesh(path, process=False) for path in paths}
    mask = np.pad(nibabel.load(data / "hippocampi" / "hippocampus_001.nii.gz").get_fdata() > 0, 1)
    meshes["hippocampus"] = trimesh.Trimesh(*marching_cubes(mask, 0.5)[:2])
    with np.load(sorted((data / "mouse-skulls").glob("*.npz"))[0]) as skull:
        meshes["mouse skull"] = trimesh.Trimesh(skull["vertices"], skull["faces"])
    for mesh in meshes.values():
        mesh.apply_translation(-mesh.bounds.mean(axis=0)).apply_scale(1 / mesh.extents.max())
        if mesh.volume < 0:
            mesh.invert()
    return meshes


def surface_error(vertices, faces, truth):
    return compare(trimesh.Trimesh(vertices, faces, process=False), truth, 20_000)[0]


def surfaces(data):
    meshes = solids(data)
    report(
        list(meshes), [sample(x, POINTS[3]) for x in meshes.values()], list(meshes.values()), surface_error
    )


def free_points(data):
    """A thousand bare points start in a small ball. Each loss gets the better of three rates on every other solid."""
    header("loss", "rate", "points to surface × 1000, the other solids", "surface to points", "seconds")
    meshes = list(solids(data).values())
    scans = torch.tensor(np.stack([sample(mesh, 1000)[0] for mesh in meshes])).float()

    def plain_chamfer(x, y):
        return sum((a - nearest(a, b)).norm(dim=2).mean() for a, b in ((x, y), (y, x)))

    def errors(loss, rate, part):
        x = (0.05 * torch.randn(scans[part].shape, generator=torch.manual_seed(0))).requires_grad_()
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(adam := torch.optim.Adam([x], rate), 2 * STEPS)
        for _ in range(2 * STEPS):
            adam.zero_grad()
            loss(x, scans[part]).backward()
            adam.step()
            schedule.step()
        pairs = list(zip(x.detach().double().numpy(), meshes[part], strict=True))
        there = [distances(points, mesh).mean() for points, mesh in pairs]
        back = [KDTree(points).query(sample(mesh, 20_000, seed=1)[0])[0].mean() for points, mesh in pairs]
        return 1e3 * geometric_mean(there), 1e3 * geometric_mean(back)

    for name, loss in ("wave", swt.WaveLoss()), ("Chamfer", plain_chamfer):
        rate = min((0.01, 0.03, 0.1), key=lambda rate: sum(errors(loss, rate, slice(0, None, 2))))
        found, seconds = timed(lambda: errors(loss, rate, slice(1, None, 2)))
        row(name, rate, *found, seconds)


def rings(data):
    shapes, labels = outline_set(data, "mpeg7")
    chosen = {str(labels[k]): smoothed(shapes[k][0]) for k in range(0, len(shapes), len(shapes) // 10)}
    return {
        name: (x - (x.min(axis=0) + x.max(axis=0)) / 2) / np.ptp(x, axis=0).max()
        for name, x in chosen.items()
    }


def outline_error(vertices, _, truth):
    both = [shapely.LinearRing(vertices), shapely.LinearRing(truth)]
    drawn = [shapely.line_interpolate_point(x, np.arange(1000) / 1000, normalized=True) for x in both]
    return np.mean([shapely.distance(points, ring) for points, ring in zip(drawn, both[::-1], strict=True)])


def outlines(data):
    truths = rings(data)
    report(
        list(truths),
        [even_points([x], POINTS[2]) for x in truths.values()],
        list(truths.values()),
        outline_error,
    )


if __name__ == "__main__":
    run(surfaces, outlines, free_points)
