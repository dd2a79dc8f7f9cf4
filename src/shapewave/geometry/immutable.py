"""What keeps a value from being changed in place."""

from dataclasses import fields
from typing import Any, NoReturn

import numpy as np


class Immutable:
    """For frozen dataclasses. A copy or a pickle holds only the fields, and its arrays are read-only too."""

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({name: _read_only(value) for name, value in state.items()})


class FrozenDict[Value](dict[str, Value]):
    """Unlike `MappingProxyType` it pickles, and it is a dict to libraries such as pandas."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("attributes cannot be changed in place; use replace(attributes=...)")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return _read_only, (dict(self),)


def _read_only(value: Any) -> Any:
    if isinstance(value, dict):
        return FrozenDict({key: _read_only(part) for key, part in value.items()})
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    return value
