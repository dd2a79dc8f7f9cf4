"""The files in a folder or a zip, in the order that a person would list them."""

import re
import shutil
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unicodedata import normalize

from shapewave.errors import InputError, naming, warn
from shapewave.io.damage import refusing
from shapewave.io.formats import READERS, extension
from shapewave.io.limits import open_zip

LITTER = {"__macosx", "thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "$recycle.bin", "@eadir"}
MOST_NAMED = 5
ENCRYPTED, UTF8 = 0x1, 0x800  # flags of a zip's entry

OnError = Callable[[InputError], object]


class Listed(NamedTuple):
    path: Path  # where the bytes are, also for a worker with another working folder
    known_as: Path
    place: PurePath  # within the folder or zip, with composed accents


@contextmanager
def listed(source: Path, on_error: OnError) -> Iterator[list[Listed]]:
    """A file, or the readable files of a folder or zip. A zip is unpacked for the block."""
    if source.is_dir():
        yield _readable(_walked(source, (), on_error), source)
    elif extension(source) == ".zip":
        with TemporaryDirectory() as folder:
            yield _readable(_unpacked(source, Path(folder), on_error), source)
    elif source.exists():
        yield [Listed(source.absolute(), source, PurePath(normalize("NFC", source.name)))]
    else:
        raise InputError(f"{source}: No such file or folder")


def _readable(found: Iterator[tuple[Path, Path]], source: Path) -> list[Listed]:
    files = [
        Listed(path.absolute(), x, PurePath(normalize("NFC", str(x.relative_to(source)))))
        for path, x in found
    ]
    files.sort(key=_natural_order)
    others = [str(file.place) for file in files if extension(file.place) not in READERS]
    if len(others) == len(files):
        raise InputError(f"{source}: it holds no file that can be read; use {' '.join(READERS)}")
    if others:
        more = f" and {len(others) - MOST_NAMED:,} more" if len(others) > MOST_NAMED else ""
        warn(UserWarning(f"{source}: left out for their format: {', '.join(others[:MOST_NAMED])}{more}"))
    return [file for file in files if extension(file.place) in READERS]


def _walked(folder: Path, above: tuple[Path, ...], on_error: OnError) -> Iterator[tuple[Path, Path]]:
    if folder.resolve() in above:  # a link back up
        return
    try:
        for path in sorted(path for path in folder.iterdir() if not _is_litter(path.name)):
            yield from (
                _walked(path, (*above, folder.resolve()), on_error) if path.is_dir() else [(path, path)]
            )
    except OSError as error:
        on_error(InputError(f"{folder}: {error.strerror}"))


def _unpacked(source: Path, folder: Path, on_error: OnError) -> Iterator[tuple[Path, Path]]:
    with ExitStack() as stack:
        with naming(source):
            file = stack.enter_context(source.open("rb"))
            with refusing("this is not a whole zip file"):
                archive = open_zip(file)
        for number, entry in enumerate(archive.infolist()):
            name = entry.filename.replace("\\", "/")
            if not entry.flag_bits & UTF8:
                with suppress(UnicodeError):  # macOS writes UTF-8 without saying so
                    name = name.encode("cp437").decode()
            parts = [
                part for part in name.split("/") if part not in ("", ".", "..") and not part.endswith(":")
            ]
            if name.endswith("/") or not parts or any(map(_is_litter, parts)):
                continue
            path, known_as = (
                folder / str(number),
                source / "/".join(parts),
            )  # no name from the zip reaches the disk
            try:
                with naming(known_as), refusing("cannot be unpacked"):
                    _unpack(archive, entry, path)
            except InputError as error:
                on_error(error)
            else:
                yield path, known_as


def _unpack(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, path: Path) -> None:
    if entry.flag_bits & ENCRYPTED:
        raise ValueError("it needs a password")
    with archive.open(entry) as packed, path.open("wb") as file:
        shutil.copyfileobj(packed, file)


def _is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in LITTER


def _natural_order(file: Listed) -> tuple[list[list[int | str]], str]:
    """leaf2 comes before Leaf10. Splitting on numbers puts them at the odd positions."""
    parts = [re.split(r"(\d{1,30})", part.casefold()) for part in file.place.with_suffix("").parts]
    return [[int(run) if i % 2 else run for i, run in enumerate(runs)] for runs in parts], str(file.place)
