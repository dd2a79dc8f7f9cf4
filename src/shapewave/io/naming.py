"""Errors that say which file they are about."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike

from shapewave.errors import InputError


@contextmanager
def naming(path: str | PathLike[str]) -> Iterator[None]:
    """Whatever the block refuses, or cannot open, becomes an `InputError` that starts with the path."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
