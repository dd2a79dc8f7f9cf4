"""How every kernel is compiled. Kernels trust their input, and treat 2D as 3D with z = 0."""

import atexit
import logging
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from subprocess import DEVNULL
from typing import Any, cast

import numba
from numba.core import event

from shapewave.runtime.caching import KernelCache
from shapewave.runtime.settings import count_workers, current

# Full fastmath would assume that infinities never occur, and the bounds of empty tree nodes are infinite.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "no_cfunc_wrapper": True,
}


class _Announcer(event.Listener):
    """Says once why the first run is slow, and starts any help. Loading from the cache is no such event."""

    said = False
    helper: subprocess.Popen[bytes] | None = None

    def on_start(self, started: Any) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith("shapewave.")
        if ours and not self.said and not current().quiet:
            self.said = True
            logging.getLogger("shapewave").warning(
                "shapewave is compiling on first use; later runs start at once"
            )
        if ours and not self.helper and current().compiles_ahead and count_workers() > 1:
            # -P keeps the working folder off its path, as it is off the command's.
            command = [sys.executable, "-P", "-m", current().compiles_ahead]
            self.helper = subprocess.Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)
            atexit.register(self.helper.wait)
            atexit.register(self.helper.kill)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A loop for Python to call: compiled on first use, cached on disk, and free of the GIL for threads."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable: compile in each process instead
        compiled._cache = KernelCache(function)

    @wraps(function)
    def run(*arguments: Any) -> Any:
        try:
            return compiled(*arguments)
        except SystemError as error:  # how Numba reports Ctrl-C that lands while it returns a tuple of arrays
            cause: BaseException | None = error
            while isinstance(cause, SystemError):
                cause = cause.__cause__
            raise (cause if isinstance(cause, KeyboardInterrupt) else error) from None

    return cast(Function, run)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """A piece of a kernel. It may not allocate, which spares it the reference counts on its arrays."""
    options: dict[str, Any] = _OPTIONS | {"forceinline": True, "_nrt": False, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options)(function))
