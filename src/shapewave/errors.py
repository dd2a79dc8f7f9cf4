"""What the library raises and warns about."""

import sys
import warnings
from typing import SupportsInt


class InputError(ValueError):
    """Input that cannot be used. The message names the cause."""


class RepairWarning(UserWarning):
    """Input that was mended before use. The message gives the count."""


def warn_of_repair(count: SupportsInt, message: str) -> None:
    """Warn, unless the count is zero. It takes the place of `{}` in the message."""
    if int(count):
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__name__", "").startswith("shapewave."):
            frame, level = frame.f_back, level + 1  # the warning names the caller's line, not ours
        warnings.warn(message.format(f"{int(count):,}"), RepairWarning, stacklevel=level)
