"""Named arrays with a row for each point or vertex."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Array, Floats, Ints, frozen
from shapewave.errors import InputError
from shapewave.geometry.immutable import FrozenDict


def frozen_columns(attributes: Mapping[str, ArrayLike] | None, count: int, rows: str) -> Mapping[str, Array]:
    columns = FrozenDict({key: frozen(values) for key, values in (attributes or {}).items()})
    for key, values in columns.items():
        if values.shape[:1] != (count,):
            raise InputError(f"attribute {key!r} needs one row for each of the {count} {rows}")
    return columns


def blended(attributes: Mapping[str, Array], rows: Ints, weights: Floats) -> dict[str, Array]:
    """Weighted means of rows (m, k), for colours and fractions. Whole numbers may be labels, so one row's is taken."""
    carried, heaviest = {}, rows[np.arange(len(rows)), weights.argmax(axis=1)]
    for key, values in attributes.items():
        fractional = values.dtype.kind == "f" and (np.isfinite(values) & (values != np.rint(values))).any()
        if fractional or (key == "color" and values.dtype.kind in "iuf"):
            blend = np.einsum("nk,nk...->n...", weights, values[rows])
            carried[key] = (blend if values.dtype.kind == "f" else np.rint(blend)).astype(values.dtype)
        else:
            carried[key] = values[heaviest]
    return carried


def stacked(tables: Sequence[Mapping[str, Array]]) -> dict[str, Array]:
    """The attributes that all the tables have, end to end."""
    shared = [
        key for key, values in tables[0].items() if all(_alike(values, table.get(key)) for table in tables)
    ]
    return {key: np.concatenate([table[key] for table in tables]) for key in shared}


def _alike(first: Array, second: Array | None) -> bool:
    return (
        second is not None and first.shape[1:] == second.shape[1:] and first.dtype.kind == second.dtype.kind
    )
