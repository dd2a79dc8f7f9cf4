"""The `color` attribute, whatever range it came in."""

from collections.abc import Mapping

import numpy as np

from shapewave.arrays import Array

OVERSHOOT = 16  # fractions under this are channels that run to 1, which blending or bright light took past it


def as_color(values: Array) -> Array:
    """Bytes, from channels that run to 1 (floats only), 255 or 65535."""
    if values.dtype == np.uint8:
        return values
    channels = np.clip(np.nan_to_num(values.astype(np.float64)), 0, 65535)
    top = channels.max(initial=0)
    if values.dtype.kind == "f" and (top <= 1 or (top < OVERSHOOT and (channels % 1).any())):
        channels *= 255
    elif top >= 256:
        channels //= 256  # the high byte, whether a byte was widened by 256, as in LAS, or by 257
    color: Array = np.rint(np.minimum(channels, 255)).astype(np.uint8)
    return color


def rgb_of(attributes: Mapping[str, Array]) -> Array | None:
    """Red, green and blue bytes (n, 3), if there is a colour."""
    color = attributes.get("color")
    return as_color(color[:, :3]) if color is not None and color.shape[1:] in ((3,), (4,)) else None
