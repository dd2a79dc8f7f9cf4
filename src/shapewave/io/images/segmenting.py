"""Which pixels are the object, and whether their values are labels."""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Array, Bools, lengths, unit
from shapewave.errors import InputError, warn

CLEAR_BORDER = 0.6  # the share of the border that a background must have to be beyond doubt
TWO_TONED = 0.8  # the share of the variance that object against background explains; a ramp gives 0.75
FLAT_TONED = 0.95  # that share, where the border does not show which is the ground
PLAIN = 0.15  # the most clutter that a photograph's ground has
ONE_TONE = 0.1  # the share of a mask's object that its soft edge leaves at full contrast
DARKEST_TONE = 16  # whole numbers below this would all look black, so they count things
SOLID = 0.7  # the share of labelled pixels that lie in flat patches
ROUGH = 0.2  # a fringe or noise gives over a third
BLENDED = 0.1  # the most that colours stray from a line, as a share of its length
PATCHES = 25  # that fit along a side; a line is thinner than one
BESIDE = [(np.s_[..., 1:], np.s_[..., :-1]), (np.s_[..., 1:, :], np.s_[..., :-1, :])]
WHITES = (255, 65535, 0xFFFFFF)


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
        return labelled
    if alpha is not None and alpha.min() < alpha.max() / 2:
        return Segments(alpha > alpha.max() / 2, "what is opaque")
    if pixels.dtype.kind == "f":
        pixels = np.nan_to_num(pixels, posinf=0, neginf=0)
    if (pixels[..., 1:] == pixels[..., :1]).all():
        pixels = pixels[..., :1]
    low, high = pixels.min(), pixels.max()
    counting = pixels.shape[-1] == 1 and low >= 0 and high < DARKEST_TONE and _whole(pixels)
    background, clear = _ground(pixels)
    if (pixels == background).all():
        raise InputError("the image is all one colour")
    on_zero = low == 0 and (counting or picture.on_zero)
    name = " ".join(f"{level:g}" for level in background)

    if indices is None and not picture.lossy and _whole(pixels):
        codes = _codes(pixels)
        base = 0 if on_zero or not clear else _codes(background)
        mask = codes != base
        one_tone = pixels.itemsize == 1 and not picture.on_zero and _one_bright_tone(pixels[mask])
        if not one_tone and _are_flat(codes, mask, counting=counting) and not _is_soft(codes, mask, 5):
            if base == 0 or counting:
                return Segments(mask, f"labels on {base}", codes)
            contrast = _contrast(pixels, background)[mask]
            if contrast.min() > contrast.max() / 10:
                return Segments(
                    _contrast(_unmarked(pixels, background), background) > 0, f"flat colours on {name}"
                )
    if on_zero:
        background, name = np.zeros_like(background), "0"
    least = TWO_TONED
    if pixels.ndim == 3 and not on_zero:
        if _is_drawn(pixels, background, soft=clear and not picture.lossy):
            pixels = _unmarked(pixels, background)
        else:
            from shapewave.geometry.photographs.figure import Figure

            if (figure := Figure.of(pixels)).clutter < PLAIN:
                return Segments(figure.mask, "what stands out from the ground, without dust or pinholes")
            least = FLAT_TONED
    mask, level = _two_tones(pixels, background, least)
    if not on_zero and _border(mask[..., None]).mean() > 1 - CLEAR_BORDER:
        message = "object and background share the image's border; if they came out swapped, use invert"
        warn(UserWarning(message))
    return Segments(mask, f"what differs from {name}" + (f" by over {level:.4g}" if level else ""))


def _by_index(indices: Array, pixels: Array, alpha: Array | None) -> Segments | None:
    """A palette image's labels, unless its indices only number the tones of a silhouette or a photograph."""
    opacity = np.ones_like(indices) if alpha is None else alpha
    (base,), clear = _ground(indices[..., None])
    counting = bool(indices.max() < DARKEST_TONE and (pixels[..., 0] == indices).all())
    if not opacity.all() and not (clear and base == 0):
        base = np.bincount(indices[opacity == 0]).argmax()
    elif not clear or (counting and not indices.all()):
        base = 0
    mask = indices != base
    levels, firsts = np.unique(indices, return_index=True)
    if len(levels) == 2:
        return Segments(mask, f"all but index {base}") if clear and opacity[mask].all() else None
    if len(levels) == 1 or not _are_flat(indices, mask, counting=counting):
        return None
    shown = opacity.flat[firsts][:, None] / max(1, opacity.max())
    colours = shown * np.c_[pixels.reshape(-1, 3)[firsts], np.full(len(levels), 255)]
    colours -= colours[np.argmax(levels == base)]
    tones = np.zeros(int(levels[-1]) + 1)
    tones[levels] = np.abs(colours).max(axis=1) * _are_blends(colours)
    return None if _is_soft(tones[indices], mask, 3) else Segments(mask, f"labels on {base}", indices)


def _unmarked(pixels: Array, background: Array) -> Array:
    """Without the thin coloured lines that were drawn across it, if that leaves a silhouette of one hue."""
    if pixels.shape[2:] != (3,):
        return pixels
    codes, ground, step = _codes(pixels), np.float32(background), 1 + min(pixels.shape[:2]) // PATCHES
    colours = pixels[np.diff(codes, prepend=-1) != 0]  # each colour starts a run
    broad = pixels[::step, ::step][_solid(codes[::step, ::step])]
    if _are_blends(colours - ground) or not (len(broad) and _are_blends(broad - ground)):
        return pixels
    from shapewave.geometry.photographs.marks import without_marks

    difference = pixels - ground
    cleaned = np.moveaxis(without_marks(np.moveaxis(difference, 2, 0)), 0, 2)
    edge = np.diff(cleaned.any(axis=-1), append=False)
    is_rim = (cleaned != difference)[edge].any(axis=-1).sum() > edge.sum() / 4
    return cleaned + background if _are_blends(cleaned) and not is_rim else pixels


def _are_blends(differences: Array) -> bool:
    """Whether colours [..., channel], less the ground's, are all mixtures of the ground and the farthest one."""
    farthest = differences.reshape(-1, differences.shape[-1])[lengths(differences).argmax()]
    aside = differences - (differences @ unit(farthest))[..., None] * unit(farthest)
    return bool(lengths(aside).max() <= BLENDED * lengths(farthest))


def _whole(pixels: Array) -> bool:
    return pixels.dtype.kind != "f" or bool((pixels == np.rint(pixels)).all())


def _codes(pixels: Array) -> Array:
    """One number for each pixel: its value, or its colour as 0xRRGGBB."""
    if pixels.shape[-1] == 1:
        return pixels[..., 0]
    base = 256.0 if pixels.itemsize == 1 else 65536.0
    return np.asarray(pixels[..., 0] * base**2 + pixels[..., 1] * base + pixels[..., 2])


def _border(pixels: Array) -> Array:
    """The outermost pixels (n, channels). A stack's first and last planes often cut the object."""
    sides = [pixels[..., [0, -1], :, :], pixels[..., [0, -1], :]]
    return np.concatenate([side.reshape(-1, pixels.shape[-1]) for side in sides])


def _ground(pixels: Array) -> tuple[Array, bool]:
    """The border's median colour, and whether it is beyond doubt the background."""
    border = _border(pixels)
    colour = border[np.argsort(border.sum(axis=1))[(len(border) - 1) // 2]]
    return colour, bool((border == colour).all(axis=1).mean() >= CLEAR_BORDER)


def _one_bright_tone(colours: Array) -> bool:
    """Whether bytes (n, channels) look alike, as the whites of a mask that was retouched or given a palette."""
    return bool(colours.max() > 200 and max(np.ptp(channel) for channel in colours.T) < 16)


def _are_flat(codes: Array, mask: Bools, *, counting: bool) -> bool:
    """Whether the masked pixels have several values that form flat regions, and not a fringe or noise."""
    values = codes[mask]
    if values.min() == values.max():
        return False
    levels, areas = np.unique(values, return_counts=True)
    if len(levels) == 2 and mask.all():
        return False
    lesser = mask & (codes != levels[areas.argmax()])  # the commonest value is flat in any mask
    if levels[-1] not in WHITES and _roughness(codes, mask, mask if counting else lesser) < ROUGH:
        return True  # however thin they are
    solid = _solid(codes)
    return bool(solid[lesser].mean() > SOLID and len(np.unique(codes[solid & mask])) > len(levels) / 2)


def _is_soft(tones: Array, mask: Bools, least: int) -> bool:
    """Whether a bright core, `least` times the usual area, is wrapped in so many tones. Enlarging makes those flat."""
    levels, areas = np.unique(tones[mask], return_counts=True)
    bright = levels[-1] in WHITES or max(100, 2 * len(levels)) < levels[-1] < 255
    if not (bright and len(levels) >= least and areas[-1] > least * np.median(areas)):
        return False
    core = tones == levels[-1]
    inner = [(mask[first] & mask[second])[core[first] != core[second]] for first, second in BESIDE]
    return bool(np.concatenate(inner).mean() > 0.5)


def _roughness(codes: Array, mask: Bools, chosen: Bools) -> float:
    """How often a chosen pixel differs from a masked one beside it."""
    pairs = changes = 0
    for first, second in BESIDE:
        both = mask[first] & mask[second] & (chosen[first] | chosen[second])
        pairs += int(np.count_nonzero(both))
        changes += int(np.count_nonzero(both & (codes[first] != codes[second])))
    return changes / pairs if pairs else 1.0


def _solid(codes: Array) -> Bools:
    """The pixels that lie in some 2 × 2 block of one value."""
    corners = [(..., rows, cols) for rows in np.s_[:-1, 1:] for cols in np.s_[:-1, 1:]]
    flat = np.logical_and.reduce([codes[corner] == codes[corners[0]] for corner in corners[1:]])
    solid = np.zeros_like(codes, dtype=bool)
    for corner in corners:
        solid[corner] |= flat
    return solid


def _contrast(pixels: Array, background: Array) -> Array:
    contrast = np.zeros_like(pixels[..., 0], dtype=np.float32)
    for channel, level in enumerate(background):
        contrast += np.abs(pixels[..., channel].astype(np.float32) - np.float32(level))
    return contrast


def _is_drawn(pixels: Array, background: Array, *, soft: bool) -> bool:
    """Whether the object has one exact tone, as a mask's does and a photograph's does not. `soft` allows a fringe."""
    contrast = _contrast(pixels, background)
    return bool(np.mean(contrast[contrast > 0] == contrast.max()) >= (ONE_TONE if soft else 1))


def _two_tones(pixels: Array, background: Array, least: float) -> tuple[Bools, float]:
    """What differs from the background by over half way between the tones, where a blurred edge really is."""
    mask = np.asarray((pixels != background).any(axis=-1))
    if (pixels[mask] == pixels[np.unravel_index(mask.argmax(), mask.shape)]).all():
        return mask, 0.0

    from skimage.filters import threshold_otsu

    with np.errstate(all="ignore"):  # values too large for float32 fail the test below
        contrast = _contrast(pixels, background)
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
