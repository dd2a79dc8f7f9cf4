"""PNG, JPEG, GIF and BMP images, through Pillow."""

from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps, PngImagePlugin, UnidentifiedImageError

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


def read_image(path: Path, options: ReadOptions) -> Shape | list[Shape]:
    with path.open("rb") as file, refusing("the image is damaged or truncated"):
        try:
            image = Image.open(file, formats=FORMATS)
        except UnidentifiedImageError as error:
            raise InputError(f"not an image in any of {', '.join(FORMATS)}") from error
        except Image.DecompressionBombError as error:
            raise InputError(f"the image has more pixels than the limit of {MAX_CELLS[2]:,}") from error
        check_size(image.size)
        ImageOps.exif_transpose(image, in_place=True)
        picture = _picture(image)
        frame = placed(image.info.get(PLACEMENT), Frame(image.size, (1.0, 1.0)))
    return outline(picture, frame, options)


def save_png(file: BinaryIO, values: Array, frame: Frame) -> None:
    text = PngImagePlugin.PngInfo()
    text.add_text(PLACEMENT, placement(frame))
    Image.fromarray(as_rows(values)).save(file, "PNG", pnginfo=text)


def _picture(image: Image.Image) -> Picture:
    if image.mode.startswith("I"):  # conversion would clip these to a byte
        return Picture(np.atleast_3d(np.asarray(image)))
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    pixels = np.atleast_3d(np.asarray(image.convert(mode)))
    return Picture(
        pixels[..., :3],
        alpha=pixels[..., 3] if mode == "RGBA" else None,
        palette_indices=np.asarray(image) if image.mode == "P" else None,
        lossy=image.format in ("JPEG", "MPO"),
    )
