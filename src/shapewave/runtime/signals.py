"""Cleaning up when the process is asked to end."""

import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]

_scratch: set[Path] = set()


@contextmanager
def scratch(path: Path) -> Iterator[Path]:
    """The name of a file or folder that is removed when the block ends, or the process is asked to."""
    with unwinding_on_signals():
        _scratch.add(path)
        try:
            yield path
        finally:
            _remove(path)
            _scratch.discard(path)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """SIGTERM and SIGHUP unwind the block, as Ctrl-C does, before they end the process. Others' handlers stay."""
    received: list[int] = []

    def unwind(number: int, _: object) -> NoReturn:
        received.append(number)
        raise SystemExit(128 + number)

    in_charge = threading.current_thread() is threading.main_thread()
    taken = [number for number in ENDINGS if in_charge and signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in taken:
            signal.signal(number, unwind)
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
        if received:
            for path in list(_scratch):  # other threads' files
                _remove(path)
            signal.raise_signal(received[0])
