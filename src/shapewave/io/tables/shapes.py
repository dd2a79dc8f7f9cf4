"""A table's columns as shapes, whether they came from text, a workbook or arrays."""

import re

from shapewave.arrays import Array
from shapewave.errors import InputError, naming
from shapewave.geometry.shape import Shape
from shapewave.io.columns import shape_from_columns
from shapewave.io.options import ReadOptions
from shapewave.io.roles import AXES, find_roles
from shapewave.io.tables.ordered import as_rings
from shapewave.io.tables.specimens import specimens_in
from shapewave.io.tables.unnamed import guess_roles


def shapes_from_columns(columns: dict[str, Array], notes: dict[str, str]) -> list[Shape]:
    """One shape with no name, or a named one for each specimen."""
    roles = find_roles(columns)
    if not roles:
        guesses = guess_roles(columns)
        roles = {role: name for name, role in guesses.items()}
        # Names such as V1, V2 say no more than the order does. Any others may not be coordinates at all.
        if len({re.sub(r"[\W\d_]", "", roles[axis]) for axis in AXES if axis in roles}) > 1:
            raise InputError(
                f"cannot tell which columns are x and y among {', '.join(map(repr, columns))[:200]}; "
                "name them so, or remove the header to take the columns in order"
            )
        columns = {guesses.get(name, name): values for name, values in columns.items()}
    notes["columns"] = ", ".join(role if role == name else f"{role}={name}" for role, name in roles.items())
    rows = shape_from_columns(columns)
    # Resampling repeats a point's `id` in runs, which in a file that we wrote are no specimens.
    ours = list(columns)[: rows.dim + 1] in ([*AXES[: rows.dim], after] for after in ("nx", "support"))
    return specimens_in(rows, sure_only=ours, notes=notes)


def finished(shapes: list[Shape], options: ReadOptions) -> Shape | list[Shape]:
    """What a reader returns for these rows."""
    if len(shapes) == 1:
        return as_rings(shapes[0]) if options.ordered else shapes[0]
    if not options.ordered:
        return shapes
    return [naming(shape.name or f"shape {n}")(as_rings)(shape) for n, shape in enumerate(shapes, 1)]
