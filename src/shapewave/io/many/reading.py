"""`read_many`: every shape in a folder, a zip or a file."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from os import PathLike
from os.path import commonpath
from pathlib import Path, PurePath
from unicodedata import normalize

from shapewave.errors import InputError, holding_warnings, naming
from shapewave.geometry.shape import Shape
from shapewave.io.formats import READERS, extension, shapes_in
from shapewave.io.many.folders import Listed, OnError, listed
from shapewave.io.options import ReadOptions
from shapewave.runtime.jobs import parallel_map
from shapewave.runtime.settings import with_workers
from shapewave.spatial.downsampling import evenly_spaced

PROBED = 12  # images


@with_workers
def read_many(
    path: str | PathLike[str],
    *,
    ordered: bool = False,
    invert: bool = False,
    edges: bool = False,
    split: bool | None = None,
    on_error: OnError | None = None,
    workers: int | None = None,
) -> list[Shape]:
    """Read the shapes in a folder or zip at any depth, or in one file.

    Parameters
    ----------
    path : str or path
        The folder, zip or file.
    ordered, invert, edges : bool
        As for `read`.
    split : bool, optional
        Whether each label of an image is a shape. By default it is, unless the images all have the same few
        labels, as an organ's parts do.
    on_error : callable, optional
        Is given the `InputError` of each file that cannot be read, and the rest are returned. Without it,
        such a file raises.
    workers : int, optional
        Cores to use; -1 means all, which is the default.

    Returns
    -------
    list of Shape
        Each named after its file, and labelled with its sub-folder.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> from pathlib import Path
    >>> Path("set/round").mkdir(parents=True)
    >>> sw.write("set/round/coin.csv", examples.circle())
    >>> [(shape.name, shape.label) for shape in sw.read_many("set")]
    [('coin', 'round')]
    """
    options = ReadOptions(ordered=ordered, invert=invert, edges=edges, split=True)
    return [shape for _, shape in read_each(Path(path), options, on_error or _raise, split=split)]


def read_each(
    source: Path,
    options: ReadOptions,
    on_error: OnError,
    *,
    prepare: Callable[[Shape], Shape] | None = None,
    split: bool | None = True,
) -> list[tuple[Path, Shape]]:
    """Each shape with the path of its file. What `prepare` refuses or warns about is put down to that file.

    The options' notes say under "specimens" how the labels of images were taken, if there were any.
    """
    with listed(source, on_error) as files:
        whole = options.split and (_are_parts(files, options) if split is None else not split)
        attempt = partial(_attempt, options=replace(options, whole_images=whole), prepare=prepare)
        outcomes, notes = zip(*parallel_map(attempt, files, "reading"), strict=True)
    if any("labels" in one for one in notes):
        how = "all the labels of an image together" if whole else "each label of an image"
        options.notes["specimens"] = how
    found = []
    for (_, path, _), label, shapes in zip(files, _labels(files), outcomes, strict=True):
        if isinstance(shapes, InputError):
            on_error(shapes)
        else:
            found += [(path, _titled(shape, label)) for shape in shapes]
    return found


def _attempt(
    file: Listed, options: ReadOptions, prepare: Callable[[Shape], Shape] | None
) -> tuple[list[Shape] | InputError, dict[str, str]]:
    """A file's shapes, or its error, which is reported afterwards in the files' order; and its notes."""
    (path, known_as, _), options = file, replace(options, notes={})
    try:
        shapes = shapes_in(path, options, known_as=known_as)
        with naming(known_as):
            return list(map(prepare, shapes)) if prepare else shapes, options.notes
    except InputError as error:
        return error, {}


def _are_parts(files: list[Listed], options: ReadOptions) -> bool:
    """Whether some images, spread over the set, all have the same few labels."""
    images = [file for file in files if READERS.get(extension(file.known_as), "").startswith("images.")]
    options, seen = replace(options, whole_images=True), list[str]()
    for row in evenly_spaced(len(images), PROBED) if len(images) > 1 else ():
        with holding_warnings():  # they come again when it is read
            shapes, notes = _attempt(images[row], options, None)
        seen += [] if isinstance(shapes, InputError) else [notes.get("levels", "")]
        if "" in seen or len(set(seen)) > 1:
            return False
    return len(seen) > 1


def _labels(members: list[Listed]) -> list[str | None]:
    """Each file's folder, below any that wraps them all, as a zip's often does."""
    folders = [member.place.parent for member in members]
    depth = len(PurePath(commonpath(folders)).parts)
    return ["/".join(folder.parts[depth:]) or folder.name or None for folder in folders]


def _titled(shape: Shape, folder: str | None) -> Shape:
    """With composed accents, so that a class is one whichever system spelled it."""
    name, label = (text and normalize("NFC", text) for text in (shape.name, shape.label or folder))
    return shape.replace(name=name, label=label)


def _raise(error: InputError) -> None:
    raise error
