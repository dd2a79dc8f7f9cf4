"""What every verb does around its own work: the common options, and errors as one line."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from shapewave.cli.messages import Reporter, described, one_line
from shapewave.errors import InputError, RepairWarning
from shapewave.io.extras import optional
from shapewave.runtime.settings import using
from shapewave.runtime.signals import unwinding_on_signals

CONNECTING_SECONDS = 10


class Verb(click.Command):
    def __init__(self, *arguments: Any, **named: Any) -> None:
        super().__init__(*arguments, **named)
        self.params += [
            click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON document, for scripts."),
            click.Option(["-q", "--quiet"], is_flag=True, help="No summaries, warnings or progress bars."),
            click.Option(["--workers"], type=int, help="Cores to use. By default, or with -1, all."),
            click.Option(["--scheduler"], metavar="ADDRESS", help="Spread the files over this Dask cluster."),
        ]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            raise click.UsageError(one_line(error.format_message())) from error  # no context, no usage

    def invoke(self, ctx: click.Context) -> Any:
        ctx.obj = report = Reporter(ctx.params.pop("as_json"), ctx.params.pop("quiet"))
        settings = using(workers=ctx.params.pop("workers"), quiet=report.quiet, processes=True)
        logging.getLogger("roifile").disabled = True  # it logs what we then report
        with warnings.catch_warnings(action="always", category=RepairWarning), _reporting(report), settings:
            warnings.showwarning = lambda message, *_, **__: report.warning(message)
            with unwinding_on_signals(), _back_end(ctx):
                super().invoke(ctx)
            report.fail_if_errors()


@contextmanager
def _back_end(ctx: click.Context) -> Iterator[None]:
    if (address := ctx.params.pop("scheduler")) is None:
        yield
        return
    import joblib

    distributed = optional("distributed", "--scheduler")
    try:
        client = distributed.Client(address, timeout=CONNECTING_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}") from error
    with client, joblib.parallel_config("dask"):
        if not client.nthreads():
            raise InputError(f"the cluster at {address} has no workers")
        ctx.params = {name: _absolute(value) for name, value in ctx.params.items()}
        yield


def _absolute(value: Any) -> Any:
    """Workers have working folders of their own."""
    if isinstance(value, tuple):
        return tuple(map(_absolute, value))
    return value.absolute() if isinstance(value, Path) else value


@contextmanager
def _reporting(report: Reporter) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError, OSError) as error:
        if isinstance(error, BrokenPipeError):  # click ends quietly
            raise
        report.error(described(error))
        raise SystemExit(1) from error
    finally:
        report.close()
