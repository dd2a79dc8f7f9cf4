"""Depth images, with their camera's intrinsics and pose in files beside them."""

import json
import re
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from shapewave.arrays import Floats
from shapewave.errors import InputError
from shapewave.geometry.sampling.masks import check_size
from shapewave.geometry.shape import Shape
from shapewave.io.damage import refusing
from shapewave.io.options import ReadOptions

DEPTH = re.compile("depths?", re.IGNORECASE)
MATRIX_FILE = re.compile(r"[^.].*\.(txt|json)", re.IGNORECASE)


def is_depth(path: Path) -> bool:
    """Whether a PNG or its folder is named for depth, and a camera is described near it or its name ends so."""
    named = path.suffix.lower() == ".png" and DEPTH.search(f"{path.absolute().parent.name}/{path.name}")
    return bool(named and (path.stem.lower().endswith(".depth") or _intrinsics_near(path)))


def companions(path: Path) -> set[Path]:
    """The other files of a depth image's frame, which hold no shapes of their own."""
    colours = {_sibling(path, word, suffix) for word in ("color", "rgb") for suffix in (".png", ".jpg")}
    return {*_intrinsics_near(path), _sibling(path, "pose", ".txt"), *colours}


def read_depth(path: Path, options: ReadOptions, known_as: Path) -> Shape:
    with path.open("rb") as file, refusing("the image is damaged or truncated"):
        image = Image.open(file, formats=["PNG", "TIFF"])
        check_size(image.size)
        if image.mode[0] not in "IF":
            raise InputError("a depth image has one channel of 16 bits or of floats, and this one does not")
        depth = np.asarray(image)
    intrinsics = options.intrinsics
    if intrinsics is None:
        found = _intrinsics_near(known_as)
        found = [one for one in found if DEPTH.search(one.name)] or found
        if len(found) != 1:
            raise InputError(
                "a depth image needs its camera: give the intrinsics, or unzip it beside one file named for them"
            )
        intrinsics = found[0]
    pose = _sibling(known_as, "pose", ".txt")
    options.notes["pose"] = pose.name if pose.is_file() else "none, so in the camera's frame"
    return Shape.from_depth(
        depth, _matrix(intrinsics), pose=_matrix(pose) if pose.is_file() else None, scale=options.depth_scale
    )


def _intrinsics_near(path: Path) -> list[Path]:
    """In the nearest of its folder, the one above, and that one's `intrinsic`."""
    folder = path.absolute().parent
    for place in (folder, folder.parent, folder.parent / "intrinsic"):
        if found := [
            one for one in place.glob("*intrinsic*", case_sensitive=False) if MATRIX_FILE.fullmatch(one.name)
        ]:
            return sorted(found)
    return []


def _sibling(path: Path, word: str, suffix: str) -> Path:
    """As 7.pose.txt is to 7.depth.png, and pose/7.txt to depth/7.png."""
    path = path.absolute()
    if DEPTH.search(path.name):
        return path.with_name(DEPTH.sub(word, path.stem) + suffix)
    if DEPTH.search(path.parent.name):
        return path.parent.with_name(DEPTH.sub(word, path.parent.name)) / (path.stem + suffix)
    return path.with_name(f"{path.stem}.{word}{suffix}")


def _matrix(given: Path | ArrayLike) -> Floats | ArrayLike:
    """From rows of text, or from Open3D's JSON, which lists it by columns."""
    if not isinstance(given, Path):
        return given
    text = given.read_bytes()
    with refusing(f"{given.name} does not hold a matrix"):
        if given.suffix.lower() == ".json":
            return np.reshape(json.loads(text)["intrinsic_matrix"], (3, 3)).T
        return np.loadtxt(text.decode("utf-8-sig").replace(",", " ").splitlines())
