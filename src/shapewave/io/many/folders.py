"""The files in a folder or a zip, in the order that a person would list them."""

import re
import shutil
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import NamedTuple

from shapewave.errors import InputError, naming
from shapewave.io.damage import refusing
from shapewave.io.limits import open_zip

LITTER = {"__macosx", "thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "$recycle.bin", "@eadir"}

OnError = Callable[[InputError], object]


class Member(NamedTuple):
    place: PurePosixPath  # within the folder or zip
    path: Path  # where its bytes are


@contextmanager
def members_of(source: Path, on_error: OnError) -> Iterator[list[Member]]:
    """All but hidden files and what operating systems leave behind. A zip is unpacked for the block."""
    if source.is_dir():
        yield sorted(_walked(source, PurePosixPath(), (), on_error), key=_natural_order)
    else:
        with TemporaryDirectory() as folder:
            yield sorted(_unpacked(source, Path(folder), on_error), key=_natural_order)


def _walked(
    folder: Path, place: PurePosixPath, above: tuple[Path, ...], on_error: OnError
) -> Iterator[Member]:
    if folder.resolve() in above:  # a link back up
        return
    try:
        for path in sorted(folder.iterdir()):
            if _is_litter(path.name):
                continue
            if path.is_dir():
                yield from _walked(path, place / path.name, (*above, folder.resolve()), on_error)
            else:
                yield Member(place / path.name, path)
    except OSError as error:
        on_error(InputError(f"{folder}: {error.strerror}"))


def _unpacked(source: Path, folder: Path, on_error: OnError) -> Iterator[Member]:
    with ExitStack() as stack:
        with naming(source):
            file = stack.enter_context(source.open("rb"))
            with refusing("this is not a whole zip file"):
                archive = open_zip(file)
        for number, entry in enumerate(archive.infolist()):
            name = entry.filename.replace("\\", "/")
            place = PurePosixPath(*(part for part in name.split("/") if part != ".."))
            if name.endswith("/") or not place.name or any(map(_is_litter, place.parts)):
                continue
            path = folder / str(number)  # no name from the zip reaches the disk
            try:
                with naming(source / place), refusing("cannot be unpacked"):
                    _unpack(archive, entry, path)
            except InputError as error:
                on_error(error)
            else:
                yield Member(place, path)


def _unpack(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, path: Path) -> None:
    if entry.flag_bits & 1:
        raise ValueError("it needs a password")
    with archive.open(entry) as packed, path.open("wb") as file:
        shutil.copyfileobj(packed, file)


def _is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in LITTER


def _natural_order(member: Member) -> tuple[list[list[int | str]], str]:
    """leaf2 comes before Leaf10. Splitting on numbers puts them at the odd positions."""
    parts = [re.split(r"(\d{1,30})", part.casefold()) for part in member.place.with_suffix("").parts]
    return [[int(run) if i % 2 else run for i, run in enumerate(runs)] for runs in parts], str(member.place)
