"""How a damaged file shows itself, turned into an `InputError`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from shapewave.errors import InputError

LONGEST_CAUSE = 200  # characters; a decoder may quote the whole file

_logged: ContextVar[list[logging.LogRecord] | None] = ContextVar("logged", default=None)


@contextmanager
def refusing(message: str) -> Iterator[None]:
    """Decoders fail on a damaged file with whatever error comes first, so all of them are put down to it.

    Open the file before the block, or a missing one would be called damaged.
    """
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{message}: {str(error)[:LONGEST_CAUSE] or type(error).__name__}") from error


@contextmanager
def raising_logged_errors(library: str) -> Iterator[None]:
    """Silences a library's log in this thread alone, and raises the first error in it."""
    # The filter stays for good: taking one off a logger makes another thread skip the next.
    logging.getLogger(library).addFilter(_passes)
    records: list[logging.LogRecord] = []
    token = _logged.set(records)
    try:
        yield
    finally:
        _logged.reset(token)
    for record in records:
        if record.levelno >= logging.ERROR:
            raise ValueError(record.getMessage().rpartition("> ")[2])  # after the repr of what logged it


def _passes(record: logging.LogRecord) -> bool:
    if (records := _logged.get()) is not None:
        records.append(record)
    return records is None
