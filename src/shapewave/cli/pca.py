"""`shapewave pca`."""

from pathlib import Path

import click

import shapewave as sw
from shapewave.cli import batch
from shapewave.errors import InputError


@click.command(epilog="Example: shapewave pca leaves/ -o leaves.html --mirror")
@click.argument("source", metavar="FOLDER", type=batch.SOURCE)
@click.option(
    "-o",
    "--output",
    required=True,
    type=batch.SOURCE,
    help="The report as .html or the scores as .csv, with the other put beside it; or a folder for both.",
)
@click.option("--components", type=click.IntRange(min=1), default=24, show_default=True, help="At most.")
@batch.collection_options
def pca(
    source: Path,
    output: Path,
    components: int,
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
        batch.check_outside(table, source)
        output.mkdir(parents=True, exist_ok=True)
    batch.check_outputs([source], {".csv": table, ".html": page, ".npz": save})
    files = batch.Batch(ordered=ordered, invert=invert)
    shapes = files.read([source])
    if len(shapes) < 2:
        raise InputError(f"{source}: PCA needs at least two shapes, and it has one")
    model = sw.ShapePCA(components, keep=keep, mirror=mirror).fit(shapes)

    columns = batch.names_and_labels(shapes)
    columns |= {"size": model.sizes_, "mirrored": model.mirrored_, "residual": model.residuals_}
    columns |= {f"PC{number}": scores for number, scores in enumerate(model.scores_.T, 1)}
    summary = f"{len(shapes):,} specimens, {model.explained_variance_ratio_.sum():.0%} of the variance in "
    batch.write_table(table, columns, summary + batch.counted(model.n_components_, "component"))
    batch.save_model(save, model)
    report = pca_report(model, shapes, title=source.resolve().name)
    with replacing(page) as file:
        file.write(report.encode())
    click.echo(f"{page}: the report")
    files.finish()
