"""TIFF images and stacks, through tifffile."""

import json
from math import prod
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from shapewave.arrays import Array
from shapewave.errors import InputError
from shapewave.geometry.frame import Frame
from shapewave.geometry.sampling.masks import check_size
from shapewave.geometry.shape import Shape
from shapewave.io.damage import raising_logged_errors, refusing
from shapewave.io.images.outlining import outline
from shapewave.io.images.pixels import PLACEMENT, as_rows, placed, placement
from shapewave.io.images.segmenting import Picture
from shapewave.io.images.tiff_codecs import samples_of
from shapewave.io.images.tiff_scales import ome_pixels, voxel_size
from shapewave.io.limits import check_unpacked
from shapewave.io.options import ReadOptions

NOT_SPACE = {"T": "time points", "C": "channels"}
LOSSY = {COMPRESSION.JPEG, COMPRESSION.OJPEG}
# The axes to flip for each value of the Orientation tag. From 5 on, rows and columns are swapped first.
FLIPS = {2: (-2,), 3: (-3, -2), 4: (-3,), 6: (-2,), 7: (-3, -2), 8: (-3,)}


def read_tiff(path: Path, options: ReadOptions) -> Shape | list[Shape]:
    with (
        path.open("rb") as file,
        refusing("the TIFF is damaged or truncated"),
        raising_logged_errors("tifffile"),  # it only logs a lost page or strip, and returns what is left
        tifffile.TiffFile(file) as tiff,
    ):
        page, pixels = tiff.pages.first, _pixels(tiff)
        spacing, unit = voxel_size(tiff, pixels.ndim - 1)
        orientation = page.tags.valueof("Orientation", 1)
        if orientation in range(5, 9):
            pixels, spacing = pixels.swapaxes(-3, -2), (spacing[1], spacing[0], *spacing[2:])
        picture = _picture(np.flip(pixels, FLIPS.get(orientation, ())), page)
        frame = Frame(pixels.shape[-2::-1], spacing, unit=unit)
        frame = placed((tiff.imagej_metadata or {}).get(PLACEMENT), frame)
    return outline(picture, frame, options)


def save_tiff(file: BinaryIO, values: Array, frame: Frame) -> None:
    """As ImageJ writes it, which is how most viewers learn the size of a voxel."""
    metadata: dict[str, Any] = {"axes": "ZYX"[-values.ndim :], PLACEMENT: placement(frame)}
    if values.ndim == 3:
        metadata["spacing"] = frame.spacing[2]
    if frame.unit or set(frame.spacing) != {1}:
        metadata["unit"] = json.dumps(frame.unit or "unit")[1:-1]  # escaped as Java does
    # A resolution is a ratio of two uint32.
    across, down = np.reciprocal(frame.spacing[:2], dtype=float).clip(2.0**-31, 2.0**31)
    tifffile.imwrite(
        file,
        as_rows(values),
        imagej=True,
        resolution=(across, down),
        metadata=metadata,
        compression="zlib" if values.dtype == np.uint8 else None,
    )


def _pixels(tiff: tifffile.TiffFile) -> Array:
    """[(plane,) row, col, sample]."""
    ome = ome_pixels(tiff)  # tifffile would list every plane claimed, and fill missing ones with zeros
    claimed = prod(int(ome.get("Size" + axis, 1)) for axis in "ZTC") // tiff.pages.first.samplesperpixel
    if claimed > len(tiff.pages):
        raise InputError(f"its header lists {claimed:,} planes, and the file has {len(tiff.pages):,}")
    series = [part for part in tiff.series if not part.keyframe.is_reduced] or tiff.series  # no thumbnails
    first = series[0]
    if len({(part.shape, part.dtype) for part in series}) > 1 or (ome and len(series) > 1):
        raise InputError("its pages are separate images, not the planes of one volume")
    if first.dtype.kind not in "biuf":
        raise InputError(f"its pixels are {first.dtype}, not real numbers")
    sizes = dict(zip(first.axes, first.shape, strict=True))
    for axis, kind in NOT_SPACE.items():
        if sizes.get(axis, 1) > 1:
            raise InputError(f"it has {sizes[axis]:,} {kind}; save one alone, or mark them as slices")
    depths = [len(series), *(n for axis, n in zip(first.axes, first.shape, strict=True) if axis not in "YXS")]
    shape = (*(n for n in depths if n > 1), sizes["Y"], sizes["X"])
    if len(shape) > 3:
        raise InputError(f"it has {len(shape)} dimensions, and a volume has three")
    check_size(shape)
    page = first.keyframe
    check_unpacked(max(len(series) * first.nbytes, prod(page.chunks) * first.dtype.itemsize))
    least = first.size * page.bitspersample // 8 if page.compression == COMPRESSION.NONE else 0
    if max(least, *np.add(page.dataoffsets, page.databytecounts)) > tiff.filehandle.size:
        raise ValueError("its pixels run past the end of the file")
    pixels = np.stack([samples_of(part) for part in series])
    if "S" in sizes:
        pixels = np.moveaxis(pixels, 1 + first.axes.index("S"), -1)
    return pixels.reshape(*shape, -1)


def _picture(pixels: Array, page: tifffile.TiffPage) -> Picture:
    if pixels.dtype == bool:
        pixels = pixels * np.uint8(1 if page.photometric == PHOTOMETRIC.PALETTE else 255)
    n_colours = pixels.shape[-1] - len(page.extrasamples)
    has_alpha = page.extrasamples and page.extrasamples[0] != EXTRASAMPLE.UNSPECIFIED
    alpha, colours, indices = pixels[..., n_colours] if has_alpha else None, pixels[..., :n_colours], None
    if page.photometric == PHOTOMETRIC.SEPARATED and n_colours == 4:  # black ink adds to the other three
        colours = np.maximum(colours[..., :3], colours[..., 3:])
    elif n_colours not in (1, 3) or (n_colours < pixels.shape[-1] and n_colours == 1 and not has_alpha):
        raise InputError(f"it has {pixels.shape[-1]} channels; save one alone")
    elif page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None and not page.is_imagej:
        indices = colours[..., 0]  # ImageJ's palette only tints the values, but others give their colours
        colours = (page.colormap.T >> 8).astype(np.uint8)[indices]
    return Picture(colours, alpha, indices, lossy=page.compression in LOSSY)
