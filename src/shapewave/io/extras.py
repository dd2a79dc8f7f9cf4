"""Libraries that only some formats need."""

from importlib import import_module
from typing import Any

from shapewave.errors import InputError

REQUIREMENTS = {"laspy": '"laspy[lazrs]"', "lazrs": '"laspy[lazrs]"', "lzf": "python-neo-lzf"}


def optional(module: str) -> Any:
    """The module, or an error that says how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        requirement = REQUIREMENTS.get(module, module)
        raise InputError(f"this format needs {module}; install it with: pip install {requirement}") from error
