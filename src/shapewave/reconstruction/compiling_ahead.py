"""Run as a program, this compiles the last kernels of a reconstruction while another process compiles the first.

Numba compiles one kernel at a time in a process, and the two share its cache on disk.
"""

import numpy as np

from shapewave import examples
from shapewave.contouring.wedges import fit_wedges
from shapewave.contouring.zero_phase import zero_phase
from shapewave.wave.wave import Wave

if __name__ == "__main__":
    wave = Wave(examples.torus(600), tau=0.04, lam=0.4)
    zero_phase(wave)
    fit_wedges(wave.tree, wave.normals, np.full(len(wave), 0.2), np.ones(len(wave)))
