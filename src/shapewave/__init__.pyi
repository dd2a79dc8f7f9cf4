from .errors import InputError as InputError
from .errors import RepairWarning as RepairWarning
from .geometry.boundary import Curves as Curves
from .geometry.boundary import Mesh as Mesh
from .geometry.frame import Frame as Frame
from .geometry.shape import Shape as Shape
