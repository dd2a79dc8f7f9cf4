"""Images of an object on a plain background, and TIFF stacks of them."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError

from shapewave.arrays import Array, Bools
from shapewave.errors import InputError, warn
from shapewave.geometry.sampling.masks import MAX_CELLS, check_size
from shapewave.geometry.shape import Shape
from shapewave.io.options import ReadOptions

FORMATS = ["PNG", "JPEG", "GIF", "BMP", "TIFF"]
CLEAR_BORDER = 0.6  # the share of the border that a background must have to be beyond doubt
TWO_TONED = 0.8  # the share of the variance that object against background explains; a ramp gives 0.75


def read_image(path: Path, options: ReadOptions) -> Shape:
    pixels, alpha = _load(path)
    if alpha is not None and alpha.min() < alpha.max() / 2:
        mask = alpha > alpha.max() / 2
    else:
        mask = _foreground(pixels)
    return Shape.from_mask(~mask if options.invert else mask)


def _load(path: Path) -> tuple[Array, Array | None]:
    """Pixels `[(plane,) row, col, channel]` as displayed, and their alpha if they have one."""
    try:
        with Image.open(path, formats=FORMATS) as image:
            n_planes = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
            check_size((n_planes, *image.size) if n_planes > 1 else image.size)
            planes = [
                _channels(page) for page in (ImageSequence.Iterator(image) if n_planes > 1 else [image])
            ]
    except UnidentifiedImageError as error:
        raise InputError(f"not an image in any of {', '.join(FORMATS)}") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"the image has more pixels than the limit of {MAX_CELLS[2]:,}") from error
    except InputError:
        raise
    except (SyntaxError, ValueError, TypeError, EOFError) as error:  # Pillow's words for a damaged file
        raise InputError(f"the image is damaged: {error}") from error
    if len({plane.shape for plane in planes}) > 1:
        raise InputError("the pages of the TIFF differ in size or kind, so they are not a volume")
    pixels = np.stack(planes) if n_planes > 1 else planes[0]
    return (pixels[..., :3], pixels[..., 3]) if pixels.shape[-1] == 4 else (pixels, None)


def _channels(page: Image.Image) -> Array:
    page = ImageOps.exif_transpose(page)
    if page.mode.startswith(("I", "F")):  # conversion would clip these to a byte
        return np.atleast_3d(np.nan_to_num(np.asarray(page)))
    mode = "RGBA" if page.has_transparency_data else "L" if page.mode in ("1", "L") else "RGB"
    return np.atleast_3d(np.asarray(page.convert(mode)))


def _foreground(pixels: Array) -> Bools:
    """What differs from the colour that fills most of the border."""
    border = _border(pixels)
    background = border[np.argsort(border.sum(axis=1))[(len(border) - 1) // 2]]
    contrast = np.zeros(pixels.shape[:-1], dtype=np.float32)
    for channel, level in enumerate(background):
        contrast += np.abs(pixels[..., channel].astype(np.float32) - np.float32(level))
    if not contrast.any():
        raise InputError("the image is all one colour")

    mask = contrast > _threshold(contrast)
    if not background.any() and _are_labels(contrast, (contrast > 0) & ~mask):
        mask = contrast > 0
    elif _explained(contrast, mask) < TWO_TONED:
        raise InputError("the image is not an object on a plain background; threshold it into a mask first")
    if _border(mask[..., None]).mean() > 1 - CLEAR_BORDER:
        message = "object and background share the image's border; if they came out swapped, use invert"
        warn(UserWarning(message))
    return mask


def _border(pixels: Array) -> Array:
    """The outermost pixels (n, channels). A stack's first and last planes often cut the object."""
    sides = [pixels[..., [0, -1], :, :], pixels[..., [0, -1], :]]
    return np.concatenate([side.reshape(-1, pixels.shape[-1]) for side in sides])


def _threshold(contrast: Array) -> float:
    """Half way between the two tones, which is where a blurred edge really is."""
    if (contrast[contrast > 0] == contrast.max()).all():
        return 0.0

    from skimage.filters import threshold_otsu

    upper = contrast > threshold_otsu(contrast.ravel())
    return float(np.median(contrast[upper]) + np.median(contrast[~upper])) / 2


def _are_labels(contrast: Array, faint: Bools) -> bool:
    """Whether the faint pixels form flat regions, as small labels do, and not a fringe or noise."""
    flat = np.ones_like(faint)
    for axis in (-1, -2):
        flat &= contrast == np.roll(contrast, 1, axis)
    return bool(faint.any() and flat[faint].mean() > 0.7)


def _explained(contrast: Array, mask: Bools) -> float:
    share = mask.mean()
    return float(share * (1 - share) * (contrast[mask].mean() - contrast[~mask].mean()) ** 2 / contrast.var())
