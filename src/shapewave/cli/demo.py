"""`shapewave demo`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import shapewave as sw
from shapewave.cli.messages import reporter
from shapewave.cli.reconstruct import summary
from shapewave.cli.verb import Verb


@click.command(
    cls=Verb,
    short_help="Write example shapes and the paper's three figures.",
    epilog="Example: shapewave demo -o out",
)
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(path_type=Path, file_okay=False),
    help="A folder, which is made if need be.",
)
def demo(output: Path) -> None:
    """Reconstruct some built-in shapes, and draw the paper's three figures."""
    from shapewave import examples
    from shapewave.io.atomic import replacing
    from shapewave.pictures.figures import save_png
    from shapewave.pictures.paper.figure_one import figure_one
    from shapewave.pictures.paper.figure_three import figure_three
    from shapewave.pictures.paper.figure_two import figure_two

    output.mkdir(parents=True, exist_ok=True)
    gear = sw.Shape.from_mask(examples.gear_mask()).replace(name="gear", boundary=None)
    for shape in (examples.fish(), gear, examples.torus(), examples.knot()):
        sw.write(output / f"{shape.name}-points.csv", shape)
        result = output / f"{shape.name}.{'svg' if shape.dim == 2 else 'ply'}"
        boundary = sw.reconstruct(shape)
        sw.write(result, boundary)
        reporter().result(*summary(result, boundary))

    body, fin, eye = (sw.Wave(part, tau=0.03**2, lam=0.08) for part in examples.fish_parts(spacing=0.045))
    outline = sw.Shape.from_rings([examples.fish_rings()["body"]], n_points=400)
    aircraft = [
        [examples.aircraft(kind, seed, n_points=100) for seed in range(30)] for kind in ("delta", "swing")
    ]
    figures: dict[str, Callable[[], Any]] = {
        "a fish as the sum of three waves": lambda: figure_one(body + fin + eye, scanline=-0.04),
        "noisy points aligned by their likelihood": lambda: figure_two(outline, trials=10),
        "unseen aircraft from the principal components of others": lambda: figure_three(aircraft),
    }
    for number, (caption, draw) in enumerate(figures.items(), 1):
        path = output / f"fig{number}.png"
        with replacing(path) as file:
            save_png(file, draw())
        reporter().result(f"{path}: {caption}", {"output": path})
