"""Libraries that only some formats or options need."""

from importlib import import_module
from typing import Any

from shapewave.errors import InputError

REQUIREMENTS = {"laspy": '"laspy[lazrs]"', "lazrs": '"laspy[lazrs]"', "lzf": "python-neo-lzf"}


def optional(module: str, user: str = "this format") -> Any:
    """The module, or an error that says how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        requirement = REQUIREMENTS.get(module, module)
        raise InputError(f"{user} needs {module}; install it with: pip install {requirement}") from error
