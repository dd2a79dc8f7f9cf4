"""Where a shape came from, so that a result can be put back over its source."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Frame:
    """The image or volume that a shape was traced in.

    `size` counts pixels along x, y (and z), and `spacing` is a pixel's extent along each. The source
    covers the box from the origin to size × spacing, with its first row at the top.
    """

    size: tuple[int, ...]
    spacing: tuple[float, ...]
