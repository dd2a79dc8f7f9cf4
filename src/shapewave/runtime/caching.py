"""The disk cache of compiled kernels."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from numba.core.caching import FunctionCache


class KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, but never stale and never the cause of a failure.

    Numba's own notices changes only to a kernel's own file, and pip leaves it behind on an upgrade.
    """

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        compiled_in = {*_compiled_into(self._py_func), _digest(Path(__file__).with_name("compiling.py"))}
        return *super()._index_key(sig, codegen), sha256(repr(sorted(compiled_in)).encode()).hexdigest()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:  # the index is written first, and may now name an older kernel's file
            with suppress(OSError):
                self.flush()


def _compiled_into(function: Callable[..., Any]) -> Iterator[str]:
    """The source of a function and of all that it calls, and the constants that they read."""
    yield _digest(Path(function.__code__.co_filename))
    for name in function.__code__.co_names:
        value = function.__globals__.get(name)
        if callee := getattr(value, "py_func", None):
            yield from _compiled_into(callee)
        elif isinstance(value, int | float | tuple | np.ndarray):
            yield f"{name} = {value.tolist() if isinstance(value, np.ndarray) else value}"


@cache
def _digest(source: Path) -> str:
    return sha256(source.read_bytes()).hexdigest()
