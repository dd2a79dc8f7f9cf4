"""`shapewave pca`."""

from os.path import commonpath
from pathlib import Path
from typing import Any, Literal

import click

import shapewave as sw
from shapewave.cli import collection
from shapewave.cli.files import FILE, OUTPUT, inputs_argument, plot_option
from shapewave.cli.messages import counted, reporter
from shapewave.cli.outputs import PICTURES
from shapewave.cli.variables import checked, grouped_by, tested, variables_of
from shapewave.cli.verb import Verb
from shapewave.errors import InputError

BASES = {"warp": "matched points", "wave": "waves", "landmarks": "landmarks"}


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
@click.option(
    "--basis",
    type=click.Choice(["auto", "warp", "wave", "landmarks"]),
    default="auto",
    show_default=True,
    help="Matched points wherever the set can be matched, or else the paper's waves.",
)
@click.option("--table", "covariates", type=FILE, help="Variables to test, with each specimen's name first.")
@click.option("--groups", metavar="COLUMN", help="Take the classes from this column of the table.")
@click.option("--points", type=FILE, multiple=True, help="Also write the matched points, as .tps or .csv.")
@plot_option
@collection.collection_options
def pca(
    sources: tuple[Path, ...],
    output: Path,
    components: int,
    basis: Literal["auto", "warp", "wave", "landmarks"],
    covariates: Path | None,
    groups: str | None,
    points: tuple[Path, ...],
    plot: Path | None,
    mirror: bool,
    keep: tuple[str, ...],
    save: Path | None,
    **reading: Any,
) -> None:
    """Find how the shapes in folders, zips or files vary: a table of scores, and a report to open in a browser.

    Sub-folders name the classes, and it tests whether those differ in shape, allowing for size.
    """
    from shapewave.io.atomic import replacing
    from shapewave.pictures.report import pca_report

    table, page = _table_and_page(output, sources)
    inputs = [*sources, *filter(None, [covariates])]
    for path, extensions in (table, [".csv"]), (page, [".html"]), (save, [".npz"]), (plot, PICTURES):
        collection.check_destination(path, extensions, inputs)
    for path in points:
        collection.check_destination(path, [".tps", ".csv"], inputs)
        if path.resolve() == table.resolve():
            raise InputError(f"{path}: the points would replace the scores; choose another name")
    files = collection.Collection.of_specimens(**reading)
    if basis == "landmarks":
        files.prepare = None
    shapes = files.read(sources)
    if len(shapes) < 2:
        raise InputError(f"{files.paths[0]}: PCA needs at least two shapes, and this is the only one")
    if len(sources) > 1 and len({path.parent for path in files.paths}) > 1:  # as from leaves/*/*.png
        places = zip(shapes, files.paths, strict=True)
        shapes = [shape.replace(label=shape.label or path.absolute().parent.name) for shape, path in places]
    title = Path(commonpath([source.resolve() for source in sources])).name
    if basis == "landmarks":
        shapes = [shape.replace(attributes={"landmark": range(1, len(shape) + 1)}) for shape in shapes]
    given = variables_of(shapes, covariates) if covariates else {}
    shapes = grouped_by(groups, shapes, given) if groups else shapes
    variables = checked(shapes, given)
    model = sw.ShapePCA(components, basis=basis, keep=keep, mirror=mirror).fit(shapes)
    if points and model.basis_ == "wave":
        raise InputError("these shapes are analysed as waves, which have no matched points; try --basis warp")
    tests = tested(model, shapes, variables)

    columns = _columns(model, shapes)
    columns |= {title: values for title, values in given.items() if title not in columns}
    summary = f"{len(shapes):,} specimens, {model.explained_variance_ratio_.sum():.0%} of the variance in "
    collection.write_table(
        table, columns, f"{summary}{counted(model.n_components_, 'component')} of {BASES[model.basis_]}"
    )
    collection.save_model(save, model)
    for path in points:
        matched = zip(model.correspondences_, shapes, strict=True)
        sw.write_landmarks(path, [sw.Shape(own, name=shape.name) for own, shape in matched])
        reporter().result(
            f"{path}: {counted(model.correspondences_.shape[1], 'point')} of each specimen", {"points": path}
        )
    report = pca_report(model, shapes, title=title, tests=tests)
    with replacing(page) as file:
        file.write(report.encode())
    facts = {"report": page, "basis": model.basis_, "variance": model.explained_variance_ratio_}
    facts["tests"] = {name: term._asdict() for name, term in tests.terms.items()} if tests else {}
    if tests and tests.point_p is not None:
        facts["least_point_p"] = tests.point_p.min()
    reporter().result(f"{page}: the report", facts)
    if tests:
        reporter().aside(repr(tests))
    if plot:
        _draw_scores(plot, model, columns["label"], title)


def _table_and_page(output: Path, sources: tuple[Path, ...]) -> tuple[Path, Path]:
    from shapewave.io.formats import by_extension

    if output.suffix and not output.is_dir():
        # The other file's name is unlikely to be one of the user's own.
        both = {
            ".csv": (output, output.with_suffix(".report.html")),
            ".html": (output.with_suffix(".scores.csv"), output),
        }
        return by_extension(both, output, "write")
    for source in sources:
        collection.check_outside(output / "scores.csv", source)
    output.mkdir(parents=True, exist_ok=True)
    return output / "scores.csv", output / "report.html"


def _columns(model: sw.ShapePCA, shapes: list[sw.Shape]) -> dict[str, Any]:
    from shapewave.runtime.jobs import parallel_map
    from shapewave.spaces.measures import measures

    columns = collection.names_and_labels(shapes)
    columns |= {"size": model.sizes_, "mirrored": model.mirrored_, "residual": model.residuals_}
    columns |= {f"PC{number}": scores for number, scores in enumerate(model.scores_.T, 1)}
    enclosed, centroids, edges = zip(*parallel_map(measures, shapes, "measuring"), strict=True)
    columns |= {"outlier_score": model.outlier_scores_, "area" if shapes[0].dim == 2 else "volume": enclosed}
    columns |= {f"centroid_{axis}": x for axis, x in zip("xyz", zip(*centroids, strict=True), strict=False)}
    return columns | {"touches_edge": edges}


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
