"""The arguments and checks shared by the verbs."""

from collections.abc import Callable
from pathlib import Path

import click

from shapewave.errors import InputError

Verb = Callable[..., None]


def input_and_output(output_help: str) -> Callable[[Verb], Verb]:
    """Adds `source`, `output`, and the options of `read`."""
    path = click.Path(path_type=Path, dir_okay=False)
    return together(
        click.argument("source", metavar="INPUT", type=path),
        click.option("-o", "--output", required=True, type=path, help=output_help),
        read_options,
    )


def together(*parameters: Callable[[Verb], Verb]) -> Callable[[Verb], Verb]:
    """Several of click's decorators as one, listed by --help in this order."""

    def decorate(verb: Verb) -> Verb:
        for parameter in reversed(parameters):
            verb = parameter(verb)
        return verb

    return decorate


read_options = together(
    click.option("--ordered", is_flag=True, help="Take a table's rows as a ring, in order."),
    click.option("--invert", is_flag=True, help="Swap an image's object and background."),
)


def grid_options(verb: Verb) -> Verb:
    """Adds `cells` and `plane`."""
    verb = click.option(
        "--slice", "plane", metavar="AXIS[=AT]", help="A plane of a 3D shape, such as x or z=0.25."
    )(verb)
    verb = click.option(
        "--cells", type=click.IntRange(min=2), help="Along the longest side: 600, or 96 for a volume."
    )(verb)
    return verb


def check_output(output: Path, source: Path) -> None:
    """Refuse, before any work is done, an output that cannot or must not be written."""
    if not output.parent.is_dir():
        raise InputError(f"{output}: the folder {output.parent} does not exist")
    if output.exists() and source.exists() and output.samefile(source):
        raise InputError(f"{output}: the output would replace the input; choose another name")
