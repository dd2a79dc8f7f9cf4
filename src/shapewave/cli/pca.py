"""`shapewave pca`."""

from os.path import commonpath
from pathlib import Path
from typing import Any

import click

import shapewave as sw
from shapewave.cli import collection
from shapewave.cli.each_file import PICTURES
from shapewave.cli.files import OUTPUT, inputs_argument, plot_option
from shapewave.cli.messages import counted, reporter
from shapewave.cli.verb import Verb
from shapewave.errors import InputError


@click.command(
    cls=Verb,
    short_help="Find how a collection varies: scores and a report.",
    epilog="Example: shapewave pca leaves/ -o leaves.html --mirror",
)
@inputs_argument
@click.option(
    "-o",
    "--output",
    required=True,
    type=OUTPUT,
    help="The report as .html or the scores as .csv, with the other put beside it; or a folder for both.",
)
@click.option("--components", type=click.IntRange(min=1), default=24, show_default=True, help="At most.")
@plot_option
@collection.collection_options
def pca(
    sources: tuple[Path, ...],
    output: Path,
    components: int,
    plot: Path | None,
    mirror: bool,
    keep: tuple[str, ...],
    save: Path | None,
    **reading: Any,
) -> None:
    """Find how the shapes in folders, zips or files vary: a table of scores, and a report to open in a browser.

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
        for source in sources:
            collection.check_outside(table, source)
        output.mkdir(parents=True, exist_ok=True)
    collection.check_outputs(sources, {".csv": table, ".html": page, ".npz": save})
    if plot:
        collection.check_outputs(sources, {by_extension({e: e for e in PICTURES}, plot, "draw to"): plot})
    files = collection.Collection.of_specimens(**reading)
    shapes = files.read(sources)
    if len(shapes) < 2:
        raise InputError(f"{files.paths[0]}: PCA needs at least two shapes, and this is the only one")
    if len(sources) > 1 and len({path.parent for path in files.paths}) > 1:  # as from leaves/*/*.png
        places = zip(shapes, files.paths, strict=True)
        shapes = [shape.replace(label=shape.label or path.absolute().parent.name) for shape, path in places]
    title = Path(commonpath([source.resolve() for source in sources])).name
    model = sw.ShapePCA(components, keep=keep, mirror=mirror).fit(shapes)

    columns = collection.names_and_labels(shapes)
    columns |= {"size": model.sizes_, "mirrored": model.mirrored_, "residual": model.residuals_}
    columns |= {f"PC{number}": scores for number, scores in enumerate(model.scores_.T, 1)}
    summary = f"{len(shapes):,} specimens, {model.explained_variance_ratio_.sum():.0%} of the variance in "
    collection.write_table(table, columns, summary + counted(model.n_components_, "component"))
    collection.save_model(save, model)
    report = pca_report(model, shapes, title=title)
    with replacing(page) as file:
        file.write(report.encode())
    reporter().result(f"{page}: the report", {"report": page, "variance": model.explained_variance_ratio_})
    if plot:
        _draw_scores(plot, model, columns["label"], title)


def _draw_scores(path: Path, model: sw.ShapePCA, labels: list[str | None], title: str) -> None:
    from shapewave.io.atomic import replacing
    from shapewave.pictures.figures import save_figure
    from shapewave.pictures.style import new_figure, printable

    figure = new_figure(7, 5.6)
    ax = sw.plot(
        model, figure.add_subplot(), labels=[label or "no class" for label in labels] if any(labels) else None
    )
    ax.set_title(printable(title), parse_math=False)
    with replacing(path) as file:
        save_figure(file, path.suffix.lower(), figure)
