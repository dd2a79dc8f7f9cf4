"""Reading and writing, with the format chosen by extension."""

from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import BinaryIO, TypeVar

from shapewave.errors import InputError, naming
from shapewave.geometry.boundary import Curves, Mesh
from shapewave.geometry.shape import Shape
from shapewave.io.atomic import replacing
from shapewave.io.options import ReadOptions

T = TypeVar("T")
Reader = Callable[[Path, ReadOptions], Shape | list[Shape]]
Writer = Callable[[BinaryIO, Shape | Curves | Mesh], None]

# Functions are named rather than imported, so that a file loads only the libraries of its own format.
READERS = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".xyz", ".pwn"], "tables:read_table"),
    ".ply": "ply:read_ply",
    **dict.fromkeys([".png", ".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff"], "images:read_image"),
}
WRITERS = {".csv": "tables:write_csv", ".ply": "ply:write_ply", ".svg": "svg:write_svg"}
ONLY_2D = {".svg"}


def read(path: str | PathLike[str], *, ordered: bool = False, invert: bool = False) -> Shape:
    """The shape in a table, a PLY file or an image mask, named after the file.

    A table keeps its rows, unless `ordered` takes them as a ring. Meshes and masks are sampled, with
    normals. `invert` swaps an image's object and background.
    """
    shapes = shapes_in(Path(path), ReadOptions(ordered=ordered, invert=invert))
    if len(shapes) != 1:
        raise InputError(f"{path}: it holds {len(shapes):,} shapes; use read_many")
    return shapes[0]


def shapes_in(path: Path, options: ReadOptions, *, known_as: Path | None = None) -> list[Shape]:
    """A file's shapes. `known_as` gives the format and the name, if `path` is a temporary copy."""
    known_as = known_as or path
    reader: Reader = resolve_name("shapewave.io." + by_extension(READERS, known_as, "read"))
    with naming(known_as):
        if path.stat().st_size == 0:
            raise InputError("the file is empty")
        found = reader(path, options)
    if isinstance(found, Shape):
        return [found.replace(name=known_as.stem)]
    return [shape.replace(name=shape.name or f"{known_as.stem}-{n}") for n, shape in enumerate(found, 1)]


def write(path: str | PathLike[str], item: Shape | Curves | Mesh) -> None:
    """Write points, curves or a mesh as CSV, PLY or SVG. The file appears whole or not at all."""
    path = Path(path)
    if not isinstance(item, Shape | Curves | Mesh):
        raise InputError(f"can write a Shape, Curves or a Mesh, not {type(item).__name__}")
    check_writable(path, dim=(item.points if isinstance(item, Shape) else item.vertices).shape[1])
    writer: Writer = resolve_name("shapewave.io." + WRITERS[path.suffix.lower()])
    with replacing(path) as file:
        writer(file, item)


def check_writable(path: Path, *, dim: int | None = None) -> None:
    by_extension(WRITERS, path, "write")
    if dim == 3 and path.suffix.lower() in ONLY_2D:
        raise InputError(f"{path}: {path.suffix} holds only 2D shapes, and this one is 3D; use .ply")


def by_extension(table: Mapping[str, T], path: Path, verb: str) -> T:
    if path.suffix.lower() not in table:
        kind = f"{path.suffix} files" if path.suffix else "a file with no extension"
        raise InputError(f"{path}: cannot {verb} {kind}; use one of {' '.join(table)}")
    return table[path.suffix.lower()]
