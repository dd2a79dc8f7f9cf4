"""The arguments and options that several verbs share."""

import math
from collections.abc import Callable
from pathlib import Path

import click

type Decorator = Callable[[Callable[..., None]], Callable[..., None]]

FILE = click.Path(path_type=Path, dir_okay=False)
PATH = click.Path(path_type=Path)


class Output(click.Path):
    def get_missing_message(self, param: click.Parameter, ctx: click.Context | None) -> str | None:
        return ctx.command.epilog if ctx else None  # the verb's example


OUTPUT = Output(path_type=Path)


def _position(_: click.Context, __: click.Parameter, text: str | None) -> tuple[float, ...] | None:
    if text is None:
        return None
    try:
        position = tuple(map(float, text.split(",")))
    except ValueError:
        position = ()
    if len(position) not in (2, 3) or not all(map(math.isfinite, position)):
        raise click.BadParameter(f"it takes two or three numbers with commas between them, not {text!r}")
    return position


def together(*parameters: Decorator) -> Decorator:
    """Several of click's decorators as one, listed by --help in this order."""

    def decorate(verb: Callable[..., None]) -> Callable[..., None]:
        for parameter in reversed(parameters):
            verb = parameter(verb)
        return verb

    return decorate


def output_option(formats: str) -> Decorator:
    many = "For many shapes, a folder, or a pattern like out/{name}.csv."
    return click.option("-o", "--output", required=True, type=OUTPUT, help=f"{formats} {many}")


inputs_argument = click.argument("sources", metavar="INPUT...", nargs=-1, required=True, type=PATH)
plot_option = click.option("--plot", type=PATH, help="Also draw the result, as .png, .svg or .pdf.")
read_options = together(
    click.option("--ordered", is_flag=True, help="Take a table's rows as a ring, in order."),
    click.option("--invert", is_flag=True, help="Swap an image's object and background."),
    click.option("--edges", is_flag=True, help="Take a photograph's edges, as oriented points."),
    click.option("--intrinsics", type=FILE, help="Take images as depths, seen by the camera in this file."),
    click.option("--depth-scale", type=float, help="A depth image's steps in one unit of length: 1000."),
    click.option(
        "--viewpoint",
        metavar="X,Y[,Z]",
        callback=_position,
        help="Where the scanner stood, in each scan's own coordinates. By default, what the file says.",
    ),
)
each_file_options = together(
    plot_option,
    read_options,
    click.option("--split", is_flag=True, help="Take each label, region or feature of a file on its own."),
)
grid_options = together(
    click.option(
        "--cells", type=click.IntRange(min=2), help="Along the longest side: 600, or 96 for a volume."
    ),
    click.option("--slice", "plane", metavar="AXIS[=AT]", help="A plane of a 3D shape, such as x or z=0.25."),
)
