"""Reading and writing, with the format chosen by extension."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from functools import partial
from os import PathLike
from pathlib import Path, PurePath
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, BinaryIO
from unicodedata import normalize

from shapewave.errors import InputError, naming
from shapewave.geometry.curves import Curves
from shapewave.geometry.foreign import as_writable
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.shape import Shape
from shapewave.io.atomic import replacing
from shapewave.io.options import ReadOptions

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from shapewave.reconstruction.distance import SignedDistance

Reader = Callable[[Path, ReadOptions], Shape | list[Shape]]
Writer = Callable[[BinaryIO, Any], None]

# Functions are named rather than imported, so that a file loads only the libraries of its own format.
READERS = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".dat", ".xyz", ".pwn"], "tables.text:read_table"),
    ".xlsx": "tables.workbooks:read_workbook",
    **{f".{name}": f"tables.matrices:read_{name}" for name in ("npy", "npz", "mat")},
    ".tps": "tables.tps:read_tps",
    ".mrk.json": "tables.slicer:read_markups",
    ".fcsv": "tables.slicer:read_fcsv",
    **{f".{name}": f"scans.{name}:read_{name}" for name in ("ply", "obj", "off", "stl", "pcd")},
    **dict.fromkeys([".gltf", ".glb"], "scans.gltf:read_gltf"),
    **dict.fromkeys([".las", ".laz"], "scans.las:read_las"),
    ".e57": "scans.e57:read_e57",
    ".bin": "scans.kitti:read_sweep",
    **dict.fromkeys([".png", ".jpg", ".jpeg", ".gif", ".bmp"], "images.bitmaps:read_image"),
    **dict.fromkeys([".tif", ".tiff"], "images.tiff:read_tiff"),
    **dict.fromkeys([".nii", ".nii.gz"], "images.nifti:read_nifti"),
    ".svg": "outlines.svg.reading:read_svg",
    **dict.fromkeys([".geojson", ".json"], "outlines.geojson:read_geojson"),
    ".roi": "outlines.imagej:read_roi",
    ".zip": "outlines.imagej:read_roi_zip",
}
WRITERS = {
    **{f".{name}": f"tables.text:write_{name}" for name in ("csv", "xyz")},
    **{f".{name}": f"tables.matrices:write_{name}" for name in ("npy", "npz")},
    ".ply": "scans.ply:write_ply",
    **{f".{name}": f"scans.mesh_writing:write_{name}" for name in ("obj", "off", "stl", "glb")},
    **{f".{name}": f"scans.las_writing:write_{name}" for name in ("las", "laz")},
    ".pcd": "scans.pcd_writing:write_pcd",
    ".svg": "outlines.svg.writing:write_svg",
    ".geojson": "outlines.geojson:write_geojson",
    ".png": "images.rasters:write_png",
    **dict.fromkeys([".tif", ".tiff"], "images.rasters:write_tiff"),
    ".nii": "images.rasters:write_nifti",
    ".nii.gz": "images.rasters:write_nifti_gz",
}
EXACT = {2: {".svg"}, 3: {".ply", ".obj", ".off", ".stl", ".glb"}}  # where a Shape is its boundary
ONLY_2D = {".svg", ".geojson", ".png"}
ONLY_POINTS = {".las", ".laz", ".pcd"}
RASTERS = {".png", ".tif", ".tiff", ".nii", ".nii.gz"}  # these hold a mask, or a SignedDistance


def read(
    path: str | PathLike[str],
    *,
    ordered: bool = False,
    invert: bool = False,
    edges: bool = False,
    intrinsics: ArrayLike | PathLike[str] | None = None,
    depth_scale: float | None = None,
) -> Shape:
    """Read the shape in a table, a scan, a mesh, an image or a drawing.

    Parameters
    ----------
    path : str or path
        Its extension chooses the format.
    ordered : bool
        Take a table's rows as a ring. Otherwise they are kept as they are.
    invert : bool
        Swap an image's object and background.
    edges : bool
        Take an image's edge points, as `Shape.from_edges` does.
    intrinsics : array_like or path, optional
        Take an image as depths, seen by this camera; see `Shape.from_depth`. By default a file beside it gives them.
    depth_scale : float, optional
        What a depth image's values are divided by: 1000 for integers, and 1 for floats.

    Returns
    -------
    Shape
        Named after the file, and in its units. That of a mesh, a drawing or a mask keeps its exact `boundary`.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> sw.write("fish.csv", examples.fish())
    >>> sw.read("fish.csv")
    Shape('fish', 600 oriented points, 2D)
    """
    camera = Path(intrinsics) if isinstance(intrinsics, str | PathLike) else intrinsics
    options = ReadOptions(
        ordered=ordered, invert=invert, edges=edges, intrinsics=camera, depth_scale=depth_scale
    )
    return only_shape_in(Path(path), options)


def only_shape_in(path: Path, options: ReadOptions) -> Shape:
    shapes = shapes_in(path, options)
    if len(shapes) != 1:
        raise InputError(f"{path}: it holds {len(shapes):,} shapes; use read_many")
    return shapes[0]


def shapes_in(path: Path, options: ReadOptions, *, known_as: Path | None = None) -> list[Shape]:
    """A file's shapes. `known_as` gives the format and the name, if `path` is a temporary copy."""
    known_as = known_as or path
    reader: Reader = resolve_name("shapewave.io." + by_extension(READERS, known_as, "read"))
    if extension(known_as) in (".png", ".tif", ".tiff"):
        from shapewave.io.images.depth import is_depth, read_depth

        if options.intrinsics is not None or is_depth(known_as):
            reader = partial(read_depth, known_as=known_as)
    with naming(known_as):
        if path.stat().st_size == 0:
            raise InputError("the file is empty")
        found = reader(path, options)
        shapes = [found] if isinstance(found, Shape) else found
        if options.viewpoint:
            shapes = [shape.replace(viewpoint=options.viewpoint) for shape in shapes]
    if isinstance(found, Shape):
        return [shapes[0].replace(name=stem(known_as))]
    # The labels of an image are only numbers, which every image in a folder shares.
    return [
        shape
        if shape.name and not (shape.frame and shape.frame.size)
        else shape.replace(name=f"{stem(known_as)}-{shape.name or number}")
        for number, shape in enumerate(shapes, 1)
    ]


def companions_among(paths: Collection[Path]) -> set[Path]:
    """The files of a folder that only serve others: a depth frame's camera, pose and colours, and glTF's data."""
    from shapewave.io.images.depth import companions, is_depth

    scenes = {path.parent for path in paths if extension(path) == ".gltf"}
    serving = set().union(*map(companions, filter(is_depth, paths)))
    return {
        path
        for path in paths
        if path.absolute() in serving or (extension(path) == ".bin" and path.parent in scenes)
    }


def write(path: str | PathLike[str], item: Shape | Curves | Mesh | SignedDistance) -> None:
    """Write points, curves or a mesh, or as an image a mask or a distance.

    The file appears whole or not at all.

    Parameters
    ----------
    path : str or path
        Its extension chooses the format.
    item : Shape, Curves, Mesh or SignedDistance
        Units are never converted. A Shape read from a mesh or a drawing is written as one where the format allows.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> sw.write("fish.svg", sw.reconstruct(examples.fish()))
    >>> sw.read("fish.svg").dim
    2
    """
    path, item = Path(path), as_writable(item)
    suffix = extension(path)
    if isinstance(item, Shape) and item.boundary and item.prefers_boundary and suffix in EXACT[item.dim]:
        item = item.boundary
    if not isinstance(item, Shape | Curves | Mesh):
        from shapewave.reconstruction.distance import SignedDistance

        if not (isinstance(item, SignedDistance) and suffix in RASTERS):
            kinds = "a Shape, Curves or a Mesh, or a SignedDistance as an image"
            raise InputError(f"can write {kinds}, not {type(item).__name__}")
    if suffix in ONLY_POINTS and not isinstance(item, Shape):
        raise InputError(f"{path}: {path.suffix} holds only points, not faces or curves; use .ply")
    check_writable(path, dim=item.dim)
    writer: Writer = resolve_name("shapewave.io." + WRITERS[suffix])
    with replacing(path) as file:
        writer(file, item)


def check_writable(path: Path, *, dim: int | None = None) -> None:
    by_extension(WRITERS, path, "write")
    if dim == 3 and extension(path) in ONLY_2D:
        raise InputError(f"{path}: {path.suffix} holds only 2D shapes, and this one is 3D; use .ply")


def extension(path: PurePath) -> str:
    return next((x for x in (".nii.gz", ".mrk.json") if path.name.lower().endswith(x)), path.suffix.lower())


def stem(path: PurePath) -> str:
    return normalize("NFC", path.name[: len(path.name) - len(extension(path))])


def by_extension[T](table: Mapping[str, T], path: Path, verb: str) -> T:
    if extension(path) not in table:
        kind = f"{path.suffix} files" if path.suffix else "a file with no extension"
        raise InputError(f"{path}: cannot {verb} {kind}; use one of {' '.join(table)}")
    return table[extension(path)]
