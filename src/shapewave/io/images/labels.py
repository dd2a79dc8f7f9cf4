"""What tells the values of a label map from those of a soft edge, noise or a photograph."""

import numpy as np

from shapewave.arrays import Array, Bools
from shapewave.io.images.tones import in_flat_patch

SOLID = 0.7  # the share of labelled pixels that lie in flat patches
ROUGH = 0.2  # a fringe or noise gives over a third
BESIDE = [(np.s_[..., 1:], np.s_[..., :-1]), (np.s_[..., 1:, :], np.s_[..., :-1, :])]
WHITES = (255, 65535, 0xFFFFFF)


def are_one_bright_tone(colours: Array) -> bool:
    """Whether bytes (n, channels) look alike, as the whites of a mask that was retouched or given a palette."""
    return bool(colours.max() > 200 and max(np.ptp(channel) for channel in colours.T) < 16)


def are_flat(codes: Array, mask: Bools, *, counting: bool) -> bool:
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
    solid = in_flat_patch(codes)
    return bool(solid[lesser].mean() > SOLID and len(np.unique(codes[solid & mask])) > len(levels) / 2)


def is_soft(tones: Array, mask: Bools, least: int) -> bool:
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
