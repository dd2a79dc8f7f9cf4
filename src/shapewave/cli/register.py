"""`shapewave register`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

import shapewave as sw
from shapewave.cli.collection import Collection
from shapewave.cli.each_file import Job, Said, for_each_shape
from shapewave.cli.files import FILE, PATH, output_option, plot_option, read_options
from shapewave.cli.fits import DOUBTS, UNRELIABLE, facts_of, verdict
from shapewave.cli.messages import reporter
from shapewave.cli.outputs import PICTURES, Destination, check_output, draw
from shapewave.cli.verb import Verb
from shapewave.errors import InputError
from shapewave.io.options import ReadOptions

MODELS = ["rigid", "similarity", "anisotropic", "affine", "deformable"]


@click.command(
    cls=Verb,
    short_help="Align two shapes, or merge many scans.",
    epilog="Example: shapewave register left.ply right.ply -o moved.ply --plot fit.png",
)
@click.argument("inputs", metavar="SOURCE... TARGET", nargs=-1, required=True, type=PATH)
@output_option("The moved points, mesh or curves, as .ply, .csv or another format.")
@click.option(
    "--model",
    type=click.Choice(MODELS),
    default=MODELS[0],
    show_default=True,
    help="Similarity also finds a scale.",
)
@click.option("--mirror", is_flag=True, help="Try mirror images too.")
@click.option("--stiffness", type=float, help="For the deformable model: over 1, it follows less detail.")
@click.option("--init", type=FILE, help="A saved transform to start from, in place of the search.")
@click.option("--all", "merge", is_flag=True, help="Merge all the inputs, rigidly, in the first one's frame.")
@click.option("--sequence", is_flag=True, help="With --all: each input probably overlaps the one before.")
@plot_option
@read_options
def register(
    inputs: tuple[Path, ...],
    output: Path,
    model: str,
    mirror: bool,
    stiffness: float | None,
    init: Path | None,
    merge: bool,
    sequence: bool,
    plot: Path | None,
    viewpoint: tuple[float, ...] | None,
    **reading: Any,
) -> None:
    """Move sources onto a target from any pose, or merge many scans.

    The last input is the target, and stays where it is. For one file of all the scans together, use --all.
    --viewpoint is the sources', not the target's.

    Each transform is saved beside the output, as NAME.transform.npz. The exit status is 3 if a fit is unreliable.
    """
    from shapewave.io.formats import WRITERS

    if merge and (model != "rigid" or mirror or init or stiffness):
        raise InputError("--all is rigid, and takes no --model, --mirror, --stiffness or --init")
    if sequence and not merge:
        raise InputError("--sequence goes with --all")
    options = ReadOptions(**reading, viewpoint=viewpoint)
    if merge:
        _merge(inputs, output, plot, options, sequence)
    elif len(inputs) < 2:
        raise InputError("give a source and a target, or --all to merge several scans")
    else:
        *sources, target = inputs
        work = partial(
            _register,
            sw.read(target, **reading),
            model=model,
            mirror=mirror,
            stiffness=stiffness,
            init=sw.load(init) if init else None,
        )
        for_each_shape(
            work, sources, options, output=output, extensions=WRITERS, plot=plot, other_inputs=[target, init]
        )
    reporter().fail_if_errors()
    if not all(facts["reliable"] for facts in reporter().results):
        if not merge:  # `register_all` has named the scans that it could not place
            reporter().warning(_advice(model))
        raise SystemExit(UNRELIABLE)


def _advice(model: str) -> str:
    if all(facts["doubt"] != "weak" for facts in reporter().results):
        return "a fit marked UNRELIABLE is one of several that the shapes allow; check it with --plot"
    advice = "a fit marked UNRELIABLE is probably wrong; check it with --plot"
    return advice + ", and try --model similarity if the units differ" * (model == "rigid")


def _register(target: sw.Shape, source: sw.Shape, job: Job, **options: Any) -> Said:
    output = job.points_output(source.dim)
    job.check_dimension(source)
    saved = job.inputs.protect(_beside(output, ""))
    fit = sw.register(source, target, **options)
    sw.write(output, fit.moved)
    job.draw(fit)
    return _saved(fit, job.source, output, saved)


def _merge(
    inputs: tuple[Path, ...], output: Path, plot: Path | None, options: ReadOptions, sequence: bool
) -> None:
    """The scans that were placed, with each point's `scan`, counted from 1."""
    from shapewave.io.formats import WRITERS
    from shapewave.registration.merging import merge_reliable

    for path, extensions in (output, WRITERS), (plot, PICTURES):
        if path and Destination.of(path, extensions).takes_many:
            raise InputError(f"{path}: --all writes one file, so give a name with an extension")
    scans = Collection(options)
    shapes = scans.read(inputs)
    saved = [_beside(output, f".{number}") for number in range(1, len(shapes) + 1)]
    for path in filter(None, [output, plot, *saved]):
        check_output(path, [*inputs, *scans.paths])
    fits = sw.register_all(shapes, ordered=sequence)
    if not any(fit.reliable for fit in fits):
        reasons = sorted({DOUBTS[fit.doubt] for fit in fits if fit.doubt})
        raise InputError(f"no two of these scans fit each other reliably: {', or '.join(reasons)}")
    sw.write(output, merge_reliable(fits))
    for fit, source, path in zip(fits, scans.paths, saved, strict=True):
        text, facts = _saved(fit, source, output, path)
        if not fit.reliable:  # it has no pose, so nothing to measure
            text = f"{source}: left out, UNRELIABLE: against the rest, {DOUBTS[fit.doubt or 'weak']}"
        reporter().result(text, facts)
    if plot:
        draw(plot, fits)


def _beside(output: Path, tag: str) -> Path:
    return output.with_name(f"{output.stem}{tag}.transform.npz")


def _saved(fit: sw.Registration, source: Path, output: Path, path: Path) -> Said:
    sw.save(path, fit.transform)
    folds = int(fit.folds.sum())
    notes = [f"overlap {fit.overlap:.0%}", f"rmse {fit.rmse:.3g}", verdict(fit)]
    notes += ["mirrored"] * fit.mirrored + [f"folds at {folds:,} points"] * bool(folds)
    facts = facts_of(fit) | {"rmse": fit.rmse, "mirrored": fit.mirrored, "folds": folds}
    facts |= {"input": source, "output": output, "transform": path}
    facts["alternatives"] = [getattr(rival, "matrix", None) for rival in fit.alternatives]
    return f"{source}: {', '.join(notes)}; transform in {path}", facts
