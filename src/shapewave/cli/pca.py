"""`shapewave pca`."""

from pathlib import Path

import click

import shapewave as sw
from shapewave.cli import collection
from shapewave.cli.each_file import PICTURES, draw
from shapewave.cli.files import PATH, plot_option
from shapewave.cli.messages import counted, reporter
from shapewave.cli.verb import Verb
from shapewave.errors import InputError
from shapewave.io.options import ReadOptions


@click.command(cls=Verb, epilog="Example: shapewave pca leaves/ -o leaves.html --mirror")
@click.argument("source", metavar="FOLDER", type=PATH)
@click.option(
    "-o",
    "--output",
    required=True,
    type=PATH,
    help="The report as .html or the scores as .csv, with the other put beside it; or a folder for both.",
)
@click.option("--components", type=click.IntRange(min=1), default=24, show_default=True, help="At most.")
@plot_option
@collection.collection_options
def pca(
    source: Path,
    output: Path,
    components: int,
    plot: Path | None,
    mirror: bool,
    keep: tuple[str, ...],
    save: Path | None,
    ordered: bool,
    invert: bool,
) -> None:
    """Find how the shapes in a folder or zip vary: a table of scores, and a report to open in a browser.

    Sub-folders name the classes.
    """
    from shapewave.io.atomic import replacing
    from shapewave.io.formats import by_extension
    from shapewave.pictures.report import pca_report

    if output.suffix and not output.is_dir():
        # The other file's name is unlikely to be one of the user's own.
        both = {
            ".csv": (output, output.with_suffix(".report.html")),
            ".html": (output.with_suffix(".scores.csv"), output),
        }
        table, page = by_extension(both, output, "write")
    else:
        table, page = output / "scores.csv", output / "report.html"
        collection.check_outside(table, source)
        output.mkdir(parents=True, exist_ok=True)
    collection.check_outputs([source], {".csv": table, ".html": page, ".npz": save})
    if plot:
        collection.check_outputs([source], {by_extension({e: e for e in PICTURES}, plot, "draw to"): plot})
    files = collection.Collection(ReadOptions(ordered=ordered, invert=invert, split=True))
    shapes = files.read([source])
    if len(shapes) < 2:
        raise InputError(f"{source}: PCA needs at least two shapes, and it has one")
    model = sw.ShapePCA(components, keep=keep, mirror=mirror).fit(shapes)

    columns = collection.names_and_labels(shapes)
    columns |= {"size": model.sizes_, "mirrored": model.mirrored_, "residual": model.residuals_}
    columns |= {f"PC{number}": scores for number, scores in enumerate(model.scores_.T, 1)}
    summary = f"{len(shapes):,} specimens, {model.explained_variance_ratio_.sum():.0%} of the variance in "
    collection.write_table(table, columns, summary + counted(model.n_components_, "component"))
    collection.save_model(save, model)
    report = pca_report(model, shapes, title=source.resolve().name)
    with replacing(page) as file:
        file.write(report.encode())
    reporter().result(f"{page}: the report", {"report": page, "variance": model.explained_variance_ratio_})
    if plot:
        draw(plot, model, title=source.resolve().name)
