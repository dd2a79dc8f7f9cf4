"""What a caller can choose about a reconstruction."""

from dataclasses import dataclass

import numpy as np

from shapewave.arrays import as_length, as_non_negative
from shapewave.errors import InputError


@dataclass(kw_only=True)
class Options:
    closed: bool | None = None
    resolution: float | None = None
    noise: float | None = None
    max_gap: float | None = None
    repair: bool = True

    def __post_init__(self) -> None:
        self.closed = None if self.closed is None else bool(self.closed)
        self.resolution = None if self.resolution is None else as_length(self.resolution, "resolution")
        self.noise = None if self.noise is None else as_non_negative(self.noise, "noise")
        self.max_gap = None if self.max_gap is None else as_non_negative(self.max_gap, "max_gap")
        if not isinstance(self.repair, bool | np.bool_):
            raise InputError(f"repair must be True or False, not {self.repair!r}")
        if self.closed and self.max_gap is not None:
            raise InputError("closed=True bridges every gap, so it cannot be given with max_gap")

    @property
    def smoothed_noise(self) -> float | None:
        """The noise to remove, or None to estimate it."""
        return self.noise if self.repair else self.noise or 0.0
