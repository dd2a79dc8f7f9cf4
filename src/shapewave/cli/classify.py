"""`shapewave classify`."""

from collections import Counter
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

import shapewave as sw
from shapewave.cli import collection
from shapewave.cli.files import FILE, PATH
from shapewave.cli.messages import counted, reporter
from shapewave.cli.verb import Verb
from shapewave.errors import InputError

if TYPE_CHECKING:
    from shapewave.arrays import Array

MOST_SHOWN = 20  # classes in a printed matrix
TRAINING_OPTIONS = ["rule", "folds", "mirror", "keep"]


@click.command(
    cls=Verb,
    short_help="Learn classes from sub-folders, and predict them.",
    epilog="Example: shapewave classify known/ new/ -o classes.csv --save model.npz",
)
@click.argument("source", metavar="FOLDER|MODEL", type=PATH)
@click.argument("others", metavar="[INPUT]...", nargs=-1, type=PATH)
@click.option("-o", "--output", type=FILE, help="The predictions, as .csv. By default they are printed.")
@click.option(
    "--rule",
    type=click.Choice(["ridge", "projection"]),
    default="ridge",
    show_default=True,
    help="Projection is the paper's, and less accurate.",
)
@click.option(
    "--folds",
    type=click.IntRange(min=0),
    default=5,
    show_default=True,
    help="Of cross-validation; 0 skips it.",
)
@collection.collection_options
def classify(
    source: Path,
    others: tuple[Path, ...],
    output: Path | None,
    rule: Literal["ridge", "projection"],
    folds: int,
    mirror: bool,
    keep: tuple[str, ...],
    save: Path | None,
    **reading: Any,
) -> None:
    """Learn the classes of a folder or zip, one in each sub-folder, and predict those of other inputs.

    With no other inputs, -o gets each specimen's cross-validated prediction.
    """
    collection.check_destination(output, [".csv"], [source, *others])
    collection.check_destination(save, [".npz"], [source, *others])
    files = collection.Collection.of_specimens(**reading)
    model = collection.saved_model(source, sw.ShapeClassifier, TRAINING_OPTIONS)
    if model is None:
        if folds == 1 or not (folds or others or (save and not output)):
            raise InputError("cross-validation needs --folds of 2 or more")
        known = files.read([source], labelled=True)
        model = sw.ShapeClassifier(rule=rule, keep=keep, mirror=mirror)
        if folds:
            columns = _cross_validate(model, known, folds)
            if output and not others:
                _write(output, known, columns)
        if others or save:
            model.fit(known)
    elif others:
        files.dim = model.specimens_.dim
    else:
        raise InputError(f"give the files that {source} should classify")
    collection.save_model(save, model)
    if others:
        shapes = files.read(others)
        _write(output, shapes, _predictions(model, shapes))


def _cross_validate(model: sw.ShapeClassifier, shapes: list[sw.Shape], folds: int) -> dict[str, Array]:
    """Prints the accuracy and the confusion matrix, and returns each shape's prediction when held out."""
    import numpy as np
    from sklearn.metrics import confusion_matrix

    from shapewave.spaces.specimens import as_specimens

    labels = np.array([shape.label for shape in shapes])
    if sum(count > 1 for count in Counter(labels).values()) < 2:
        raise InputError("cross-validation needs two classes with two specimens each; --folds 0 skips it")
    folds = min(folds, len(shapes))
    # Dealing the sorted classes round the folds stratifies them, and allows a class of one.
    order = np.lexsort([np.random.default_rng(0).permutation(len(shapes)), labels])
    dealt = np.argsort(order) % folds
    specimens, held = as_specimens(shapes), [dealt == fold for fold in range(folds)]
    parts = [_predictions(model.fit(specimens[~rows], labels[~rows]), specimens[rows]) for rows in held]
    back = np.argsort(np.argsort(dealt, kind="stable"))
    columns = {key: np.concatenate([part[key] for part in parts])[back] for key in parts[0]}
    right, classes = columns["predicted"] == labels, np.unique(labels).tolist()
    matrix = confusion_matrix(labels, columns["predicted"], labels=classes)
    summary = (
        f"Accuracy {right.mean():.1%}: {right.sum():,} of {len(shapes):,} specimens in {len(classes)} classes, "
        f"by {folds}-fold cross-validation"
    )
    facts = {"accuracy": right.mean(), "folds": folds, "classes": classes, "confusion": matrix}
    reporter().result("\n".join([summary, *_confusion_lines(classes, matrix)]), facts, aside=True)
    return columns


def _confusion_lines(classes: list[str], matrix: Array) -> list[str]:
    """Of very many classes, only the commonest mistakes."""
    if len(classes) > MOST_SHOWN:
        cells = zip(product(classes, repeat=2), matrix.flat, strict=True)
        pairs = Counter({(label, guess): n for (label, guess), n in cells if n and label != guess})
        return [f"  {count:,} of {label} taken for {guess}" for (label, guess), count in pairs.most_common(5)]
    names = [f"{number} {name}" for number, name in enumerate(classes, 1)]
    left, width = max(map(len, [*names, "taken for"])), len(str(max(matrix.max(), len(classes)))) + 2
    rows = zip(["taken for", *names], [range(1, len(classes) + 1), *matrix], strict=True)
    return [f"  {name:{left}}" + "".join(f"{count:{width}}" for count in row) for name, row in rows]


def _predictions(model: sw.ShapeClassifier, shapes: Any) -> dict[str, Array]:
    chances, novelty = model.predict_proba(shapes), model.novelty(shapes)
    predicted = model.classes_[chances.argmax(axis=1)]
    return {
        "predicted": predicted,
        "probability": chances.max(axis=1).round(4),
        "novelty": novelty.round(3),
        "novel": novelty > 1,
    }


def _write(output: Path | None, shapes: list[sw.Shape], columns: dict[str, Array]) -> None:
    collection.write_table(
        output, collection.names_and_labels(shapes) | columns, counted(len(shapes), "prediction")
    )
    if novel := [str(shape.name) for shape, flag in zip(shapes, columns["novel"], strict=True) if flag]:
        names = ", ".join(novel[:5]) + ", …" * (len(novel) > 5)
        reporter().warning(f"unlike every class, so the prediction means little ({len(novel):,}): {names}")
