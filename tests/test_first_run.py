import os
import subprocess
import sys

ONE_KERNEL = """
import numpy as np
from shapewave.kernels.phases import read_phases

signs = np.zeros(1)
read_phases(np.array([1 - 1j]), 1.0, np.ones(1), np.zeros(1), np.zeros(1), np.zeros(1), signs)
assert signs[0] == -1
"""


def test_only_the_first_run_says_that_it_is_compiling(tmp_path):
    def messages():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        done = subprocess.run(
            [sys.executable, "-c", ONE_KERNEL], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stderr

    assert messages().count("shapewave is compiling") == 1
    assert messages() == ""
