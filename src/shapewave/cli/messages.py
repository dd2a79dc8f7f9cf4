"""Errors and warnings as one line each."""

import warnings
from typing import Any

import click

from shapewave.errors import InputError, RepairWarning


class OneLineGroup(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("always", RepairWarning)
            warnings.showwarning = _show_warning
            try:
                return super().invoke(ctx)
            except click.UsageError as error:
                raise click.UsageError(_one_line(error.format_message())) from error  # no context, no usage
            except InputError as error:
                raise click.ClickException(_one_line(error)) from error
            except MemoryError as error:
                raise click.ClickException("there is not enough memory for this input") from error
            except OSError as error:
                if error.filename is None:
                    raise
                raise click.ClickException(_one_line(f"{error.filename}: {error.strerror}")) from error


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    show_line("Warning", message)


def show_line(kind: str, message: object) -> None:
    click.echo(f"{kind}: {_one_line(message)}", err=True)


def _one_line(message: object) -> str:
    return " ".join(str(message).splitlines())
