"""Outlines, masks and meshes as evenly spaced points with outward normals. Arrays in, arrays out."""

from numbers import Integral

from shapewave.errors import InputError

MAX_SAMPLES = 20_000_000


def check_count(n_points: object) -> None:
    if n_points is not None and not (isinstance(n_points, Integral) and 3 <= int(n_points) <= MAX_SAMPLES):
        raise InputError(f"n_points must be a whole number from 3 to {MAX_SAMPLES:,}, not {n_points!r}")
