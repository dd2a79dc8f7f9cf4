"""The size of a TIFF's voxels, from ImageJ's or OME's metadata. A resolution alone is only for printing."""

from xml.etree import ElementTree

import tifffile

from shapewave.arrays import as_positive
from shapewave.errors import InputError, warn

METRES = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "nm": 1e-9, "Å": 1e-10, "pm": 1e-12}
MICRONS = {"µm", "μm", "\\u00B5m", "\\u00b5m", "micron", "microns"}


def voxel_size(tiff: tifffile.TiffFile, dim: int) -> tuple[tuple[float, ...], str | None]:
    """The spacing along x, y (and z), and its unit."""
    ome, imagej = ome_pixels(tiff), tiff.imagej_metadata
    if "PhysicalSizeX" in ome:
        if dim == 3 and "PhysicalSizeZ" not in ome:
            warn(UserWarning("the file gives no distance between its planes; a pixel's width is used"))
        keys = [key if key in ome else "PhysicalSizeX" for key in ("PhysicalSize" + axis for axis in "XYZ")]
        steps, units = [float(ome[key]) for key in keys], [ome.get(key + "Unit", "um") for key in keys]
    elif imagej and imagej.get("unit") != "inch":  # which is how ImageJ passes on a scanner's dpi
        across, down = tiff.pages.first.resolution
        steps = [1 / across, 1 / down, abs(float(imagej.get("spacing", 1)))]
        units = [str(imagej.get(axis + "unit", imagej.get("unit", "pixel"))) for axis in ("", "y", "z")]
    else:
        return (1.0,) * dim, None
    unit, *_ = units = ["um" if name in MICRONS else name for name in units[:dim]]
    if len(set(units)) > 1:
        if not METRES.keys() >= set(units):
            raise InputError(f"its axes are in units that cannot be compared: {', '.join(units)}")
        steps = [step * (METRES[name] / METRES[unit]) for step, name in zip(steps, units, strict=False)]
    spacing = tuple(as_positive(steps[:dim], "the pixel size").tolist())
    return spacing, None if unit in ("pixel", "pixels") else unit


def ome_pixels(tiff: tifffile.TiffFile) -> dict[str, str]:
    """The attributes of the first image's Pixels element, if the file is an OME-TIFF."""
    pixels = ElementTree.fromstring(tiff.ome_metadata or "<none/>").find(".//{*}Pixels")
    return {} if pixels is None else pixels.attrib
