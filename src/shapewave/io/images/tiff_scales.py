"""The size of a TIFF's voxels, from ImageJ's or OME's metadata. A resolution alone is only for printing."""

from unicodedata import normalize
from xml.etree import ElementTree

import tifffile

from shapewave.arrays import as_positive
from shapewave.errors import InputError, warn

METRES = {
    "km": 1e3, "m": 1, "meter": 1, "dm": 0.1, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "nm": 1e-9, "Å": 1e-10,
    "pm": 1e-12, "in": 0.0254, "inch": 0.0254, "ft": 0.3048,
}  # fmt: skip
MICRONS = {"μm", "micron", "microns", "micrometer"}
ESCAPED = "raw_unicode_escape"


def voxel_size(tiff: tifffile.TiffFile, dim: int) -> tuple[tuple[float, ...], str | None]:
    """The spacing along x, y (and z), and its unit."""
    ome, imagej, page = ome_pixels(tiff), tiff.imagej_metadata, tiff.pages.first
    keys = ["PhysicalSize" + axis for axis in "XYZ"[:dim]]
    if given := [key for key in keys if key in ome]:
        stand_in = float(ome.get("PhysicalSizeX", ome.get("PhysicalSizeY", 1)))
        if missing := [key for key in keys if key not in ome and key != "PhysicalSizeY"]:
            warn(UserWarning(f"the file gives no {' or '.join(missing)}; {stand_in:g} is used"))
        steps = [float(ome.get(key, stand_in)) for key in keys]
        units = [ome.get((key if key in ome else given[0]) + "Unit", "um") for key in keys]
    elif imagej and (imagej.get("unit") != "inch" or "spacing" in imagej):  # inches alone are a scanner's dpi
        steps = [*(1 / count for count in page.resolution), abs(float(imagej.get("spacing", 1)))][:dim]
        usual = imagej.get("unit", "cm" if page.resolutionunit == tifffile.RESUNIT.CENTIMETER else "pixel")
        units = [str(imagej.get(key, usual)) for key in ("unit", "yunit", "zunit")[:dim]]
    else:
        return (1.0,) * dim, None
    # ImageJ writes \u00B5m for µm, and Unicode has two signs each for µ and Å.
    units = [normalize("NFKC", name.encode(ESCAPED).decode(ESCAPED)) for name in units]
    unit, *_ = units = ["um" if name in MICRONS else name for name in units]
    if len(set(units)) > 1:
        if not METRES.keys() >= set(units):
            raise InputError(f"its axes are in units that cannot be compared: {', '.join(units)}")
        steps = [step * (METRES[name] / METRES[unit]) for step, name in zip(steps, units, strict=True)]
    return tuple(as_positive(steps, "the pixel size").tolist()), None if unit in ("pixel", "pixels") else unit


def ome_pixels(tiff: tifffile.TiffFile) -> dict[str, str]:
    """The attributes of the first image's Pixels element, if the file is an OME-TIFF."""
    pixels = ElementTree.fromstring(tiff.ome_metadata or "<none/>").find(".//{*}Pixels")
    return {} if pixels is None else pixels.attrib
