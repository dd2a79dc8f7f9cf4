"""The `color` attribute, whatever range it came in."""

from collections.abc import Mapping

import numpy as np

from shapewave.arrays import Array


def as_color(values: Array) -> Array:
    """Bytes, from channels that run to 1 (floats only), 255 or 65535."""
    channels = np.clip(np.nan_to_num(values.astype(np.float64)), 0, 65535)
    top = channels.max(initial=0)
    scale = 255 if top <= 1 and values.dtype.kind == "f" else 1 if top < 256 else 1 / 257
    color: Array = np.rint(np.minimum(channels * scale, 255)).astype(np.uint8)
    return color


def rgb_of(attributes: Mapping[str, Array]) -> Array | None:
    """Red, green and blue bytes (n, 3), if there is a colour."""
    color = attributes.get("color")
    return as_color(color[:, :3]) if color is not None and color.shape[1:] in ((3,), (4,)) else None
