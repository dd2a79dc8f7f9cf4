"""Which pixels are the object, and whether their values are labels."""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Array, Bools
from shapewave.errors import InputError, warn
from shapewave.io.images.labels import are_flat, are_one_bright_tone, is_soft
from shapewave.io.images.tones import (
    CLEAR_BORDER,
    are_blends,
    background_of,
    border_of,
    codes_of,
    contrast_of,
    is_drawn,
    thresholded,
    without_lines,
)

TWO_TONED = 0.8  # the share of the variance that object against background explains; a ramp gives 0.75
FLAT_TONED = 0.95  # that share, where the border does not show which is the ground
PLAIN = 0.15  # the most clutter that a photograph's ground has
DARKEST_TONE = 16  # whole numbers below this would all look black, so they count things


class Picture(NamedTuple):
    pixels: Array  # [(plane,) row, col, channel], with one channel or three
    alpha: Array | None = None
    palette_indices: Array | None = None
    lossy: bool = False  # values were not kept exactly, so are never labels
    on_zero: bool = False  # the format's custom is that 0 is the background


class Segments(NamedTuple):
    mask: Bools
    description: str
    labels: Array | None = None  # a number for each pixel, if the mask is made of several labels


def segment(picture: Picture) -> Segments:
    pixels, alpha, indices = picture.pixels, picture.alpha, picture.palette_indices
    if indices is not None and (labelled := _by_index(indices, pixels, alpha)):
        return segment(Picture(pixels)) if _is_crossed_silhouette(picture) else labelled
    if alpha is not None and alpha.min() < alpha.max() / 2:
        return Segments(alpha > alpha.max() / 2, "what is opaque")
    if pixels.dtype.kind == "f":
        pixels = np.nan_to_num(pixels, posinf=0, neginf=0)
    if (pixels[..., 1:] == pixels[..., :1]).all():
        pixels = pixels[..., :1]
    low, high = pixels.min(), pixels.max()
    counting = pixels.shape[-1] == 1 and low >= 0 and high < DARKEST_TONE and _whole(pixels)
    background, clear = background_of(pixels)
    if (pixels == background).all():
        raise InputError("the image is all one colour")
    on_zero = low == 0 and (counting or picture.on_zero)
    name = " ".join(f"{level:g}" for level in background)

    if indices is None and not picture.lossy and _whole(pixels):
        codes = codes_of(pixels)
        base = 0 if on_zero or not clear else codes_of(background)
        mask = codes != base
        one_tone = pixels.itemsize == 1 and not picture.on_zero and are_one_bright_tone(pixels[mask])
        if not one_tone and are_flat(codes, mask, counting=counting) and not is_soft(codes, mask, 5):
            if base == 0 or counting:
                return Segments(mask, f"labels on {base}", codes)
            contrast = contrast_of(pixels, background)[mask]
            if contrast.min() > contrast.max() / 10:
                mask = contrast_of(without_lines(pixels, background), background) > 0
                return Segments(mask, f"flat colours on {name}")
    if on_zero:
        background, name = np.zeros_like(background), "0"
    least = TWO_TONED
    if pixels.ndim == 3 and not on_zero:
        if is_drawn(pixels, background, soft=clear and not picture.lossy):
            pixels = without_lines(pixels, background)
        else:
            from shapewave.geometry.photographs.figure import Figure

            if (figure := Figure.of(pixels)).clutter < PLAIN:
                return Segments(figure.mask, "what stands out from the ground, without dust or pinholes")
            least = FLAT_TONED
    mask, level = thresholded(pixels, background, least)
    if not on_zero and border_of(mask[..., None]).mean() > 1 - CLEAR_BORDER:
        message = "object and background share the image's border; if they came out swapped, use invert"
        warn(UserWarning(message))
    return Segments(mask, f"what differs from {name}" + (f" by over {level:.4g}" if level else ""))


def _by_index(indices: Array, pixels: Array, alpha: Array | None) -> Segments | None:
    """A palette image's labels, unless its indices only number the tones of a silhouette or a photograph."""
    opacity = np.ones_like(indices) if alpha is None else alpha
    (base,), clear = background_of(indices[..., None])
    counting = bool(indices.max() < DARKEST_TONE and (pixels[..., 0] == indices).all())
    if not opacity.all() and not (clear and base == 0):
        base = np.bincount(indices[opacity == 0]).argmax()
    elif not clear or (counting and not indices.all()):
        base = 0
    mask = indices != base
    levels, firsts = np.unique(indices, return_index=True)
    if len(levels) == 2:
        return Segments(mask, f"all but index {base}") if clear and opacity[mask].all() else None
    if len(levels) == 1 or not are_flat(indices, mask, counting=counting):
        return None
    shown = opacity.flat[firsts][:, None] / max(1, opacity.max())
    colours = shown * np.c_[pixels.reshape(-1, 3)[firsts], np.full(len(levels), 255)]
    colours -= colours[np.argmax(levels == base)]
    tones = np.zeros(int(levels[-1]) + 1)
    tones[levels] = np.abs(colours).max(axis=1) * are_blends(colours)
    return None if is_soft(tones[indices], mask, 3) else Segments(mask, f"labels on {base}", indices)


def _is_crossed_silhouette(picture: Picture) -> bool:
    """Whether its only other hues are thin lines that cut it in pieces. On black or on nothing, those are labels."""
    pixels, alpha = picture.pixels, picture.alpha
    background, clear = background_of(pixels)
    if not (clear and background.any() and (alpha is None or alpha.all())):
        return False
    if (cleaned := without_lines(pixels, background)) is pixels:
        return False
    from scipy.ndimage import label

    silhouette, lines = (cleaned != background).any(axis=-1), (cleaned != pixels).any(axis=-1)
    return bool(label(silhouette & ~lines)[1] > label(silhouette)[1])


def _whole(pixels: Array) -> bool:
    return pixels.dtype.kind != "f" or bool((pixels == np.rint(pixels)).all())
