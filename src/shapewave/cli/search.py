"""`shapewave search`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import shapewave as sw
from shapewave.cli import collection
from shapewave.cli.files import FILE, PATH
from shapewave.cli.messages import counted
from shapewave.cli.verb import Verb

if TYPE_CHECKING:
    from shapewave.arrays import Floats, Ints

type Named = tuple[str | None, str | None]  # a name and a label

COLUMNS = ["query", "query_label", "rank", "name", "label", "score"]


@click.command(
    cls=Verb,
    short_help="Find the most similar shapes in a collection.",
    epilog="Example: shapewave search parts/ unknown.png -k 5 --save index.npz",
)
@click.argument("source", metavar="FOLDER|INDEX", type=PATH)
@click.argument("queries", metavar="[QUERY]...", nargs=-1, type=PATH)
@click.option("-o", "--output", type=FILE, help="The matches, as .csv. By default they are printed.")
@click.option(
    "-k", "count", type=click.IntRange(min=1), default=10, show_default=True, help="Matches for each."
)
@click.option("--rerank", is_flag=True, help="Rank again by the collection's own neighbourhoods.")
@collection.collection_options
def search(
    source: Path,
    queries: tuple[Path, ...],
    output: Path | None,
    count: int,
    rerank: bool,
    mirror: bool,
    keep: tuple[str, ...],
    save: Path | None,
    **reading: Any,
) -> None:
    """List the shapes of a folder, zip or saved index that are most like each query.

    With no query, list each member's nearest others, unless --save is the only output.
    """
    collection.check_destination(output, [".csv"], [source, *queries])
    collection.check_destination(save, [".npz"], [source, *queries])
    files = collection.Collection.of_specimens(**reading)
    index = collection.saved_model(source, sw.ShapeIndex, ["mirror", "keep"])
    if index is None:
        index = sw.ShapeIndex(files.read([source]), mirror=mirror, keep=keep)
    files.dim = index.specimens_.dim
    collection.save_model(save, index)
    members = list(zip(index.names_, index.labels_, strict=True))
    if queries:
        shapes = files.read(queries)
        asked = [(shape.name, shape.label) for shape in shapes]
        _write(output, asked, [index.query(shape, count, rerank=rerank) for shape in shapes], members)
    elif output or not save:
        _write(output, members, list(zip(*index.neighbours(count, rerank=rerank), strict=True)), members)


def _write(
    output: Path | None, asked: Sequence[Named], found: list[tuple[Ints, Floats]], members: Sequence[Named]
) -> None:
    rows = [
        (*query, rank, *members[member], score)
        for query, matches in zip(asked, found, strict=True)
        for rank, (member, score) in enumerate(zip(*matches, strict=True), 1)
    ]
    columns: dict[str, Any] = {name: [row[number] for row in rows] for number, name in enumerate(COLUMNS)}
    collection.write_table(output, columns, f"the nearest to {counted(len(asked), 'shape')}")
