"""What the library raises and warns about."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import SupportsInt

_held: ContextVar[list[Warning] | None] = ContextVar("warnings", default=None)


class InputError(ValueError):
    """Input that cannot be used. The message names the cause.

    Examples
    --------
    >>> import shapewave as sw
    >>> sw.reconstruct([[1, 2]])
    Traceback (most recent call last):
    shapewave.errors.InputError: one point is not a shape
    """


class RepairWarning(UserWarning):
    """Input that was repaired before use. The message gives the count.

    Examples
    --------
    >>> import numpy as np
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> import warnings
    >>> with warnings.catch_warnings(record=True, action="always", category=sw.RepairWarning) as caught:
    ...     curves = sw.reconstruct([*examples.circle().points, [np.nan, 0]])
    >>> print(caught[0].message)
    left out 1 points with a missing or infinite coordinate
    """


def warn(warning: Warning) -> None:
    if (held := _held.get()) is not None:
        held.append(warning)
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("shapewave.", "contextlib")):
        frame, level = frame.f_back, level + 1  # the warning names the caller's line, not ours
    warnings.warn(warning, stacklevel=level)


def warn_of_repair(count: SupportsInt, message: str) -> None:
    """Warn, unless the count is zero. It takes the place of `{}` in the message."""
    if int(count):
        warn(RepairWarning(message.format(f"{int(count):,}")))


@contextmanager
def holding_warnings() -> Iterator[list[Warning]]:
    """Collects our warnings from this thread alone, which `warnings.catch_warnings` cannot do."""
    held: list[Warning] = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)


@contextmanager
def naming(name: object) -> Iterator[None]:
    """Puts a name before the block's warnings, and before the `InputError` for what it refuses or cannot open."""
    try:
        with holding_warnings() as held:
            yield
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}") from error
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    for warning in held:
        warn(type(warning)(f"{name}: {warning}"))
