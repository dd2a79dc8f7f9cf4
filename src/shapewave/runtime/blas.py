"""One BLAS thread: more only slow small products down, and their number changes how sums round."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

_lock, _limit, _users = threading.Lock(), ExitStack(), 0
_limited: Any = None

if hasattr(os, "register_at_fork"):  # a child would wait for ever on a lock that another thread held
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so it is lifted only when the last caller leaves."""
    global _users, _limited
    with _lock:
        libraries = _libraries(len(sys.modules))
        if not _users or libraries is not _limited:
            _limit.enter_context(libraries.limit(limits=1, user_api="blas"))
            _limited = libraries
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()


@lru_cache(maxsize=1)
def _libraries(modules: int) -> Any:
    """Finding them takes milliseconds, so it is done again only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
