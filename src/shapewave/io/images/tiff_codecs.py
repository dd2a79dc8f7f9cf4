"""The samples of a TIFF's pages, without the 80 MB of imagecodecs for any common compression.

Alone, tifffile has no LZW, fax, JPEG, float predictor or packed bits. Pillow has, but refuses or alters
many kinds of LZW file (float64, uint32, 16-bit RGB…). So it is given each page as an image of plain bytes.
"""

from io import BytesIO
from itertools import accumulate, batched
from math import prod
from typing import Any

import numpy as np
from PIL import Image, TiffImagePlugin
from tifffile import COMPRESSION, PREDICTOR, TIFF, TiffPageSeries

from shapewave.arrays import Array
from shapewave.io.extras import optional

BUILT_IN = {"NONE", "ADOBE_DEFLATE", "DEFLATE", "PACKBITS", "LZMA", "ZSTD"}
OF_PIXELS = {"CCITTRLE", "CCITTFAX3", "CCITTFAX4", "JPEG"}  # the other codecs work on bytes
PIXEL_TAGS = ["BitsPerSample", "SamplesPerPixel", "T4Options", "JPEGTables", "YCbCrSubSampling"]


def samples_of(series: TiffPageSeries) -> Array:
    """What `series.asarray()` gives where imagecodecs is installed."""
    page = series.keyframe
    codec = COMPRESSION(page.compression).name
    is_plain = page.bitspersample in (1, 8, 16, 32, 64) and page.predictor <= PREDICTOR.HORIZONTAL
    is_rare = page.predictor > PREDICTOR.FLOATINGPOINT or page.tiledepth > 1 or page.bitspersample == 24
    is_rare = is_rare or codec not in {"LZW", *BUILT_IN, *OF_PIXELS}
    if is_rare:
        optional("imagecodecs", f"this kind of {codec} TIFF")
    if is_rare or (is_plain and codec in BUILT_IN):
        return series.asarray(maxworkers=1)
    read: Any = page.parent.filehandle.read_segments
    segments = (
        data for part in series if part for data, _ in read(part.dataoffsets, part.databytecounts, sort=False)
    )
    layers = batched(segments, len(page.dataoffsets) // prod(page.shaped[:2]), strict=True)
    return np.array([_layer(layer, page) for layer in layers], dtype=series.dtype).reshape(series.shape)


def _layer(segments: tuple[bytes, ...], page: Any) -> Array:
    """[row, col, sample] of one plane. Its tiles are decoded as strips, one under another."""
    (height, width, depth), bits, dtype = page.shaped[2:], page.bitspersample, page.dtype
    rows, cols = page.tilelength or page.rowsperstrip, page.tilewidth or width
    values = _decompressed(segments, page, cols, rows, rows * len(segments) if page.is_tiled else height)
    if page.predictor == PREDICTOR.FLOATINGPOINT:  # differences of bytes, all the highest first: Technote 3
        values = values.reshape(len(values), -1, depth).cumsum(axis=1, dtype=np.uint8)
        values = values.reshape(len(values), dtype.itemsize, -1).mT.copy().view(dtype.newbyteorder(">"))
    elif bits < 8 * dtype.itemsize:
        digits = np.unpackbits(values, axis=1, count=cols * depth * bits).reshape(-1, bits)
        values = digits @ (1 << np.arange(bits)[::-1]).astype(f"u{dtype.itemsize}")
    else:
        values = values.view(f"{page.parent.byteorder}u{dtype.itemsize}")
        if page.predictor == PREDICTOR.HORIZONTAL:
            values = values.reshape(-1, cols, depth).cumsum(axis=1, dtype=f"u{dtype.itemsize}")
        values = values.view(dtype.newbyteorder(values.dtype.byteorder))
    across = -(-width // cols)
    tiles: Array = values.reshape(-1, across, page.tilelength or 1, cols, depth).swapaxes(1, 2)
    return tiles.reshape(-1, across * cols, depth)[:height, :width]


def _decompressed(strips: tuple[bytes, ...], page: Any, cols: int, rows: int, height: int) -> Array:
    """Bytes [row, byte], from strips of `rows` rows and `cols` pixels."""
    sizes = [len(strip) for strip in strips]
    tags: dict[str, Any] = {
        "ImageWidth": -(-cols * page.shaped[-1] * page.bitspersample // 8),
        "ImageLength": height,
        "BitsPerSample": 8,
        "Compression": page.compression,
        "PhotometricInterpretation": 1,
        "FillOrder": page.fillorder,
        "RowsPerStrip": rows,
        "StripOffsets": tuple(accumulate(sizes[:-1], initial=0)),  # Pillow adds the header's length
        "StripByteCounts": tuple(sizes),
    }
    if page.compression.name in OF_PIXELS:
        tags |= {name: page.tags[name].value for name in PIXEL_TAGS if name in page.tags}
        tags["ImageWidth"] = cols
        if page.shaped[-1] > 1:
            tags["PhotometricInterpretation"] = page.photometric
    header, file = TiffImagePlugin.ImageFileDirectory_v2(), BytesIO()
    header.update({TIFF.TAGS[name]: value for name, value in tags.items()})
    header.save(file)
    file.writelines(strips)
    file.seek(0)
    image = TiffImagePlugin.TiffImageFile(file)
    image.im = Image.new(image.mode, image.size).im  # or Pillow's limit on pixels would count each byte
    return np.frombuffer(image.tobytes(), np.uint8).reshape(height, -1)
