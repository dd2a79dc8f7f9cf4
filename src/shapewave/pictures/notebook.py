"""What an object shows in a notebook."""

from io import BytesIO

from shapewave.errors import InputError
from shapewave.pictures.figures import figure_of, save_png
from shapewave.pictures.style import new_figure, printable


def png_of(item: object) -> bytes:
    """A small picture, titled with the object's `repr`."""
    try:
        figure = figure_of(item, title=repr(item), size=5)
    except InputError as error:  # looking at an object should not raise
        figure = new_figure(5, 0.5)
        figure.text(0, 0, printable(f"{item!r}: {error}"), parse_math=False)
    file = BytesIO()
    save_png(file, figure)
    return file.getvalue()
