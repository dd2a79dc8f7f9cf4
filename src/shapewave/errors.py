"""What the library raises and warns about."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import SupportsInt

_collected: ContextVar[list[str] | None] = ContextVar("repairs", default=None)


class InputError(ValueError):
    """Input that cannot be used. The message names the cause."""


class RepairWarning(UserWarning):
    """Input that was mended before use. The message gives the count."""


def warn_of_repair(count: SupportsInt, message: str) -> None:
    """Warn, unless the count is zero. It takes the place of `{}` in the message."""
    if int(count):
        report_repair(message.format(f"{int(count):,}"))


def report_repair(message: str) -> None:
    if (collected := _collected.get()) is not None:
        collected.append(message)
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("shapewave."):
        frame, level = frame.f_back, level + 1  # the warning names the caller's line, not ours
    warnings.warn(message, RepairWarning, stacklevel=level)


@contextmanager
def collected_repairs() -> Iterator[list[str]]:
    """Holds back this thread's warnings, so that a worker can hand them on with the name of their shape."""
    messages: list[str] = []
    token = _collected.set(messages)
    try:
        yield messages
    finally:
        _collected.reset(token)
