"""The cache of compiled kernels, on a small package of its own."""

import os
import subprocess
import sys

import pytest

CALLEE = """
from shapewave.runtime.compiling import inline

OFFSET = 1

@inline
def double(x):
    return 2 * x
"""
CALLER = """
from shapewave.runtime.compiling import kernel
from callee import OFFSET, double

__name__ = "shapewave.caller"

@kernel
def answer(x):
    return double(x) + OFFSET
"""
SMALL_FILES = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)); "


@pytest.fixture
def run(tmp_path):
    (tmp_path / "callee.py").write_text(CALLEE)
    (tmp_path / "caller.py").write_text(CALLER)

    def answer(first=""):
        code = first + "import sys, caller; sys.modules[caller.__name__] = caller; print(caller.answer(10))"
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        done = subprocess.run(
            [sys.executable, "-B", "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return int(done.stdout), done.stderr.count("shapewave is compiling")

    return answer


def test_only_the_first_run_says_that_it_is_compiling(run):
    assert [run(), run()] == [(21, 1), (21, 0)]


@pytest.mark.parametrize(
    ("old", "new", "expected"), [("2 * x", "3 * x", 31), ("OFFSET = 1", "OFFSET = 5", 25)]
)
def test_an_upgrade_that_changes_only_another_file_is_noticed(run, tmp_path, old, new, expected):
    run()
    (tmp_path / "callee.py").write_text(CALLEE.replace(old, new))
    assert run() == (expected, 1)


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file sizes")
def test_a_full_disk_costs_only_the_cache_and_revives_no_old_kernel(run, tmp_path):
    run()
    (tmp_path / "caller.py").write_text(CALLER.replace("+ OFFSET", "- OFFSET"))
    assert [run(SMALL_FILES), run()] == [(19, 1), (19, 1)]
