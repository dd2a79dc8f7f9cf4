"""One complex wave holds a shape: its magnitude is a density and its phase a signed distance."""

import lazy_loader

# The public names are listed in __init__.pyi and load on first use, so that the command starts fast.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
