"""What a caller can say about a file that the file does not say itself."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, eq=False, kw_only=True)
class ReadOptions:
    """Every reader takes all of these, and uses those that concern its format."""

    ordered: bool = False
    invert: bool = False
    edges: bool = False  # an image's edge points, and not its object's exact outline
    split: bool = False  # a shape for each label, region or feature, and not one for the whole file
    whole_images: bool = False  # even so, one shape for all the labels of an image
    landmarks: bool = False  # those alone, with NaN for the missing, where a file also has outlines
    viewpoint: tuple[float, ...] | None = None  # for every shape, in place of the file's
    intrinsics: Any = None  # a matrix, four numbers or a Path, which makes an image one of depths
    depth_scale: float | None = None
    notes: dict[str, str] = field(default_factory=dict)  # the reader adds how it understood the file
