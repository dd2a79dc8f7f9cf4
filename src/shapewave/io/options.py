"""What a caller can say about a file that the file does not say itself."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Every reader takes all of these, and uses those that concern its format."""

    ordered: bool = False
    invert: bool = False
