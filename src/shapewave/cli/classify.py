"""`shapewave classify`."""

from __future__ import annotations

from collections import Counter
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
    collection.check_outputs([source, *others], {".csv": output, ".npz": save})
    files = collection.Collection.of_specimens(**reading)
    model = collection.saved_model(source, sw.ShapeClassifier, TRAINING_OPTIONS)
    if model is None:
        if folds == 1 or not (folds or others or (save and not output)):
            raise InputError("cross-validation needs --folds of 2 or more")
        known = files.read([source], labelled=True)
        model = sw.ShapeClassifier(rule=rule, keep=keep, mirror=mirror)
        if folds:
            predicted = _cross_validate(model, known, folds)
            if output and not others:
                _write(output, known, predicted)
        if others or save:
            model.fit(known)
    elif others:
        files.dim = model.specimens_.dim
    else:
        raise InputError(f"give the files that {source} should classify")
    collection.save_model(save, model)
    if others:
        shapes = files.read(others)
        _write(output, shapes, model.predict(shapes))


def _cross_validate(model: sw.ShapeClassifier, shapes: list[sw.Shape], folds: int) -> Array:
    """Prints the accuracy and the commonest mistakes, and returns each shape's prediction when held out."""
    import numpy as np

    from shapewave.spaces.specimens import as_specimens

    labels = np.array([shape.label for shape in shapes])
    if sum(count > 1 for count in Counter(labels).values()) < 2:
        raise InputError("cross-validation needs two classes with two specimens each; --folds 0 skips it")
    folds = min(folds, len(shapes))
    # Dealing the sorted classes round the folds stratifies them, and allows a class of one.
    order = np.lexsort([np.random.default_rng(0).permutation(len(shapes)), labels])
    dealt = np.argsort(order) % folds
    specimens, predicted = as_specimens(shapes), labels.copy()
    for fold in range(folds):
        held = dealt == fold
        predicted[held] = model.fit(specimens[~held], labels[~held]).predict(specimens[held])
    right = predicted == labels
    mistakes = Counter(zip(labels[~right], predicted[~right], strict=True)).most_common(5)
    lines = [
        f"Accuracy {right.mean():.1%}: {right.sum():,} of {len(shapes):,} specimens in {len(set(labels))} classes, "
        f"by {folds}-fold cross-validation",
        *(f"  {count:,} of {label} taken for {guess}" for (label, guess), count in mistakes),
    ]
    reporter().result("\n".join(lines), {"accuracy": right.mean(), "folds": folds}, aside=True)
    return predicted


def _write(output: Path | None, shapes: list[sw.Shape], predicted: Array) -> None:
    columns = collection.names_and_labels(shapes) | {"predicted": predicted}
    collection.write_table(output, columns, counted(len(shapes), "prediction"))
