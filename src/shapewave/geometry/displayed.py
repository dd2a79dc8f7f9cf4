"""Objects that show themselves in a notebook."""


class Displayed:
    def _repr_png_(self) -> bytes:
        from shapewave.pictures.notebook import png_of  # the one import that points up the layers

        return png_of(self)
