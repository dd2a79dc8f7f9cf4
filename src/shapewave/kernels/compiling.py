"""How every kernel is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would assume that infinities never occur, and the bounds of empty tree nodes are infinite.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz", "arcp"}}


def kernel(function: Function) -> Function:
    """Compile on first call and cache on disk. It releases the GIL, so plain threads run it in parallel."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable: compile in each process instead
        compiled.enable_caching()
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """A piece of a kernel. It may not allocate, which spares it the reference counts on its arrays."""
    options: dict[str, Any] = _OPTIONS | {"forceinline": True, "_nrt": False}
    return cast(Function, numba.njit(**options)(function))
