"""The `shapewave` command, with a module for each verb.

Verbs import the library inside their functions, so that `--help` loads neither NumPy nor Numba.
"""

import click

from shapewave.cli.demo import demo
from shapewave.cli.distance import distance
from shapewave.cli.field import field
from shapewave.cli.messages import OneLineGroup
from shapewave.cli.normals import normals
from shapewave.cli.reconstruct import reconstruct
from shapewave.cli.register import register


@click.group(
    cls=OneLineGroup,
    commands=[demo, distance, field, normals, reconstruct, register],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="shapewave")
def main() -> None:
    """Closed curves, watertight surfaces and distance fields from points, masks and meshes."""
