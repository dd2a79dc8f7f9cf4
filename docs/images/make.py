"""Makes the manual's pictures, beside this file: `python docs/images/make.py`."""

from io import BytesIO
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import shapewave as sw
from shapewave import examples
from shapewave.pictures.deviations import deviation_figure
from shapewave.pictures.style import ACCENT, BLUE, INK, new_figure


def panels(*titles, height=2.7):
    figure = new_figure(8, height)
    axes = figure.subplots(1, len(titles))
    for ax, title in zip(axes, titles, strict=True):
        ax.set_title(title, fontsize="medium", color=INK, y=1)
        ax.set_axis_off()
        ax.set_anchor("N")
    return figure, axes


def noisy(shape, noise):
    return shape.points + np.random.default_rng(0).normal(0, noise, shape.points.shape)


def reconstruction() -> Figure:
    figure, axes = panels("Noisy points", "Curves", "Noisy points", "Mesh", height=2.2)
    for k, points in [(0, noisy(examples.fish(), 0.006)), (2, noisy(examples.knot(20_000), 0.02))]:
        sw.plot(points, axes[k])
        sw.plot(sw.reconstruct(points), axes[k + 1])
    return figure


def distance() -> Figure:
    figure, (left, right) = panels("Signed distance to a fish", "To a gear, from its mask", height=3)
    sw.plot(sw.SignedDistance(examples.fish()), left)
    sw.plot(sw.SignedDistance(sw.Shape.from_mask(examples.gear_mask())), right)
    return figure


def normals() -> Figure:
    figure, axes = panels("Bare points", "Outward normals", "In 3D", height=2.3)
    points = examples.fish(n_points=190).points
    sw.plot(sw.estimate_normals(points), axes[1])
    sw.plot(points, axes[0]).set(xlim=axes[1].get_xlim(), ylim=axes[1].get_ylim())
    sw.plot(sw.estimate_normals(examples.torus().points), axes[2], normals=True)
    return figure


def likelihood() -> Figure:
    figure, axes = panels("A wave of 40 atoms", "1,500 draws from its density", "Its boundary")
    wave = sw.fit_wave(examples.aircraft("swing", n_points=800), n_atoms=40)
    sw.plot(wave, axes[0])
    sw.plot(wave.sample(1500, seed=0), axes[1], color=BLUE)
    sw.plot([sw.reconstruct(wave), wave.shape], axes[2])
    for ax in axes[1:]:
        ax.set(xlim=axes[0].get_xlim(), ylim=axes[0].get_ylim())
    return figure


def before_and_after(fit, **options) -> Figure:
    figure, (left, right) = panels("Before", "After", height=3.2)
    sw.plot(fit, left, before=True, **options)
    sw.plot(fit, right, **options)
    return figure


def registration() -> Figure:
    target, whole = examples.knot(20_000), examples.knot(30_000)
    source = whole.select(whole.points[:, 0] > -0.2)
    turn = np.array([[0.8, -0.6, 0], [0.48, 0.64, -0.6], [0.36, 0.48, 0.8]])
    source = sw.Shape(source.points @ turn.T + [3.2, -0.5, 0], source.normals @ turn.T)
    return before_and_after(sw.register(source, target), view=(0.1, -0.3, 1))


def deformable() -> Figure:
    x, y = examples.fish(n_points=260).points.T
    bent = np.column_stack([x + 0.15 * np.sin(2 * y) + 0.2, y + 0.22 * np.sin(2.2 * x) + 0.1])
    return before_and_after(sw.register(bent, examples.fish(n_points=300), model="deformable"))


def spaces() -> Figure:
    figure = new_figure(8, 3.4)
    left, right = figure.subplots(1, 2)
    mixed = [examples.aircraft(kind, seed) for kind in examples.AIRCRAFT for seed in range(20)]
    sw.plot(sw.ShapePCA().fit(mixed), left, labels=[shape.label for shape in mixed]).set_title("Three kinds")
    alike = [examples.aircraft("airliner", seed) for seed in range(60)]
    sw.plot(sw.ShapePCA(keep=("rotation",)).fit(alike), right).set_title("One kind")
    return figure


def search() -> Figure:
    shapes = [examples.aircraft(kind, seed) for kind in examples.AIRCRAFT for seed in range(2)]
    query = examples.aircraft("swing", 99).points @ np.array([[0.8, 0.6], [-0.6, 0.8]])
    indices, scores = sw.ShapeIndex(shapes).query(query, k=5)
    figure, (first, *rest) = panels("Query", *(f"{score:.2f}" for score in scores), height=1.7)
    sw.plot(sw.reconstruct(query), first, color=ACCENT)
    for ax, index in zip(rest, indices, strict=True):
        sw.plot(sw.reconstruct(shapes[index]), ax, color=BLUE).set(xlim=(-1.15, 1.15), ylim=(-1.15, 1.15))
    return figure


def inspection() -> Figure:
    part = sw.reconstruct(examples.torus())
    scan = sw.Shape.from_mesh(part.vertices, part.faces, n_points=40_000)
    dent = 0.03 * np.exp(-np.square(scan.points - scan.points[scan.points[:, 2].argmax()]).sum(axis=1) / 0.03)
    heights = np.random.default_rng(0).normal(0, 0.002, len(scan)) - dent
    return deviation_figure(sw.compare(scan.points + heights[:, None] * scan.normals, part), 8, 0.01)


def pictures() -> Figure:
    figure, axes = panels("Shape", "Wave", "Mesh", height=2.4)
    fish = examples.fish(n_points=190)
    sw.plot(fish, axes[0])
    sw.plot(sw.Wave(fish, tau=0.003, lam=0.03), axes[1])
    sw.plot(sw.reconstruct(examples.knot()), axes[2])
    return figure


if __name__ == "__main__":
    for make in (
        reconstruction, distance, normals, likelihood, registration, deformable, spaces, search, inspection, pictures
    ):  # fmt: skip
        file = BytesIO()
        make().savefig(file, format="png", bbox_inches="tight")
        # A palette makes the file a third of the size.
        image = Image.open(file).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2)
        image.save(Path(__file__).with_name(f"{make.__name__}.png"), optimize=True)
