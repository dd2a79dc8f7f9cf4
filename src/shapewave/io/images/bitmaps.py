"""PNG, JPEG, GIF and BMP images, through Pillow.

16-bit colour is decoded twice, as Pillow keeps one byte of each sample. PyPNG keeps both, but takes 15 times as long.
"""

from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageFile, ImageOps, PngImagePlugin, UnidentifiedImageError

from shapewave.arrays import Array
from shapewave.errors import InputError
from shapewave.geometry.frame import Frame
from shapewave.geometry.sampling.masks import MAX_CELLS, check_size
from shapewave.geometry.shape import Shape
from shapewave.io.damage import refusing
from shapewave.io.images.outlining import outline
from shapewave.io.images.pixels import PLACEMENT, as_rows, placed, placement
from shapewave.io.images.segmenting import Picture
from shapewave.io.options import ReadOptions

FORMATS = ["PNG", "JPEG", "GIF", "BMP"]
KEPT = {"L", "LA", "I;16", "RGB", "RGBA"}
# For each raw mode that gives the high bytes, one that gives the low bytes, and the bands that they are in.
LOW_BYTES = {
    "RGB;16B": ("RGB;16L", [0, 1, 2]),
    "RGBA;16B": ("RGBA;16L", [0, 1, 2, 3]),
    "LA;16B": ("RGBA", [1, 1, 1, 3]),
}


def read_image(path: Path, options: ReadOptions) -> Shape | list[Shape]:
    with path.open("rb") as file, refusing("the image is damaged or truncated"):
        try:
            image = Image.open(file, formats=FORMATS)
        except UnidentifiedImageError as error:
            raise InputError(f"not an image in any of {', '.join(FORMATS)}") from error
        except Image.DecompressionBombError as error:
            raise InputError(f"the image has more pixels than the limit of {MAX_CELLS[2]:,}") from error
        check_size(image.size)
        picture = _picture(image, file)
        frame = placed(image.info.get(PLACEMENT), Frame(image.size, (1.0, 1.0)))
    return outline(picture, frame, options)


def save_png(file: BinaryIO, values: Array, frame: Frame) -> None:
    text = PngImagePlugin.PngInfo()
    text.add_text(PLACEMENT, placement(frame))
    Image.fromarray(as_rows(values)).save(file, "PNG", pnginfo=text)


def _picture(image: ImageFile.ImageFile, file: BinaryIO) -> Picture:
    tile, key = image.tile[0], image.info.get("transparency")
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode == "P" or image.format == "GIF":  # a GIF whose palette counts up in grey opens as "L"
        pixels = np.asarray(image.convert("RGBA"))
        return Picture(pixels[..., :3], pixels[..., 3], palette_indices=np.asarray(image))
    pixels = np.atleast_3d(
        image if image.mode in KEPT else image.convert("L" if image.mode == "1" else "RGB")
    )
    if tile.args in LOW_BYTES:
        raw_mode, bands = LOW_BYTES[tile.args]
        low = Image.open(file, formats=["PNG"])
        low.tile = [tile._replace(args=raw_mode)]
        pixels = pixels.astype(np.uint16) << 8 | np.asarray(ImageOps.exif_transpose(low))[..., bands]
    if image.mode.endswith("A"):
        return Picture(pixels[..., :-1], pixels[..., -1])
    alpha = None if key is None else (pixels != key).any(axis=-1)
    return Picture(pixels, alpha, lossy=image.format in ("JPEG", "MPO"))
