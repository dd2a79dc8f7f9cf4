"""What the models take from scikit-learn."""

from collections.abc import Callable
from functools import wraps
from numbers import Integral
from typing import Any

from sklearn.base import BaseEstimator, TransformerMixin

from shapewave.errors import InputError
from shapewave.runtime.settings import HasWorkers


class Transformer(HasWorkers, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """scikit-learn wraps both transforms for `set_output`, and its wrapper knows their argument only as X."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name in ("transform", "fit_transform"):
            setattr(cls, name, _taking_shapes(getattr(cls, name)))


def _taking_shapes(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(*arguments: Any, **named: Any) -> Any:
        return method(*arguments, **{"X" if key == "shapes" else key: value for key, value in named.items()})

    return call


def as_count(value: Any, name: str) -> int:
    if not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name} must be a whole number of at least 1, not {value!r}")
    return int(value)
