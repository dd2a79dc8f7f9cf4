"""Where results go: one file, a folder, or a pattern with {name}. Never over an input."""

import ntpath
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from shapewave.errors import InputError

if TYPE_CHECKING:
    from shapewave.io.many import Listed

NAME = "{name}"
PICTURES = (".png", ".svg", ".pdf")
WITH_COLUMNS = (".csv", ".ply", ".npz")
GRID_FORMATS = (".npz", ".tif", ".tiff", ".nii", ".nii.gz", *PICTURES)


@dataclass(frozen=True)
class Inputs:
    """Files by what they are and not by name, so that links and spellings cannot hide one."""

    identities: frozenset[tuple[int, int]]

    @classmethod
    def of(cls, paths: Iterable[Path | None]) -> Inputs:
        return cls(frozenset(_identity(path) for path in paths if path and path.exists()))

    def protect(self, output: Path) -> Path:
        if output.exists() and _identity(output) in self.identities:
            raise InputError(f"{output}: the output would replace the input; choose another name")
        return output


@dataclass(frozen=True)
class Destination:
    given: Path
    is_folder: bool

    @classmethod
    def of(cls, given: Path, extensions: Collection[str]) -> Destination:
        """Refuses, before any work is done, what cannot be written."""
        from shapewave.io.formats import by_extension

        destination = cls(given, given.is_dir() or not given.suffix)
        if not destination.is_folder:
            by_extension(dict.fromkeys(extensions), given, "write")
        if not destination.takes_many:
            check_output(given, [])
        return destination

    @property
    def takes_many(self) -> bool:
        return self.is_folder or NAME in str(self.given)

    def require_many(self, reason: str) -> None:
        if not self.takes_many:
            pattern = Path("out", NAME + self.given.suffix)
            raise InputError(
                f"{reason}, so {self.given} cannot hold them: give a folder, or a pattern like {pattern}"
            )

    def path(self, name: PurePath, usual_extension: str) -> Path:
        pattern = self.given / (NAME + usual_extension) if self.is_folder else self.given
        return Path(str(pattern).replace(NAME, _no_devices(name)))


def check_output(output: Path, sources: Iterable[Path | None]) -> None:
    if not output.parent.is_dir():
        raise InputError(f"{output}: the folder {output.parent} does not exist")
    Inputs.of(sources).protect(output)


def draw(path: Path, item: Any, **details: Any) -> None:
    from shapewave.io.atomic import replacing
    from shapewave.pictures.figures import save_picture

    with replacing(path) as file:
        save_picture(file, path.suffix.lower(), item, **details)


def output_names(files: Sequence[Listed]) -> list[PurePath]:
    """Each file's place in its folder, with no extension. Where two would share an output, more of the path."""
    from shapewave.io.formats import stem

    names = [file.place.with_name(stem(file.place)) for file in files]
    written = [_no_devices(name).casefold() for name in names]
    counts = Counter(written)
    clashing = [row for row, name in enumerate(written) if counts[name] > 1]
    longer = [f"{files[row].known_as.absolute().parent.name}-{files[row].place.name}" for row in clashing]
    for row, name in zip(clashing, file_names(longer), strict=True):
        names[row] = names[row].with_name(name)
    return names


def file_names(names: Iterable[str | None]) -> list[str]:
    """Specimens' names as distinct file names that any system takes, and that stay in their folder."""
    taken: set[str] = set()
    safe = []
    for name in names:
        base = _portable(name or "")
        name, number = base, 1
        while name.casefold() in taken:
            number += 1
            name = f"{base}-{number}"
        taken.add(name.casefold())
        safe.append(name)
    return safe


def _portable(name: str) -> str:
    # Letters, their marks and numbers. macOS takes a composed and a decomposed accent for the same name.
    kept = "".join(
        c if unicodedata.category(c)[0] in "LMN" or c in " .-+=()," else "_"
        for c in unicodedata.normalize("NFC", name)
    )
    return _no_device(kept[:50].strip(". ") or "_")


def _no_devices(place: PurePath) -> str:
    return str(PurePath(*map(_no_device, place.parts)))


def _no_device(name: str) -> str:
    """On Windows, CON, aux.1 and the like are devices."""
    word = name.partition(".")[0].rstrip()
    return f"_{name}" if word.isalnum() and ntpath.isreserved(word) else name


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_ino, status.st_mtime_ns  # not the device, which each machine of a cluster numbers anew
