"""The files in a folder or a zip, in the order that a person would list them."""

import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unicodedata import normalize

from shapewave.errors import InputError, naming, warn
from shapewave.io.damage import refusing
from shapewave.io.formats import READERS, companions_among, extension
from shapewave.io.limits import open_zip

LITTER = {"__macosx", "thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "$recycle.bin", "@eadir"}
MOST_NAMED = 5
ENCRYPTED, UTF8 = 0x1, 0x800  # flags of a zip's entry

OnError = Callable[[InputError], object]
Found = Iterator[tuple[Path, str]]  # where a file's bytes are, and its place as it is spelled


class Listed(NamedTuple):
    path: Path  # where the bytes are, also for a worker with another working folder
    known_as: Path
    place: PurePath  # within the folder or zip, with composed accents


@contextmanager
def listed(source: Path, on_error: OnError) -> Iterator[list[Listed]]:
    """A file, or the readable files of a folder or zip. A zip is unpacked for the block."""
    if source.is_dir():
        yield _readable(_walked(source, PurePath(), (), on_error), source)
    elif extension(source) == ".zip":
        with TemporaryDirectory() as folder:
            yield _readable(_unpacked(source, Path(folder), on_error), source)
    elif source.exists():
        yield [Listed(source.absolute(), source, PurePath(normalize("NFC", source.name)))]
    else:
        raise InputError(f"{source}: No such file or folder")


def _readable(found: Found, source: Path) -> list[Listed]:
    files = [Listed(path.absolute(), source / at, PurePath(normalize("NFC", at))) for path, at in found]
    serving = companions_among([file.known_as for file in files])
    files = sorted((file for file in files if file.known_as not in serving), key=_natural_order)
    others = [str(file.place) for file in files if extension(file.place) not in READERS]
    if len(others) == len(files):
        raise InputError(f"{source}: it holds no file that can be read; use {' '.join(READERS)}")
    if others:
        more = f" and {len(others) - MOST_NAMED:,} more" if len(others) > MOST_NAMED else ""
        warn(UserWarning(f"{source}: left out for their format: {', '.join(others[:MOST_NAMED])}{more}"))
    return [file for file in files if extension(file.place) in READERS]


def _walked(path: Path, place: PurePath, above: tuple[Path, ...], on_error: OnError) -> Found:
    if not path.is_dir():
        yield path, str(place)
    elif path.resolve() not in above:  # a link may lead back up
        try:
            for inner in sorted(inner for inner in path.iterdir() if not _is_litter(inner.name)):
                yield from _walked(inner, place / inner.name, (*above, path.resolve()), on_error)
        except OSError as error:
            on_error(InputError(f"{path}: {error.strerror}"))


def _unpacked(source: Path, folder: Path, on_error: OnError) -> Found:
    with ExitStack() as stack:
        with naming(source):
            file = stack.enter_context(source.open("rb"))
            with refusing("this is not a whole zip file"):
                archive = open_zip(file)
        for number, entry in enumerate(archive.infolist()):
            name = entry.filename.replace("\\", "/")
            with suppress(UnicodeError):  # macOS writes UTF-8 without saying so
                name = name if entry.flag_bits & UTF8 else name.encode("cp437").decode()
            parts = [part for part in name.split("/") if part not in ("", ".", "..")]
            if name.endswith("/") or not parts or any(map(_is_litter, parts)):
                continue
            path, place = folder / str(number), "/".join(parts)  # no name from the zip reaches the disk
            try:
                with naming(source / place), refusing("cannot be unpacked"):
                    if entry.flag_bits & ENCRYPTED:
                        raise ValueError("it needs a password")
                    with archive.open(entry) as packed, path.open("wb") as unpacked:
                        shutil.copyfileobj(packed, unpacked)
            except InputError as error:
                on_error(error)
            else:
                yield path, place


def _is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in LITTER


def _natural_order(file: Listed) -> tuple[list[list[int | str]], str]:
    """leaf2 comes before Leaf10. Splitting on numbers puts them at the odd positions."""
    parts = [re.split(r"(\d{1,30})", part.casefold()) for part in file.place.with_suffix("").parts]
    return [[int(run) if i % 2 else run for i, run in enumerate(runs)] for runs in parts], str(file.place)
