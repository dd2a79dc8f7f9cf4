"""What a verb says: a line for each result, warning and error, or one JSON document."""

import json
import math
import sys
from dataclasses import dataclass, field
from typing import Any

import click

from shapewave.errors import InputError


@dataclass
class Reporter:
    as_json: bool = False
    quiet: bool = False
    results: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def result(self, text: str, facts: dict[str, Any], *, aside: bool = False) -> None:
        """An aside goes to standard error, as standard output may hold a table."""
        self.results.append(facts)
        if not (self.quiet or self.as_json):
            _echo(text, err=aside)

    def aside(self, text: str) -> None:
        """For people only."""
        if not (self.quiet or self.as_json):
            _echo(text, err=True)

    def warning(self, message: object) -> None:
        self.warnings.append(one_line(message))
        if not self.quiet:
            _echo(f"Warning: {self.warnings[-1]}", err=True)

    def error(self, message: object) -> None:
        """About one input, which is left out while the rest go on."""
        self.errors.append(one_line(message))
        _echo(f"Error: {self.errors[-1]}", err=True)

    def fail_if_errors(self) -> None:
        if self.errors:
            raise InputError(f"left out {counted(len(self.errors), 'input')} that could not be used")

    def close(self) -> None:
        if self.as_json:
            click.echo(
                json.dumps(_plain({key: vars(self)[key] for key in ("results", "warnings", "errors")}))
            )


def reporter() -> Reporter:
    """That of the running verb."""
    return click.get_current_context().ensure_object(Reporter)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def one_line(message: object) -> str:
    return " ".join(str(message).splitlines())


def described(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "there is not enough memory for this input"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error) if isinstance(error, InputError | OSError) else f"an unexpected {error!r}"


def _echo(text: str, *, err: bool) -> None:
    if sys.stderr.isatty():
        click.echo("\r\033[K", nl=False, err=True)  # over a progress bar, which then draws itself again
    click.echo(text, err=err)


def _plain(value: Any) -> Any:
    """What strict JSON can hold: no arrays, paths or NaN."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {key: _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, int | None) else str(value)
