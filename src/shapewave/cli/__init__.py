"""The `shapewave` command, with a module for each verb.

Verbs import the library inside their functions, so that `--help` loads neither NumPy nor Numba.
"""

import io
import sys
from typing import Any

import click

from shapewave.cli.classify import classify
from shapewave.cli.compare import compare
from shapewave.cli.demo import demo
from shapewave.cli.distance import distance
from shapewave.cli.field import field
from shapewave.cli.info import info
from shapewave.cli.landmarks import landmarks
from shapewave.cli.normals import normals
from shapewave.cli.pca import pca
from shapewave.cli.reconstruct import reconstruct
from shapewave.cli.register import register
from shapewave.cli.search import search

# What newcomers try, and the verb that does it.
OTHER_WORDS = {
    **dict.fromkeys(["mesh", "surface", "outline", "trace", "contour"], "reconstruct"),
    **dict.fromkeys(["align", "icp", "warp"], "register"),
    "merge": "register --all",
    **dict.fromkeys(["plot", "show", "view", "draw"], "info --plot"),
    **dict.fromkeys(["train", "predict"], "classify"),
    "sdf": "distance",
    **dict.fromkeys(["inspect", "deviation", "diff"], "compare"),
    **dict.fromkeys(["simplify", "decimate"], "reconstruct --faces"),
}


class Verbs(click.Group):
    def main(self, *arguments: Any, **named: Any) -> Any:
        # Piped on Windows, it has a code page that lacks most letters. Standard error escapes them already.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*arguments, **named)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] in OTHER_WORDS and not ctx.resilient_parsing:
            raise click.UsageError(f"No such command {args[0]!r}. Use 'shapewave {OTHER_WORDS[args[0]]}'.")
        return super().resolve_command(ctx, args)


@click.group(
    cls=Verbs,
    commands=[
        classify,
        compare,
        demo,
        distance,
        field,
        info,
        landmarks,
        normals,
        pca,
        reconstruct,
        register,
        search,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog='\b\nCompletion in bash, or likewise zsh:\neval "$(_SHAPEWAVE_COMPLETE=bash_source shapewave)"',
)
@click.version_option(package_name="shapewave")
def main() -> None:
    """Closed curves, watertight surfaces and distance fields from points, masks and meshes;
    registration and inspection; and PCA, classification and search of collections.
    """
