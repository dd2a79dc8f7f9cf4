"""The `shapewave` command, with a module for each verb.

Verbs import the library inside their functions, so that `--help` loads neither NumPy nor Numba.
"""

import click

from shapewave.cli.classify import classify
from shapewave.cli.demo import demo
from shapewave.cli.distance import distance
from shapewave.cli.field import field
from shapewave.cli.info import info
from shapewave.cli.normals import normals
from shapewave.cli.pca import pca
from shapewave.cli.reconstruct import reconstruct
from shapewave.cli.register import register
from shapewave.cli.search import search


@click.group(
    commands=[classify, demo, distance, field, info, normals, pca, reconstruct, register, search],
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog='Completion in bash, or likewise zsh: eval "$(_SHAPEWAVE_COMPLETE=bash_source shapewave)"',
)
@click.version_option(package_name="shapewave")
def main() -> None:
    """Closed curves, watertight surfaces and distance fields from points, masks and meshes;
    registration; and PCA, classification and search of collections.
    """
