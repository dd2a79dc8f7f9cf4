"""The seam under a wave. Only a back end knows the atom's formula, or how atoms lie in memory."""

from shapewave.spatial.tree import Tree, build_tree
from shapewave.wave.backends.cpu.atoms import CpuAtoms
from shapewave.wave.backends.cpu.rotations import rotated_overlaps
from shapewave.wave.backends.moments import Moments
from shapewave.wave.backends.protocol import Atoms, Parameters, Sums

__all__ = ["Atoms", "Moments", "Parameters", "Sums", "prepare", "rotated_overlaps"]


def prepare(parameters: Parameters, tree: Tree | None = None) -> Atoms:
    """The atoms on the back end that suits their arrays. `tree` is that of the centres, if one is at hand."""
    return CpuAtoms(parameters, tree or build_tree(parameters.centres))
