"""A silhouette's tones: its background, its contrast, and the threshold between them."""

import numpy as np

from shapewave.arrays import Array, Bools, lengths, unit
from shapewave.errors import InputError

CLEAR_BORDER = 0.6  # the share of the border that a background must have to be beyond doubt
ONE_TONE = 0.1  # the share of a mask's object that its soft edge leaves at full contrast
BLENDED = 0.1  # the most that colours lie off a line, as a share of its length
PATCHES = 25  # that fit along a side; a line is thinner than one


def codes_of(pixels: Array) -> Array:
    """One number for each pixel: its value, or its colour as 0xRRGGBB."""
    if pixels.shape[-1] == 1:
        return pixels[..., 0]
    base = 256.0 if pixels.itemsize == 1 else 65536.0
    return np.asarray(pixels[..., 0] * base**2 + pixels[..., 1] * base + pixels[..., 2])


def in_flat_patch(codes: Array) -> Bools:
    """The pixels that lie in some 2 × 2 block of one value."""
    corners = [(..., rows, cols) for rows in np.s_[:-1, 1:] for cols in np.s_[:-1, 1:]]
    flat = np.logical_and.reduce([codes[corner] == codes[corners[0]] for corner in corners[1:]])
    solid = np.zeros_like(codes, dtype=bool)
    for corner in corners:
        solid[corner] |= flat
    return solid


def border_of(pixels: Array) -> Array:
    """The outermost pixels (n, channels). A stack's first and last planes often cut the object."""
    sides = [pixels[..., [0, -1], :, :], pixels[..., [0, -1], :]]
    return np.concatenate([side.reshape(-1, pixels.shape[-1]) for side in sides])


def background_of(pixels: Array) -> tuple[Array, bool]:
    """The border's median colour, and whether it is beyond doubt the background."""
    border = border_of(pixels)
    colour = border[np.argsort(border.sum(axis=1))[(len(border) - 1) // 2]]
    return colour, bool((border == colour).all(axis=1).mean() >= CLEAR_BORDER)


def contrast_of(pixels: Array, background: Array) -> Array:
    contrast = np.zeros_like(pixels[..., 0], dtype=np.float32)
    for channel, level in enumerate(background):
        contrast += np.abs(pixels[..., channel].astype(np.float32) - np.float32(level))
    return contrast


def are_blends(differences: Array) -> bool:
    """Whether colours [..., channel], less the ground's, are all mixtures of the ground and the farthest one."""
    farthest = differences.reshape(-1, differences.shape[-1])[lengths(differences).argmax()]
    aside = differences - (differences @ unit(farthest))[..., None] * unit(farthest)
    return bool(lengths(aside).max() <= BLENDED * lengths(farthest))


def is_drawn(pixels: Array, background: Array, *, soft: bool) -> bool:
    """Whether the object has one exact tone, as a mask's does and a photograph's does not. `soft` allows a fringe."""
    contrast = contrast_of(pixels, background)
    return bool(np.mean(contrast[contrast > 0] == contrast.max()) >= (ONE_TONE if soft else 1))


def without_lines(pixels: Array, background: Array) -> Array:
    """Without the thin coloured lines that were drawn across it, if that leaves a silhouette of one hue."""
    if pixels.shape[2:] != (3,):
        return pixels
    codes, ground, step = codes_of(pixels), np.float32(background), 1 + min(pixels.shape[:2]) // PATCHES
    colours = pixels[np.diff(codes, prepend=-1) != 0]  # each colour starts a run
    broad = pixels[::step, ::step][in_flat_patch(codes[::step, ::step])]
    if are_blends(colours - ground) or not (len(broad) and are_blends(broad - ground)):
        return pixels
    from shapewave.geometry.photographs.marks import without_marks

    difference = pixels - ground
    cleaned = np.moveaxis(without_marks(np.moveaxis(difference, 2, 0)), 0, 2)
    edge = np.diff(cleaned.any(axis=-1), append=False)
    is_rim = (cleaned != difference)[edge].any(axis=-1).sum() > edge.sum() / 4
    return cleaned + background if are_blends(cleaned) and not is_rim else pixels


def thresholded(pixels: Array, background: Array, least: float) -> tuple[Bools, float]:
    """What differs from the background by over half way between the tones, where a blurred edge really is."""
    mask = np.asarray((pixels != background).any(axis=-1))
    if (pixels[mask] == pixels[np.unravel_index(mask.argmax(), mask.shape)]).all():
        return mask, 0.0

    from skimage.filters import threshold_otsu

    with np.errstate(all="ignore"):  # values too large for float32 fail the test below
        contrast = contrast_of(pixels, background)
        scale = contrast.max()
        if 0 < scale < np.inf:
            contrast /= scale
            # Otsu's threshold is the middle of a bin, and the cut is at its end.
            upper = contrast > threshold_otsu(contrast.ravel()) + 1 / 512
            level = float(np.median(contrast[upper]) + np.median(contrast[~upper])) / 2
            mask = contrast > level
            if _explained(contrast, mask) >= least:
                return mask, level * float(scale)
    raise InputError(
        "the image is not an object on a plain background; threshold it into a mask, or read its edges"
    )


def _explained(contrast: Array, mask: Bools) -> float:
    share = mask.mean()
    return float(share * (1 - share) * (contrast[mask].mean() - contrast[~mask].mean()) ** 2 / contrast.var())
