"""Masks and distance fields as PNG, TIFF and NIfTI."""

import gzip
from collections.abc import Mapping
from typing import BinaryIO

import numpy as np

from shapewave.arrays import Array, Floats
from shapewave.errors import InputError
from shapewave.geometry.curves import Curves
from shapewave.geometry.frame import Frame
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.shape import Shape
from shapewave.io.images.bitmaps import save_png
from shapewave.io.images.grids import distance_on, frame_for, frame_of_axes, mask_on
from shapewave.io.images.nifti import save_nifti
from shapewave.io.images.tiff import save_tiff
from shapewave.reconstruction.distance import SignedDistance
from shapewave.reconstruction.reconstruct import reconstruct

Item = Shape | Curves | Mesh | SignedDistance


def write_png(file: BinaryIO, item: Item) -> None:
    if isinstance(item, SignedDistance):
        raise InputError("a PNG cannot hold distances, which have signs and fractions; use .tif or .nii")
    save_png(file, *_raster(item, inside=255))


def write_tiff(file: BinaryIO, item: Item) -> None:
    save_tiff(file, *_raster(item, inside=255))


def write_nifti(file: BinaryIO, item: Item) -> None:
    save_nifti(file, *_raster(item, inside=1))


def write_nifti_gz(file: BinaryIO, item: Item) -> None:
    _save_nifti_gz(file, *_raster(item, inside=1))


def write_grid(file: BinaryIO, extension: str, values: Array, axes: Mapping[str, Floats]) -> None:
    """Real values [ix, iy(, iz)] on evenly spaced axes "x", "y"(, "z"), as float32 in a TIFF or a NIfTI."""
    frame = frame_of_axes(axes)
    if np.iscomplexobj(values) or values.shape != frame.size:
        raise InputError(f"{extension} holds one real number a cell, and this field has more; use .npz")
    save = {".tif": save_tiff, ".tiff": save_tiff, ".nii": save_nifti, ".nii.gz": _save_nifti_gz}[extension]
    if save is save_tiff and values.ndim == 3:  # any slice is one page
        order = np.argsort(np.equal(frame.size, 1), kind="stable")
        values = values.transpose(order)
        frame = Frame.from_affine(values.shape, frame.matrix[:, [*order, 3]])
    save(file, values.astype(np.float32), frame)


def _raster(item: Item, *, inside: int) -> tuple[Array, Frame]:
    if isinstance(item, SignedDistance):
        frame = frame_for(item.boundary)
        return distance_on(frame, item), frame
    boundary = reconstruct(item) if isinstance(item, Shape) else item
    if not len(boundary.vertices):
        raise InputError("there is nothing to draw")
    if not boundary.closed:
        raise InputError("an open boundary has no inside to make a mask of; reconstruct with closed=True")
    frame = frame_for(boundary)
    mask = mask_on(frame, boundary)
    if not mask.any():
        raise InputError("the mask would be empty: the shape holds the centre of no cell")
    return mask * np.uint8(inside), frame


def _save_nifti_gz(file: BinaryIO, values: Array, frame: Frame) -> None:
    # No name or time, so that the same result gives the same bytes.
    with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as packed:
        save_nifti(packed, values, frame)
